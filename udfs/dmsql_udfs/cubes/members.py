"""Groups of cells, as numbers from 0."""

from collections.abc import Iterable

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints


def numbered(keys: Array) -> Ints:
    """Each key's rank among the distinct keys."""
    if keys.dtype.kind == "i" and len(keys) and keys.min() >= 0 and keys.max() < 8 * len(keys):
        ranks: Ints = np.cumsum(np.bincount(keys) > 0)[keys] - 1
        return ranks
    return np.unique(keys, return_inverse=True)[1]


def count_of(members: Ints | Flags) -> int:
    """How many different members there are."""
    return int(members.max(initial=-1)) + 1


def combined(parts: Iterable[Ints | Flags], length: int) -> Ints:
    """A member for each combination of the parts' members that occurs."""
    keys: Ints = np.zeros(length, np.int64)
    bound = 1
    for members in parts:
        size = count_of(members)
        if bound * size >= 2**63:
            keys = numbered(keys)
            bound = count_of(keys)
        keys = keys * size + members
        bound *= size
    return numbered(keys)


def examples_of(members: Ints) -> Ints:
    """The place of one cell of each member."""
    places = np.empty(count_of(members), np.int64)
    places[members] = np.arange(len(members))
    return places


def entropy(members: Ints, weights: Floats) -> float:
    """The information that a fact's member gives, the same however members are numbered."""
    totals = np.sort(np.bincount(members, weights))
    shares = totals / totals.sum()
    return float(-(shares * np.log(shares)).sum())


def mutual_information(first: Ints, second: Ints, weights: Floats) -> float:
    """The information that a fact's one member gives about its other."""
    both = combined([first, second], len(weights))
    return entropy(first, weights) + entropy(second, weights) - entropy(both, weights)
