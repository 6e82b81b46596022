"""Forecasts: a weighted mean of three exponential smoothing models, with intervals."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.periods import find_periods
from dmsql_udfs.series.smoothing import fit_model, project
from dmsql_udfs.series.steps import MONTHS
from dmsql_udfs.series.timeline import Timeline

_PARAMETERS = (2, 3, 5)
"""Of each kind of trend in `smoothing`, first states included."""
_BLOCK = 1 << 12
_FEWEST_FOR_TREND = 5
_TEMPERATURE = 20.0
"""Akaike's weights have 2 here, but trust the best model too much for forecasts."""
_WIDENING = 3.0
"""A fitted drift alone would need 1. This and the temperature were chosen on the M1 series."""


class Forecasts(NamedTuple):
    """A row for each series and a column for each step ahead; NaN where there is none."""

    middle: Array
    low: Array
    high: Array


def forecast(
    values: Floats,
    offsets: Ints,
    periods: Ints,
    horizon: int,
    model: str,
    level: float,
    job: Job,
) -> Forecasts:
    """Forecast each series, with a season of its period if AICc favours one.

    The 'multiplicative' model is the 'additive' one on logarithms, and 'auto' lets AICc choose. The
    three kinds of trend are averaged with softened Akaike weights (Kolassa 2011). The variance is
    their mean variance, widened for the error of fitting, plus their disagreement.
    """
    from scipy.special import stdtrit

    count = len(offsets) - 1
    means, variances = np.full((count, horizon), np.nan), np.full((count, horizon), np.nan)
    freedoms, logged = np.ones(count), np.zeros(count, np.bool_)
    allowed = model != "multiplicative", model != "additive"

    def fit(first: int, stop: int) -> None:
        found = means, variances, freedoms, logged
        _forecast_each(values, offsets, first, stop, periods, *allowed, *found, job.stop)

    job.group_blocks(fit, offsets, _BLOCK)
    margins = stdtrit(freedoms, (1 + level) / 2)[:, np.newaxis] * np.sqrt(variances)
    forecasts = Forecasts(means, means - margins, means + margins)
    with np.errstate(over="ignore"):
        for column in forecasts:
            column[logged] = np.exp(column[logged])
    return forecasts


def likely_periods(timeline: Timeline, job: Job) -> Ints:
    """The calendar's period for each series' step, or else its strongest; 1 for none."""
    kinds, sizes = timeline.times.steps
    day = timeline.times.clock.ticks_per_day
    if not day:
        found = find_periods(timeline.values, timeline.offsets, job)
        return np.array([round(own[0].steps) if own else 1 for own in found], np.int64)
    cycles = np.select(
        [kinds == MONTHS, sizes == 7 * day, sizes > 0.9 * day], [12.0, 364.0 * day, 7.0 * day], day
    )
    exact = cycles / np.where(sizes > 0, sizes, cycles)
    whole = np.maximum(np.rint(exact), 1)
    return np.where(np.abs(exact - whole) < 0.01 * whole, whole, 1).astype(np.int64)


@kernel
def _forecast_each(
    values: Floats,
    offsets: Ints,
    first: int,
    stop: int,
    periods: Ints,
    additive: bool,
    multiplicative: bool,
    means: Array,
    variances: Array,
    freedoms: Floats,
    logged: Flags,
    flag: Array,
) -> None:
    horizon = means.shape[1]
    mean, variance = np.empty(horizon), np.empty(horizon)
    for series in range(first, stop):
        own = values[offsets[series] : offsets[series + 1]]
        logarithms, log_total, squares = np.empty(len(own)), 0.0, 0.0
        for step in range(len(own)):
            logarithms[step] = np.log(own[step])
            log_total += logarithms[step]
            squares += own[step] ** 2
        best = np.inf
        for choice in range(4):
            in_logs, seasonal = choice >= 2, choice % 2 == 1
            period = periods[series] if seasonal else 1
            usable = multiplicative and np.isfinite(log_total) if in_logs else additive
            if not usable or len(own) < (2 * period if seasonal else 1) or stopped(flag):
                continue
            if seasonal and period == 1:
                continue
            # Exact fits differ only by rounding, and then the simplest model wins.
            floor = 1e-24 * len(own) if in_logs else 1e-24 * squares + 1e-300
            score = _combine(logarithms if in_logs else own, period, floor, mean, variance, flag)
            score += 2 * log_total + 0.01 if in_logs else 0.0
            if score < best:
                best, logged[series] = score, in_logs
                freedoms[series] = max(len(own) - _PARAMETERS[1] - (period if seasonal else 0), 1)
                for ahead in range(horizon):
                    means[series, ahead] = mean[ahead]
                    variances[series, ahead] = variance[ahead] if len(own) > 1 else np.nan


@kernel
def _combine(
    values: Floats, period: int, floor: float, mean: Floats, variance: Floats, flag: Array
) -> float:
    """Fill in the combined forecast, and return the AICc of the best of its models."""
    length, horizon, best = len(values), len(mean), np.inf
    models = len(_PARAMETERS) if length >= _FEWEST_FOR_TREND else 1
    means, variances, scores = np.empty((3, horizon)), np.empty((3, horizon)), np.empty(3)
    for trend in range(models):
        fit = fit_model(values, period, trend, flag)
        parameters = _PARAMETERS[trend] + (period if period > 1 else 0)
        project(fit, fit.squares / max(length - parameters, 1), means[trend], variances[trend])
        penalty = 2 * parameters * length / max(length - parameters - 1, 1)
        scores[trend] = length * np.log(max(fit.squares, floor) / length) + penalty
        best = min(best, scores[trend])
    weights, total = np.empty(3), 0.0
    for trend in range(models):
        weights[trend] = np.exp((best - scores[trend]) / _TEMPERATURE)
        total += weights[trend]
    for ahead in range(horizon):
        mean[ahead] = variance[ahead] = 0.0
        for trend in range(models):
            mean[ahead] += means[trend, ahead] * weights[trend] / total
        for trend in range(models):
            own = variances[trend, ahead] * (1 + _WIDENING * (ahead + 1) / length)
            variance[ahead] += (
                (own + (means[trend, ahead] - mean[ahead]) ** 2) * weights[trend] / total
            )
    return best
