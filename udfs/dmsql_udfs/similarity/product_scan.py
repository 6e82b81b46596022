"""Filter and refine in many dimensions, for the metrics that sum squares.

One single-precision matrix product gives |x|²/2 - q·x for a tile of rows and a block of queries.
Less a bound on its rounding error (Higham, "Accuracy and Stability of Numerical Algorithms",
section 3.1) it bounds each distance from below, so no true neighbour is dismissed. The points are
centred first, which keeps that error small for data far from the origin.
"""

import math
from collections.abc import Iterator

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.similarity.norms import Rule, norm_ceiling
from dmsql_udfs.similarity.space import Space, Wanted
from dmsql_udfs.similarity.tile_scan import Candidates, TileScan, growing_tiles
from dmsql_udfs.similarity.vectors import Vectors

_TILE_CELLS = 1 << 19
_RUN = 64
_LARGEST_SQUARE = 1e30
_UNDERFLOW = 1e-30


class ProductScan(TileScan):
    """Holds a single-precision copy of the points."""

    space: Vectors
    block_size = 512
    uses_blas = True

    def __init__(self, space: Vectors, job: Job) -> None:
        self.space = space
        count, width = space.points.shape
        job.reserve(4 * count * (width + 1), "the search filter")
        sample = space.points[:: max(count // 64, 1)]
        self.centre = np.median(sample, axis=0)
        self.scale = 2.0 ** -max(math.frexp(np.abs(sample - self.centre).max())[1], -500)
        self.shrink = 1 - (width + 8) * 2.0**-22
        self.coarse = np.empty((count, width + 1), np.float32)
        job.blocks(lambda a, b: self._coarsen(space.points[a:b], self.coarse[a:b]), count, 4096)

    def candidates(
        self, queries: Space, block: Ints, group: int, wanted: Wanted, bounds: Floats
    ) -> Iterator[Candidates]:
        assert isinstance(queries, Vectors)
        own = np.empty((len(block), self.coarse.shape[1]), np.float32)
        self._coarsen(queries.points[block], own)
        halves = own[:, -1].astype(np.float64)
        own *= -1
        own[:, -1] = 1
        tile_size = _TILE_CELLS // len(block)
        products, cells = np.empty(_TILE_CELLS, np.float32), np.empty(_TILE_CELLS, np.int64)
        first, last = self.space.offsets[group : group + 2]
        for start, stop in growing_tiles(first, last, tile_size):
            tile = products[: len(block) * (stop - start)].reshape(len(block), -1)
            np.matmul(own, self.coarse[start:stop].T, out=tile)
            count = _sift(self.space.rule, tile, halves, bounds, self.scale, cells)
            owners, rows = np.divmod(cells[:count], stop - start)
            rows += start
            yield owners, rows, queries.paired(block[owners], self.space, rows)

    def _coarsen(self, points: Floats, coarse: Array) -> None:
        _coarsen(points, self.centre, self.scale, self.shrink, coarse)


@lean
def _coarsen(points: Floats, centre: Floats, scale: float, shrink: float, coarse: Array) -> None:
    """Each point, and then a little less than half its square. A huge one passes every filter."""
    width = points.shape[1]
    for row in range(len(points)):
        square = 0.0
        for axis in range(width):
            value = (points[row, axis] - centre[axis]) * scale
            coarse[row, axis] = value
            square += value * value
        coarse[row, width] = shrink * square / 2
        if square > _LARGEST_SQUARE:
            for axis in range(width):
                coarse[row, axis] = 0
            coarse[row, width] = -_LARGEST_SQUARE * 100


@lean
def _sift(
    rule: Rule, tile: Array, halves: Floats, bounds: Floats, scale: float, cells: Ints
) -> int:
    """List the cells of the tile whose lower bound is within their query's bound."""
    count = 0
    for query in range(len(tile)):
        reach = norm_ceiling(rule, 0, bounds[query]) * scale * scale / 2
        limit = np.float32(reach * (1 + 1e-6) + _UNDERFLOW - halves[query])
        for start in range(0, tile.shape[1], _RUN):
            run = tile[query, start : start + _RUN]
            passing = np.int32(0)
            for place in range(len(run)):
                passing |= np.int32(run[place] <= limit)
            if passing:
                for place in range(len(run)):
                    cells[count] = query * tile.shape[1] + start + place
                    count += run[place] <= limit
    return count
