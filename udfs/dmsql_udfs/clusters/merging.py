"""Merging the two closest clusters again and again, over a figure for every pair of them.

This is the generic algorithm of Müllner, Modern Hierarchical, Agglomerative Clustering
Algorithms, 2011. It takes quadratic memory, and on all but contrived input quadratic time.
A cluster goes by its least member, and of equally close pairs the least merges first.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import widened

SINGLE, COMPLETE, AVERAGE, WARD, LINKS = range(5)
"""What a pair's figure is: its least distance, its greatest, their sum, Ward's squared distance,
or ROCK's number of links."""

_UNKNOWN = -1
_STRETCH = 256


class _Live(NamedTuple):
    """The clusters that are left, in order and without gaps, so that loops over them vectorise."""

    names: Ints
    weights: Ints
    closest: Ints
    """The name of the closest later one."""
    costs: Floats
    """The cost of merging with it: a lower bound while that one is unknown."""


class _Scratch(NamedTuple):
    own: Floats
    taken: Floats
    costs: Floats


def reserve_pairs(sizes: Ints, job: Job, advice: str) -> None:
    """Refuse groups of these sizes if the pairs of those that run at once can't fit."""
    largest = np.sort(sizes)[-job.threads :].astype(float)
    purpose = f"comparing every pair of {largest.max(initial=0):,.0f} rows"
    job.reserve(4 * (largest**2).sum(), purpose, advice)


@widened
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
    numbers, figures = np.empty((3, size), np.int64), np.empty((4, size), np.float64)
    for place in range(size):
        numbers[0, place], numbers[1, place], numbers[2, place] = place, 1, _UNKNOWN
    done, unscanned = 0, size
    while done < steps and not stopped(stop):
        count = size - done
        live = _Live(numbers[0, :count], numbers[1, :count], numbers[2, :count], figures[0, :count])
        scratch = _Scratch(figures[1, :count], figures[2, :count], figures[3, :count])
        if unscanned:
            place = unscanned = unscanned - 1
        else:
            place = _first_least(live.costs)
            if place < 0:
                break
        if live.closest[place] == _UNKNOWN:
            _read_pairs(pairs, size, live.names, place, place + 1, scratch.own)
            _price(rule, powers, live.weights[place], live.weights, place + 1, scratch)
            _note_closest(live, place, scratch.costs)
        else:
            merges[done, 0], merges[done, 1] = live.names[place], live.closest[place]
            paid[done] = live.costs[place]
            _absorb(pairs, size, rule, powers, place, live, scratch)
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


@widened
def _absorb(
    pairs: Floats, size: int, rule: int, powers: Floats, place: int, live: _Live, scratch: _Scratch
) -> None:
    """Merge its closest into the cluster at `place`, and close the gap that this leaves."""
    names, weights, closest, costs = live
    kept, absorbed, gap = names[place], closest[place], place
    while names[gap] != absorbed:
        gap += 1
    a, b, own, taken = weights[place], weights[gap], scratch.own, scratch.taken
    _read_pairs(pairs, size, names, place, 0, own)
    _read_pairs(pairs, size, names, gap, 0, taken)
    _combine(rule, a, b, own[gap], weights, own, taken)
    weights[place] = a + b
    _price(rule, powers, a + b, weights, 0, scratch)
    for index in range(np.uint64(place)):
        pairs[np.uint64(pair_index(names[index], kept, size))] = own[index]
        cost = scratch.costs[index]
        if cost < costs[index] or (cost == costs[index] and kept <= closest[index]):
            closest[index], costs[index] = kept, cost
        elif closest[index] == kept:
            closest[index] = _UNKNOWN
    for index in range(np.uint64(place + 1), np.uint64(len(names))):
        pairs[np.uint64(pair_index(kept, names[index], size))] = own[index]
    for index in range(gap):
        closest[index] = _UNKNOWN if closest[index] == absorbed else closest[index]
    scratch.costs[gap] = np.inf
    _note_closest(live, place, scratch.costs)
    _drop_first(names[gap:])
    _drop_first(weights[gap:])
    _drop_first(closest[gap:])
    _drop_first(costs[gap:])


