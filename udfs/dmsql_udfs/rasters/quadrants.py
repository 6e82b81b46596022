"""Counts by quadrant: of one named by its QID, or of every node of a predicate's own tree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.rasters import algebra
from dmsql_udfs.rasters.conditions import Condition
from dmsql_udfs.rasters.programs import Program, selecting
from dmsql_udfs.rasters.ptrees import Image, Tile
from dmsql_udfs.runtime.arrays import Flags, Ints
from dmsql_udfs.runtime.job import Job


class Nodes(NamedTuple):
    """The nodes of a tree, each before its children."""

    paths: Ints
    """The digits of the QID, as a number in base 4."""
    levels: Ints
    counts: Ints
    pure: Flags


def count_cells(
    image: Image, conditions: Sequence[Condition], qid: Sequence[int], job: Job
) -> Ints:
    """For each condition, the number of cells in the quadrant for which it is true."""
    if len(qid) > image.levels:
        raise InputError(f"qid has {len(qid)} digits, and a cell of this image has {image.levels}")
    area = 4 ** (image.levels - len(qid))
    start = area * sum(digit << 2 * place for place, digit in enumerate(reversed(qid)))
    quadrant = range(start, start + area)

    def total(condition: Condition) -> int:
        program = selecting(image, condition)
        return sum(job.map(lambda tile: algebra.count(tile, program, quadrant, job), image.tiles))

    return np.array([total(condition) for condition in conditions], np.int64)


def tree_nodes(image: Image, condition: Condition, depth: int | None, job: Job) -> Nodes:
    """The condition's tree down to `depth`. A pure node's children are left out."""
    levels = image.levels
    height = 0 if depth is None else max(levels - depth, 0)
    program = selecting(image, condition)
    selections = job.map(lambda tile: _Selection(tile, program, job), image.tiles)
    starts = np.array([tile.start for tile in image.tiles])
    totals = np.cumsum([0] + [selection.total for selection in selections])
    tile_area = image.tiles[0].trees.area

    def counted(positions: Ints, area: int) -> Ints:
        first = np.searchsorted(starts, positions - positions % tile_area)
        if area >= tile_area:
            whole: Ints = totals[np.searchsorted(starts, positions + area)] - totals[first]
            return whole
        counts = np.zeros(len(positions), np.int64)
        for index in np.unique(first[first < len(starts)]).tolist():
            own = slice(*np.searchsorted(positions, [starts[index], starts[index] + tile_area]))
            counts[own] = selections[index].counts(positions[own] - starts[index], area)
        return counts

    found, positions, size = [], np.zeros(1, np.int64), 0
    for level in range(levels - height + 1):
        area = 4 ** (levels - level)
        if level:
            positions = (positions[:, np.newaxis] + area * np.arange(4)).ravel()
        size += len(positions)
        job.check()
        job.limit_rows(size, "give a smaller depth")
        job.reserve(80 * size, "the tree", "give a smaller depth")
        counts = counted(positions, area)
        pure = (counts == 0) | (counts == area)
        found.append((positions, positions // area, np.full(len(pure), level), counts, pure))
        positions = positions[~pure]
    corners, *columns = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(corners, kind="stable")
    return Nodes(*(column[order] for column in columns))


class _Selection:
    """The cells of one tile that a program accepts, as the words of a bitmap that aren't zero."""

    def __init__(self, tile: Tile, program: Program, job: Job) -> None:
        words = algebra.accepted(tile, program, job).ravel()
        self.places = np.flatnonzero(words)
        self.words = np.append(words[self.places], np.uint64(0))
        self.before = np.append(0, np.cumsum(np.bitwise_count(self.words), dtype=np.int64))
        self.total = int(self.before[-1])

    def counts(self, positions: Ints, area: int) -> Ints:
        """The counts of the quadrants that start at these positions and have a mixed parent."""
        first = np.searchsorted(self.places, positions // 64)
        if area >= 64:
            stop = np.searchsorted(self.places, (positions + area) // 64)
            counts: Ints = self.before[stop] - self.before[first]
            return counts
        shifted = self.words[first] >> (positions % 64).astype(np.uint64)
        return np.bitwise_count(shifted & np.uint64(2**area - 1))
