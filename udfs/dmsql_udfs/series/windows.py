"""Sliding windows, and their distance from a query.

A normalised window has mean 0 and standard deviation 1; a flat one is all zeros. So two flat
windows are at distance 0, and a flat one is at the square root of the width from any other.
The kernels that run for every window allocate nothing, so `_nrt=False` spares them the counting of
references to their arrays.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.lean import lean

_REORDERED_SUMS = {"reassoc", "contract"}
"""The fast-math flags that let a sum use vector instructions; infinity and NaN keep their sense."""

_ABANDON_EVERY = 32


class Scaling(NamedTuple):
    """For the window at each start: a value `v` normalises to `(v - first - shift) * scale`.

    The mean is held as a shift from the window's first value, which stays exact at any offset.
    """

    shift: Floats
    scale: Floats
    """0 for a flat window."""


def exclusion_zone(width: int) -> int:
    """Windows that start this close are one match. It is a quarter of the width, rounded up."""
    return min(-(-width // 4), width - 1)


def scaling_of(values: Floats, offsets: Ints, width: int) -> Scaling:
    """The scaling of every window of every series; zeros where no whole window starts."""
    scaling = Scaling(np.zeros(len(values)), np.zeros(len(values)))
    _scale_series(values, offsets, width, scaling.shift, scaling.scale)
    return scaling


@kernel
def _scale_series(values: Floats, offsets: Ints, width: int, shift: Floats, scale: Floats) -> None:
    for series in range(len(offsets) - 1):
        first, stop = offsets[series], offsets[series + 1]
        scale_windows(values[first:stop], width, shift[first:stop], scale[first:stop])


@kernel
def scale_windows(values: Floats, width: int, shift: Floats, scale: Floats) -> None:
    """Fill in the `Scaling` of one series' windows, in linear time.

    Every `width`-th value is a pivot, from which sums run outwards. A window holds its pivot and
    nothing is ever taken out of a sum, so a spike or level shift elsewhere costs no precision.
    """
    count = len(values) - width + 1
    for pivot in range(width - 1, len(values), width):
        base, total, squares = values[pivot], 0.0, 0.0
        for start in range(pivot, pivot - width, -1):
            total += values[start] - base
            squares += (values[start] - base) ** 2
            if start < count:
                shift[start], scale[start] = total, squares
        total = squares = 0.0
        for start in range(pivot - width + 1, min(pivot + 1, count)):
            total += values[start + width - 1] - base
            squares += (values[start + width - 1] - base) ** 2
            mean = (shift[start] + total) / width
            variance = (scale[start] + squares) / width - mean * mean
            shift[start] = base - values[start] + mean
            scale[start] = 1 / np.sqrt(variance) if variance > 0 else 0.0


@kernel
def normalized(window: Floats) -> Floats:
    """One window, normalised."""
    shift, scale = own_scaling(window)
    result = np.empty(len(window))
    for step in range(len(window)):
        result[step] = _gap(window[step], window[0], shift, scale, 0.0)
    return result


@lean
def own_scaling(window: Floats) -> tuple[float, float]:
    """A window's shift and scale, from its values alone."""
    shift = sum_above(window, window[0]) / len(window)
    variance = _squared_gap(window, window, window[0], shift, 1.0, 0.0) / len(window)
    return shift, 1 / np.sqrt(variance) if variance > 0 else 0.0


@lean
def squared_distance(window: Floats, query: Floats, normalize: bool) -> float:
    """The distance that results report, squared: equal windows tie exactly, wherever they are.

    With `normalize`, the query is normalised already.
    """
    if not normalize:
        return _squared_gap(window, query, 0.0, 0.0, 1.0, 1.0)
    shift, scale = own_scaling(window)
    query_is_flat = _squared_gap(query, query, 0.0, 0.0, 1.0, 0.0) == 0
    if scale == 0 or query_is_flat:
        return 0.0 if scale == 0 and query_is_flat else float(len(query))
    return _squared_gap(window, query, window[0], shift, scale, 1.0)


@kernel(fastmath=_REORDERED_SUMS, _nrt=False)
def next_within(
    values: Floats,
    start: int,
    stop: int,
    query: Floats,
    scaling: Scaling,
    normalize: bool,
    limit: float,
) -> int:
    """The first window from `start` whose squared distance is within `limit`, or else `stop`.

    Each sum is abandoned as soon as it passes the limit.
    """
    # Unsigned indices need no wrap-around, which would stop the loops from being vectorised.
    width, chunk = np.uint64(len(query)), np.uint64(_ABANDON_EVERY)
    for at in range(np.uint64(start), np.uint64(stop)):
        base, shift, scale = values[at], scaling.shift[at], scaling.scale[at]
        if not normalize:
            base, shift, scale = 0.0, 0.0, 1.0
        total, done = 0.0, np.uint64(0)
        while done + chunk <= width and total <= limit:
            for step in range(chunk):
                value = values[at + done + step]
                total += (_centred(value, base, shift) * scale - query[done + step]) ** 2
            done += chunk
        if total <= limit:
            for step in range(done, width):
                total += (_centred(values[at + step], base, shift) * scale - query[step]) ** 2
            if total <= limit:
                return int(np.int64(at))
    return stop


@kernel
def with_slack(limit: float, width: int, normalize: bool) -> float:
    """A limit on squared distance, widened past the rounding of any filter."""
    return limit * (1 + 1e-7) + (1e-9 * width if normalize else 0.0)


@kernel(fastmath=_REORDERED_SUMS, _nrt=False)
def sum_above(window: Floats, base: float) -> float:
    """The sum of the values less `base`."""
    total = 0.0
    for step in range(len(window)):
        total += _centred(window[step], base, 0.0)
    return total


@kernel(fastmath=_REORDERED_SUMS, _nrt=False)
def _squared_gap(
    window: Floats, query: Floats, base: float, shift: float, scale: float, weight: float
) -> float:
    total = 0.0
    for step in range(len(query)):
        total += _gap(window[step], base, shift, scale, weight * query[step]) ** 2
    return total


@kernel(fastmath=False)
def _gap(value: float, base: float, shift: float, scale: float, wanted: float) -> float:
    """Rounds alike for every caller, so that a window is at exactly 0 from itself."""
    return _centred(value, base, shift) * scale - wanted


@kernel(fastmath=False)
def _centred(value: float, base: float, shift: float) -> float:
    """Kept out of fast-math, which would add `base` and `shift` first and lose the precision."""
    return value - base - shift
