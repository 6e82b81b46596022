"""Lloyd's rounds, with the two bounds of Hamerly, Making k-means Even Faster, SDM 2010.

A point is looked at again only when the centres have moved enough for another to be nearer.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.clusters.squares import square_between
from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import widened
from dmsql_udfs.similarity.lanes import WIDTH, repeat, store, where_less
from dmsql_udfs.similarity.norms import SQUARES, leaf_norms

_FEWEST_BLOCK_ROWS = 1 << 15


class Assignment(NamedTuple):
    """Each point's centre, and bounds on its distance to that one and to any other."""

    labels: Ints
    upper: Floats
    lower: Floats


def nearest_centres(points: Floats, centres: Floats, job: Job) -> tuple[Ints, Floats]:
    """Each point's nearest centre, the first of equally near ones, and its distance."""
    labels, distances = np.empty(len(points), np.int64), np.empty(len(points))
    job.blocks(
        lambda a, b: _find_nearest(points[a:b], centres, labels[a:b], distances[a:b], job.stop),
        len(points),
        _FEWEST_BLOCK_ROWS,
    )
    return labels, distances


def converge(
    points: Floats, weights: Floats, centres: Floats, tolerance: float, rounds: int, job: Job
) -> tuple[Ints, Floats] | None:
    """Move `centres` until that lowers the cost by at most the share `tolerance`, in parallel.

    Returns what `nearest_centres` would, or None if `rounds` are not enough.
    """
    state = Assignment(np.full(len(points), -1), np.empty(len(points)), np.empty(len(points)))
    shifts = np.zeros(len(centres))
    tally = _round(points, weights, centres, shifts, state, job)
    enough = tolerance * _measure(points, weights, centres, state, 0, len(points))
    for _ in range(rounds):
        if not _move(points, centres, state.labels, tally, shifts, enough):
            job.blocks(
                lambda start, end: _measure(points, weights, centres, state, start, end),
                len(points),
                _FEWEST_BLOCK_ROWS,
            )
            return state.labels, state.upper
        tally += _round(points, weights, centres, shifts, state, job)
    return None


@kernel
def converge_alone(
    points: Floats, weights: Floats, centres: Floats, tolerance: float, rounds: int, stop: Array
) -> tuple[Ints, Floats, float]:
    """As `converge`, on one thread and in one call. Also gives the cost, or infinity on failure."""
    size, k = len(points), len(centres)
    state = Assignment(np.empty(size, np.int64), np.empty(size), np.empty(size))
    for row in range(size):
        state.labels[row] = -1
    shifts, tally = np.zeros(k), np.zeros((k, points.shape[1] + 2))
    start = int(np.int64(0))  # a literal 0 would compile its callees a second time
    _reassign(points, weights, centres, shifts, state, start, size, tally, stop)
    if not stopped(stop):
        enough = tolerance * _measure(points, weights, centres, state, start, size)
        for _ in range(rounds):
            if stopped(stop) or not _move(points, centres, state.labels, tally, shifts, enough):
                cost = _measure(points, weights, centres, state, start, size)
                return state.labels, state.upper, cost
            _reassign(points, weights, centres, shifts, state, start, size, tally, stop)
    return state.labels, state.upper, np.inf


def _round(
    points: Floats, weights: Floats, centres: Floats, shifts: Floats, state: Assignment, job: Job
) -> Floats:
    def reassign(start: int, end: int) -> Floats:
        tally = np.zeros((len(centres), points.shape[1] + 2))
        _reassign(points, weights, centres, shifts, state, start, end, tally, job.stop)
        return tally

    # The blocks don't depend on the number of threads, so neither does the rounding of their sum.
    size = max(_FEWEST_BLOCK_ROWS, 16 * len(centres))
    return np.asarray(sum(job.blocks(reassign, len(points), size)))


