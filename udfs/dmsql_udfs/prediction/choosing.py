"""Each row's likeliest class."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints, Ragged
from dmsql_udfs.runtime.lean import lean


class Choices(NamedTuple):
    """A value for each row."""

    classes: Ints
    probabilities: Floats
    """NaN for a row that has no prediction."""
    shares: Ragged
    """Of the classes that its group has."""
    has_gaps: bool


def likeliest(shares: Floats, offsets: Ints, firsts: Ints, widths: Ints) -> Choices:
    """The first of the likeliest. Group `g` has `widths[g]` classes, numbered from `firsts[g]`."""
    classes, probabilities = np.empty(len(shares), np.int64), np.empty(len(shares))
    listed, ends = np.empty(shares.size), np.empty(len(shares) + 1, np.int64)
    has_gaps = _choose(shares, offsets, firsts, widths, classes, probabilities, listed, ends)
    return Choices(classes, probabilities, Ragged(listed[: ends[-1]], ends), has_gaps)


@lean
def _choose(
    shares: Floats,
    offsets: Ints,
    firsts: Ints,
    widths: Ints,
    classes: Ints,
    probabilities: Floats,
    listed: Floats,
    ends: Ints,
) -> bool:
    used, has_gaps = 0, False
    ends[0] = 0
    for group in range(len(widths)):
        for row in range(np.uint64(offsets[group]), np.uint64(offsets[group + 1])):
            best, most = 0, shares[row, 0]
            for slot in range(widths[group]):
                listed[np.uint64(used + slot)] = share = shares[row, slot]
                best += (slot - best) & -int(share > most)
                most = max(most, share)
            used += widths[group]
            classes[row], probabilities[row] = firsts[group] + best, most
            ends[row + np.uint64(1)] = used
            has_gaps |= np.isnan(most)
    return has_gaps
