"""Ordering elements by a small integer key in linear time."""

import numpy as np

from dmsql_udfs.runtime.arrays import Ints
from dmsql_udfs.runtime.compiled import kernel


@kernel
def counting_order(keys: Ints, key_count: int) -> tuple[Ints, Ints]:
    """The stable order of elements by key, and each key's offsets in it. Drops negative keys."""
    offsets = np.zeros(key_count + 1, np.int64)
    for key in keys:
        if key >= 0:
            offsets[key + 1] += 1
    for key in range(key_count):
        offsets[key + 1] += offsets[key]
    free = offsets.copy()
    order = np.empty(offsets[key_count], np.int64)
    for index in range(len(keys)):
        key = keys[index]
        if key >= 0:
            order[free[key]] = index
            free[key] += 1
    return order, offsets
