"""First centres for k-means: k-means++, then swaps that lower the cost.

Arthur and Vassilvitskii, k-means++: The Advantages of Careful Seeding, SODA 2007; Lattanzi and
Sohler, A Better k-means++ Algorithm via Local Search, ICML 2019. The swaps mend the usual fault
of k-means++, which is two centres in one cluster and none in another.
"""

import numpy as np

from dmsql_udfs.clusters.squares import squares_to
from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.lean import widened


@kernel
def seed_centres(points: Floats, weights: Floats, k: int, draws: Floats, stop: Array) -> Floats:
    """Up to `k` different points. Each of the uniform `draws` proposes one, to add or swap in."""
    size, width = points.shape
    columns = np.empty((width, size), np.float64)
    for row in range(size):
        for feature in range(width):
            columns[feature, row] = points[row, feature]
    centres, centre_columns = np.empty((k, width), np.float64), np.empty((width, k), np.float64)
    # For each point, its nearest two centres and their squared distances.
    owners, squares = np.zeros((2, size), np.int64), np.empty((2, size), np.float64)
    offered, cumulative = np.empty(size, np.float64), np.empty(size, np.float64)
    scratch = np.empty(k, np.float64)
    total, count = 0.0, 0
    for row in range(size):
        total += weights[row]
        cumulative[row], squares[0, row], squares[1, row] = total, np.inf, np.inf
    for draw in draws:
        if total == 0 or stopped(stop):
            break
        candidate = _first_above(cumulative, draw * total)
        squares_to(points[candidate], columns, size, offered)
        slot = count if count < k else _best_swap(weights, owners, squares, offered, scratch)
        if slot < 0:
            continue
        for feature in range(width):
            centres[slot, feature] = centre_columns[feature, slot] = points[candidate, feature]
        total = 0.0
        for row in range(size):
            if count == k and slot in (owners[0, row], owners[1, row]):
                squares[0, row], squares[1, row] = np.inf, np.inf
                squares_to(points[row], centre_columns, k, scratch)
                for centre in range(k):
                    _offer(owners, squares, row, centre, scratch[centre])
            else:
                _offer(owners, squares, row, slot, offered[row])
            total += weights[row] * squares[0, row]
            cumulative[row] = total
        count = min(count + 1, k)
    return centres[:count]


@kernel
def _best_swap(
    weights: Floats, owners: Ints, squares: Floats, offered: Floats, losses: Floats
) -> int:
    """The centre that the candidate had best replace, or -1 if no swap lowers the cost."""
    for centre in range(len(losses)):
        losses[centre] = 0.0
    gain = 0.0
    for row in range(len(offered)):
        kept = min(squares[0, row], offered[row])
        gain += weights[row] * (squares[0, row] - kept)
        losses[owners[0, row]] += weights[row] * (min(squares[1, row], offered[row]) - kept)
    best = -1
    for centre in range(len(losses)):
        if losses[centre] < gain:
            best, gain = centre, losses[centre]
    return best


@widened
def _offer(owners: Ints, squares: Floats, row: int, centre: int, square: float) -> None:
    if square < squares[0, row]:
        owners[1, row], squares[1, row] = owners[0, row], squares[0, row]
        owners[0, row], squares[0, row] = centre, square
    elif square < squares[1, row]:
        owners[1, row], squares[1, row] = centre, square


@kernel
def _first_above(ascending: Floats, value: float) -> int:
    low, high = 0, len(ascending) - 1
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] > value:
            high = middle
        else:
            low = middle + 1
    return low
