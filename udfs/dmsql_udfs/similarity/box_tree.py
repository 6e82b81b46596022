"""A k-d tree with a bounding box at each node, for every group of a space.

Friedman, Bentley and Finkel, "An algorithm for finding best matches in logarithmic expected time",
1977. A node splits at the median of a sample, along the axis on which the sample is widest. Equal
points split by row, so that a search among many duplicates finds the first few and stops.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints, offsets_of
from dmsql_udfs.runtime.compiled import popcount, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean, widened
from dmsql_udfs.similarity.lanes import WIDTH, at_most, load
from dmsql_udfs.similarity.norms import CAPPED_SUM, Rule, box_norm, larger
from dmsql_udfs.similarity.vectors import Vectors

START, STOP, RIGHT, AXIS = range(4)
LOW, HIGH = range(2)

_SMALLEST_LEAF = 8
_SMALLEST_TASK = 1 << 14


class BoxTree(NamedTuple):
    """A node's left child follows it. A leaf has no `RIGHT`, and an unused number no `STOP`."""

    columns: Floats
    """The coordinates in leaf order, an axis a row; then the row numbers, as one more axis."""
    nodes: Ints
    boxes: Floats
    """Each node's `LOW` and `HIGH` corner."""
    roots: Ints
    depth: int

    @property
    def rows(self) -> Ints:
        """The row at each position."""
        return self.columns[-1, :-WIDTH].astype(np.int64)


