"""Outlier scores from each feature's spread in the row's group. A row scores its worst feature."""

import numpy as np

from dmsql_udfs.prepare.scaling import standardised
from dmsql_udfs.runtime.arrays import Floats, Ints, owners_of
from dmsql_udfs.runtime.grouping import counting_order


def z_scores(points: Floats, offsets: Ints) -> Floats:
    """Population standard deviations from the mean. A constant feature scores 0."""
    scores, filled = np.zeros(len(points)), np.unique(offsets)
    for column in points.T if len(points) else ():
        np.maximum(scores, np.abs(standardised(column, filled)[0]), out=scores)
    return scores


def fence_scores(points: Floats, offsets: Ints) -> Floats:
    """Interquartile ranges beyond the nearer quartile (Tukey, 1977); infinite if the range is 0."""
    scores = np.zeros(len(points))
    for column in points.T:
        low, high = quartiles(column, offsets)
        np.maximum(scores, _ratio(np.maximum(low - column, column - high), high - low), out=scores)
    return scores


def quartiles(values: Floats, offsets: Ints) -> tuple[Floats, Floats]:
    """For each row, its group's first and third quartile, interpolated as `quantile_cont` does."""
    groups, sizes = owners_of(offsets), np.diff(offsets)
    if len(sizes) == 1:
        ascending = np.sort(values)
    else:
        order = np.argsort(values)
        ascending = values[order[counting_order(groups[order], len(sizes))[0]]]
    starts, sizes = offsets[:-1][sizes > 0], sizes[sizes > 0]

    def quantile(quarters: int) -> Floats:
        steps, rest = np.divmod((sizes - 1) * quarters, 4)
        below, above = ascending[starts + steps], ascending[starts + steps + (rest > 0)]
        return np.repeat(below + (above - below) * rest / 4, sizes)

    return quantile(1), quantile(3)


def _ratio(excess: Floats, unit: Floats) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        ratios: Floats = np.divide(excess, unit, out=np.zeros(len(excess)), where=excess > 0)
    return ratios
