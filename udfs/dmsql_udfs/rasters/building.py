"""Builds the basic P-trees of an image, a tile at a time, from rows that arrive in batches."""

import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmsql_udfs.errors import InputError
from dmsql_udfs.rasters import integers
from dmsql_udfs.rasters.ptrees import (
    LEAF_CELLS,
    LEAF_WORDS,
    PURE_0,
    PURE_1,
    VALUE_BITS,
    Span,
    Tile,
    Trees,
)
from dmsql_udfs.rasters.zorder import coordinates_of
from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.arrow import validity
from dmsql_udfs.runtime.job import Job


class Collector:
    """Holds each tile's rows until the last has come. Several threads may add to it."""

    def __init__(self) -> None:
        self._open: dict[int, tuple[int, int, list[pa.Array]]] = {}
        self._built = 0
        self._lock = threading.Lock()

    def add(self, tile: int, size: int, rows: pa.Array) -> pa.Array | None:
        """All `size` rows of the tile, if these complete it. A `size` of 0 says nothing."""
        with self._lock:
            count, known_size, parts = self._open.pop(tile, (0, 0, []))
            count, size = count + len(rows), size or known_size
            # A copy, since a slice would keep its whole batch alive.
            parts.append(pa.concat_arrays([rows]))
            if count != size:
                self._open[tile] = count, size, parts
                return None
        return pa.concat_arrays(parts)

    def add_built(self, size: int) -> int:
        """Note the stored size of a finished tile, and return that of all so far."""
        with self._lock:
            self._built += size
            return self._built


class _Placement(NamedTuple):
    """Where a tile's cells go in the leaves that hold any."""

    leaves: Ints
    slots: Ints

    def spread(self, values: Array) -> Array:
        """The values in Z-order, leaf after leaf, with zeros for padding."""
        dense = np.zeros(len(self.leaves) * LEAF_CELLS, values.dtype)
        dense[self.slots] = values
        return dense


def build_tile(
    positions: Ints, bands: dict[str, pa.Array], depth: int, job: Job, *, gridded: bool
) -> Tile:
    """The trees of cells that all lie in one tile. The cost follows the leaves that they touch."""
    area = LEAF_CELLS << 2 * depth
    placement = _placed(positions & (area - 1))
    exists = placement.spread(np.ones(len(positions), np.bool_))
    if np.count_nonzero(exists) < len(positions):
        ordered = np.sort(positions)
        x, y = coordinates_of(ordered[1:][ordered[1:] == ordered[:-1]])
        raise InputError(f"two rows have x = {x[0]} and y = {y[0]}; a cell may come only once")
    planes, spans, plane_of_tree = [_packed(exists)], [], [0]
    for column in bands.values():
        known = validity(column)
        values = integers.from_arrow(column)
        span = integers.span_of(values[known] if column.null_count else values)
        first, width = len(planes), span.width if span else 0
        job.check()
        job.reserve(2 * (first + width) * planes[0].nbytes, "one tile", "pass a smaller tile")
        planes.append(_packed(placement.spread(known)))
        planes += [plane & planes[first] for plane in _bit_planes(values, span, placement)]
        spans.append(span)
        plane_of_tree += [first, *(first + 1 + min(bit, width) for bit in range(VALUE_BITS))]
    trees = _grown(planes, placement.leaves, depth)
    trees = trees._replace(roots=trees.roots[plane_of_tree])
    last = int(positions.max())
    return Tile(
        tuple(bands), tuple(spans), gridded, last - last % area, last, len(positions), trees
    )


def _placed(positions: Ints) -> _Placement:
    leaf = positions // LEAF_CELLS
    occupied = np.bincount(leaf) > 0
    first_slots = (np.cumsum(occupied) - 1) * LEAF_CELLS
    return _Placement(np.flatnonzero(occupied), first_slots[leaf] + (positions & (LEAF_CELLS - 1)))


def _bit_planes(values: Array, span: Span | None, placement: _Placement) -> Iterator[Array]:
    """The bitmaps of a band from its lowest bit up to its sign."""
    for bit in range(span.width if span else 0):
        if bit % 8 == 0:
            octets = placement.spread(integers.octet(values, bit // 8))
        yield _packed(octets & (1 << bit % 8))
    if span and span.low < 0:
        yield _packed(placement.spread(integers.octet(values, -1) >> 7))
    else:
        yield np.zeros((len(placement.leaves), LEAF_WORDS), np.uint64)


def _packed(bits: Array) -> Array:
    return np.packbits(bits, bitorder="little").view(np.uint64).reshape(-1, LEAF_WORDS)


def _grown(planes: Sequence[Array], places: Ints, depth: int) -> Trees:
    """A tree for each plane, from the leaves up. `places` are the positions of those leaves."""
    ones = np.array([np.bitwise_count(plane).sum(axis=1, dtype=np.int32) for plane in planes])
    references = _referenced(ones, LEAF_CELLS, 0)
    leaves = np.concatenate([p[row >= 0] for p, row in zip(planes, references, strict=True)])
    children, counts = np.empty((0, 4), np.int32), np.empty(0, np.int32)
    for height in range(1, depth + 1):
        parents, firsts, owners = np.unique(places >> 2, return_index=True, return_inverse=True)
        below = np.full((len(planes), len(parents), 4), PURE_0, np.int32)
        below[:, owners, places & 3] = references
        ones = np.add.reduceat(ones, firsts, axis=1, dtype=np.int32)
        references = _referenced(ones, LEAF_CELLS << 2 * height, len(counts))
        children = np.concatenate([children, below[references >= 0]])
        counts = np.concatenate([counts, ones[references >= 0]])
        places = parents
    return Trees(depth, references[:, 0], children, counts, leaves)


def _referenced(ones: Ints, area: int, first: int) -> Ints:
    """References to quadrants with these counts, numbering the mixed ones from `first`."""
    references = np.where(ones == area, np.int32(PURE_1), np.int32(PURE_0))
    mixed = (ones > 0) & (ones < area)
    references[mixed] = first + np.arange(np.count_nonzero(mixed))
    return references
