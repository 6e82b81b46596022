"""An index of subsequences (Faloutsos, Ranganathan and Manolopoulos 1994).

A window's features are the scaled means of its parts (Keogh et al. 2001), whose distance never
exceeds that of the windows. Neighbouring windows have like features, so a series leaves a trail,
which is cut into bounding boxes.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.series.subsequences import Matches, best_matches
from dmsql_udfs.series.windows import (
    normalized,
    own_scaling,
    squared_distance,
    sum_above,
    with_slack,
)

FEATURES = 8

_FEWEST_WINDOWS = 16
"""In a box. It keeps the boxes of a noisy series no larger than the series."""
_MOST_WINDOWS = 256
_BLOCK = 1 << 16
_BOXES_PER_TASK = 1 << 14
_ROUNDING = 1e-13


class Trails(NamedTuple):
    """Series, and the boxes of their windows."""

    values: Floats
    offsets: Ints
    width: int
    normalize: bool
    starts: Ints
    stops: Ints
    """Box `b` holds the windows that start from `starts[b]` up to `stops[b]`."""
    corners: Floats
    """For each box, the least of each feature and then the greatest."""


def build_trails(values: Floats, offsets: Ints, width: int, normalize: bool, job: Job) -> Trails:
    """Cut the trail of each series into boxes."""

    def cut(start: int, stop: int) -> tuple[Ints, Ints, Floats]:
        first, last = np.searchsorted(offsets, [start, stop - 1], side="right")
        ends = offsets[first : last + 1]
        room = (stop - start) // _FEWEST_WINDOWS + len(ends)
        boxes = np.empty(room, np.int64), np.empty(room, np.int64), np.empty((room, 2 * FEATURES))
        count = _cut(values, start, stop, ends, width, normalize, *boxes, job.stop)
        return boxes[0][:count], boxes[1][:count], boxes[2][:count]

    parts = zip(*job.blocks(cut, len(values), _BLOCK), strict=True)
    return Trails(values, offsets, width, normalize, *map(np.concatenate, parts))


def search_trails(trails: Trails, query: Floats, radius: float, job: Job) -> Matches:
    """Every match of a query at least as long as the width, as `search_windows` would find them.

    The query is cut into pieces of that width. Each piece's distance from the box of the window
    that it would meet bounds its share of the whole distance, so no match is dismissed.
    """
    width, normalize = trails.width, trails.normalize
    query = normalized(query) if normalize else query
    pieces = query[: len(query) // width * width].reshape(-1, width)
    features, variances = np.empty((len(pieces), FEATURES)), np.full(len(pieces), -1.0)
    for index, piece in enumerate(pieces):
        _features(piece, normalize, features[index])
    if normalize and len(query) > width:
        variances = pieces.var(axis=1)

    def search(first: int, stop: int) -> tuple[Ints, Floats]:
        room = trails.stops[stop - 1] - trails.starts[first]
        found = np.empty(room, np.int64), np.empty(room)
        met = np.full(len(pieces), -1), np.empty(len(pieces))
        limit = with_slack(radius * radius, len(query), normalize)
        goal = query, features, variances, limit
        count = _search(trails, first, stop, *goal, *met, *found, job.stop)
        return found[0][:count], np.sqrt(found[1][:count])

    blocks = job.blocks(search, len(trails.starts), _BOXES_PER_TASK)
    starts = np.concatenate([np.empty(0, np.int64), *(block[0] for block in blocks)])
    distances = np.concatenate([np.empty(0), *(block[1] for block in blocks)])
    return best_matches(starts, distances, trails.offsets, len(query), len(starts), radius)


@lean
def _features(window: Floats, normalize: bool, features: Floats) -> None:
    shift, scale = own_scaling(window) if normalize else (0.0, 1.0)
    base = window[0] if normalize else 0.0
    for part in range(FEATURES):
        first, stop = part * len(window) // FEATURES, (part + 1) * len(window) // FEATURES
        total = sum_above(window[first:stop], base) - shift * (stop - first)
        features[part] = total * scale / np.sqrt(max(stop - first, 1))


@kernel
def _cut(
    values: Floats,
    start: int,
    stop: int,
    ends: Ints,
    width: int,
    normalize: bool,
    starts: Ints,
    stops: Ints,
    corners: Array,
    flag: Array,
) -> int:
    """Grow each box until its size per window would rise, the paper's rule of marginal cost."""
    box, features = -1, np.empty(FEATURES)
    for end in ends:
        size = 0.0
        for at in range(start, min(stop, end - width + 1)):
            if stopped(flag):
                return 0
            _features(values[at : at + width], normalize, features)
            held, grown = 0 if at == start else at - starts[box], 0.0
            for part in range(FEATURES if held else 0):
                low = min(corners[box, part], features[part])
                grown += max(corners[box, FEATURES + part], features[part]) - low
            costlier = held >= _FEWEST_WINDOWS and grown * held > size * (held + 1)
            if held == 0 or held == _MOST_WINDOWS or costlier:
                box += 1
                starts[box], grown = at, 0.0
                for part in range(FEATURES):
                    corners[box, part], corners[box, FEATURES + part] = np.inf, -np.inf
            for part in range(FEATURES):
                corners[box, part] = min(corners[box, part], features[part])
                corners[box, FEATURES + part] = max(corners[box, FEATURES + part], features[part])
            stops[box], size = at + 1, grown
        start = end
    return box + 1


@lean
def _search(
    trails: Trails,
    first: int,
    stop: int,
    query: Floats,
    features: Array,
    variances: Floats,
    limit: float,
    boxes: Ints,
    bounds: Floats,
    found: Ints,
    squares: Floats,
    flag: Array,
) -> int:
    """Check the windows that no bound rules out. Each piece keeps its latest box and bound."""
    values, offsets, width, normalize, starts, stops, corners = trails
    count = series = 0
    for box in range(first, stop):
        first_bound = _bound(corners, box, features, 0, variances[0], width)
        if first_bound > limit or stopped(flag):
            continue
        while offsets[series + 1] <= starts[box]:
            series += 1
        for at in range(starts[box], min(stops[box], offsets[series + 1] - len(query) + 1)):
            total, met = first_bound, box
            for piece in range(1, len(features)):
                met = max(met, boxes[piece])
                while met + 1 < len(stops) and stops[met] <= at + piece * width:
                    met += 1
                if met != boxes[piece]:
                    bounds[piece] = _bound(corners, met, features, piece, variances[piece], width)
                    boxes[piece] = met
                total += bounds[piece]
                if total > limit:
                    break
            if total <= limit:
                squares[count] = squared_distance(values[at : at + len(query)], query, normalize)
                found[count] = at
                count += squares[count] <= limit
    return count


@lean
def _bound(
    corners: Array, box: int, features: Array, piece: int, variance: float, width: int
) -> float:
    """The least that a piece adds to the squared distance, if it meets a window of this box.

    A piece of a longer normalised query has a `variance` of its own, and may meet the window under
    any shift and stretch. What no such fit explains is `1 - r²` of it, for their correlation `r`.
    """
    square = 0.0
    for part in range(FEATURES):
        feature = features[piece, part]
        outside = max(corners[box, part] - feature, feature - corners[box, FEATURES + part])
        square += max(outside - abs(feature) * _ROUNDING, 0.0) ** 2
    if variance < 0:
        return square
    correlation = max(1 - square / (2 * width), 0.0)
    return width * variance * (1 - correlation**2)
