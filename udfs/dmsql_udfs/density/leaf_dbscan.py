"""DBSCAN on a tree of boxes, a leaf at a time, with sets of a leaf's points as bit masks.

Three passes find the cores, link them and attach the border points. Each walks the tree once for
a leaf, not once for a point. Counting stops at `min_points`, and linking passes over any subtree
that is known to be in the leaf's own cluster, so a large `eps` costs no more than a small one.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dmsql_udfs.clusters.numbering import NOISE
from dmsql_udfs.density.disjoint_sets import flatten, root_of, unite
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints
from dmsql_udfs.runtime.compiled import popcount, stopped, trailing_zeros
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean, widened
from dmsql_udfs.similarity.box_tree import AXIS, HIGH, LOW, RIGHT, START, STOP, BoxTree, build_tree
from dmsql_udfs.similarity.lanes import WIDTH, at_most, store
from dmsql_udfs.similarity.norms import (
    Rule,
    box_norm,
    from_norm,
    largest_norm,
    leaf_box_norms,
    leaf_norms,
)
from dmsql_udfs.similarity.vectors import Vectors

_NO_CORE, _MIXED = -1, -2
_LEAVES_PER_TASK = 512


class _Run(NamedTuple):
    """The state of one run. Points go by their position in the tree."""

    tree: BoxTree
    rule: Rule
    reach: float
    """The largest norm that is within `eps`."""
    cores: Ints
    """For each leaf, the mask of its cores."""
    accompanied: Ints
    """For each leaf, the mask of its other points that have any neighbour."""
    parts: Ints
    """For each core, the mask of the cores that links inside its leaf connect it to."""
    parents: Ints
    witnesses: Ints
    """For each node, a core whose cluster holds all the node's cores; `_NO_CORE`; or `_MIXED`."""
    stop: Array


def cluster_by_leaves(space: Vectors, eps: float, min_points: int, job: Job) -> tuple[Ints, Flags]:
    """Each row's label, a number below `len(space)` or `NOISE`, and whether it's a core."""
    tree = build_tree(space, job)
    count, node_count = len(space), len(tree.nodes)
    cores, accompanied, parts = (
        np.zeros(size, np.uint32) for size in (node_count, node_count, count)
    )
    parents, witnesses = np.arange(count, dtype=np.int32), np.full(node_count, _MIXED, np.int32)
    run = _Run(
        tree,
        space.rule,
        largest_norm(space.rule, eps),
        cores,
        accompanied,
        parts,
        parents,
        witnesses,
        job.stop,
    )
    leaves = np.flatnonzero(tree.nodes[:, RIGHT] == 0)
    roots = tree.roots[np.searchsorted(tree.roots, leaves, side="right") - 1]

    def each_leaf(step: Callable[..., None], *more: object) -> None:
        def task(first: int, last: int) -> None:
            pending, scratch = np.empty(tree.depth + 1, np.int64), np.empty((3, WIDTH))
            step(run, leaves[first:last], roots[first:last], pending, scratch, *more)

        job.blocks(task, len(leaves), _LEAVES_PER_TASK)

    labels, is_core = np.empty(count, np.int64), np.empty(count, np.bool_)
    each_leaf(_find_cores, min_points)
    _summarise(run)
    each_leaf(_link_cores)
    flatten(parents)
    each_leaf(_label, labels, is_core)
    return labels, is_core


@widened
def _size(run: _Run, node: int) -> int:
    return int(run.tree.nodes[node, STOP] - run.tree.nodes[node, START])


@widened
def _neighbours(run: _Run, position: int, leaf: int) -> int:
    """The mask of the leaf's points that are within reach of one point."""
    columns = run.tree.columns
    start = run.tree.nodes[leaf, START]
    norms = leaf_norms(run.rule.norm, len(columns) - 1, columns[:, position], columns, start)
    return at_most(norms, run.reach, _size(run, leaf))


