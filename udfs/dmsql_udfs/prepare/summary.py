"""The centre and spread of a column of numbers."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints


class Spread(NamedTuple):
    """NaN stands for a figure that takes more values than there are."""

    mean: float = np.nan
    midrange: float = np.nan
    q1: float = np.nan
    median: float = np.nan
    q3: float = np.nan
    variance: float = np.nan
    stddev: float = np.nan


def spread(values: Floats, counts: Ints) -> Spread:
    """The figures of the finite ones among ascending values, each taken `counts` times."""
    finite = slice(np.searchsorted(values, -np.inf, "right"), np.searchsorted(values, np.inf))
    values, counts = values[finite], counts[finite]
    if len(values) == 0:
        return Spread()
    ends = np.cumsum(counts)
    total = int(ends[-1])
    places = (total - 1) * np.array([0.25, 0.5, 0.75])
    below = values[np.searchsorted(ends, np.floor(places).astype(int), "right")]
    above = values[np.searchsorted(ends, np.ceil(places).astype(int), "right")]
    with np.errstate(all="ignore"):
        q1, median, q3 = below + (above - below) * (places % 1)
        # Measured from the median, sums stay accurate far from the origin.
        deviations = values - median
        shift = (deviations * counts).sum() / total
        deviations -= shift
        variance = (deviations**2 * counts).sum() / (total - 1)
    midrange = values[0] / 2 + values[-1] / 2
    return Spread(median + shift, midrange, q1, median, q3, variance, np.sqrt(variance))
