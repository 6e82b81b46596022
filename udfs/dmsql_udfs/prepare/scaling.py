"""Z-scores within groups, at any magnitude. No group may be empty."""

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints


def magnitudes(values: Floats, offsets: Ints) -> Floats:
    """For each group, a power of two by which to divide its values so that squares stay finite."""
    largest = np.fmax.reduceat(np.abs(values), offsets[:-1])
    powers: Floats = np.ldexp(0.5, np.frexp(np.nan_to_num(largest))[1])
    return powers


def standardised(values: Floats, offsets: Ints) -> tuple[Floats, Floats, Floats]:
    """Finite values as z-scores, and each group's mean and deviation (1 for a constant)."""
    firsts, sizes, unit = offsets[:-1], np.diff(offsets), magnitudes(values, offsets)
    # Measured from the first value, a constant is exactly 0, and a huge offset costs no digits.
    origin = values[firsts] / unit
    scores = values / np.repeat(unit, sizes) - np.repeat(origin, sizes)
    mean = np.add.reduceat(scores, firsts) / sizes
    scores -= np.repeat(mean, sizes)
    spread = np.sqrt(np.add.reduceat(scores * scores, firsts) / sizes)
    scores /= np.repeat(np.where(spread > 0, spread, 1), sizes)
    return scores, (origin + mean) * unit, np.where(spread > 0, spread * unit, 1)