@widened
def _step(
    run: _Run, leaf: int, asking: int, node: int, pending: Ints, waiting: int
) -> tuple[int, int]:
    """Visit a node for some of a leaf's points.

    Returns those within reach of it if it is another leaf, and the new size of `pending`.
    """
    nodes, boxes, columns = run.tree.nodes, run.tree.boxes, run.tree.columns
    width, low, high = len(columns) - 1, boxes[node, LOW], boxes[node, HIGH]
    right = nodes[node, RIGHT]
    if not node < leaf < right and (
        node == leaf
        or box_norm(run.rule.norm, width, boxes[leaf, LOW], boxes[leaf, HIGH], low, high)
        > run.reach
    ):
        return 0, waiting
    if not right:
        norms = leaf_box_norms(run.rule.norm, width, low, high, columns, nodes[leaf, START])
        return asking & at_most(norms, run.reach, WIDTH), waiting
    axis = nodes[node, AXIS]
    own = boxes[leaf, LOW, axis] + boxes[leaf, HIGH, axis]
    left_first = own < boxes[node + 1, HIGH, axis] + boxes[right, LOW, axis]
    pending[waiting + left_first], pending[waiting + 1 - left_first] = node + 1, right
    return 0, waiting + 2


@lean
def _find_cores(
    run: _Run, leaves: Ints, roots: Ints, pending: Ints, scratch: Floats, min_points: int
) -> None:
    counts, links = scratch[0], scratch[1]
    for task in range(len(leaves)):
        leaf = leaves[task]
        start, size = run.tree.nodes[leaf, START], _size(run, leaf)
        short = 0
        for lane in range(size):
            near = _neighbours(run, start + lane, leaf)
            links[lane], counts[lane] = near, popcount(near)
            short |= (popcount(near) < min_points) << lane
        pending[0], waiting = roots[task], 1
        while waiting and short and not stopped(run.stop):
            node = pending[waiting - 1]
            near, waiting = _step(run, leaf, short, node, pending, waiting - 1)
            while near:
                lane = trailing_zeros(near)
                near &= near - 1
                counts[lane] += popcount(_neighbours(run, start + lane, node))
                short &= ~((counts[lane] >= min_points) << lane)
        accompanied = 0
        for lane in range(size):
            accompanied |= (counts[lane] > 1) << lane
        run.cores[leaf], run.accompanied[leaf] = ((1 << size) - 1) & ~short, accompanied & short
        _link_inside(run, leaf, links)


@widened
def _link_inside(run: _Run, leaf: int, links: Floats) -> None:
    start, rest = run.tree.nodes[leaf, START], int(run.cores[leaf])
    run.witnesses[leaf] = _NO_CORE
    while rest:
        first = trailing_zeros(rest)
        part, done = 1 << first, 0
        while part != done and part != rest:
            lane = trailing_zeros(part & ~done)
            done |= 1 << lane
            part |= int(links[lane]) & rest
        run.witnesses[leaf] = start + first if part == run.cores[leaf] else _MIXED
        rest &= ~part
        members = part
        while members:
            position = start + trailing_zeros(members)
            members &= members - 1
            run.parts[position], run.parents[position] = part, start + first


@widened
def _witness(run: _Run, node: int) -> int:
    """The node's witness, brought up to date with the links that have been found."""
    witness, right = run.witnesses[node], run.tree.nodes[node, RIGHT]
    if witness != _MIXED:
        return int(witness)
    if right:
        one, other = run.witnesses[node + 1], run.witnesses[right]
        if one == _NO_CORE or other == _NO_CORE:
            witness = other if one == _NO_CORE else one
        elif min(one, other) >= 0 and root_of(run.parents, one) == root_of(run.parents, other):
            witness = one
    else:
        first = run.tree.nodes[node, START] + trailing_zeros(run.cores[node])
        witness = _MIXED if _apart(run, node, first) else first
    if witness != _MIXED:
        run.witnesses[node] = witness
    return int(witness)


@widened
def _apart(run: _Run, leaf: int, core: int) -> int:
    """The mask of the leaf's cores that aren't known to share a cluster with this one."""
    root, rest, apart = root_of(run.parents, core), int(run.cores[leaf]), 0
    while rest:
        position = run.tree.nodes[leaf, START] + trailing_zeros(rest)
        rest &= ~int(run.parts[position])
        if root_of(run.parents, position) != root:
            apart |= run.parts[position]
    return apart


