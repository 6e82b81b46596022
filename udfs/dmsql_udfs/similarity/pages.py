"""A stored index of vectors: pages of near points, each with a box and a coarse copy of its points.

Berchtold, Böhm, Jagadish, Kriegel and Sander, "Independent quantization", 2000. In few dimensions
the boxes rule out nearly every page. In many, the coarse copy is read instead of the points: by
the triangle inequality, its distance less its error bounds each true distance from below.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean, widened
from dmsql_udfs.similarity.best import finish, follows, keep, worst_place
from dmsql_udfs.similarity.box_tree import HIGH, LOW, box_gaps, build_tree
from dmsql_udfs.similarity.norms import (
    COSINE,
    HAVERSINE,
    SQUARES,
    SUM,
    Rule,
    box_norm,
    distance_between,
    larger,
    norm_ceiling,
)
from dmsql_udfs.similarity.vectors import Vectors, cosine_divisors

PAGE = 512
PER_WORD = 6
"""How many coordinates share 32 bits."""

_BITS = 5
_TOP_CODE = (1 << _BITS) - 1
_RUN = 64
_NO_ROW = 2**31
_SINGLE_ERROR = 2.0**-21
_LEAST_UNIT = 1e-150


class Pages(NamedTuple):
    """Page `i` holds the points from position `i * PAGE`."""

    points: Array
    """In single precision if that loses nothing."""
    divisors: Floats
    """Under cosine, what puts each point on the unit sphere; otherwise empty."""
    rows: Ints
    """The row at each position."""
    boxes: Floats
    codes: Array
    """By page, word and point: each coordinate's step between the box's corners."""
    errors: Floats
    """For each page, how far a point can be from its coarse copy."""


def build_pages(points: Floats, space: Vectors, job: Job) -> Pages:
    """The pages of some points, which make this space."""
    rows = build_tree(space, job).rows
    count, width = -(-len(rows) // PAGE), space.points.shape[1]
    boxes, errors = np.empty((count, 2, width)), np.zeros(count)
    codes = np.zeros((count, -(-width // PER_WORD), PAGE), np.int32)
    _encode(space.rule.norm, space.points, rows, boxes, codes, errors, np.zeros((2, width)))
    points = (space.points if space.rule.metric == HAVERSINE else points).take(rows, axis=0)
    divisors = cosine_divisors(points) if space.rule.metric == COSINE else np.empty((0, 2))
    with np.errstate(over="ignore"):
        singles = points.astype(np.float32)
    kept = singles if np.array_equal(singles, points) else points
    return Pages(kept, divisors, rows.astype(np.int32), boxes, codes, errors)


def search_pages(
    pages: Pages, rule: Rule, query: Floats, k: int, bound: Floats
) -> tuple[Ints, Floats]:
    """The k nearest rows within `bound[0]`, and their distances.

    Searches for one query share `bound`, and each lowers it to its own k-th distance.
    """
    gaps = box_gaps(rule, query, pages.boxes)
    size = min(k, len(pages.rows))
    rows, distances = np.empty(size, np.int32), np.empty(size)
    grid = np.zeros((2, PER_WORD * pages.codes.shape[1]), np.float32)
    scratch = _Scratch(
        grid, np.empty(PAGE, np.float32), np.empty(PAGE, np.int64), np.empty(len(query))
    )
    order = gaps.argsort()
    size = _search(pages, rule, query, order, gaps, k, bound, scratch, rows, distances)
    return rows[:size], distances[:size]


class _Scratch(NamedTuple):
    grid: Array
    """For each axis, the worth of a code's lowest bit, and the query's place."""
    norms: Array
    places: Ints
    point: Floats


@lean
def _encode(
    norm: int, points: Floats, rows: Ints, boxes: Floats, codes: Array, errors: Floats, gaps: Floats
) -> None:
    width, gap, origin = points.shape[1], gaps[0], gaps[1]
    for page in range(len(boxes)):
        members, low, high = rows[page * PAGE :][:PAGE], boxes[page, LOW], boxes[page, HIGH]
        for axis in range(width):
            low[axis], high[axis] = math.inf, -math.inf
        for row in members:
            for axis in range(width):
                low[axis] = -larger(-low[axis], -points[row, axis])
                high[axis] = larger(high[axis], points[row, axis])
        for place in range(len(members)):
            for axis in range(width):
                step = (high[axis] - low[axis]) / _TOP_CODE
                value = points[members[place], axis] - low[axis]
                code = min(int(value / step + 0.5), _TOP_CODE) if step else 0
                codes[page, axis // PER_WORD, place] |= code << (axis % PER_WORD * _BITS)
                gap[axis] = value - code * step
            errors[page] = larger(errors[page], box_norm(norm, width, gap, gap, origin, origin))
        errors[page] = _length(norm, errors[page])


@lean
def _search(
    pages: Pages,
    rule: Rule,
    query: Floats,
    order: Ints,
    gaps: Floats,
    k: int,
    bound: Floats,
    scratch: _Scratch,
    rows: Ints,
    distances: Floats,
) -> int:
    width, size, worst, worst_row = len(query), 0, math.inf, _NO_ROW
    for page in order:
        if bound[0] < worst:
            worst, worst_row = bound[0], _NO_ROW
        if gaps[page] > norm_ceiling(rule, width, worst):
            break
        unit = _lay_grid(query, pages.boxes[page], scratch.grid)
        _coarse_norms(rule.norm, pages.codes[page], scratch.grid, scratch.norms)
        limit = _coarse_limit(rule, width, worst, pages.errors[page], unit)
        for place in scratch.places[: _passing(scratch.norms, limit, scratch.places)]:
            if scratch.norms[place] > limit or page * PAGE + place >= len(pages.rows):
                continue
            row = pages.rows[page * PAGE + place]
            _restore(pages, page * PAGE + place, scratch.point)
            distance = distance_between(rule, query, scratch.point)
            if not distance <= worst or follows(distance, row, worst, worst_row):
                continue
            size = keep(rows, distances, size, k, row, distance)
            if size == k and distances[worst_place(k)] <= worst:
                worst, worst_row = distances[worst_place(k)], rows[worst_place(k)]
                limit = _coarse_limit(rule, width, worst, pages.errors[page], unit)
                bound[0] = min(bound[0], worst)  # a lost race leaves a looser bound, but a true one
    finish(rows, distances, size, k)
    return size


@widened
def _lay_grid(query: Floats, box: Floats, grid: Array) -> float:
    """Measure from the box's corner, in a unit that keeps every value within ±1. Returns it."""
    unit = _LEAST_UNIT
    for axis in range(len(query)):
        low = box[LOW, axis]
        unit = larger(unit, larger(box[HIGH, axis] - low, abs(query[axis] - low)))
    scale = 1 / unit
    for axis in range(len(query)):
        grid[0, axis] = (box[HIGH, axis] - box[LOW, axis]) * (scale / _TOP_CODE)
        grid[1, axis] = (query[axis] - box[LOW, axis]) * scale
    return unit


