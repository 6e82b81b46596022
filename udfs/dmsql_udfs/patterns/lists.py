"""Choosing among lists of codes."""

import numpy as np

from dmsql_udfs.runtime.arrays import Ints, Ragged, offsets_of
from dmsql_udfs.runtime.compiled import kernel


def select_lists(lists: Ragged, rows: Ints) -> Ragged:
    """The lists of int32 at these rows."""
    starts = lists.offsets[rows].astype(np.int64, copy=False)
    offsets = offsets_of(lists.offsets[rows + 1] - starts)
    values = np.empty(offsets[-1], np.int32)
    _copy(np.require(lists.values, np.int32, "CW"), starts, offsets, values)
    return Ragged(values, offsets)


@kernel
def _copy(source: Ints, starts: Ints, offsets: Ints, values: Ints) -> None:
    for row in range(len(starts)):
        for index in range(offsets[row + 1] - offsets[row]):
            values[offsets[row] + index] = source[starts[row] + index]