@kernel
def _reassign(
    points: Floats,
    weights: Floats,
    centres: Floats,
    shifts: Floats,
    state: Assignment,
    start: int,
    end: int,
    tally: Floats,
    stop: Array,
) -> None:
    """Give each point its nearest centre, and note the changes in `tally`.

    A row of `tally` holds a centre's pull, which is the weighted sum of its points' offsets from
    it, then their weight and their number. Offsets stay accurate far from the origin.
    """
    labels, upper, lower = state
    width = points.shape[1]
    farthest = 0.0
    for shift in shifts:
        farthest = max(farthest, shift)
    doubtful = np.empty(WIDTH, np.int64)
    tile, found = np.zeros((width, WIDTH)), np.empty((3, WIDTH))
    row = start
    while row < end and not stopped(stop):
        count = np.int64(0)
        while row < end and count < WIDTH:
            doubtful[count] = row
            if labels[row] < 0:
                count += 1
            else:
                upper[row] += shifts[labels[row]]
                lower[row] -= farthest
                count += upper[row] >= lower[row]
            row += 1
        for index in range(count):
            for feature in range(width):
                tile[feature, index] = points[doubtful[index], feature]
        _nearest_two(tile, centres, found)
        for index in range(count):
            point, new = doubtful[index], int(found[0, index])
            upper[point], lower[point] = np.sqrt(found[1, index]), np.sqrt(found[2, index])
            if new != labels[point]:
                for centre, sign in ((labels[point], -1.0), (new, 1.0)):
                    if centre >= 0:
                        weight = sign * weights[point]
                        for feature in range(width):
                            offset = points[point, feature] - centres[centre, feature]
                            tally[centre, feature] += weight * offset
                        tally[centre, width] += weight
                        tally[centre, width + 1] += sign
                labels[point] = new


@kernel
def _find_nearest(
    points: Floats, centres: Floats, labels: Ints, distances: Floats, stop: Array
) -> None:
    tile, found = np.zeros((points.shape[1], WIDTH)), np.empty((3, WIDTH))
    for first in range(0, len(points), WIDTH):
        if stopped(stop):
            return
        count = min(WIDTH, len(points) - first)
        for index in range(count):
            for feature in range(len(tile)):
                tile[feature, index] = points[first + index, feature]
        _nearest_two(tile, centres, found)
        for index in range(count):
            labels[first + index] = int(found[0, index])
            distances[first + index] = np.sqrt(found[1, index])


@widened
def _nearest_two(tile: Floats, centres: Floats, found: Floats) -> None:
    """For each column of `tile`: its nearest centre, and the squares to that and to the next."""
    nearest, best, second = repeat(0.0), repeat(np.inf), repeat(np.inf)
    for centre in range(len(centres)):
        squares = leaf_norms(SQUARES, len(tile), centres[centre], tile, 0)
        losers = where_less(squares, best, best, squares)
        second = where_less(losers, second, losers, second)
        nearest = where_less(squares, best, repeat(float(centre)), nearest)
        best = where_less(squares, best, squares, best)
    store(found[0], 0, nearest)
    store(found[1], 0, best)
    store(found[2], 0, second)


@kernel
def _move(
    points: Floats, centres: Floats, labels: Ints, tally: Floats, shifts: Floats, enough: float
) -> bool:
    """Move each centre to its points' mean, unless that lowers the cost by only `enough`."""
    k, width = centres.shape
    gain, empty = 0.0, -1
    for centre in range(k):
        shifts[centre] = 0.0
        if tally[centre, width + 1] == 0:
            empty = centre
            continue
        for feature in range(width):
            shifts[centre] += (tally[centre, feature] / tally[centre, width]) ** 2
        gain += tally[centre, width] * shifts[centre]
    # A centre that has lost all its points starts again at the point that is served worst.
    worst, worst_square = -1, 0.0
    for row in range(len(points) if empty >= 0 else 0):
        square = square_between(points, row, centres, labels[row])
        if square > worst_square:
            worst, worst_square = row, square
    if worst < 0 and gain <= enough:
        return False
    for centre in range(k):
        shifts[centre] = np.sqrt(shifts[centre])
        for feature in range(width):
            if tally[centre, width + 1]:
                centres[centre, feature] += tally[centre, feature] / tally[centre, width]
            tally[centre, feature] = 0.0
    if worst >= 0:
        shifts[empty] = np.sqrt(square_between(points, worst, centres, empty))
        for feature in range(width):
            centres[empty, feature] = points[worst, feature]
    return True


@kernel
def _measure(
    points: Floats, weights: Floats, centres: Floats, state: Assignment, start: int, end: int
) -> float:
    """Make the upper bounds exact, and return the weighted sum of their squares."""
    cost = 0.0
    for row in range(start, end):
        square = square_between(points, row, centres, state.labels[row])
        state.upper[row] = np.sqrt(square)
        cost += weights[row] * square
    return cost
