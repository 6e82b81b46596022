"""Whole matching by dynamic time warping (Sakoe and Chiba 1978)."""

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.subsequences import keep_smallest
from dmsql_udfs.series.windows import with_slack

_BLOCK = 1 << 17


def warping_distances(
    values: Floats,
    offsets: Ints,
    query: Floats,
    band: int | None,
    k: int | None,
    radius: float | None,
    job: Job,
) -> Floats:
    """The root of the least sum of squares along a warping path; NaN for series ruled out.

    A path strays at most `band` steps from the diagonal, besides the difference in length. A series
    is ruled out only if it is empty, or a lower bound puts it past `radius` or behind `k` others.
    """
    squares = np.full(len(offsets) - 1, np.nan)
    longest = len(values) + len(query)
    band = min(longest if band is None else band, longest)

    def warp(first: int, stop: int) -> None:
        limit = np.inf if radius is None else radius * radius
        nearest = np.full(min(k or len(offsets), stop - first + 1), limit)
        _warp(values, offsets[first : stop + 1], query, band, nearest, squares[first:], job.stop)

    job.group_blocks(warp, offsets, _BLOCK)
    distances: Floats = np.sqrt(squares)
    return distances


@kernel
def _warp(
    values: Floats,
    offsets: Ints,
    query: Floats,
    band: int,
    nearest: Floats,
    squares: Floats,
    flag: Array,
) -> None:
    lows, highs = np.empty(0), np.empty(0)
    for series in range(len(offsets) - 1):
        own = values[offsets[series] : offsets[series + 1]]
        if len(own) == 0:
            continue
        before = band + max(len(own) - len(query), 0)
        after = band + max(len(query) - len(own), 0)
        if len(lows) != len(own):
            lows, highs = _envelope(query, len(own), before, after, flag)
        # Each step costs at least its distance from the query's envelope (Keogh 2002).
        remaining = np.zeros(len(own) + 1)
        for step in range(len(own) - 1, -1, -1):
            outside = max(own[step] - highs[step], lows[step] - own[step], 0.0)
            remaining[step] = remaining[step + 1] + outside**2
        limit = with_slack(nearest[0], len(query), False)
        square = _path_cost(own, query, before, after, remaining, limit, flag)
        if square < np.inf:
            squares[series] = square
            keep_smallest(nearest, square)


@kernel
def _envelope(
    query: Floats, length: int, before: int, after: int, flag: Array
) -> tuple[Floats, Floats]:
    """The least and greatest query value that each step of a series can be paired with."""
    lows, highs = np.full(length, np.inf), np.full(length, -np.inf)
    reach = (-1, -1)
    for step in range(length):
        previous, reach = reach, (max(step - before, 0), min(step + after + 1, len(query)))
        if reach == previous:
            lows[step], highs[step] = lows[step - 1], highs[step - 1]
        elif not stopped(flag):
            for other in range(reach[0], reach[1]):
                lows[step] = min(lows[step], query[other])
                highs[step] = max(highs[step], query[other])
    return lows, highs


@kernel
def _path_cost(
    own: Floats,
    query: Floats,
    before: int,
    after: int,
    remaining: Floats,
    limit: float,
    flag: Array,
) -> float:
    """The cheapest path's cost, or infinity as soon as it is sure to pass `limit`."""
    costs = np.full(len(query) + 1, np.inf)
    costs[0] = cheapest = 0.0
    for step in range(len(own)):
        if cheapest + remaining[step] > limit or stopped(flag):
            return np.inf
        first = max(step - before, 0)
        diagonal, left, cheapest = costs[first], np.inf, np.inf
        costs[first] = np.inf
        for other in range(first, min(step + after + 1, len(query))):
            above = costs[other + 1]
            left = (own[step] - query[other]) ** 2 + min(min(diagonal, above), left)
            costs[other + 1], diagonal, cheapest = left, above, min(cheapest, left)
    return float(costs[len(query)])
