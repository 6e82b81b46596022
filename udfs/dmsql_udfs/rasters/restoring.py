"""Decodes P-trees back into cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmsql_udfs.rasters.integers import WIDE
from dmsql_udfs.rasters.ptrees import EXISTS, LEAF_CELLS, Span, Tile, Trees, known_tree
from dmsql_udfs.rasters.zorder import coordinates_of
from dmsql_udfs.runtime.arrays import Array, Flags, Ints, offsets_of


class Cells(NamedTuple):
    """Cells in Z-order. `values` and `known` have a column for each band."""

    x: Ints
    y: Ints
    values: Array
    known: Flags


def restored(tile: Tile, bands: Sequence[int], start: int, stop: int) -> Cells:
    """A tile's cells from the `start`th up to the `stop`th. Only their leaves are decoded."""
    trees = tile.trees
    leaves = np.arange(trees.area // LEAF_CELLS)
    sizes = trees.ones(trees.leaf_references(np.array([EXISTS]), leaves)[0], 0)
    before = offsets_of(sizes)
    leaves = leaves[(sizes > 0) & (before[1:] > start) & (before[:-1] < stop)]
    skipped = before[leaves[0]]
    slots = np.flatnonzero(_bits(trees, EXISTS, leaves))[start - skipped : stop - skipped]
    positions = tile.start + leaves[slots // LEAF_CELLS] * LEAF_CELLS + slots % LEAF_CELLS
    values = np.empty((len(slots), len(bands)), WIDE)
    known = np.empty(values.shape, np.bool_)
    for column, band in enumerate(bands):
        known[:, column] = _bits(trees, known_tree(band), leaves)[slots]
        width = (tile.spans[band] or Span(0, 0)).width
        values[:, column] = _values(trees, known_tree(band) + 1, width, leaves, slots)
    x, y = coordinates_of(positions) if tile.gridded else (positions, np.zeros_like(positions))
    return Cells(x, y, values, known)


def _values(trees: Trees, lowest: int, width: int, leaves: Ints, slots: Ints) -> Array:
    """The values whose bits are in the trees from `lowest` up, with the sign at `width`."""
    values = np.empty(len(slots), WIDE)
    values["high"] = -_bits(trees, lowest + width, leaves)[slots].astype(np.int64)
    values["low"] = values["high"].view(np.uint64)
    octets = values.view(np.uint8).reshape(len(slots), -1)
    for index in range(-(-width // 8)):
        octet = np.zeros(len(leaves) * LEAF_CELLS, np.uint8)
        for bit in reversed(range(8)):
            octet += octet + _bits(trees, lowest + 8 * index + bit, leaves)
        octets[:, index] = octet[slots]
    return values


def _bits(trees: Trees, tree: int, leaves: Ints) -> Array:
    words = trees.bitmaps(trees.leaf_references(np.array([tree]), leaves))
    return np.unpackbits(words.view(np.uint8), bitorder="little")
