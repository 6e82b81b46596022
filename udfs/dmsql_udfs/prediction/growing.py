"""Grows a binary tree for each group, and prunes it by minimum description length.

Mehta, Rissanen and Agrawal, "MDL-based decision tree pruning", KDD 1995. A split stays if its
evidence, with the surplus of the splits kept below it, exceeds `pruning` times its cost. The cost
is a nat for the node, one for each class past the first (or for the new mean), the logarithm of
the number of features, and what it takes to name the threshold, word or categories.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.prediction.examples import BAG, Training
from dmsql_udfs.prediction.items import Items, itemise
from dmsql_udfs.prediction.splits import (
    LEAST_SURPLUS,
    MISSING_RANK,
    NODE_COST,
    ROW_BITS,
    Outcomes,
    Scratch,
    Split,
    Tallies,
    beats,
    count_classes,
    inner,
    new_scratch,
    purity,
    sorted_list,
    split_bag,
    split_categories,
    split_numbers,
    tally_items,
    threshold,
    x_log_x,
)
from dmsql_udfs.prepare.scaling import magnitudes
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints
from dmsql_udfs.runtime.compiled import stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import inlined, lean
from dmsql_udfs.text.vocabulary import TermCounts

NODE = np.dtype(
    [(name, np.int32) for name in ("parent", "depth", "start", "stop", "middle", "feature", "item")]
    + [("takes_missing", np.bool_)]
    + [(name, np.float64) for name in ("threshold", "mean", "surplus")],
    align=True,
)
"""A leaf's `feature` is -1. The first child comes next, and has rows `start` to `middle`."""

_LEAST_ERROR_RATIO = 1e-12
_BLOCK_ROWS = 1 << 14


class Trees(NamedTuple):
    """Each group's nodes in preorder."""

    nodes: Array
    groups: Ints
    rows: Ints
    """Arranged so that each node has one stretch."""


class _Data(NamedTuple):
    """All groups' rows. A node owns one stretch of every list."""

    lists: Ints
    """Each numeric feature's, and then one of the rows alone."""
    numbers: Floats
    held: TermCounts
    item_starts: Ints
    first_bag: int
    targets: Floats
    outcomes: Outcomes


class _Rules(NamedTuple):
    pruning: float
    max_depth: int
    feature_order: Ints


class _Marks(NamedTuple):
    goes_first: Flags
    is_listed: Flags
    spare: Ints


