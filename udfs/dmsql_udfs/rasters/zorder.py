"""Z-order (Peano order): a cell's position is the bits of its row and column, interleaved.

Each base-4 digit names a quadrant: 0 upper left, 1 upper right, 2 lower left, 3 lower right.
"""

import numpy as np

from dmsql_udfs.runtime.arrays import Ints

COORDINATE_BITS = 31

_STEPS = (16, 8, 4, 2, 1)
_MASKS = (
    0x00000000FFFFFFFF,
    0x0000FFFF0000FFFF,
    0x00FF00FF00FF00FF,
    0x0F0F0F0F0F0F0F0F,
    0x3333333333333333,
    0x5555555555555555,
)


def position_of(x: Ints, y: Ints) -> Ints:
    """The position of each cell."""
    return _spread(x) | _spread(y) << 1


def coordinates_of(positions: Ints) -> tuple[Ints, Ints]:
    """The column and the row of each position."""
    return _gathered(positions), _gathered(positions >> 1)


def _spread(values: Ints) -> Ints:
    bits = values.astype(np.int64)
    for step, mask in zip(_STEPS, _MASKS[1:], strict=True):
        bits |= bits << step
        bits &= mask
    return bits


def _gathered(positions: Ints) -> Ints:
    bits = positions.astype(np.int64) & _MASKS[-1]
    for step, mask in zip(_STEPS[::-1], _MASKS[-2::-1], strict=True):
        bits |= bits >> step
        bits &= mask
    return bits