def build_tree(space: Vectors, job: Job) -> BoxTree:
    """The tree of each group. It takes about 1.5 times the memory of the points."""
    count, width = space.points.shape
    job.reserve(count * (12 * width + 20), "the search tree")
    columns = np.empty((width + 1, count + WIDTH))
    columns[:, count:] = 0
    job.blocks(lambda a, b: _transpose(space.points, a, b, columns), count, 4 * _SMALLEST_TASK)
    # A subtree's numbers follow from its size, so threads needn't agree on them.
    firsts = offsets_of(np.maximum(2 * (np.diff(space.offsets) // _SMALLEST_LEAF), 1))
    roots = firsts[:-1]
    nodes = np.zeros((firsts[-1], 4), np.int32)
    nodes[roots, START], nodes[roots, STOP] = space.offsets[:-1], space.offsets[1:]
    misplaced = np.empty(count + 1, np.int32)
    widest = 1.0 if space.rule.norm == CAPPED_SUM else math.inf

    def split(first: int, last: int) -> None:
        sample = np.zeros(WIDTH)
        _split_nodes(columns, nodes, first, last, widest, misplaced, sample, job.stop)

    task_size = max(count // (4 * job.threads), _SMALLEST_TASK)
    tops, subtrees = roots, [roots]
    while len(tops := tops[nodes[tops, STOP] - nodes[tops, START] > task_size]):
        job.map(lambda node: split(node, node + 1), tops.tolist())
        tops = np.concatenate([tops + 1, nodes[tops, RIGHT]])
        subtrees.append(tops)
    edges = np.sort(np.concatenate(subtrees))
    edges = edges[np.unique(nodes[edges, START] // _SMALLEST_TASK, return_index=True)[1]]
    job.map(lambda run: split(*run), list(itertools.pairwise([*edges.tolist(), len(nodes)])))
    return with_boxes(columns, nodes, roots, job)


def with_boxes(columns: Floats, nodes: Ints, roots: Ints, job: Job) -> BoxTree:
    """The tree that these nodes make, numbered without gaps."""
    used = nodes[:, STOP] > 0
    used[roots] = True
    numbers = np.cumsum(used, dtype=np.int32) - np.int32(1)
    nodes = nodes.compress(used, axis=0)
    nodes[:, RIGHT] = numbers[nodes[:, RIGHT]]
    boxes = np.empty((len(nodes), 2, len(columns)))
    heights = np.zeros(len(nodes), np.int32)
    job.blocks(lambda a, b: _fit_leaves(columns, nodes, a, b, boxes), len(nodes), _SMALLEST_TASK)
    _fit_branches(nodes, boxes, heights)
    return BoxTree(columns, nodes, boxes, numbers[roots], int(heights.max(initial=0)) + 1)


def box_gaps(rule: Rule, point: Floats, boxes: Floats) -> Floats:
    """The least norm from a point to each box."""
    gaps = np.empty(len(boxes))
    _box_gaps(rule.norm, point, boxes, gaps)
    return gaps


@lean
def _box_gaps(norm: int, point: Floats, boxes: Floats, gaps: Floats) -> None:
    for box in range(len(boxes)):
        gaps[box] = box_norm(norm, len(point), point, point, boxes[box, LOW], boxes[box, HIGH])


@lean
def _transpose(points: Floats, start: int, stop: int, columns: Floats) -> None:
    width = points.shape[1]
    for row in range(start, stop):
        for axis in range(width):
            columns[axis, row] = points[row, axis]
        columns[width, row] = row


@lean
def _split_nodes(
    columns: Floats,
    nodes: Ints,
    first: int,
    last: int,
    widest: float,
    misplaced: Ints,
    sample: Floats,
    stop: Array,
) -> None:
    """Split the nodes in a range of numbers, and so their descendants within it."""
    for node in range(first, last):
        start, size = nodes[node, START], nodes[node, STOP] - nodes[node, START]
        if size <= WIDTH or nodes[node, RIGHT] or stopped(stop):
            continue
        axis = _widest_axis(columns, start, size, widest)
        values = columns[axis, start : start + size]
        left = _partition(columns, start, values, _median(values, sample), misplaced[start:])
        left = min(max(left, _SMALLEST_LEAF), size - _SMALLEST_LEAF)
        right = node + 2 * (left // _SMALLEST_LEAF)
        nodes[node, RIGHT], nodes[node, AXIS] = right, axis
        nodes[node + 1, START], nodes[node + 1, STOP] = start, start + left
        nodes[right, START], nodes[right, STOP] = start + left, start + size


@widened
def _sampled(size: int, draw: int) -> int:
    """A position in the draw's share of `size`, jittered against periodic data."""
    return (size * (draw * 64 + (draw * draw * 37 + 11) % 64)) // (WIDTH * 64)


@widened
def _widest_axis(columns: Floats, start: int, size: int, widest: float) -> int:
    width = len(columns) - 1
    best, best_spread = width, 0.0
    for axis in range(width):
        values = columns[axis, start:]
        high, negated_low = -math.inf, -math.inf
        for draw in range(0, WIDTH, 2):
            value = values[_sampled(size, draw)]
            high, negated_low = larger(high, value), larger(negated_low, -value)
        if high + negated_low > best_spread and best_spread < widest:
            best, best_spread = axis, high + negated_low
    if best == width:
        for turn in range(width):
            axis = (turn + size) % width
            for position in range(start, start + size):
                if columns[axis, position] != columns[axis, start]:
                    return axis
    return best


@widened
def _median(values: Floats, sample: Floats) -> float:
    for draw in range(WIDTH):
        sample[draw] = values[_sampled(len(values), draw)]
    median = math.inf
    for value in sample:
        if (popcount(at_most(load(sample, 0), value, WIDTH)) >= WIDTH // 2) & (value < median):
            median = value
    return median


@widened
def _partition(columns: Floats, start: int, values: Floats, pivot: float, misplaced: Ints) -> int:
    """Move the smaller values' points to the front, with no branch that depends on a value."""
    size, left, below = len(values), 0, 0
    for place in range(size):
        left += values[place] <= pivot
        below += values[place] < pivot
    if abs(2 * below - size) < abs(2 * left - size) or (left == size and below):
        left, pivot = below, np.nextafter(pivot, -math.inf)
    count = 0
    for place in range(left):
        misplaced[np.uint64(count)] = place
        count += values[place] > pivot
    swaps, rest = count, values[left:]
    for place in range(len(rest)):
        misplaced[np.uint64(count)] = left + place
        count += rest[place] <= pivot
    for axis in range(len(columns)):
        column, partners = columns[axis, start:], misplaced[swaps:]
        for swap in range(swaps):
            one, other = np.uint32(misplaced[swap]), np.uint32(partners[swap])
            column[one], column[other] = column[other], column[one]
    return left


@lean
def _fit_leaves(columns: Floats, nodes: Ints, first: int, last: int, boxes: Floats) -> None:
    for node in range(first, last):
        if nodes[node, RIGHT]:
            continue
        for axis in range(len(columns)):
            high, negated_low = -math.inf, -math.inf
            for value in columns[axis, nodes[node, START] : nodes[node, STOP]]:
                high, negated_low = larger(high, value), larger(negated_low, -value)
            boxes[node, LOW, axis], boxes[node, HIGH, axis] = -negated_low, high


@lean
def _fit_branches(nodes: Ints, boxes: Floats, heights: Ints) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        left, right = node + 1, nodes[node, RIGHT]
        if right:
            heights[node] = max(heights[left], heights[right]) + 1
            for axis in range(boxes.shape[2]):
                boxes[node, LOW, axis] = -larger(-boxes[left, LOW, axis], -boxes[right, LOW, axis])
                boxes[node, HIGH, axis] = larger(boxes[left, HIGH, axis], boxes[right, HIGH, axis])