@lean
def _summarise(run: _Run) -> None:
    for node in range(len(run.witnesses) - 1, -1, -1):
        right = run.tree.nodes[node, RIGHT]
        if right and run.witnesses[node + 1] == run.witnesses[right] == _NO_CORE:
            run.witnesses[node] = _NO_CORE


@lean
def _link_cores(run: _Run, leaves: Ints, roots: Ints, pending: Ints, scratch: Floats) -> None:
    """Link each leaf's cores to those of the leaves before it."""
    for task in range(len(leaves)):
        leaf = leaves[task]
        own = _witness(run, leaf)
        pending[0], waiting = roots[task], int(own != _NO_CORE)
        while waiting and not stopped(run.stop):
            waiting -= 1
            node = pending[waiting]
            if node >= leaf:
                continue
            witness = _witness(run, node)
            if witness == _NO_CORE or (
                min(own, witness) >= 0
                and root_of(run.parents, own) == root_of(run.parents, witness)
            ):
                continue
            near, waiting = _step(run, leaf, run.cores[leaf], node, pending, waiting)
            if near and _link_leaves(run, leaf, near, node):
                own = _witness(run, leaf)


@widened
def _link_leaves(run: _Run, leaf: int, asking: int, other: int) -> bool:
    """Link some cores of one leaf to the cores of another. Returns whether any link was new."""
    start, other_start = run.tree.nodes[leaf, START], run.tree.nodes[other, START]
    linked = False
    while asking:
        position = start + trailing_zeros(asking)
        members = asking & run.parts[position]
        asking &= ~members
        apart = _apart(run, other, position)
        while members and apart:
            near = apart & _neighbours(run, start + trailing_zeros(members), other)
            members &= members - 1
            while near:
                found = other_start + trailing_zeros(near)
                unite(run.parents, position, found)
                apart &= ~int(run.parts[found])
                near &= apart
                linked = True
    return linked


@lean
def _label(
    run: _Run,
    leaves: Ints,
    roots: Ints,
    pending: Ints,
    scratch: Floats,
    labels: Ints,
    is_core: Flags,
) -> None:
    distances, nearest, columns = scratch[0], scratch[1], run.tree.columns
    for task in range(len(leaves)):
        leaf = leaves[task]
        start, asking = run.tree.nodes[leaf, START], int(run.accompanied[leaf])
        for lane in range(WIDTH):
            distances[lane], nearest[lane] = math.inf, -1
        node, near = leaf, asking
        pending[0], waiting = roots[task], 1
        while asking and not stopped(run.stop):
            while near:
                _attach(run, start, trailing_zeros(near), node, scratch)
                near &= near - 1
            if not waiting:
                break
            waiting -= 1
            node = pending[waiting]
            if run.witnesses[node] != _NO_CORE:
                near, waiting = _step(run, leaf, asking, node, pending, waiting)
        for lane in range(_size(run, leaf)):
            row = int(columns[-1, start + lane])
            is_core[row] = (int(run.cores[leaf]) >> lane) & 1
            core = start + lane if is_core[row] else int(nearest[lane])
            labels[row] = run.parents[core] if core >= 0 else NOISE


@widened
def _attach(run: _Run, start: int, lane: int, leaf: int, scratch: Floats) -> None:
    """Offer a leaf's cores to the border point at `start + lane`."""
    distances, nearest, norms, columns = scratch[0], scratch[1], scratch[2], run.tree.columns
    width, first = len(columns) - 1, run.tree.nodes[leaf, START]
    found = leaf_norms(run.rule.norm, width, columns[:, start + lane], columns, first)
    near = at_most(found, run.reach, WIDTH) & run.cores[leaf]
    store(norms, 0, found)
    while near:
        core = first + trailing_zeros(near)
        near &= near - 1
        distance, rival = from_norm(run.rule.metric, norms[core - first]), int(nearest[lane])
        axis = 0
        if distance == distances[lane]:
            while axis < width and columns[axis, core] == columns[axis, rival]:
                axis += 1
        if distance < distances[lane] or (
            distance == distances[lane] and columns[axis, core] < columns[axis, rival]
        ):
            distances[lane], nearest[lane] = distance, core
