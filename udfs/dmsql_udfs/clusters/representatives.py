"""CURE's merging: the distance of two clusters is that of their closest representatives.

A representative takes the place of the member that it comes from, and every other place is
infinitely far away. Places form blocks with a bounding box each. So given points in the order of
a spatial tree, a search looks into few blocks, and representatives can move without a rebuild.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.clusters.squares import square_between, squares_to
from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped

_END = -1
_BLOCK = 64


class _Places(NamedTuple):
    blocks: Floats
    """By block, feature and place in the block."""
    low: Floats
    """A box's corner, by feature and block. Boxes only grow."""
    high: Floats


class _Clusters(NamedTuple):
    """By point. A cluster goes by its first member."""

    labels: Ints
    following: Ints
    """The next member of the same cluster."""
    next_chosen: Ints
    """The next member that gives a representative."""
    first_chosen: Ints


def merge_down(
    points: Floats, labels: Ints, target: int, most: int, shrink: float, stop: Array
) -> tuple[Floats, Ints]:
    """Merge the clusters in `labels`, in place, until `target` are left and no two coincide.

    A label is the cluster's first member. Returns the representatives, and their labels.
    """
    size, width = points.shape
    count = -(-size // _BLOCK)
    corners = np.full((width, count), np.inf)
    places = _Places(np.full((count, width, _BLOCK), np.inf), corners, -corners)
    clusters = _Clusters(labels, *np.full((3, size), _END))
    _merge(points, clusters, places, target, most, shrink, np.zeros((3, size), np.int64), stop)
    placed = places.blocks.mT.reshape(-1, width)[:size]
    is_chosen = placed[:, 0] < np.inf
    return placed[is_chosen], labels[is_chosen]


@kernel
def _merge(
    points: Floats,
    clusters: _Clusters,
    places: _Places,
    target: int,
    most: int,
    shrink: float,
    memory: Ints,
    stop: Array,
) -> None:
    labels, following = clusters.labels, clusters.following
    size = len(points)
    # A cluster's closest when it last looked, and when that was. A later change to the other
    # cluster makes it look again, but only once its old distance is the least of all.
    closest, looked, changed = memory[0], memory[1], memory[2]
    squares, scratch = np.empty(2 * size), np.empty(size + 2 * _BLOCK)
    count, clock = 0, 0
    for row in range(size):
        squares[row] = squares[size + row] = np.inf
        if labels[row] != row:
            following[row], following[labels[row]] = following[labels[row]], row
    for row in range(size):
        if labels[row] == row:
            count += 1
            _represent(points, row, clusters, places, most, shrink, scratch)
            # This makes each cluster look for its closest before any two merge.
            closest[row], looked[row] = row, -1
            _post(squares, row, -1.0)
    while (count > target or squares[1] <= 0) and not stopped(stop):
        cluster = _least(squares)
        if changed[closest[cluster]] <= looked[cluster]:
            cluster, absorbed = min(cluster, closest[cluster]), max(cluster, closest[cluster])
            count, clock = count - 1, clock + 1
            changed[cluster] = changed[absorbed] = clock
            _post(squares, absorbed, np.inf)
            member = last = absorbed
            while member != _END:
                labels[member], last, member = cluster, member, following[member]
            following[last], following[cluster] = following[cluster], absorbed
            _represent(points, cluster, clusters, places, most, shrink, scratch)
        closest[cluster], square = _closest(cluster, clusters, places, scratch)
        looked[cluster] = clock
        _post(squares, cluster, square)


@kernel
def _post(tournament: Floats, entrant: int, value: float) -> None:
    """Set a leaf of a binary tree in which each node holds the least of its two children."""
    node = len(tournament) // 2 + entrant
    tournament[node] = value
    while node > 1:
        node //= 2
        tournament[node] = min(tournament[2 * node], tournament[2 * node + 1])


@kernel
def _least(tournament: Floats) -> int:
    node, size = 1, len(tournament) // 2
    while node < size:
        node = 2 * node + (tournament[2 * node + 1] < tournament[2 * node])
    return node - size


@kernel
def _represent(
    points: Floats,
    cluster: int,
    clusters: _Clusters,
    places: _Places,
    most: int,
    shrink: float,
    gaps: Floats,
) -> None:
    """Choose the member farthest from the mean, then each farthest from those chosen before."""
    following, width = clusters.following, points.shape[1]
    anchors = np.zeros((2, width))  # the mean, and the latest choice
    member, size = cluster, 0
    while member != _END:
        for feature in range(width):
            anchors[0, feature] += points[member, feature] - points[cluster, feature]
        places.blocks[member // _BLOCK, 0, member % _BLOCK] = np.inf
        member, size = following[member], size + 1
    for feature in range(width):
        anchors[0, feature] = points[cluster, feature] + anchors[0, feature] / size
    clusters.first_chosen[cluster] = _END
    for turn in range(most):
        member, chosen, widest = cluster, _END, -1.0 if turn == 0 else 0.0
        while member != _END:
            gap = square_between(points, member, anchors, min(turn, 1))
            gaps[member] = gap = gap if turn <= 1 else min(gap, gaps[member])
            if gap > widest:
                chosen, widest = member, gap
            member = following[member]
        if chosen == _END:
            break
        clusters.next_chosen[chosen] = clusters.first_chosen[cluster]
        clusters.first_chosen[cluster], block = chosen, chosen // _BLOCK
        for feature in range(width):
            anchors[1, feature] = value = points[chosen, feature]
            value += shrink * (anchors[0, feature] - value)
            places.blocks[block, feature, chosen % _BLOCK] = value
            places.low[feature, block] = min(places.low[feature, block], value)
            places.high[feature, block] = max(places.high[feature, block], value)


@kernel
def _closest(
    cluster: int, clusters: _Clusters, places: _Places, scratch: Floats
) -> tuple[int, float]:
    """The other cluster with the nearest representative, and the squared distance to that."""
    width, count = places.low.shape
    point, squares, bounds = np.empty(width), scratch[:_BLOCK], scratch[_BLOCK:]
    member, nearest, least = clusters.first_chosen[cluster], cluster, np.inf
    while member != _END:
        home = member // _BLOCK
        for block in range(count):
            bounds[block] = 0.0
        for feature in range(width):
            point[feature] = value = places.blocks[home, feature, member % _BLOCK]
            for block in range(count):
                below, above = (
                    places.low[feature, block] - value,
                    value - places.high[feature, block],
                )
                gap = below if below > above else above
                bounds[block] += gap * gap if gap > 0 else 0.0
        for step in range(count):
            block = home + step - (count if home + step >= count else 0)
            if bounds[block] < least:
                squares_to(point, places.blocks[block], len(squares), squares)
                for place in range(_BLOCK):
                    if squares[place] < least:
                        owner = clusters.labels[block * _BLOCK + place]
                        if owner != cluster:
                            nearest, least = owner, squares[place]
        member = clusters.next_chosen[member]
    return nearest, least
