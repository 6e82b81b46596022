"""Rows whose distances a table lists. A pair that it leaves out is infinitely far apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Floats, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.best import PIECE
from dmsql_udfs.similarity.space import Index, Space, Wanted
from dmsql_udfs.similarity.tile_scan import Candidates, TileScan


@dataclass(frozen=True)
class Listed(Space):
    """`cells` holds `a * code_count + b` for each listed pair, ascending, both ways round."""

    codes: Ints
    code_count: int
    cells: Ints
    lengths: Floats
    offsets: Ints

    def taken(self, rows: Ints, offsets: Ints) -> Self:
        return replace(self, codes=self.codes[rows], offsets=offsets)

    def values(self) -> Floats:
        return self.codes.astype(np.float64)[:, np.newaxis]

    def paired(self, rows: Ints, other: Self, other_rows: Ints) -> Floats:
        cells = self.codes[rows] * self.code_count + other.codes[other_rows]
        # The last cell is the largest that there can be.
        places = np.searchsorted(self.cells, cells)
        return np.where(self.cells[places] == cells, self.lengths[places], np.inf)

    def index(self, job: Job) -> Index:
        return ListScan(self)


def listed(
    codes: Ints, a: Ints, b: Ints, lengths: Floats, count: int, name: Callable[[int], str]
) -> Listed:
    """A space of `codes`, which are below `count`. `name` says what an error calls a code."""
    own = np.arange(count)
    cells = np.concatenate([own, a, b]) * count + np.concatenate([own, b, a])
    lengths = np.concatenate([np.zeros(count), lengths, lengths])
    order = np.lexsort((lengths, cells))
    cells, lengths = cells[order], lengths[order]
    first = np.diff(cells, prepend=-1) > 0
    if len(torn := np.flatnonzero(~first[1:] & (lengths[1:] != lengths[:-1]))):
        one, other = map(name, divmod(int(cells[torn[0]]), count))
        raise InputError(
            f"the distance between {one} and {other} is both {lengths[torn[0]]} and "
            f"{lengths[torn[0] + 1]}; a pair has one distance, and a value is 0 from itself"
        )
    whole = np.array([0, len(codes)])
    return Listed(codes.astype(np.int64), count, cells[first], lengths[first], whole)


class ListScan(TileScan):
    """Meets each query with the rows that hold a value listed beside its own."""

    space: Listed

    def __init__(self, space: Listed) -> None:
        self.space = space
        keys = owners_of(space.offsets).astype(np.int64) * space.code_count + space.codes
        self.order = np.argsort(keys, kind="stable")
        self.keys = keys[self.order]

    def candidates(
        self, queries: Space, block: Ints, group: int, wanted: Wanted, bounds: Floats
    ) -> Iterator[Candidates]:
        assert isinstance(queries, Listed)
        space, count = self.space, self.space.code_count
        codes = queries.codes[block]
        spans = (np.searchsorted(space.cells, code * count) for code in (codes, codes + 1))
        for owners, cells in _expanded(*spans):
            near = space.lengths[cells] <= bounds[owners]
            owners, cells = owners[near], cells[near]
            keys = group * count + space.cells[cells] % count
            starts, stops = (np.searchsorted(self.keys, key) for key in (keys, keys + 1))
            for pairs, places in _expanded(starts, np.minimum(stops, starts + wanted.k + 1)):
                yield owners[pairs], self.order[places], space.lengths[cells[pairs]]


def _expanded(starts: Ints, stops: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Every number in each range, beside the range's own number, a piece at a time."""
    offsets = offsets_of(stops - starts)
    for first in range(0, offsets[-1], PIECE):
        places = np.arange(first, min(first + PIECE, offsets[-1]))
        owners = np.searchsorted(offsets, places, side="right") - 1
        yield owners, starts[owners] + places - offsets[owners]
