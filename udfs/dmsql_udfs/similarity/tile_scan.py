"""Search that meets a block of queries with one tile of rows after another."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.best import PIECE, best_of
from dmsql_udfs.similarity.space import Found, Index, Space, Wanted

Candidates = tuple[Ints, Ints, Floats]
"""Places among the block's queries, rows, and their distances."""


class TileScan(Index):
    """Each query has a bound, the distance of its k-th best so far, that filters the next tile."""

    def search(self, queries: Space, chosen: Ints, wanted: Wanted, job: Job) -> Iterator[Found]:
        groups = np.searchsorted(queries.offsets, chosen, side="right") - 1
        edges = [0, *(np.flatnonzero(np.diff(groups)) + 1).tolist(), len(chosen)]
        blocks = [(chosen[a:b], int(groups[a])) for a, b in itertools.pairwise(edges)][::-1]
        while blocks:
            block, group = blocks.pop()
            if found := self._scan(queries, block, group, wanted, job):
                yield found
            else:
                blocks += [(half, group) for half in np.array_split(block, 2)[::-1]]

    @abstractmethod
    def candidates(
        self, queries: Space, block: Ints, group: int, wanted: Wanted, bounds: Floats
    ) -> Iterator[Candidates]:
        """Tile by tile, at least the pairs that are within `bounds`, which shrink meanwhile."""

    def _scan(
        self, queries: Space, block: Ints, group: int, wanted: Wanted, job: Job
    ) -> Found | None:
        """The block's neighbours, or None if they are too many to hold at once."""
        bounds = np.full(len(block), wanted.radius)
        parts: list[Candidates] = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]

        def best() -> Found:
            owners, rows, distances = map(np.concatenate, zip(*parts, strict=True))
            return best_of(block, owners, rows, distances, wanted.k)

        held = 0
        for owners, rows, distances in self.candidates(queries, block, group, wanted, bounds):
            job.check()
            kept = (distances <= bounds[owners]) & ((rows != block[owners]) | (not wanted.skip_own))
            parts.append((owners[kept], rows[kept], distances[kept]))
            held += len(parts[-1][0])
            if held > max(1.5 * len(parts[0][0]), min(len(block) * wanted.k - 1, PIECE)):
                found = best()
                sizes, held = np.diff(found.offsets), len(found.rows)
                if held > 4 * PIECE and len(block) > 1:
                    return None
                parts = [(np.repeat(np.arange(len(block)), sizes), found.rows, found.distances)]
                bounds[sizes == wanted.k] = found.distances[
                    found.offsets[1:][sizes == wanted.k] - 1
                ]
        return best()


def growing_tiles(start: int, stop: int, largest: int) -> Iterator[tuple[int, int]]:
    """Ranges that start small, since the first is met with no bound to filter it."""
    size = 32
    while start < stop:
        yield start, min(start + size, stop)
        start, size = start + size, min(2 * size, largest)
