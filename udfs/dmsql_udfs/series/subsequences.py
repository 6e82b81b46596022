"""The windows of long series that are nearest to a query."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, Ragged
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.grouping import counting_order
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.windows import (
    Scaling,
    exclusion_zone,
    next_within,
    normalized,
    scale_windows,
    squared_distance,
    with_slack,
)

_BLOCK = 1 << 18


class Matches(NamedTuple):
    """Series after series, nearest first."""

    starts: Ragged
    distances: Floats


def search_windows(
    values: Floats,
    offsets: Ints,
    query: Floats,
    k: int | None,
    radius: float | None,
    normalize: bool,
    job: Job,
) -> Matches:
    """Each series' `k` nearest windows within `radius`, exactly.

    It scans with early abandoning, as the UCR suite does (Rakthanmanon et al. 2012). Matches are
    taken nearest first, the earlier of equals first, and each rules out its exclusion zone.
    """
    width, k = len(query), min(k or len(values), len(values))
    query = normalized(query) if normalize else query
    radius = np.inf if radius is None else radius
    squares = np.full(len(values), np.nan)

    def scan(start: int, stop: int) -> None:
        first, last = np.searchsorted(offsets, [start, stop - 1], side="right")
        ends = offsets[first : last + 1]
        limits = radius * radius, k, exclusion_zone(width)
        _scan(values, start, stop, ends, query, normalize, *limits, squares, job.stop)

    job.blocks(scan, len(values), max(_BLOCK, 8 * width))
    starts = np.flatnonzero(squares >= 0)
    return best_matches(starts, np.sqrt(squares[starts]), offsets, width, k, radius)


def best_matches(
    starts: Ints, distances: Floats, offsets: Ints, width: int, k: int, radius: float
) -> Matches:
    """Choose the matches among candidate windows, whose `starts` ascend."""
    within = np.flatnonzero(distances <= radius)
    order = within[np.argsort(distances[within], kind="stable")]
    starts, distances = starts[order], distances[order]
    series = (np.searchsorted(offsets, starts, side="right") - 1).astype(np.int32)
    blocked = np.zeros(offsets[-1], np.bool_)
    _drop_overlaps(starts, series, np.full(len(offsets), k), exclusion_zone(width), blocked)
    kept, kept_offsets = counting_order(series, len(offsets) - 1)
    return Matches(Ragged(starts[kept], kept_offsets), distances[kept])


@kernel
def _drop_overlaps(starts: Ints, series: Ints, wanted: Ints, zone: int, blocked: Flags) -> None:
    """Set the series of each candidate that isn't a match to -1."""
    for index in range(len(starts)):
        start = starts[index]
        if blocked[start] or wanted[series[index]] == 0:
            series[index] = -1
        else:
            wanted[series[index]] -= 1
            for near in range(max(start - zone, 0), start + zone + 1):
                blocked[near] = True


@kernel
def _scan(
    values: Floats,
    start: int,
    stop: int,
    ends: Ints,
    query: Floats,
    normalize: bool,
    limit: float,
    k: int,
    zone: int,
    squares: Floats,
    flag: Array,
) -> None:
    """Record the squared distance of each window from `start` to `stop` that could be a match.

    Starts are cut into cells so wide that a match's zone touches at most two. So there are at
    least `k` matches no farther than the best window of the `2k`-th best cell.
    """
    width, cell = len(query), 2 * zone + 1
    scaling = Scaling(np.zeros(stop - start), np.zeros(stop - start))
    for end in ends:
        count = min(stop, end - width + 1) - start
        own, found = values[start : start + count + width - 1], squares[start:]
        if count > 0 and normalize:
            scale_windows(own, width, scaling.shift, scaling.scale)
        nearest_cells = np.full(max(min(2 * k, count // cell + 2), 1), limit)
        loose = with_slack(limit, width, normalize)
        for first in range(0, count, cell):
            if stopped(flag):
                return
            nearest, last = np.inf, min(first + cell, count)
            at = next_within(own, first, last, query, scaling, normalize, loose)
            while at < last:
                found[at] = squared_distance(own[at : at + width], query, normalize)
                nearest = min(nearest, found[at])
                at = next_within(own, at + 1, last, query, scaling, normalize, loose)
            if nearest < nearest_cells[0]:
                keep_smallest(nearest_cells, nearest)
                loose = with_slack(nearest_cells[0], width, normalize)
        for at in range(count):
            if found[at] > loose:
                found[at] = np.nan
        start = end


@kernel
def keep_smallest(heap: Floats, value: float) -> None:
    """Put `value` in place of the largest element of a max-heap, if it is smaller."""
    if value >= heap[0]:
        return
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= value:
            break
        heap[parent], parent = heap[child], child
    heap[parent] = value
