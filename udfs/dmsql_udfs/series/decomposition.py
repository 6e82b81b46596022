"""Classical decomposition into trend, cyclic, seasonal and irregular movements."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.averages import moving_average
from dmsql_udfs.series.trends import fit_trend

_BLOCK = 1 << 16


class Parts(NamedTuple):
    """They add, or multiply, to the value. Cyclic and irregular are NaN near the ends."""

    trend: Floats
    cyclic: Floats
    seasonal: Floats
    irregular: Floats


def decompose(values: Floats, offsets: Ints, period: int, multiplicative: bool, job: Job) -> Parts:
    """Split each series by the ratio-to-moving-average method (Macaulay 1931).

    The trend is the least-squares line through the centred moving average or, if `multiplicative`,
    through its logarithm, which keeps it positive. The cycle is the rest of that average. A series
    shorter than two periods gets NaN.
    """
    parts = Parts(*(np.empty(len(values)) for _ in Parts._fields))

    def split(first: int, stop: int) -> None:
        span, own = slice(offsets[first], offsets[stop]), offsets[first : stop + 1] - offsets[first]
        shares = Parts(*(part[span] for part in parts))
        _fill(values[span], own, period, multiplicative, shares, job)

    job.group_blocks(split, offsets, _BLOCK)
    return parts


def _fill(
    values: Floats, offsets: Ints, period: int, multiplicative: bool, parts: Parts, job: Job
) -> None:
    trend, cyclic, seasonal, irregular = parts
    remove, lengths = np.divide if multiplicative else np.subtract, np.diff(offsets)
    # The cycle starts as the whole moving average, and the irregular part as all the rest.
    cyclic[:] = moving_average(values, offsets, period, None, True, job)
    cyclic[np.repeat(lengths < 2 * period, lengths)] = np.nan
    remove(values, cyclic, out=irregular)
    scale, unscale = (np.log, np.exp) if multiplicative else (np.positive, np.positive)
    unscale(fit_trend(scale(cyclic, out=trend), offsets, 1, job, period // 2).fitted, out=trend)
    remove(cyclic, trend, out=cyclic)
    seasonal[:] = _seasonal_indices(irregular, offsets, period, multiplicative)
    remove(irregular, seasonal, out=irregular)


@kernel
def _seasonal_indices(detrended: Floats, offsets: Ints, period: int, as_ratios: bool) -> Floats:
    """The mean of each phase, adjusted to average 0, or as ratios 1."""
    seasonal = np.full(len(detrended), np.nan)
    for series in range(len(offsets) - 1):
        first, stop = offsets[series], offsets[series + 1]
        if stop - first < 2 * period:
            continue
        overall = 0.0
        for start in range(first, first + period):
            total, count = 0.0, 0
            for step in range(start, stop, period):
                if not np.isnan(detrended[step]):
                    total += detrended[step]
                    count += 1
            seasonal[start] = total / count
            overall += total / count / period
        for step in range(first, first + period):
            seasonal[step] = seasonal[step] / overall if as_ratios else seasonal[step] - overall
        for step in range(first + period, stop):
            seasonal[step] = seasonal[step - period]
    return seasonal
