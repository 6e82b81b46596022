"""Choosing, ranking and relabelling lists of codes."""

import numpy as np

from dmsql_udfs.runtime.arrays import Ints, Ragged, offsets_of
from dmsql_udfs.runtime.arrow import to_arrow
from dmsql_udfs.runtime.codes import encode
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job


def select_lists(lists: Ragged, rows: Ints) -> Ragged:
    """The lists of int32 at these rows."""
    starts = lists.offsets[rows].astype(np.int64, copy=False)
    offsets = offsets_of(lists.offsets[rows + 1] - starts)
    values = np.empty(offsets[-1], np.int32)
    _copy(np.require(lists.values, np.int32, ["C", "W"]), starts, offsets, values)
    return Ragged(values, offsets)


def list_ranks(lists: Ragged) -> Ints:
    """A key that is equal for equal lists, and sorts the shorter first, and then by their codes."""
    by_codes = encode([to_arrow(lists)], Job()).codes[0]
    return np.diff(lists.offsets) << 32 | by_codes


def relabel(lists: Ragged, labels: Ints, job: Job) -> Ragged:
    """Replace each int32 code by its label, in place, in lists of any depth."""
    if isinstance(lists.values, Ragged):
        relabel(lists.values, labels, job)
    else:
        table = labels.astype(np.int32)
        job.blocks(lambda a, b: _look_up(lists.values[a:b], table), len(lists.values), 1 << 19)
    return lists


@kernel
def _look_up(codes: Ints, table: Ints) -> None:
    for index in range(len(codes)):
        codes[index] = table[np.uint32(codes[index])]


@kernel
def _copy(source: Ints, starts: Ints, offsets: Ints, values: Ints) -> None:
    for row in range(len(starts)):
        for index in range(offsets[row + 1] - offsets[row]):
            values[offsets[row] + index] = source[starts[row] + index]
