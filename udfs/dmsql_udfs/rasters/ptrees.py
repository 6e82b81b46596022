"""The stored form of Peano count trees (Ding, Khan, Roy and Perrizo, SAC 2002).

An image is cut into square tiles. A tile has a tree of the cells that exist, and for each band
a tree of the cells that aren't NULL and one for each bit of the two's complement value. A
reference to a quadrant is `PURE_0`, `PURE_1`, or the number of an inner node or, on the lowest
level, of a leaf. An inner node holds its count of ones and four references; a leaf is a bitmap.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.rasters.zorder import COORDINATE_BITS
from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.segment import Segment, pack, require

PURE_0 = -1
PURE_1 = -2

LEAF_SIDE = 32
LEAF_CELLS = LEAF_SIDE**2
LEAF_WORDS = LEAF_CELLS // 64
MAX_DEPTH = 7

VALUE_BITS = 128
"""Every band has this many bit trees. Those above its values' width share the sign's nodes."""
EXISTS = 0
"""The tree of the cells that are no padding."""


def known_tree(band: int) -> int:
    """The tree of the cells in which a band is not NULL."""
    return 1 + band * (VALUE_BITS + 1)


def bit_tree(band: int, bit: int) -> int:
    """The tree of one bit of a band, from 0 for the lowest."""
    return known_tree(band) + 1 + bit


class Span(NamedTuple):
    """The least and the greatest value of a band."""

    low: int
    high: int

    @property
    def width(self) -> int:
        """The number of bits below the sign."""
        return max(self.high, ~self.low).bit_length()


class Trees(NamedTuple):
    """The trees of one tile, as kernels read them."""

    depth: int
    """The number of levels of inner nodes."""
    roots: Ints
    children: Ints
    counts: Ints
    leaves: Array

    @property
    def area(self) -> int:
        """The number of cells in the tile, padding included."""
        return LEAF_CELLS << 2 * self.depth

    def leaf_references(self, trees: Ints, leaves: Ints) -> Ints:
        """What each of some trees holds at each of some leaf positions."""
        references = np.repeat(self.roots[trees, np.newaxis], len(leaves), axis=1)
        for level in reversed(range(self.depth)):
            mixed = references >= 0
            quadrants = np.broadcast_to(leaves >> 2 * level & 3, references.shape)
            references[mixed] = self.children[references[mixed], quadrants[mixed]]
        return references

    def bitmaps(self, references: Ints) -> Array:
        """The words of the leaves with these references."""
        words = np.zeros((*references.shape, LEAF_WORDS), np.uint64)
        words[references == PURE_1] = ~np.uint64(0)
        words[references >= 0] = self.leaves[references[references >= 0]]
        return words

    def ones(self, references: Ints, height: int) -> Ints:
        """The count of each referenced quadrant, `height` levels above the leaves."""
        counts = np.where(references == PURE_1, LEAF_CELLS << 2 * height, 0)
        mixed = references[references >= 0]
        counts[references >= 0] = (
            self.counts[mixed] if height else np.bitwise_count(self.leaves).sum(axis=1)[mixed]
        )
        return counts


class Tile(NamedTuple):
    """One stored segment."""

    bands: tuple[str, ...]
    spans: tuple[Span | None, ...]
    """None for a band that is NULL all over the tile."""
    gridded: bool
    """Whether positions come from `x` and `y`. Otherwise they are row numbers."""
    start: int
    """The position of its upper left corner."""
    last: int
    """The position of its last cell."""
    cells: int
    trees: Trees

    def packed(self) -> bytes:
        """The content of its segment."""
        arrays: dict[str, Any] = self.trees._asdict()
        meta = {**self._asdict(), "depth": arrays.pop("depth")}
        del meta["trees"]
        return pack(arrays, meta)


class Image:
    """The tiles of a stored table, in Z-order. There is at least one."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.tiles = sorted((each.view(unpacked) for each in segments), key=lambda t: t.start)
        self.bands = self.tiles[0].bands
        if len({(tile.bands, tile.gridded, tile.trees.depth) for tile in self.tiles}) > 1:
            raise InputError("ptrees mixes builds with different bands, tile sizes or coordinates")
        if len({tile.start for tile in self.tiles}) < len(self.tiles):
            raise InputError("ptrees holds two builds of one tile; build all the cells in one call")

    @property
    def levels(self) -> int:
        """The depth of a single cell in the smallest square from (0, 0) that holds the image."""
        return (self.tiles[-1].last.bit_length() + 1) // 2

    def band(self, name: str) -> int:
        """The number of a band. As in SQL, ASCII letters may have either case."""
        for number, band in enumerate(self.bands):
            if band.encode().lower() == name.encode().lower():
                return number
        known = ", ".join(f'"{band}"' for band in self.bands)
        raise InputError(f'ptrees has no band named "{name}"; its bands are {known}')

    def span(self, band: int) -> Span:
        """The range of a band over all tiles, or 0 to 0 if it is NULL everywhere."""
        spans = [span for tile in self.tiles if (span := tile.spans[band])] or [Span(0, 0)]
        return Span(min(span.low for span in spans), max(span.high for span in spans))


def unpacked(segment: Segment) -> Tile:
    """The tile in a segment, with every number checked that a kernel relies on."""
    meta = segment.meta
    numbers: list[Any] = [meta.get(name) for name in ("start", "last", "cells", "depth")]
    require(all(type(number) is int and number >= 0 for number in numbers), "its header")
    start, last, cells, depth = numbers
    bands: Any = meta.get("bands")
    spans: Any = meta.get("spans")
    require(isinstance(bands, list) and all(isinstance(name, str) for name in bands), "bands")
    require(isinstance(spans, list) and len(spans) == len(bands), "spans")
    require(all(span is None or _is_span(span) for span in spans), "spans")
    trees = Trees(
        depth,
        segment.array("roots", np.int32),
        segment.array("children", np.int32, 2),
        segment.array("counts", np.int32),
        segment.array("leaves", np.uint64, 2),
    )
    require(depth <= MAX_DEPTH and len(trees.roots) == known_tree(len(bands)), "roots")
    require(start % trees.area == 0 and 0 <= last - start < trees.area, "its position")
    require(last < 4**COORDINATE_BITS, "its position")
    _check_nodes(trees)
    require(cells == trees.ones(trees.roots[[EXISTS]], depth)[0], "its number of cells")
    ranges = tuple(span and Span(*span) for span in spans)
    return Tile(tuple(bands), ranges, bool(meta.get("gridded")), start, last, cells, trees)


def _is_span(span: Any) -> bool:
    if not isinstance(span, list) or [type(end) for end in span] != [int, int]:
        return False
    return bool(span[0] <= span[1]) and Span(*span).width < VALUE_BITS


def _check_nodes(trees: Trees) -> None:
    require(trees.children.shape == (len(trees.counts), 4), "children")
    require(trees.leaves.shape[1] == LEAF_WORDS, "leaves")
    levels = []
    references = trees.roots
    for height in reversed(range(trees.depth + 1)):
        limit = len(trees.counts if height else trees.leaves)
        require(((references >= PURE_1) & (references < limit)).all(), "a reference")
        if height:
            levels.append((height, np.unique(references[references >= 0])))
            references = trees.children[levels[-1][1]]
    for height, nodes in levels:
        totals = trees.ones(trees.children[nodes], height - 1).sum(axis=1)
        require((totals == trees.counts[nodes]).all(), "a count")
