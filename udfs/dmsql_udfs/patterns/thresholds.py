"""From a support threshold to the least count that meets it."""

import numpy as np

from dmsql_udfs.runtime.arrays import Ints


def min_counts(totals: Ints, min_support: float | None, min_count: int | None = None) -> Ints:
    """For each total, the least count, from 1, that meets both thresholds.

    A count meets `min_support` when `count / total >= min_support`. Division rounds correctly,
    so 7 of 100 meets 0.07 and 5 of 6 meets 5 / 6, as they wouldn't with `min_support * total`.
    """
    totals = np.maximum(totals, 1)
    least: Ints = np.floor((min_support or 0.0) * totals).astype(np.int64)
    least += least / totals < (min_support or 0.0)
    return np.maximum(least, min_count or 1)
