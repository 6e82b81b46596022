"""The cells of a cube that hold at least `min_count` facts, found bottom-up.

Beyer and Ramakrishnan, "Bottom-Up Computation of Sparse and Iceberg CUBEs" (1999). A cell's rows
are partitioned by each later column, and a part that is too light is never looked at again. So
the time grows with the rows of the cells that are kept, not with the whole cube.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped, trailing_zeros
from dmsql_udfs.runtime.grouping import counting_order
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import inlined

NO_PARENT = -1
MAX_SIZE = 2**31
"""Rows and cells are numbered in 32 bits."""

_PARENT, _COLUMN, _ROW, _COUNT, _CUBOID = range(5)
_BYTES_PER_CELL = 128
_BLOCK_ROWS = 1 << 16
_ADVICE = "raise min_count"


class Iceberg(NamedTuple):
    """The cells as a tree: each fixes one more column than its parent. The first is the apex."""

    codes: Ints
    """The input, by column and then by row."""
    parents: Ints
    columns: Ints
    """The column that each cell adds to its parent's."""
    rows: Ints
    """One row of each cell."""
    counts: Ints
    cuboids: Ints
    """A bit for each column, the first one's highest, set where the cell doesn't fix it."""

    @property
    def names(self) -> Ints:
        """For each cell, its row and then its cuboid in the bits of one number."""
        return self.rows << len(self.codes) | self.cuboids


def find_iceberg(
    rows: Ints,
    weights: Ints,
    codes: Sequence[Ints],
    heights: Sequence[int],
    min_count: int,
    max_dimensions: int | None,
    job: Job,
) -> Iceberg:
    """The cells whose rows weigh at least `min_count`.

    `rows` numbers the rows from 0, in any order. `codes` has each column's members, with -1 for
    one that no cell may fix. The columns form hierarchies of `heights`, each coarse to fine, and
    a cell fixes a prefix of at most `max_dimensions` of them.
    """
    if len(rows) >= MAX_SIZE:
        raise InputError(f"min_count works on under {MAX_SIZE:,} base cells; got {len(rows):,}")
    job.reserve(len(rows) * (8 * len(codes) + 24), "the search for large cells")
    places = np.empty(len(rows), np.int64)
    places[rows] = np.arange(len(rows))
    matrix = np.stack([column[places] for column in codes])
    weights = weights[places]
    apex = [NO_PARENT, 0, 0, weights.sum(), (1 << len(codes)) - 1]
    parts = [np.array([apex] * int(weights.sum() >= min_count), np.int64).reshape(-1, 5)]
    tops = np.cumsum([0, *heights[:-1]]).tolist()
    search = _Search(matrix, weights, tops, min_count, max_dimensions or len(heights), job)
    for column in tops:
        parts += search.from_column(column)
    first = 0
    for part in parts:
        if first:
            part[:, _PARENT] = np.where(part[:, _PARENT] < 0, 0, part[:, _PARENT] + first)
        first += len(part)
    return Iceberg(matrix, *np.concatenate(parts).T.copy())


