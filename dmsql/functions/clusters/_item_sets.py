"""Rows of categories, or of lists, as sets of items."""

import numpy as np
import pyarrow as pa

from dmsql_udfs.runtime.arrays import Ragged, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import is_list, to_ragged
from dmsql_udfs.runtime.codes import encode
from dmsql_udfs.runtime.job import Job


def item_sets(features: pa.Array, job: Job) -> Ragged:
    """Each row's different items as codes. Columns share no items, and NULL is none."""
    parts = job.map(lambda column: _own_items(column, job), features.flatten())
    sizes = [np.diff(part.offsets) for part in parts]
    starts = offsets_of(sum(sizes))
    items, free, first_code = np.empty(starts[-1], np.int32), starts[:-1].copy(), 0
    for (codes, offsets), size in zip(parts, sizes, strict=True):
        items[np.arange(len(codes)) + np.repeat(free - offsets[:-1], size)] = codes + first_code
        free += size
        first_code += int(codes.max(initial=-1)) + 1
    return Ragged(items, starts)


def _own_items(column: pa.Array, job: Job) -> Ragged:
    if not is_list(column.type):
        codes = encode([column], job).codes[0]
        return Ragged(codes[codes >= 0], offsets_of(codes >= 0))
    elements, offsets = to_ragged(column)
    codes = encode([elements], job).codes[0]
    cells = np.sort((owners_of(offsets).astype(np.int64) << 32 | codes)[codes >= 0])
    cells = cells[np.diff(cells, prepend=-1) > 0]
    sizes = np.bincount(cells >> 32, minlength=len(column))
    return Ragged(cells.astype(np.int32), offsets_of(sizes))
