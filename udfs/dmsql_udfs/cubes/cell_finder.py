"""Finds the cells of an iceberg cube that each row falls into, by walking the tree of cells."""

from typing import Any

import numpy as np

from dmsql_udfs.cubes.buc import Iceberg
from dmsql_udfs.runtime.arrays import Array, Ints, Ragged, offsets_of
from dmsql_udfs.runtime.lean import inlined, lean

_EMPTY = -1


class CellFinder:
    """A split is a cell's children by one column. Each has a small hash table of its own, so a
    column with few members meets no collision, and the walk's branches stay predictable."""

    def __init__(self, iceberg: Iceberg) -> None:
        self._codes = iceberg.codes
        self._names = iceberg.names
        self._cuboid_count = len(np.unique(iceberg.cuboids))
        width = len(iceberg.codes)
        keys = (iceberg.parents * width + iceberg.columns)[1:]
        keys, split_of, children = np.unique(keys, return_inverse=True, return_counts=True)
        parents, columns = np.divmod(keys, width)
        members = iceberg.codes.max(axis=1, initial=0)[columns] + 1
        sizes = 1 << np.frexp(np.minimum(3 * children, members))[1].astype(np.int64)
        starts = offsets_of(sizes)
        self._splits = np.column_stack([columns, starts[:-1], sizes - 1])
        self._first_splits = np.searchsorted(parents, np.arange(len(iceberg.parents) + 1))
        self._slots = np.full((starts[-1], 2), _EMPTY, np.int32)
        added = iceberg.codes[iceberg.columns[1:], iceberg.rows[1:]]
        _fill(self._slots, self._splits, split_of, added)

    def cells_of(self, rows: Ints) -> Ragged:
        """The names of each row's cells."""
        offsets = np.zeros(len(rows) + 1, np.int64)
        # A row is in at most one cell of each cuboid. Pages that stay unused cost nothing.
        cells = np.empty(len(rows) * self._cuboid_count + 1, np.int64)
        if self._cuboid_count:
            members = self._codes.take(rows, axis=1).T.copy()
            tree = self._first_splits, self._splits, self._slots, self._names
            _walk(members, *tree, cells, offsets)
        return Ragged(cells[: offsets[-1]], offsets)


@lean
def _fill(slots: Array, splits: Array, split_of: Ints, members: Ints) -> None:
    for index in range(len(members)):
        split = split_of[index]
        slot = _slot(slots, splits[split, 1], splits[split, 2], members[index])
        slots[slot, 0], slots[slot, 1] = members[index], index + 1


@lean
def _walk(
    members: Array,
    first_splits: Ints,
    splits: Array,
    slots: Array,
    names: Ints,
    cells: Ints,
    offsets: Ints,
) -> None:
    """Breadth first, with each row's part of `cells` as the queue."""
    end = np.uint64(0)
    for row in range(len(members)):
        place, own = end, members[row]
        cells[end] = 0
        end += np.uint64(1)
        while place < end:
            cell = np.uint64(cells[place])
            first, stop = first_splits[cell], first_splits[cell + np.uint64(1)]
            for split in range(np.uint64(first), np.uint64(stop)):
                member = own[np.uint64(splits[split, 0])]
                child = slots[_slot(slots, splits[split, 1], splits[split, 2], member), 1]
                cells[end] = child
                end += np.uint64(child != _EMPTY)
            cells[place] = names[cell]
            place += np.uint64(1)
        offsets[row + 1] = end


@inlined
def _slot(slots: Array, start: int, mask: int, member: int) -> Any:
    """Where the member is in a split's table, or else the empty slot where it belongs."""
    step = member * 0x9E3779B1
    while True:
        slot = np.uint64(start + (step & mask))
        # One test for "found or empty", since which of the two holds can't be predicted.
        if (slots[slot, 0] + 1) * (slots[slot, 0] - member) == 0:
            return slot
        step += 1
