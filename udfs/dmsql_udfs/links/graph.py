"""An adjacency matrix in square tiles, which multiplies a vector from either side.

Within a tile both ends of an edge lie in ranges that fit the processor's cache, and take 16 bits
each. One thread adds up each range of the result, so the sums don't depend on the thread count.
"""

import numpy as np

from dmsql_udfs.links.edges import Edges, relative
from dmsql_udfs.runtime.arrays import Array, Floats, Ints, owners_of
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job

_BITS = 16
_LOW = (1 << _BITS) - 1
_BLOCK_EDGES = 1 << 18


class Graph:
    """Each distinct edge once. The weights of a repeated edge are added."""

    def __init__(self, edges: Edges, job: Job) -> None:
        self.node_count = edges.node_count
        self._job = job
        self._side = (self.node_count >> _BITS) + 1
        job.reserve(16 * len(edges.sources) + 64 * self.node_count, "the graph")
        keys = np.empty(len(edges.sources), np.int64)

        def make_keys(start: int, stop: int) -> None:
            own = slice(start, stop)
            _keys(edges.sources[own], edges.targets[own], self._side, keys[own])

        job.blocks(make_keys, len(keys), _BLOCK_EDGES)
        self.weights: Floats = np.empty(0)
        """Each edge's weight; empty if they are all 1."""
        if edges.weights is None:
            keys.sort()
        else:
            order = np.argsort(keys)
            keys, self.weights = keys[order], relative(edges.weights, edges.offsets)[order]
        cells = np.empty(len(keys), np.uint32)
        self._tiles = np.zeros(self._side**2 + 1, np.int64)
        count = _merge_repeats(keys, self.weights, cells, self._tiles)
        self._cells, self.weights = cells[:count], self.weights[:count]

    def ends(self) -> tuple[Ints, Ints]:
        """The source and the target of each edge."""
        rows, columns = np.divmod(owners_of(self._tiles).astype(np.int64), self._side)
        return rows << _BITS | self._cells >> _BITS, columns << _BITS | self._cells & _LOW

    def forward(self, values: Floats, weights: Floats | None = None) -> Floats:
        """For each node, the weighted sum of the values of the nodes that link to it."""
        return self._product(values, weights, True)

    def backward(self, values: Floats, weights: Floats | None = None) -> Floats:
        """For each node, the weighted sum of the values of the nodes that it links to."""
        return self._product(values, weights, False)

    def _product(self, values: Floats, weights: Floats | None, forward: bool) -> Floats:
        sums = np.empty(self.node_count)
        used = self.weights if weights is None else weights

        def add(block: int) -> None:
            _add_block(self._cells, used, self._tiles, self._side, block, forward, values, sums)

        self._job.map(add, range(self._side))
        return sums


@kernel
def _keys(sources: Ints, targets: Ints, side: int, keys: Ints) -> None:
    for edge in range(len(keys)):
        source, target = sources[edge], targets[edge]
        tile = (source >> _BITS) * side + (target >> _BITS)
        keys[edge] = tile << 2 * _BITS | (source & _LOW) << _BITS | target & _LOW


@kernel
def _merge_repeats(keys: Ints, weights: Floats, cells: Array, tiles: Ints) -> int:
    count = 0
    for edge in range(len(keys)):
        if edge == 0 or keys[edge] != keys[edge - 1]:
            cells[count] = keys[edge] & 0xFFFFFFFF
            if len(weights):
                weights[count] = weights[edge]
            count += 1
            tiles[(keys[edge] >> 2 * _BITS) + 1] = count
        elif len(weights):
            weights[count - 1] += weights[edge]
    for tile in range(1, len(tiles)):
        tiles[tile] = max(tiles[tile], tiles[tile - 1])
    return count


@kernel
def _add_block(
    cells: Array,
    weights: Floats,
    tiles: Ints,
    side: int,
    block: int,
    forward: bool,
    values: Floats,
    sums: Floats,
) -> None:
    written = sums[block << _BITS : (block + 1) << _BITS]
    for node in range(len(written)):
        written[node] = 0
    from_shift, to_shift = (_BITS, 0) if forward else (0, _BITS)
    for other in range(side):
        tile = other * side + block if forward else block * side + other
        read = values[other << _BITS :]
        own = cells[tiles[tile] : tiles[tile + 1]]
        if len(weights):
            scales = weights[tiles[tile] :]
            for edge in range(len(own)):
                value = scales[edge] * read[np.uint16(own[edge] >> from_shift)]
                written[np.uint16(own[edge] >> to_shift)] += value
        else:
            for cell in own:
                written[np.uint16(cell >> to_shift)] += read[np.uint16(cell >> from_shift)]
