"""Sorting many doubles, and finding their places among sorted ones."""

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.lean import inlined, lean


def ascending(values: Floats) -> tuple[Ints, Floats]:
    """An order that sorts values with no NaN among them, and the values in that order."""
    # numpy sorts integers several times faster than it finds an order.
    row_bits = len(values).bit_length()
    order, in_order = np.empty(len(values), np.int64), np.empty(len(values))
    _pack(values.view(np.int64), row_bits, order)
    order.sort()
    if not _unpack(order, row_bits, values, in_order):
        # Many values differ only in the bits that the rows took.
        mended = np.argsort(in_order)
        return order[mended], in_order[mended]
    return order, in_order


@inlined
def count_below(cuts: Floats, values: Floats, or_equal: bool, counts: Ints) -> None:
    """For each value, how many of the ascending cuts are below it.

    The binary searches go in step with each other, so that none has a branch to mispredict.
    """
    for row in range(len(values)):
        counts[row] = 0
    size = len(cuts) + 1
    while size > 1:
        half = size >> 1
        for row in range(len(values)):
            cut = cuts[np.uint32(counts[row] + half - 1)]
            counts[row] += half * (cut <= values[row] if or_equal else cut < values[row])
        size -= half


@lean
def _pack(bits: Ints, row_bits: int, keys: Ints) -> None:
    """Integers that sort as the doubles do, with each one's row in place of its last bits."""
    for row in range(len(bits)):
        keys[row] = (bits[row] ^ (bits[row] >> 63 & 2**63 - 1)) >> row_bits << row_bits | row


@lean
def _unpack(keys: Ints, row_bits: int, values: Floats, in_order: Floats) -> bool:
    """Make the keys rows, and sort their values by insertion. False if that takes too long."""
    for place in range(len(keys)):
        keys[place] &= (1 << row_bits) - 1
        in_order[place] = values[np.uint64(keys[place])]
    moves = 0
    for place in range(1, len(keys)):
        while place and in_order[place] < in_order[place - 1]:
            in_order[place], in_order[place - 1] = in_order[place - 1], in_order[place]
            keys[place], keys[place - 1] = keys[place - 1], keys[place]
            place, moves = place - 1, moves + 1
            if moves > len(keys):
                return False
    return True