class _Search:
    """Runs the kernel on blocks of whole members, whose copies are small enough for the cache."""

    def __init__(
        self, codes: Ints, weights: Ints, tops: list[int], min_count: int, most: int, job: Job
    ) -> None:
        self.codes, self.weights, self.job = codes, weights, job
        self.rules = sum(1 << top for top in tops), min_count, most
        self.members = int(codes.max(initial=0)) + 1
        job.max_rows = min(job.max_rows, MAX_SIZE - 1)
        self.limit = min(job.max_rows, job.memory_limit // _BYTES_PER_CELL)
        self.found = [1]

    def from_column(self, column: int) -> list[Array]:
        """The cells whose first fixed column is this one. Parents count within each part."""
        order, offsets = counting_order(self.codes[column], self.members)

        def search(first: int, stop: int) -> Array:
            rows = order[offsets[first] : offsets[stop]]
            block = self.codes.take(rows, axis=1), self.weights[rows], self.members
            room = self.limit - sum(self.found)
            cells = _search(*block, column, *self.rules, room, self.job.stop)
            self.found.append(len(cells))
            self.job.limit_rows(sum(self.found), _ADVICE)
            self.job.reserve(sum(self.found) * _BYTES_PER_CELL, "the iceberg cube", _ADVICE)
            cells[:, _ROW] = rows[cells[:, _ROW]]
            return cells

        return self.job.group_blocks(search, offsets, _BLOCK_ROWS)


@kernel
def _search(
    codes: Ints,
    weights: Ints,
    members: int,
    first_column: int,
    tops: int,
    min_count: int,
    max_dimensions: int,
    room: int,
    stop: Array,
) -> Array:
    """Depth first. `tops` has a bit, from the lowest, for each column that starts a hierarchy."""
    width, length = codes.shape
    order, spare = np.empty(length, np.int32), np.empty(length, np.int32)
    for row in range(length):
        order[row] = row
    sizes, totals = np.zeros(members, np.int32), np.zeros(members, np.int64)
    seen = np.empty(members, np.int32)
    cells, count = np.empty((1024, 5), np.int64), 0
    # A task is a cell, its rows in `order`, the columns left to try, and the hierarchies left.
    tasks, pending = np.empty((length + width + 1, 5), np.int64), 1
    _set(tasks[0], NO_PARENT, 0, length, 1 << first_column, max_dimensions)
    while pending and count <= room and not stopped(stop):
        task = tasks[pending - 1]
        parent, low, high, untried, allowed = task[0], task[1], task[2], task[3], task[4]
        column = trailing_zeros(np.uint64(untried))
        task[3] = untried & (untried - 1)
        pending -= task[3] == 0
        allowed -= (tops >> column) & 1
        later = ~tops & (2 << column) & ((1 << width) - 1)
        if allowed:
            later |= tops & -(2 << column)
        cuboid = (1 << width) - 1 if parent < 0 else cells[parent, _CUBOID]
        cuboid ^= 1 << (width - 1 - column)
        values = codes[column]
        distinct = _tally(values, weights, order, low, high, sizes, totals, seen)
        if count + distinct > len(cells):
            cells = _grown(cells, count, 2 * (count + distinct))
        start = low
        for index in range(distinct):
            row = seen[index]
            member = values[row]
            size = sizes[member]
            sizes[member] = -1
            if totals[member] >= min_count:
                _set(cells[count], parent, column, row, totals[member], cuboid)
                if later:
                    _set(tasks[pending], count, start, start + size, later, allowed)
                    pending += 1
                    sizes[member] = start
                    start += size
                count += 1
        if start > low:
            _partition(values, order, spare, low, high, sizes, start)
        for index in range(distinct):
            sizes[values[seen[index]]] = totals[values[seen[index]]] = 0
    return cells[:count]


@inlined
def _tally(
    values: Ints,
    weights: Ints,
    order: Ints,
    low: int,
    high: int,
    sizes: Ints,
    totals: Ints,
    seen: Ints,
) -> int:
    """Add up each member's rows and weights, put a row of each in `seen`, and count them."""
    distinct = 0
    for place in range(np.uint64(low), np.uint64(high)):
        row = np.uint32(order[place])
        if values[row] >= 0:
            member = np.uint32(values[row])
            if sizes[member] == 0:
                seen[distinct] = row
                distinct += 1
            sizes[member] += 1
            totals[member] += weights[row]
    return distinct


@inlined
def _partition(
    values: Ints, order: Ints, spare: Ints, low: int, high: int, starts: Ints, rest: int
) -> None:
    """Move each member's rows to its start, and those of members without one to `rest`."""
    for place in range(np.uint64(low), np.uint64(high)):
        row = np.uint32(order[place])
        member = np.uint32(values[row])
        if values[row] >= 0 and starts[member] >= 0:
            spare[np.uint32(starts[member])] = row
            starts[member] += 1
        else:
            spare[rest] = row
            rest += 1
    for place in range(np.uint64(low), np.uint64(high)):
        order[place] = spare[place]


@kernel(inline="always")
def _set(record: Array, a: int, b: int, c: int, d: int, e: int) -> None:
    record[0], record[1], record[2], record[3], record[4] = a, b, c, d, e


@kernel
def _grown(cells: Array, count: int, capacity: int) -> Array:
    larger = np.empty((capacity, 5), np.int64)
    for cell in range(count):
        for field in range(5):
            larger[cell, field] = cells[cell, field]
    return larger
