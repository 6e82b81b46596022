"""Merging the two closest clusters again and again, over a figure for every pair of them.

This is the generic algorithm of Müllner, Modern Hierarchical, Agglomerative Clustering
Algorithms, 2011. It takes quadratic memory, and on all but contrived input quadratic time.
A cluster goes by its least member, and of equally close pairs the least merges first.
"""

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.lanes import inlined, lean

SINGLE, COMPLETE, AVERAGE, WARD, LINKS = range(5)
"""What a pair's figure is: its least distance, its greatest, their sum, Ward's squared distance,
or ROCK's number of links."""

_UNKNOWN = -1


def reserve_pairs(sizes: Ints, job: Job, advice: str) -> None:
    """Refuse groups of these sizes if the pairs of those that run at once can't fit."""
    largest = np.sort(sizes)[-job.threads :].astype(float)
    purpose = f"comparing every pair of {largest.max(initial=0):,.0f} rows"
    job.reserve(4 * (largest**2).sum(), purpose, advice)


@inlined
def pair_index(first: int, second: int, size: int) -> int:
    """Where the pair `first < second` stands when pairs are listed row by row."""
    return (first * (2 * size - first - 3) >> 1) + second - 1


@kernel
def merge_closest(
    pairs: Floats, size: int, rule: int, powers: Floats, steps: int, stop: Array
) -> tuple[Ints, Floats]:
    """Up to `steps` merges as rows (kept, absorbed), and their costs. `pairs` is overwritten.

    Under `LINKS`, `powers[n]` is the number of links expected within a cluster of `n`, and
    clusters without links never merge.
    """
    merges, paid = np.empty((steps, 2), np.int64), np.empty(steps, np.float64)
    live, weights = np.empty(size, np.int64), np.empty(size, np.int64)
    # Each cluster's closest later one, and their cost: a lower bound while the former is unknown.
    closest, costs = np.empty(size, np.int64), np.empty(size, np.float64)
    for index in range(size):
        live[index], weights[index], closest[index], costs[index] = index, 1, _UNKNOWN, -np.inf
    done, unscanned, figures = 0, size, np.empty((2, size))
    while done < steps and not stopped(stop):
        count = size - done
        if unscanned:
            place = unscanned = unscanned - 1
        else:
            place, least = 0, np.inf
            for index in range(count):
                if costs[live[index]] < least:
                    place, least = index, costs[live[index]]
            if least == np.inf:
                break
        kept = live[place]
        if closest[kept] == _UNKNOWN:
            least, row = np.inf, pair_index(kept, 0, size)
            for index in range(place + 1, count):
                other = live[index]
                cost = _cost(rule, pairs[row + other], weights[kept], weights[other], powers)
                if cost < least:
                    closest[kept], least = other, cost
            costs[kept] = least
        else:
            merges[done, 0], merges[done, 1], paid[done] = kept, closest[kept], costs[kept]
            _absorb(pairs, rule, powers, kept, live, count, weights, closest, costs, figures)
            done += 1
    return merges[:done], paid[:done]


@kernel
def labels_after(merges: Ints, size: int) -> Ints:
    """The least member of each point's cluster."""
    labels = np.empty(size, np.int64)
    for point in range(size):
        labels[point] = point
    for step in range(len(merges) - 1, -1, -1):
        labels[merges[step, 1]] = labels[merges[step, 0]]
    return labels


@lean
def _absorb(
    pairs: Floats,
    rule: int,
    powers: Floats,
    kept: int,
    live: Ints,
    count: int,
    weights: Ints,
    closest: Ints,
    costs: Floats,
    figures: Floats,
) -> None:
    """Merge a cluster's closest into it, and take that one out of `live`."""
    size, absorbed = len(live), closest[kept]
    a, b, between = weights[kept], weights[absorbed], pairs[pair_index(kept, absorbed, size)]
    weights[kept], closest[kept], costs[kept] = a + b, _UNKNOWN, np.inf
    # Half of these figures are far apart in memory. In a loop of their own, the waits overlap.
    for index in range(count - 1):
        other = live[index] = live[index + (live[index] >= absorbed)]
        if other != kept:
            figures[0, index] = pairs[pair_index(min(kept, other), max(kept, other), size)]
            figures[1, index] = pairs[pair_index(min(absorbed, other), max(absorbed, other), size)]
    for index in range(count - 1):
        other = live[index]
        if other == kept:
            continue
        own, taken, c = figures[0, index], figures[1, index], weights[other]
        if rule == SINGLE:
            figure = min(own, taken)
        elif rule == COMPLETE:
            figure = max(own, taken)
        elif rule == WARD:
            figure = ((a + c) * own + (b + c) * taken - c * between) / (a + b + c)
        else:
            figure = own + taken
        pairs[pair_index(min(kept, other), max(kept, other), size)] = figure
        cost = _cost(rule, figure, a + b, c, powers)
        if other > kept:
            if cost < costs[kept]:
                closest[kept], costs[kept] = other, cost
        elif cost < costs[other] or (cost == costs[other] and kept <= closest[other]):
            closest[other], costs[other] = kept, cost
        elif closest[other] == kept:
            closest[other] = _UNKNOWN
        if closest[other] == absorbed:
            closest[other] = _UNKNOWN


@inlined
def _cost(rule: int, figure: float, a: int, b: int, powers: Floats) -> float:
    if rule == AVERAGE:
        return figure / (a * b)
    if rule == LINKS:
        return -goodness(figure, a, b, powers) if figure else np.inf
    return figure


@lean
def goodness(links: float, a: int, b: int, powers: Floats) -> float:
    """ROCK's measure: the links between clusters of `a` and `b` points, over those expected."""
    return float(links / (powers[a + b] - (powers[a] + powers[b])))
