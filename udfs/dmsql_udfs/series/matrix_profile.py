"""The matrix profile: how well each window is matched elsewhere in its series.

It follows SCAMP (Zimmerman et al. 2019): along a diagonal of the matrix of window pairs, each
covariance comes from the one before. Time is quadratic in the length, and memory linear.
"""

import itertools
import threading
from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.windows import Scaling, exclusion_zone

_BAND = 512
"""Diagonals that advance together, with their data in the first-level cache."""
_PAIRS_PER_TASK = 1 << 25
_RESTART_RATIO = 1e3


class _Windows(NamedTuple):
    values: Floats
    shift: Floats
    scale: Floats
    half_change: Floats
    deviations: Floats
    """From window `i` to the next, the covariance with `j` grows by
    `half_change[i] * deviations[j] + half_change[j] * deviations[i]`."""
    next_restart: Ints
    """The first window from here on whose covariances must be computed afresh."""


def best_correlations(
    values: Floats, offsets: Ints, width: int, scaling: Scaling, job: Job
) -> Floats:
    """Each window's highest correlation `r` outside its exclusion zone; -inf if there is no other.

    Its squared distance is `2 * width * (1 - r)`. Flat windows count as that formula needs.
    """
    shift, scale = scaling
    windows = _Windows(values, shift, scale, *_recurrence(values, offsets, width, shift, scale))
    zone, best, merging = exclusion_zone(width), np.full(len(values), -np.inf), threading.Lock()

    def correlate(task: tuple[int, int, int, int]) -> None:
        first, stop, part, parts = task
        ends = offsets[first : stop + 1]
        found = np.full(ends[-1] - ends[0], -np.inf)
        _correlate(windows, ends, width, zone + 1 + part * _BAND, parts * _BAND, found, job.stop)
        with merging:
            np.maximum(best[ends[0] : ends[-1]], found, out=best[ends[0] : ends[-1]])

    job.map(correlate, _tasks(np.diff(offsets)))
    _allow_for_flat(scale, offsets, width, zone, best)
    return best


def _tasks(lengths: Ints) -> list[tuple[int, int, int, int]]:
    """Runs of short series, and shares of the bands of each long one."""
    work = lengths.astype(np.float64) ** 2 / 2 / _PAIRS_PER_TASK
    changes = np.flatnonzero(np.diff(np.floor(np.cumsum(work)), prepend=0))
    edges = sorted({0, len(lengths), *changes.tolist(), *(changes + 1).tolist()})
    tasks = []
    for first, stop in itertools.pairwise(edges):
        parts = min(int(work[first]), lengths[first] // _BAND) + 1
        tasks += [(first, stop, part, int(parts)) for part in range(parts)]
    return tasks


@kernel
def _recurrence(
    values: Floats, offsets: Ints, width: int, shift: Floats, scale: Floats
) -> tuple[Floats, Floats, Ints]:
    half_change, deviations = np.zeros(len(values)), np.zeros(len(values))
    next_restart = np.full(len(values) + 1, len(values))
    for series in range(len(offsets) - 1):
        first, last = offsets[series], offsets[series + 1] - width
        for at in range(first, last):
            entering = values[at + width] - values[at + 1] - shift[at + 1]
            half_change[at] = (values[at + width] - values[at]) / (2 * width)
            deviations[at] = entering - shift[at]
        # The rounding left by a loud stretch would drown the covariances of a quiet one after it.
        loudest = np.inf
        for at in range(first, last + 1):
            if scale[at] > _RESTART_RATIO * loudest:
                next_restart[at], loudest = at, scale[at]
            elif scale[at] > 0:
                loudest = min(loudest, scale[at])
    for at in range(len(values) - 1, -1, -1):
        next_restart[at] = min(next_restart[at], next_restart[at + 1])
    return half_change, deviations, next_restart


@kernel(fastmath={"contract", "nnan", "nsz", "reassoc"})
def _correlate(
    windows: _Windows, offsets: Ints, width: int, lag: int, stride: int, best: Floats, flag: Array
) -> None:
    """Raise `best` by the bands of diagonals that start at `lag`, `lag + stride` and so on."""
    values, shift, scale, half_change, deviations, next_restart = windows
    covariances, origin = np.empty(_BAND), offsets[0]
    for series in range(len(offsets) - 1):
        first, stop = offsets[series], offsets[series + 1] - width + 1
        for band in range(lag, stop - first, stride):
            for row in range(first, stop - band):
                if stopped(flag):
                    return
                column = row + band
                count = min(_BAND, stop - column)
                if row == first or next_restart[row] == row:
                    _restart(values, shift, width, row, column, covariances[:count])
                at = next_restart[column]
                while at < column + count:
                    _restart(values, shift, width, row, at, covariances[at - column :][:1])
                    at = next_restart[at + 1]
                own_scale, own_change, own_deviation = scale[row], half_change[row], deviations[row]
                highest = best[row - origin]
                # Unsigned indices need no wrap-around, which would stop vectorisation.
                columns, bests = np.uint64(column), np.uint64(column - origin)
                for lane in range(np.uint64(count)):
                    other, covariance = columns + lane, covariances[lane]
                    correlation = covariance * own_scale * scale[other]
                    highest = correlation if correlation > highest else highest
                    held = best[bests + lane]
                    best[bests + lane] = correlation if correlation > held else held
                    change = own_change * deviations[other] + half_change[other] * own_deviation
                    covariances[lane] = covariance + change
                best[row - origin] = highest


@kernel(fastmath=False)
def _restart(
    values: Floats, shift: Floats, width: int, row: int, column: int, covariances: Floats
) -> None:
    """The covariances of window `row` with those from `column` on, from their definition."""
    for lane in range(len(covariances)):
        covariances[lane] = 0.0
    for step in range(width):
        own = (values[row + step] - values[row] - shift[row]) / width
        for lane in range(np.uint64(len(covariances))):
            other = np.uint64(column) + lane
            centred = values[other + np.uint64(step)] - values[other] - shift[other]
            covariances[lane] += own * centred


@kernel
def _allow_for_flat(scale: Floats, offsets: Ints, width: int, zone: int, best: Floats) -> None:
    """Pairs with a flat window have counted 0 so far. They count a half, or 1 if both are flat."""
    for series in range(len(offsets) - 1):
        first, stop = offsets[series], offsets[series + 1] - width + 1
        first_flat, last_flat = stop + zone, first - zone
        for at in range(first, stop):
            if scale[at] == 0:
                first_flat, last_flat = min(first_flat, at), at
        for at in range(first, stop):
            meets_flat = first_flat < at - zone or last_flat > at + zone
            if scale[at] == 0 and best[at] > -np.inf:
                best[at] = 1.0 if meets_flat else 0.5
            elif meets_flat:
                best[at] = max(best[at], 0.5)
