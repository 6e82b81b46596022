"""Finds the cells of an iceberg cube that each row falls into, by walking the tree of cells."""

import numpy as np

from dmsql_udfs.cubes.buc import Iceberg
from dmsql_udfs.runtime.arrays import Array, Ints, Ragged
from dmsql_udfs.runtime.compiled import kernel, trailing_zeros

_EMPTY = -1


class CellFinder:
    """A hash table from a cell, a column and a member to the child cell that they lead to."""

    def __init__(self, iceberg: Iceberg) -> None:
        self._codes = iceberg.codes
        self._names = iceberg.names
        self._cuboid_count = len(np.unique(iceberg.cuboids))
        self._splits = np.zeros(len(iceberg.parents), np.int64)
        """For each cell, a bit for each column by which it has children."""
        self._table = np.full((1 << (2 * len(iceberg.parents)).bit_length(), 2), _EMPTY)
        members = iceberg.codes[iceberg.columns, iceberg.rows]
        _fill(self._table, self._splits, iceberg.parents, iceberg.columns, members)

    def cells_of(self, rows: Ints) -> Ragged:
        """The names of each row's cells."""
        offsets = np.zeros(len(rows) + 1, np.int64)
        # A row is in at most one cell of each cuboid. Pages that stay unused cost nothing.
        cells = np.empty(len(rows) * self._cuboid_count, np.int64)
        if self._cuboid_count:
            members = self._codes.take(rows, axis=1)
            _walk(members, self._table, self._splits, self._names, cells, offsets)
        return Ragged(cells[: offsets[-1]], offsets)


@kernel
def _fill(table: Array, splits: Ints, parents: Ints, columns: Ints, members: Ints) -> None:
    for cell in range(1, len(parents)):
        splits[parents[cell]] |= 1 << columns[cell]
        key = _key(parents[cell], columns[cell], members[cell])
        slot = _slot(table, key)
        table[slot, 0], table[slot, 1] = key, cell


@kernel
def _walk(codes: Ints, table: Array, splits: Ints, names: Ints, cells: Ints, offsets: Ints) -> None:
    end = 0
    for row in range(codes.shape[1]):
        place = end
        cells[end] = 0
        end += 1
        while place < end:
            cell = cells[place]
            columns = splits[cell]
            while columns:
                column = trailing_zeros(np.uint64(columns))
                columns &= columns - 1
                if codes[column, row] >= 0:
                    child = table[_slot(table, _key(cell, column, codes[column, row])), 1]
                    if child != _EMPTY:
                        cells[end] = child
                        end += 1
            cells[place] = names[cell]
            place += 1
        offsets[row + 1] = end


@kernel(inline="always")
def _key(cell: int, column: int, member: int) -> int:
    return (cell << 5 | column) << 29 | member


@kernel(inline="always")
def _slot(table: Array, key: int) -> int:
    """Where the key is, or else the empty slot where it belongs."""
    slot = (key * 0x2545F4914F6CDD1D >> 32) & (len(table) - 1)
    while table[slot, 0] != key and table[slot, 0] != _EMPTY:
        slot = (slot + 1) & (len(table) - 1)
    return slot