@widened
def _read_pairs(
    pairs: Floats, size: int, names: Ints, place: int, first: int, figures: Floats
) -> None:
    """The figure of the cluster at `place` with each other one, from the place `first` on."""
    # Unsigned indices need no wrap-around. The first loop's figures are far apart in memory,
    # and with nothing else in it, the waits overlap.
    name, figures[place] = names[place], 0.0
    for index in range(np.uint64(first), np.uint64(place)):
        figures[index] = pairs[np.uint64(pair_index(names[index], name, size))]
    for index in range(np.uint64(place + 1), np.uint64(len(names))):
        figures[index] = pairs[np.uint64(pair_index(name, names[index], size))]


@widened
def _combine(
    rule: int, a: int, b: int, between: float, weights: Ints, own: Floats, taken: Floats
) -> None:
    """Make `own` the figures of the union of two clusters, of `a` and `b` points."""
    if rule == SINGLE:
        for index in range(len(own)):
            own[index] = taken[index] if taken[index] < own[index] else own[index]
    elif rule == COMPLETE:
        for index in range(len(own)):
            own[index] = taken[index] if taken[index] > own[index] else own[index]
    elif rule == WARD:
        for index in range(len(own)):
            c = weights[index]
            own[index] = ((a + c) * own[index] + (b + c) * taken[index] - c * between) / (a + b + c)
    else:
        for index in range(len(own)):
            own[index] += taken[index]


@widened
def _price(
    rule: int, powers: Floats, weight: int, weights: Ints, first: int, scratch: _Scratch
) -> None:
    """Turn one cluster's figures into costs, from the place `first` on."""
    figures, costs, others = scratch.own[first:], scratch.costs[first:], weights[first:]
    if rule == AVERAGE:
        for index in range(len(costs)):
            costs[index] = figures[index] / (weight * others[index])
    elif rule == LINKS:
        # The merging pair's own places are priced too, and may count some points twice.
        most = len(powers) - 1 - weight
        for index in range(len(costs)):
            links = figures[index]
            costs[index] = (
                -goodness(links, weight, min(others[index], most), powers) if links else np.inf
            )
    else:
        for index in range(len(costs)):
            costs[index] = figures[index]


@widened
def _note_closest(live: _Live, place: int, costs: Floats) -> None:
    later = _first_least(costs[place + 1 :])
    live.closest[place], live.costs[place] = _UNKNOWN, np.inf
    if later >= 0:
        other = place + 1 + later
        live.closest[place], live.costs[place] = live.names[other], costs[other]


@kernel(_nrt=False, fastmath={"nnan", "nsz", "reassoc"})
def _first_least(values: Floats) -> int:
    """Where the least value first stands, or -1 if none is below infinity."""
    least, first = np.inf, -1
    for start in range(0, len(values), _STRETCH):
        stretch, lowest = values[start : start + _STRETCH], np.inf
        for index in range(len(stretch)):
            lowest = stretch[index] if stretch[index] < lowest else lowest
        if lowest < least:
            least, first = lowest, start
    while 0 <= first < len(values) - 1 and values[first] != least:
        first += 1
    return first


@widened
def _drop_first(values: Array) -> None:
    for index in range(1, len(values)):
        values[np.uint64(index - 1)] = values[np.uint64(index)]


@kernel(_nrt=False, forceinline=True)
def goodness(links: float, a: int, b: int, powers: Floats) -> float:
    """ROCK's measure: the links between clusters of `a` and `b` points, over those expected."""
    together, apart = powers[np.uint64(a + b)], powers[np.uint64(a)] + powers[np.uint64(b)]
    return float(links / (together - apart))
