"""Which boxes can meet any of some others, at a cost that doesn't grow with the pairs that do."""

import numpy as np

from dmsql_udfs.runtime.arrays import Flags, Floats, Ints

_MOST_LINES = 512


def may_meet(boxes: Floats, others: Floats) -> Flags:
    """True for each box that meets one of `others`, and for some that only come near.

    A box is a row of least x, least y, greatest x and greatest y, or of NaN for none. The others
    are drawn on a grid whose lines follow their edges, and a summed-area table answers each box.
    """
    others = others[~np.isnan(others[:, 0])]
    most = min(4 * int(np.sqrt(len(boxes))) + 1, _MOST_LINES)
    lines = []
    for axis in range(2):
        edges = np.unique(others[:, axis::2])
        lines.append(edges[:: len(edges) // most + 1])

    def cells(bounds: Floats) -> list[Ints]:
        """The first column and row that each box reaches, and those after its last."""
        return [_cell(lines[at % 2], bounds[:, at]) + at // 2 for at in range(4)]

    corners = np.zeros([2 * len(each) + 2 for each in lines], np.int32)
    left, top, right, bottom = cells(others)
    for x, y, sign in (left, top, 1), (right, top, -1), (left, bottom, -1), (right, bottom, 1):
        np.add.at(corners, (x, y), np.int32(sign))
    covered = corners.cumsum(0).cumsum(1) > 0
    before = np.pad(covered.cumsum(0).cumsum(1), (1, 0))
    left, top, right, bottom = cells(boxes)
    met = before[right, bottom] - before[left, bottom] - before[right, top] + before[left, top]
    found: Flags = (met > 0) & ~np.isnan(boxes[:, 0])
    return found


def _cell(lines: Floats, values: Floats) -> Ints:
    """A line is a cell of its own, so with a line for every edge the test is exact."""
    cells: Ints = np.searchsorted(lines, values, "left") + np.searchsorted(lines, values, "right")
    return cells
