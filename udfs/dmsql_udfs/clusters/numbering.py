"""The numbers that every clustering function gives its clusters."""

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.compiled import kernel

NOISE = -1


def number_clusters(labels: Ints, offsets: Ints, values: Floats | None = None) -> Ints:
    """Each row's cluster as an int32, counted from 0 in each group, largest first.

    A label is `NOISE`, which stays, or a number below `len(labels)` that no other group uses,
    such as the index of a member. Of two clusters of one size, the first is the one with the
    least row of `values`, compared column by column, and then the one with the earliest row.
    """
    values = np.empty((len(labels), 0)) if values is None else np.ascontiguousarray(values, float)
    sizes, least = _survey(labels.astype(np.int64, copy=False), values)
    used = np.flatnonzero(sizes)
    members = least[used]
    groups = np.searchsorted(offsets, members, side="right")
    order = np.lexsort((members, *values[members].T[::-1], -sizes[used], groups))
    groups = groups[order]
    # The extra last entry is the one that the label -1 finds.
    numbers = np.full(len(labels) + 1, NOISE, np.int32)
    numbers[used[order]] = np.arange(len(used)) - np.searchsorted(groups, groups)
    return numbers[labels]


@kernel
def _survey(labels: Ints, values: Floats) -> tuple[Ints, Ints]:
    """Each label's number of rows, and its least row."""
    sizes = np.zeros(len(labels), np.int64)
    least = np.zeros(len(labels), np.int64)
    for row in range(len(labels)):
        label = labels[row]
        if label == NOISE:
            continue
        sizes[label] += 1
        if sizes[label] == 1:
            least[label] = row
        for column in range(values.shape[1]):
            own, other = values[row, column], values[least[label], column]
            if own < other:
                least[label] = row
            if own != other:
                break
    return sizes, least
