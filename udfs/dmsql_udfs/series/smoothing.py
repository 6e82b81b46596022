"""Exponential smoothing with additive errors, fitted by least squares (Hyndman et al. 2008)."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats
from dmsql_udfs.runtime.compiled import kernel, stopped

LEVEL, DRIFT, DAMPED = range(3)
"""The kinds of trend: none; a constant one; one that changes, and fades in the forecast."""

_ALPHA, _BETA, _GAMMA, _PHI = range(4)
_LOWEST = (0.001, 0.0, 0.0, 0.85)
_HIGHEST = (1.0, 0.5, 0.9, 0.98)
_FINEST_MOVE = 0.01


class Fit(NamedTuple):
    """A fitted model, at the end of its series."""

    squares: float
    """The sum of the squared errors of one step ahead."""
    rates: Floats
    """How fast level, slope and season follow an error, and the damping of the slope."""
    level: float
    slope: float
    season: Floats


@kernel
def fit_model(values: Floats, period: int, trend: int, flag: Array) -> Fit:
    """Fit by compass search over the smoothing rates. A `period` of 1 means no season."""
    start = _first_season(values, period)
    shares = np.empty(4)
    shares[_ALPHA], shares[_BETA], shares[_GAMMA], shares[_PHI] = 0.3, 0.1, 0.1, 0.7
    best, move = _smooth(values, start, trend, shares), 0.25
    while move > _FINEST_MOVE and not stopped(flag):
        before = best.squares
        for which in range(4):
            if which == _ALPHA or (period > 1 if which == _GAMMA else trend == DAMPED):
                held = shares[which]
                for sign in (1.0, -1.0):
                    shares[which] = min(max(held + sign * move, 0.0), 1.0)
                    trial = best if shares[which] == held else _smooth(values, start, trend, shares)
                    if trial.squares < best.squares * (1 - 1e-6):
                        best = trial
                        break
                    shares[which] = held
        if best.squares >= before:
            move /= 2
    return best


@kernel
def project(fit: Fit, noise: float, means: Floats, variances: Floats) -> None:
    """Forecast each step ahead, with its variance; `noise` is that of one step."""
    alpha, beta, gamma, phi = fit.rates[0], fit.rates[1], fit.rates[2], fit.rates[3]
    period, damping, slopes, variance = len(fit.season), 1.0, 0.0, 1.0
    for ahead in range(len(means)):
        damping *= phi
        slopes += damping
        means[ahead] = fit.level + slopes * fit.slope + fit.season[ahead % period]
        variances[ahead] = noise * variance
        variance += (alpha + beta * slopes + (gamma if (ahead + 1) % period == 0 else 0.0)) ** 2


@kernel
def _smooth(values: Floats, start: Floats, trend: int, shares: Floats) -> Fit:
    """Run backwards to find the first states, then forwards. `shares` place each rate in range."""
    rates = np.empty(4)
    for which in range(4):
        rates[which] = _LOWEST[which] + shares[which] * (_HIGHEST[which] - _LOWEST[which])
    length, period, alpha = len(values), len(start), rates[_ALPHA]
    beta = rates[_BETA] = rates[_BETA] * alpha if trend == DAMPED else 0.0
    gamma = rates[_GAMMA] = rates[_GAMMA] * (1 - alpha) if period > 1 else 0.0
    phi = rates[_PHI] = rates[_PHI] if trend == DAMPED else 1.0
    season, phase = start.copy(), (length - 1) % period
    level, slope = values[-1] - season[phase], 0.0 if trend == LEVEL else -_drift(values, period)
    level -= slope
    for step in range(length - 1, -1, -1):
        level, slope = level + phi * slope, phi * slope
        error = values[step] - level - season[phase]
        level, slope = level + alpha * error, slope + beta * error
        season[phase] += gamma * error
        phase = phase - 1 if phase else period - 1
    level, slope, squares, phase = level + phi * slope, -slope, 0.0, 0
    for value in values:
        level, slope = level + phi * slope, phi * slope
        error = value - level - season[phase]
        level, slope = level + alpha * error, slope + beta * error
        season[phase] += gamma * error
        squares += error * error
        phase = phase + 1 if phase + 1 < period else 0
    ahead = np.empty(period)
    for step in range(period):
        ahead[step] = season[(length + step) % period]
    return Fit(squares, rates, level, slope, ahead)


@kernel
def _drift(values: Floats, period: int) -> float:
    """The mean change per step, from the first period to the last."""
    total = 0.0
    for step in range(period):
        total += values[len(values) - period + step] - values[step]
    return total / period / max(len(values) - period, 1)


@kernel
def _first_season(values: Floats, period: int) -> Floats:
    """Each phase's mean change from the phase before, added up and centred."""
    changes, season, overall = np.zeros(period), np.zeros(period), 0.0
    if period == 1:
        return season
    for phase in range(period):
        steps = range(phase if phase else period, len(values), period)
        for step in steps:
            changes[phase] += (values[step] - values[step - 1]) / len(steps)
        overall += changes[phase] / period
    mean = 0.0
    for phase in range(1, period):
        season[phase] = season[phase - 1] + changes[phase] - overall
        mean += season[phase] / period
    for phase in range(period):
        season[phase] -= mean
    return season
