"""Least-squares polynomial trends."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job

_BLOCK = 1 << 16


class Trend(NamedTuple):
    """A fit, at every step."""

    fitted: Floats
    slope: Floats
    """Per step."""
    r2: Floats
    """NaN for a constant series."""


def fit_trend(values: Floats, offsets: Ints, degree: int, job: Job, margin: int = 0) -> Trend:
    """Fit each series, less `margin` steps at both ends. NaN if too few remain to fix the curve.

    It projects onto the polynomials that are orthogonal on even steps (Forsythe 1957), so it
    solves no ill-conditioned equations.
    """
    trend = Trend(*(np.full(len(values), np.nan) for _ in Trend._fields))

    def fit(first: int, stop: int) -> None:
        _fit(values, offsets[first : stop + 1], degree, margin, trend)

    job.group_blocks(fit, offsets, _BLOCK)
    return trend


@kernel
def _fit(values: Floats, offsets: Ints, degree: int, margin: int, trend: Trend) -> None:
    basis, slopes = np.empty(degree + 1), np.empty(degree + 1)
    ratios, weights = np.empty(degree + 1), np.empty(degree + 1)
    for series in range(len(offsets) - 1):
        first, stop = offsets[series] + margin, offsets[series + 1] - margin
        count, middle = float(stop - first), (first + stop - 1) / 2
        if count <= degree:
            continue
        for order in range(degree + 1):
            ratios[order] = order**2 * (count**2 - order**2) / (4 * (4 * order**2 - 1))
            weights[order] = 0.0
        base = values[first]
        for step in range(first, stop):
            _evaluate(step - middle, ratios, basis, slopes)
            for order in range(degree + 1):
                weights[order] += (values[step] - base) * basis[order]
        squared_norm, explained, total = count, 0.0, 0.0
        weights[0] /= count
        for order in range(1, degree + 1):
            squared_norm *= ratios[order]
            weights[order] /= squared_norm
            explained += weights[order] ** 2 * squared_norm
        for step in range(first, stop):
            total += (values[step] - base - weights[0]) ** 2
        for step in range(first - margin, stop + margin):
            _evaluate(step - middle, ratios, basis, slopes)
            fitted = slope = 0.0
            for order in range(degree + 1):
                fitted += weights[order] * basis[order]
                slope += weights[order] * slopes[order]
            trend.fitted[step], trend.slope[step] = base + fitted, slope
            trend.r2[step] = min(explained / total, 1.0) if total else np.nan


@kernel(inline="always")
def _evaluate(x: float, ratios: Floats, basis: Floats, slopes: Floats) -> None:
    """Each polynomial and its derivative at `x`, by the three-term recurrence."""
    value, previous, slope, previous_slope = 1.0, 0.0, 0.0, 0.0
    for order in range(len(basis)):
        basis[order], slopes[order] = value, slope
        slope, previous_slope = value + x * slope - ratios[order] * previous_slope, slope
        value, previous = x * value - ratios[order] * previous, value
