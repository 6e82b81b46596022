"""Moving averages."""

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job

_BLOCK = 1 << 16


def moving_average(
    values: Floats, offsets: Ints, width: int, weights: Floats | None, centered: bool, job: Job
) -> Floats:
    """The mean of each window, or NaN where it would reach past an end of its series.

    A window ends at its step, or is centred on it. An even window has no middle, so centred it is
    the mean of the two that are half a step off. `weights` run from oldest to newest.
    """
    if width > np.diff(offsets).max(initial=0):
        return np.full(len(values), np.nan)
    means = np.full(len(values) + width, np.nan)

    def equally(first: int, stop: int) -> None:
        _trailing_means(values, offsets[first : stop + 1], width, means)

    def weighted(start: int, stop: int) -> None:
        assert weights is not None
        span = values[start : stop + width - 1]
        means[start + width - 1 : stop + width - 1] = np.correlate(span, weights) / weights.sum()

    if weights is None:
        job.group_blocks(equally, offsets, _BLOCK)
    else:
        job.blocks(weighted, len(values) - width + 1, _BLOCK)
        steps = np.arange(len(values)) - np.repeat(offsets[:-1], np.diff(offsets))
        means[: len(values)][steps < width - 1] = np.nan
    # A shift brings the next series' first windows to each series' end, and those are NaN.
    shift = width // 2 if centered else 0
    later: Floats = means[shift : shift + len(values)]
    if centered and width % 2 == 0:
        later = (means[shift - 1 : shift - 1 + len(values)] + later) / 2
    return later


@kernel
def _trailing_means(values: Floats, offsets: Ints, width: int, means: Floats) -> None:
    """Sums outwards from every `width`-th value and never subtracts, so a spike leaves no trace."""
    for series in range(len(offsets) - 1):
        stop = offsets[series + 1]
        for pivot in range(offsets[series] + width - 1, stop, width):
            base, left, right = values[pivot], 0.0, 0.0
            for back in range(width):
                left += values[pivot - back] - base
                if pivot - back + width - 1 < stop:
                    means[pivot - back + width - 1] = left
            for end in range(pivot, min(pivot + width, stop)):
                right += values[end] - base
                means[end] = base + (means[end] + right) / width
