"""The random sample on which a quadratic method works."""

import numpy as np

from dmsql_udfs.runtime.arrays import Ints


def sample_rows(count: int, size: int, seed: int) -> Ints:
    """`size` different rows out of `count` in ascending order, or all if there are no more."""
    if count <= size:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, size, replace=False, shuffle=False))


def sample_groups(offsets: Ints, size: int, seed: int) -> Ints:
    """`sample_rows` of every group, in ascending order."""
    counts = np.diff(offsets)
    chosen = np.repeat(counts <= size, counts)
    for group in np.flatnonzero(counts > size):
        chosen[offsets[group] + sample_rows(counts[group], size, seed)] = True
    return np.flatnonzero(chosen)
