"""Search down a tree of boxes, nearer child first, past every box that is too far."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints, owners_of
from dmsql_udfs.runtime.compiled import stopped, trailing_zeros
from dmsql_udfs.runtime.grouping import counting_order
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean, widened
from dmsql_udfs.similarity.best import finish, follows, in_pieces, keep, worst_place
from dmsql_udfs.similarity.box_tree import (
    AXIS,
    HIGH,
    LOW,
    RIGHT,
    START,
    STOP,
    BoxTree,
    box_gaps,
    build_tree,
)
from dmsql_udfs.similarity.lanes import WIDTH, at_most, store
from dmsql_udfs.similarity.norms import (
    FIRST_REFINED,
    Rule,
    box_norm,
    from_norm,
    leaf_norms,
    norm_ceiling,
    refined,
)
from dmsql_udfs.similarity.space import Found, Index, Space, Wanted
from dmsql_udfs.similarity.vectors import Vectors

_NO_ROW = 2**31
_PROBES = 8
_PROBE_NEIGHBOURS = 10


class _Scratch(NamedTuple):
    pending: Ints
    norms: Floats
    other: Floats


class TreeSearch(Index):
    """For few dimensions, and for every metric on vectors that has no matrix product."""

    space: Vectors
    block_size = 2048

    def __init__(self, space: Vectors, job: Job) -> None:
        self.space = space
        self.rule = space.rule
        self.tree = build_tree(space, job)

    def share_read(self, job: Job) -> float:
        """About what share of its group's leaves a search reads, under a norm of squares."""
        space, tree = self.space, self.tree
        probes = np.linspace(0, len(space) - 1, _PROBES).astype(np.int64)
        edges, is_read = np.append(tree.roots, len(tree.nodes)), []
        for found in self.search(space, probes, Wanted(_PROBE_NEIGHBOURS, math.inf, False), job):
            for row, last in zip(found.queries, found.rows[found.offsets[1:] - 1], strict=True):
                group = np.searchsorted(space.offsets, row, side="right") - 1
                own, point = slice(edges[group], edges[group + 1]), space.points[row]
                gaps = box_gaps(self.rule, point, tree.boxes[own])[tree.nodes[own, RIGHT] == 0]
                is_read.append(gaps < np.square(point - space.points[last]).sum())
        return float(np.concatenate(is_read).mean())

    def schedule(self, queries: Space, job: Job) -> Ints:
        """Leaf by leaf, so that one query finds in the cache what the last one read."""
        assert isinstance(queries, Vectors)
        if queries is self.space:
            return self.tree.rows
        if len(queries) <= self.block_size:
            return np.arange(len(queries))
        leaves = self.tree.roots[owners_of(queries.offsets)]
        job.blocks(
            lambda a, b: _descend(self.tree, queries.points[a:b], leaves[a:b]), len(leaves), 1 << 14
        )
        return counting_order(leaves, len(self.tree.nodes))[0]

    def search(self, queries: Space, chosen: Ints, wanted: Wanted, job: Job) -> Iterator[Found]:
        assert isinstance(queries, Vectors)
        tree, width = self.tree, queries.points.shape[1]
        scratch = _Scratch(np.empty(tree.depth, np.int64), np.empty(WIDTH), np.empty(width))

        def fill(chosen: Ints, offsets: Ints, rows: Ints, distances: Floats) -> int:
            roots = tree.roots[np.searchsorted(queries.offsets, chosen, side="right") - 1]
            points, found = queries.points.take(chosen, axis=0), (offsets, rows, distances)
            return _search(
                tree, self.rule, points, chosen, roots, wanted, scratch, *found, job.stop
            )

        return in_pieces(fill, chosen, wanted.k, job)


@widened
def _goes_left(tree: BoxTree, node: int, point: Floats) -> bool:
    axis, right = tree.nodes[node, AXIS], tree.nodes[node, RIGHT]
    if axis == len(point):
        return True
    middle = tree.boxes[node + 1, HIGH, axis] + tree.boxes[right, LOW, axis]
    return 2 * point[axis] <= middle  # type: ignore[no-any-return]


@lean
def _descend(tree: BoxTree, points: Floats, nodes: Ints) -> None:
    """Replace each point's root by its leaf."""
    for query in range(len(points)):
        node = nodes[query]
        while tree.nodes[node, RIGHT]:
            node = node + 1 if _goes_left(tree, node, points[query]) else tree.nodes[node, RIGHT]
        nodes[query] = node


@lean
def _search(
    tree: BoxTree,
    rule: Rule,
    points: Floats,
    chosen: Ints,
    roots: Ints,
    wanted: Wanted,
    scratch: _Scratch,
    offsets: Ints,
    rows: Ints,
    distances: Floats,
    stop: Array,
) -> int:
    for query in range(len(points)):
        used, own = offsets[query], chosen[query] if wanted.skip_own else -1
        found = rows[used:], distances[used:]
        size = _search_one(tree, rule, points[query], own, roots[query], wanted, scratch, *found)
        if size < 0 or stopped(stop):
            return query
        offsets[query + 1] = used + size
    return len(points)


@widened
def _search_one(
    tree: BoxTree,
    rule: Rule,
    point: Floats,
    own: int,
    root: int,
    wanted: Wanted,
    scratch: _Scratch,
    rows: Ints,
    distances: Floats,
) -> int:
    """Write one query's neighbours and return their number, or -1 if they don't fit."""
    nodes, boxes, pending = tree.nodes, tree.boxes, scratch.pending
    width, k, size = len(point), wanted.k, 0
    worst, worst_row = wanted.radius, _NO_ROW
    ceiling = norm_ceiling(rule, width, worst)
    pending[0], waiting = root, 1
    while waiting:
        waiting -= 1
        node = pending[waiting]
        gap = box_norm(rule.norm, width, point, point, boxes[node, LOW], boxes[node, HIGH])
        if gap > ceiling:
            continue
        if (gap >= 0.99 * ceiling or worst == 0) and boxes[node, LOW, width] > worst_row:
            # Rows that could at best tie with the worst, and come after it, can't replace it.
            least = from_norm(rule.metric, gap) if rule.metric < FIRST_REFINED else 0.0
            if least >= worst:
                continue
        while nodes[node, RIGHT]:
            right = nodes[node, RIGHT]
            near, far = (node + 1, right) if _goes_left(tree, node, point) else (right, node + 1)
            node, pending[waiting] = near, far
            waiting += 1
        start = nodes[node, START]
        norms = leaf_norms(rule.norm, width, point, tree.columns, start)
        candidates = at_most(norms, ceiling, nodes[node, STOP] - start)
        store(scratch.norms, 0, norms)
        while candidates:
            lane = trailing_zeros(candidates)
            candidates &= candidates - 1
            row = int(tree.columns[width, start + lane])
            if scratch.norms[lane] > ceiling or row == own:
                continue
            if rule.metric < FIRST_REFINED:
                distance = from_norm(rule.metric, scratch.norms[lane])
            else:
                for axis in range(width):
                    scratch.other[axis] = tree.columns[axis, start + lane]
                distance = refined(rule, point, scratch.other)
            if follows(distance, row, worst, worst_row):
                continue
            if size == len(rows) < k:
                return -1
            size = keep(rows, distances, size, k, row, distance)
            if size == k:
                worst, worst_row = distances[worst_place(k)], rows[worst_place(k)]
                ceiling = norm_ceiling(rule, width, worst)
    finish(rows, distances, size, k)
    return size
