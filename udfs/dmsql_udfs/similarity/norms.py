"""The metrics on vectors. Each is a norm of the gaps between coordinates, and then a last step.

Under most metrics the norm decides the distance. Under the rest it is a lower bound, which
filters the rows before `refined` gives their distances.
"""

import math
from typing import Any, NamedTuple

from dmsql_udfs.runtime.arrays import Floats
from dmsql_udfs.runtime.lean import lean, widened
from dmsql_udfs.similarity.lanes import add, load, magnitude, multiply, repeat, subtract, where_less

EUCLIDEAN, COSINE, HAVERSINE, MANHATTAN, CHEBYSHEV, HAMMING, MINKOWSKI, GOWER, HIERARCHY = range(9)
FIRST_REFINED = MINKOWSKI
SQUARES, SUM, LARGEST, CAPPED_SUM = range(4)

EARTH_DIAMETER = 2 * 6371.0088
"""Twice the IUGG's mean radius, in km."""
MISSING = 1e300
"""Stands for NULL under Gower's metric."""
DECIMALS = 14
"""Cosine and Gower distances are rounded, so that equal fractions tie."""

_SCALE = 10.0**DECIMALS


class Rule(NamedTuple):
    """A metric as kernels see it."""

    metric: int
    norm: int
    p: float = 2.0


RULES = {
    "euclidean": Rule(EUCLIDEAN, SQUARES),
    "cosine": Rule(COSINE, SQUARES),
    "haversine": Rule(HAVERSINE, SQUARES),
    "manhattan": Rule(MANHATTAN, SUM),
    "chebyshev": Rule(CHEBYSHEV, LARGEST),
    "hamming": Rule(HAMMING, CAPPED_SUM),
    "gower": Rule(GOWER, CAPPED_SUM),
    "hierarchy": Rule(HIERARCHY, CAPPED_SUM),
}


def rule_of(metric: str, p: float = 2.0) -> Rule:
    """The rule for a metric's name."""
    if metric != "minkowski":
        return RULES[metric]
    if p in (1, 2):
        return RULES["manhattan" if p == 1 else "euclidean"]
    return Rule(MINKOWSKI, SQUARES if p < 2 else LARGEST, float(p))


@widened
def box_norm(
    norm: int, width: int, low: Floats, high: Floats, other_low: Floats, other_high: Floats
) -> float:
    """The least norm between two boxes. A point is a box whose corners are equal.

    It adds in the order that `leaf_norms` does, so rounding never lifts it above a true value.
    """
    total = 0.0
    for axis in range(width):
        gap = larger(larger(low[axis] - other_high[axis], other_low[axis] - high[axis]), 0.0)
        if norm == SQUARES:
            total += gap * gap
        elif norm == SUM:
            total += gap
        elif norm == LARGEST:
            total = larger(total, gap)
        elif high[axis] < MISSING and other_high[axis] < MISSING:
            total += gap if gap < 1.0 else 1.0
    return total


@widened
def leaf_norms(norm: int, width: int, point: Floats, columns: Floats, start: int) -> Any:
    """The norm from a point to each of the points in `columns[:, start : start + WIDTH]`."""
    total = repeat(0.0)
    for axis in range(width):
        total = _with_gap(norm, total, subtract(load(columns[axis], start), repeat(point[axis])))
    return total


@widened
def leaf_box_norms(
    norm: int, width: int, low: Floats, high: Floats, columns: Floats, start: int
) -> Any:
    """As `leaf_norms`, from the nearest point of a box. No coordinate may be `MISSING`."""
    total = repeat(0.0)
    for axis in range(width):
        values, least, most = load(columns[axis], start), repeat(low[axis]), repeat(high[axis])
        inside = where_less(values, least, least, values)
        total = _with_gap(norm, total, subtract(values, where_less(most, inside, most, inside)))
    return total


@widened
def _with_gap(norm: int, total: Any, gap: Any) -> Any:
    if norm == SQUARES:
        return add(total, multiply(gap, gap))
    gap = magnitude(gap)
    if norm == SUM:
        return add(total, gap)
    if norm == LARGEST:
        return where_less(total, gap, gap, total)
    capped = where_less(gap, repeat(1.0), gap, repeat(1.0))
    return where_less(gap, repeat(MISSING / 2), add(total, capped), total)


@lean
def largest_norm(rule: Rule, distance: float) -> float:
    """The largest norm whose distance is at most this, under a metric that the norm decides."""
    within, beyond = 0.0, min(norm_ceiling(rule, 0, distance) * 2, 1e308)
    while within < within + (beyond - within) / 2 < beyond:
        middle = within + (beyond - within) / 2
        if from_norm(rule.metric, middle) <= distance:
            within = middle
        else:
            beyond = middle
    return within


@widened
def from_norm(metric: int, norm: float) -> float:
    """The distance, under a metric that the norm decides."""
    if metric == EUCLIDEAN:
        return math.sqrt(norm)
    if metric == COSINE:
        return _rounded(norm / 2)
    if metric == HAVERSINE:
        return EARTH_DIAMETER * math.asin(math.sqrt(norm) / 2 if norm < 4 else 1.0)
    return norm


@widened
def norm_ceiling(rule: Rule, width: int, distance: float) -> float:
    """A value that the norm doesn't exceed for any two points within `distance`."""
    if rule.metric == COSINE:
        distance = 2 * (distance + 1 / _SCALE)
    elif rule.metric == GOWER:
        distance = width * (distance + 1 / _SCALE) if distance < 1 else width
    elif rule.metric == HAVERSINE:
        angle = distance / EARTH_DIAMETER
        distance = 4 * math.sin(angle) ** 2 if angle < math.pi / 2 else math.inf
    elif rule.norm == SQUARES:
        distance *= distance
    return distance * (1 + 1e-12)


@widened
def distance_between(rule: Rule, point: Floats, other: Floats) -> float:
    """The distance, under any metric."""
    if rule.metric >= FIRST_REFINED:
        return refined(rule, point, other)
    if rule.norm != SQUARES:
        return box_norm(rule.norm, len(point), point, point, other, other)
    total = 0.0
    for axis in range(len(point)):
        total += (point[axis] - other[axis]) * (point[axis] - other[axis])
    return from_norm(rule.metric, total)


@widened
def refined(rule: Rule, point: Floats, other: Floats) -> float:
    """The distance, under a metric that the norm only bounds."""
    total = 0.0
    if rule.metric == MINKOWSKI:
        # Dividing by the largest gap keeps a high power from overflowing.
        largest = 0.0
        for axis in range(len(point)):
            largest = larger(largest, abs(point[axis] - other[axis]))
        for axis in range(len(point)):
            total += (abs(point[axis] - other[axis]) / largest) ** rule.p
        return largest * total ** (1 / rule.p) if largest else 0.0
    known = 0
    for axis in range(len(point)):
        own, theirs = point[axis], other[axis]
        if rule.metric == HIERARCHY:
            # A point is a path from the top, padded with -1.
            total += (own != theirs) * ((own >= 0) + (theirs >= 0))
        elif own < MISSING and theirs < MISSING:
            known += 1
            total += abs(own - theirs) if abs(own - theirs) < 1.0 else 1.0
    if rule.metric == HIERARCHY:
        return total
    return _rounded(total / known) if known else 1.0


@widened
def larger(one: float, other: float) -> float:
    """As `max`, in one instruction, for values that aren't NaN."""
    return one if one > other else other


@widened
def _rounded(distance: float) -> float:
    return math.floor(distance * _SCALE + 0.5) / _SCALE