def grow(training: Training, items: Items, min_leaf: int, job: Job) -> Trees:
    """The trees. Growth goes on past a split that doesn't pay, since those below it may."""
    _, examples, classes, targets, options = training
    offsets, sizes, width = examples.offsets, np.diff(examples.offsets), classes.most
    count, item_count = int(offsets[-1]), len(items.keys)
    job.reserve(8 * (count * (len(examples.numbers) + 6) + item_count * (width + 3)), "the tree")
    units = np.ones(len(sizes)) if targets is None else magnitudes(targets, offsets)
    table = x_log_x(int(sizes.max()) if targets is None else 0)
    data = _Data(
        _sorted_lists(examples.numbers, examples.groups, job),
        examples.numbers,
        itemise(examples, items, job),
        items.starts,
        items.feature_count - training.schema.count_of(BAG),
        np.empty(0) if targets is None else targets / np.repeat(units, sizes),
        Outcomes(classes.of_rows, np.ones(count), table, targets is not None, min_leaf),
    )
    counts, seen = np.zeros((2, item_count), np.int64)
    tallies = Tallies(
        items.features, counts, np.zeros((item_count, width)), np.empty(item_count), seen
    )
    marks = _Marks(np.empty(count, bool), np.zeros(item_count, bool), np.empty(count, np.int64))
    # RandomState's sequence is the same in every numpy.
    order = np.random.RandomState(options.seed).permutation(items.feature_count)
    rules = _Rules(options.pruning, options.max_depth, order)

    def grow_some(first: int, stop: int) -> Array:
        nodes = np.empty(2 * (offsets[stop] - offsets[first]) // min_leaf + stop - first, NODE)
        scratch = new_scratch(width, items.feature_count)
        used = _grow(data, tallies, scratch, marks, rules, offsets, first, stop, nodes, job.stop)
        return nodes[:used].copy()

    nodes = np.concatenate(job.group_blocks(grow_some, offsets, _BLOCK_ROWS), dtype=NODE)
    groups = np.cumsum(nodes["parent"] < 0) - 1
    nodes["mean"] *= units[groups]
    return Trees(nodes, groups, data.lists[-1])


def _sorted_lists(numbers: Floats, groups: Ints, job: Job) -> Ints:
    lists = np.empty((len(numbers) + 1, len(groups)), np.int64)
    lists[-1] = np.arange(len(groups))

    def sort(feature: int) -> None:
        lists[feature] = sorted_list(numbers[feature], groups)

    job.map(sort, range(len(numbers)))
    return lists


@lean
def _grow(
    data: _Data,
    tallies: Tallies,
    scratch: Scratch,
    marks: _Marks,
    rules: _Rules,
    offsets: Ints,
    first: int,
    stop: int,
    nodes: Array,
    cancel: Array,
) -> int:
    """Depth first, so that a pruned subtree's room is free at once. Parents are ids in a tree."""
    used = 0
    for group in range(first, stop):
        starts = data.item_starts[group * len(rules.feature_order) :]
        tree, size = nodes[used:], 0
        parent, start, end = -1, offsets[group], offsets[group + 1]
        while not stopped(cancel):
            at, size = size, size + 1
            node = tree[at]
            node["parent"], node["start"], node["stop"] = parent, start, end
            node["depth"] = tree[parent]["depth"] + 1 if at else 0
            node["feature"], node["item"], node["surplus"] = -1, -1, 0.0
            node["threshold"], node["takes_missing"], node["middle"] = np.nan, False, end
            _divide(data, tallies, scratch, marks, rules, starts, node)
            if node["feature"] >= 0:
                parent, end = at, node["middle"]
                continue
            while parent >= 0:
                above = tree[parent]
                above["surplus"] += tree[at]["surplus"]
                if at == parent + 1:
                    start, end = above["middle"], above["stop"]
                    break
                if above["surplus"] < LEAST_SURPLUS:
                    above["feature"], above["surplus"], size = -1, 0.0, parent + 1
                at, parent = parent, above["parent"]
            if parent < 0:
                break
        used += size
    return used


@inner
def _divide(
    data: _Data,
    tallies: Tallies,
    scratch: Scratch,
    marks: _Marks,
    rules: _Rules,
    starts: Ints,
    node: Array,
) -> None:
    """Give the node its best split, if it may have one, and arrange its rows by child."""
    start, stop, numeric = node["start"], node["stop"], len(data.numbers)
    outcomes = data.outcomes
    rows = data.lists[-1, start:stop]
    size = len(rows)
    loss, parameters = _measure(data, scratch.total, rows, node)
    base_cost = NODE_COST + parameters + np.log(len(rules.feature_order))
    could_pay = loss > (0.0 if outcomes.is_regression else rules.pruning * base_cost)
    if not could_pay or size < 2 * outcomes.min_leaf or node["depth"] == rules.max_depth:
        return
    if len(data.held.terms):
        tally_items(outcomes, data.held, tallies, scratch, starts, rows)
    own_purity = purity(outcomes, scratch.total, size)
    best, chosen, surplus = Split(-np.inf, 0.0, 0, False), -1, -np.inf
    for feature in rules.feature_order:
        seen = tallies.seen[starts[feature] : starts[feature] + scratch.seen_counts[feature]]
        if feature < numeric:
            split = split_numbers(outcomes, scratch, data.lists[feature, start:stop])
        elif feature < data.first_bag:
            split = split_categories(outcomes, tallies, scratch, seen, size)
        else:
            split = split_bag(outcomes, tallies, scratch, seen, size)
        evidence = split.purity - own_purity
        if outcomes.is_regression:
            evidence = (1 - size / 2) * np.log(max(1 - evidence / loss, _LEAST_ERROR_RATIO))
        worth = evidence - rules.pruning * (base_cost + split.cost)
        if split.purity > -np.inf and beats(worth, surplus):
            best, chosen, surplus = split, feature, worth
    if chosen >= 0:
        node["feature"], node["surplus"] = chosen, surplus
        if chosen < numeric:
            _mark_by_number(data, marks, best, node)
        else:
            _mark_by_items(data, marks, tallies.seen[starts[chosen] :][: best.cut], rows, node)
        for entries in data.lists:
            node["middle"] = start + _partition(entries[start:stop], marks, marks.spare[start:stop])
    for feature in range(numeric, len(rules.feature_order)):
        for item in tallies.seen[starts[feature] :][: scratch.seen_counts[feature]]:
            tallies.counts[item] = 0
            for slot in range(len(scratch.total)):
                tallies.sums[item, slot] = 0
        scratch.seen_counts[feature] = 0


@inlined
def _measure(data: _Data, total: Floats, rows: Ints, node: Array) -> tuple[float, int]:
    """Fill `total` and the mean. Returns the node's loss, and how many figures a split adds."""
    outcomes, total[0], node["mean"] = data.outcomes, 0.0, 0.0
    if not outcomes.is_regression:
        present = count_classes(outcomes, total, rows)
        return -purity(outcomes, total, len(rows)), present - 1
    origin, shift, loss = data.targets[rows[0]], 0.0, 0.0
    for row in rows:
        shift += data.targets[row] - origin
    shift /= len(rows)
    node["mean"] = origin + shift
    for row in rows:
        outcomes.amounts[row] = amount = data.targets[row] - origin - shift
        total[0] += amount
        loss += amount * amount
    return loss, 1


@inlined
def _mark_by_number(data: _Data, marks: _Marks, split: Split, node: Array) -> None:
    entries = data.lists[node["feature"], node["start"] : node["stop"]]
    for place, entry in enumerate(entries):
        is_missing = entry >> 32 == MISSING_RANK
        marks.goes_first[np.uint32(entry)] = (place < split.cut) | is_missing & split.takes_missing
    low = data.numbers[node["feature"], entries[split.cut - 1] & ROW_BITS]
    high = data.numbers[node["feature"], entries[split.cut] & ROW_BITS]
    node["threshold"] = threshold(low, high)
    node["takes_missing"] = split.takes_missing


@inlined
def _mark_by_items(data: _Data, marks: _Marks, listed: Ints, rows: Ints, node: Array) -> None:
    offsets, terms, _ = data.held
    node["item"] = listed[0]
    for item in listed:
        marks.is_listed[item] = True
    for row in rows:
        has_one = False
        for cell in range(offsets[row], offsets[row + 1]):
            has_one |= marks.is_listed[np.uint32(terms[np.uint64(cell)])]
        marks.goes_first[row] = has_one
    for item in listed:
        marks.is_listed[item] = False


@inlined
def _partition(entries: Ints, marks: _Marks, spare: Ints) -> int:
    """Move the first child's entries to the front, keeping their order, and count them."""
    kept = moved = 0
    for entry in entries:
        goes_first = marks.goes_first[np.uint64(entry & ROW_BITS)]
        entries[np.uint64(kept)] = spare[np.uint64(moved)] = entry
        kept += goes_first
        moved += not goes_first
    for place in range(moved):
        entries[np.uint64(kept + place)] = spare[place]
    return kept
