"""A short season whose harmonics are each too weak to stand out, but not all together.

An F test judges each period: whether a mean for each of its phases improves an autoregression. So
it allows for noise that drifts or alternates.
"""

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.lean import lean

LONGEST = 60
"""Enough for the weeks of a year and the minutes of an hour."""

_LAGS = 2
_FALSE_ALARMS = 0.003
_MULTIPLE_SHARE = 0.5
_ROUNDING = 1e-10


def find_seasons(series: Array, known: Ints, fewest_cycles: int) -> Ints:
    """For each row of a matrix, the whole period that it shows most surely, or 0 for none.

    A row's `known` period, if above 0, was taken out. Its few multiples need less evidence.
    """
    from scipy.special import fdtrc

    length = series.shape[1] - _LAGS
    periods = np.arange(2, min(series.shape[1] // fewest_cycles, LONGEST) + 1)
    ratios = np.empty((len(series), len(periods)))
    _variance_ratios(series, periods, ratios)
    chances = fdtrc(periods - 1, length - periods - _LAGS, ratios)
    is_multiple = (known[:, np.newaxis] > 0) & (periods % np.maximum(known, 1)[:, np.newaxis] == 0)
    # Periods share the false alarms in inverse proportion to their length.
    weights = (1 / periods) / (1 / periods).sum()
    chances /= np.where(is_multiple, np.maximum(weights, _MULTIPLE_SHARE), weights)
    best = chances.argmin(axis=1)
    return np.where(chances.min(axis=1) < _FALSE_ALARMS, periods[best], 0)


@kernel
def _variance_ratios(series: Array, periods: Ints, ratios: Array) -> None:
    """Fisher's F for each row and period."""
    length = series.shape[1] - _LAGS
    sums, products = np.empty(LONGEST), np.empty((_LAGS + 1, _LAGS + 1))
    lagged, within = np.empty((_LAGS + 1, LONGEST)), np.empty_like(products)
    for row in range(len(series)):
        values = series[row]
        for one in range(_LAGS + 1):
            for other in range(_LAGS + 1):
                total = 0.0
                for step in range(length):
                    total += values[step + one] * values[step + other]
                products[one, other] = total
        plain = _unexplained(values, 1, products, sums, lagged, within)
        for place, period in enumerate(periods):
            left = _unexplained(values, period, products, sums, lagged, within)
            freedom = length - period - _LAGS
            ratios[row, place] = max(plain - left, 0.0) / (period - 1) / (left / freedom)


@lean
def _unexplained(
    values: Floats, period: int, products: Array, sums: Floats, lagged: Array, within: Array
) -> float:
    """The squared error of predicting each value from its phase and the values before it."""
    length = len(values) - _LAGS
    for phase in range(period):
        sums[phase] = 0.0
    for start in range(0, len(values), period):
        cycle = values[start : start + period]
        for phase in range(len(cycle)):
            sums[phase] += cycle[phase]
    for shift in range(_LAGS + 1):
        for phase in range(period):
            lagged[shift, phase] = sums[(phase + shift) % period]
        for outside in range(_LAGS):
            step = outside if outside < shift else length + outside
            lagged[shift, (step - shift) % period] -= values[step]
    for one in range(_LAGS + 1):
        for other in range(_LAGS + 1):
            within[one, other] = products[one, other]
            for phase in range(period):
                count = (length - phase + period - 1) // period
                within[one, other] -= lagged[one, phase] * lagged[other, phase] / count
    least = _ROUNDING * products[_LAGS, _LAGS] + 1e-300
    for pivot in range(_LAGS):
        for one in range(pivot + 1, _LAGS + 1):
            factor = within[one, pivot] / max(within[pivot, pivot], least)
            for other in range(pivot + 1, _LAGS + 1):
                within[one, other] -= factor * within[pivot, other]
    return float(max(within[_LAGS, _LAGS], least))
