"""Motifs and discords, read from the matrix profile (Yeh et al. 2016)."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import GroupError
from dmsql_udfs.runtime.arrays import Array, Floats, Ints, offsets_of
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.matrix_profile import best_correlations
from dmsql_udfs.series.windows import (
    Scaling,
    exclusion_zone,
    next_within,
    normalized,
    scaling_of,
    squared_distance,
    with_slack,
)

_BLOCK = 1 << 14
_LONGEST_SERIES = 10_000_000
_TIE = 1e-12
"""Correlations this close differ only by rounding."""


class Pairs(NamedTuple):
    """Windows and their nearest neighbours, series after series."""

    starts: Ints
    neighbors: Ints
    distances: Floats


def find_motifs(
    values: Floats, offsets: Ints, width: int, k: int, discords: bool, job: Job
) -> tuple[Pairs, Ints]:
    """The `k` windows nearest to, or farthest from, their neighbours; and how many a series has.

    Of equals, the earlier comes first. Each rules out its exclusion zone, and a motif also that of
    its neighbour.
    """
    lengths = np.diff(offsets)
    if lengths.max(initial=0) > _LONGEST_SERIES:
        raise GroupError(
            f"a series has {lengths.max():,} steps, and the most is {_LONGEST_SERIES:,}, since "
            "every pair of windows is compared; average it over longer steps, or split it",
            int(lengths.argmax()),
        )
    scaling = scaling_of(values, offsets, width)
    scores = best_correlations(values, offsets, width, scaling, job)
    if discords:
        np.negative(scores, out=scores, where=scores > -np.inf)
    zone = exclusion_zone(width)
    room = offsets_of(np.minimum(lengths // (zone + 1) + 1, k))
    pairs = Pairs(np.full(room[-1], -1), np.full(room[-1], -1), np.zeros(room[-1]))

    def pick(first: int, stop: int) -> None:
        ends, slots = offsets[first : stop + 1], room[first : stop + 1]
        _pick(values, ends, width, zone, scaling, scores, discords, slots, pairs, job.stop)

    job.group_blocks(pick, offsets, _BLOCK)
    found = np.flatnonzero(pairs.starts >= 0)
    sizes = np.diff(np.searchsorted(found, room))
    return Pairs(pairs.starts[found], pairs.neighbors[found], pairs.distances[found]), sizes


@kernel
def _pick(
    values: Floats,
    offsets: Ints,
    width: int,
    zone: int,
    scaling: Scaling,
    scores: Floats,
    discords: bool,
    slots: Ints,
    pairs: Pairs,
    flag: Array,
) -> None:
    for series in range(len(offsets) - 1):
        first, stop = offsets[series], offsets[series + 1] - width + 1
        for slot in range(slots[series], slots[series + 1]):
            start, highest = -1, -np.inf
            for at in range(first, stop):
                if scores[at] > highest + _TIE:
                    start, highest = at, scores[at]
            if start < 0 or stopped(flag):
                break
            neighbor, square = _nearest(values, first, stop, width, zone, scaling, start)
            pairs.starts[slot], pairs.neighbors[slot] = start, neighbor
            pairs.distances[slot] = np.sqrt(square)
            for centre in (start, start if discords else neighbor):
                for at in range(max(centre - zone, first), min(centre + zone + 1, stop)):
                    scores[at] = -np.inf


@kernel
def _nearest(
    values: Floats, first: int, stop: int, width: int, zone: int, scaling: Scaling, start: int
) -> tuple[int, float]:
    """The neighbour of one window. Tracking every window's would halve the profile's speed."""
    query, neighbor, nearest, at = normalized(values[start : start + width]), -1, np.inf, first
    while at < stop:
        if abs(at - start) > zone:
            square = squared_distance(values[at : at + width], query, True)
            if square < nearest:
                neighbor, nearest = at, square
        at = next_within(
            values, at + 1, stop, query, scaling, True, with_slack(nearest, width, True)
        )
    return neighbor, nearest