@kernel(_nrt=False, fastmath={"contract"})
def _coarse_norms(norm: int, codes: Array, grid: Array, norms: Array) -> None:
    for place in range(PAGE):
        norms[place] = 0
    for word in range(len(codes)):
        steps, own = _six(grid[0], word), _six(grid[1], word)
        if norm == SQUARES:
            for place in range(PAGE):
                total = norms[place]
                for part in range(PER_WORD):
                    gap = _code(codes[word, place], part) * steps[part] - own[part]
                    total += gap * gap
                norms[place] = total
            continue
        for place in range(PAGE):
            total = norms[place]
            for part in range(PER_WORD):
                gap = abs(_code(codes[word, place], part) * steps[part] - own[part])
                total = total + gap if norm == SUM else larger(total, gap)
            norms[place] = total


@widened
def _passing(norms: Array, limit: float, places: Ints) -> int:
    """List the places whose norm is within the limit. Most runs have none."""
    count = 0
    for start in range(0, PAGE, _RUN):
        run, hits = norms[start:], np.int32(0)
        for place in range(_RUN):
            hits |= np.int32(run[place] <= limit)
        for place in range(_RUN if hits else 0):
            places[count] = start + place
            count += run[place] <= limit
    return count


@widened
def _six(values: Array, word: int) -> tuple[float, ...]:
    """A word's values as a tuple, which stays in registers."""
    own = values[word * PER_WORD :]
    return own[0], own[1], own[2], own[3], own[4], own[5]


@widened
def _code(word: int, part: int) -> Any:
    return np.float32(np.int32((word >> (part * _BITS)) & _TOP_CODE))


@widened
def _coarse_limit(rule: Rule, width: int, distance: float, error: float, unit: float) -> float:
    """The largest coarse norm of a point within `distance`, allowing for single precision."""
    reach = (_length(rule.norm, norm_ceiling(rule, width, distance)) + error) / unit
    reach = (reach + width * _SINGLE_ERROR) * (1 + width * _SINGLE_ERROR)
    return reach * reach if rule.norm == SQUARES else reach


@widened
def _length(norm: int, total: float) -> float:
    """The form of a norm that obeys the triangle inequality."""
    return math.sqrt(total) if norm == SQUARES else total


@widened
def _restore(pages: Pages, position: int, point: Floats) -> None:
    for axis in range(len(point)):
        point[axis] = pages.points[position, axis]
    if len(pages.divisors):
        first, second = pages.divisors[position, 0], pages.divisors[position, 1]
        for axis in range(len(point)):
            point[axis] = point[axis] / first / second
