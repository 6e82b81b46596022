"""Rows as strings under Levenshtein's edit distance, counted in Unicode code points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dmsql_udfs.runtime.arrays import Array, Floats, Ints, owners_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.space import Index, Space, Wanted
from dmsql_udfs.similarity.tile_scan import Candidates, TileScan

_TILE_WORK = 1 << 26


@dataclass(frozen=True)
class Strings(Space):
    """`texts` is an array of Python strings."""

    texts: Array
    offsets: Ints

    def taken(self, rows: Ints, offsets: Ints) -> Self:
        return replace(self, texts=self.texts[rows], offsets=offsets)

    def values(self) -> Floats:
        return np.unique(self.texts, return_inverse=True)[1].astype(np.float64)[:, np.newaxis]

    def paired(self, rows: Ints, other: Self, other_rows: Ints) -> Floats:
        pairs = self.texts[rows].tolist(), other.texts[other_rows].tolist()
        return process.cpdist(*pairs, scorer=Levenshtein.distance).astype(np.float64)

    def distances(self, other: Self) -> Floats:
        return _edits(self.texts.tolist(), other.texts.tolist(), math.inf).astype(np.float64)

    def index(self, job: Job) -> Index:
        return LengthScan(self)


class LengthScan(TileScan):
    """Meets the rows of the nearest lengths first: two strings differ by at least their lengths."""

    def __init__(self, space: Strings) -> None:
        self.space = space
        self.order = _by_length(space)
        self.texts = space.texts[self.order].tolist()
        self.lengths = _lengths(self.texts)

    def schedule(self, queries: Space, job: Job) -> Ints:
        assert isinstance(queries, Strings)
        return _by_length(queries)

    def candidates(
        self, queries: Space, block: Ints, group: int, wanted: Wanted, bounds: Floats
    ) -> Iterator[Candidates]:
        assert isinstance(queries, Strings)
        texts = queries.texts[block]
        lengths = _lengths(texts.tolist())
        first, last = self.space.offsets[group : group + 2]
        cost = len(block) * (int(lengths.max()) + 8) * (int(lengths.max()) // 64 + 1)
        starts = np.arange(first, last, np.clip(_TILE_WORK // cost, 1, 2048))
        stops = np.append(starts[1:], last)[: len(starts)]
        shortest, longest = self.lengths[starts], self.lengths[stops - 1]
        for tile in np.argsort(np.abs(shortest + longest - 2 * lengths.mean()), kind="stable"):
            gaps = np.maximum(shortest[tile] - lengths, lengths - longest[tile])
            if not len(active := np.flatnonzero(gaps <= bounds)):
                continue
            start, limits = starts[tile], bounds[active]
            edits = _edits(texts[active].tolist(), self.texts[start : stops[tile]], limits.max())
            if limits.max() == math.inf and edits.shape[1] > wanted.k:
                limits = np.minimum(limits, np.partition(edits, wanted.k)[:, wanted.k])
            whole = np.minimum(limits, 2**30).astype(np.int32)
            cells = np.flatnonzero(edits <= whole[:, np.newaxis])
            owners, places = np.divmod(cells, edits.shape[1])
            yield active[owners], self.order[start + places], edits.ravel()[cells].astype(float)


def _edits(texts: list[str], others: list[str], limit: float) -> Array:
    """The distances; one above `limit` may come back as any other value above it."""
    cutoff = int(limit) if limit < 2**30 else None
    return process.cdist(
        texts, others, scorer=Levenshtein.distance, score_cutoff=cutoff, dtype=np.int32
    )


def _lengths(texts: list[str]) -> Ints:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def _by_length(space: Strings) -> Ints:
    return np.lexsort((_lengths(space.texts.tolist()), owners_of(space.offsets)))
