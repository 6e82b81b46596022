"""Decision and regression trees as a row for each node, which says how its parent leads to it."""

from typing import Any, NamedTuple

import numpy as np

from dmsql_udfs.prediction.examples import (
    BAG,
    NUMERIC,
    ROLES,
    Examples,
    Feature,
    Training,
    distinct_in_groups,
)
from dmsql_udfs.prediction.items import Items, first_at_least, items_of, shown, values_found
from dmsql_udfs.prediction.model_rows import (
    Model,
    Part,
    Predictor,
    class_columns,
    labels_of,
    require,
)
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, Ragged, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import nan_as_null, take, to_arrow
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import inlined, lean

_MIN_LEAF, _MIN_LEAF_IN_REGRESSION = 2, 5
_TESTS = [None, "<=", ">", "<= or NULL", "> or NULL", "in", "not in", "has", "lacks"]
_BY_NUMBER, _OR_NULL, _BY_CATEGORY, _BY_WORD = 1, 2, 5, 7


def fit(training: Training, job: Job) -> list[Part]:
    """The nodes of each group's pruned tree."""
    from dmsql_udfs.prediction.growing import grow

    schema, examples, classes, targets, options = training
    min_leaf = options.min_leaf or (_MIN_LEAF if targets is None else _MIN_LEAF_IN_REGRESSION)
    items = items_of(
        values_found(schema, examples, job, min_leaf), schema, len(examples.offsets) - 1
    )
    nodes, groups, rows = grow(training, items, min_leaf, job)
    if targets is None:
        job.reserve(32 * len(nodes) * classes.most, "the tree's class counts", "raise min_leaf")
        outcomes = class_columns(_class_counts(training, nodes, rows), groups, classes)
    else:
        outcomes = {"count": nodes["stop"] - nodes["start"], "numbers": nodes["mean"][:, None]}
    parents = np.where(nodes["parent"] < 0, -1, offsets_of(np.bincount(groups))[groups])
    parents += np.maximum(nodes["parent"], 0)
    conditions = _conditions(training, nodes, parents, _listed(training, items, nodes, rows))
    parent_ids = to_arrow(nodes["parent"], parents >= 0)
    return [Part("node", groups, {"parent": parent_ids, **outcomes, **conditions})]


def _class_counts(training: Training, nodes: Array, rows: Ints) -> Floats:
    edges = np.append(nodes["start"][nodes["feature"] < 0], len(rows))
    leaves = np.empty(len(rows), np.int32)
    leaves[rows] = owners_of(edges) + 1
    before = training.classes.tally(leaves, len(edges)).cumsum(axis=0)
    first, last = (edges.searchsorted(nodes[end]) for end in ("start", "stop"))
    counts: Floats = before[last] - before[first]
    return counts


def _listed(training: Training, items: Items, nodes: Array, rows: Ints) -> Ragged:
    """The values that each node asks for. Its categories are those of its first child's rows."""
    schema, examples = training[:2]
    lines = nodes["feature"] - len(examples.numbers)
    by_word = np.flatnonzero(lines >= len(examples.categories))
    owners, values = [by_word], [items.keys[nodes["item"][by_word]].astype(np.int64)]
    for line, categories in enumerate(examples.categories):
        asking = np.flatnonzero(lines == line)
        starts, offsets = (
            nodes["start"][asking],
            offsets_of((nodes["middle"] - nodes["start"])[asking]),
        )
        places = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], np.diff(offsets))
        found, listed, _ = distinct_in_groups(owners_of(offsets), categories[rows[places]])
        owners.append(asking[found])
        values.append(listed)
    owner = np.concatenate(owners)
    texts = take(schema.values, np.concatenate(values)[np.argsort(owner, kind="stable")])
    return Ragged(texts, offsets_of(np.bincount(owner, minlength=len(nodes))))


def _conditions(training: Training, nodes: Array, parents: Ints, listed: Ragged) -> dict[str, Any]:
    schema, above = training.schema, nodes[parents]
    features = np.where(parents < 0, -1, above["feature"])
    roles = np.array([ROLES[feature.type] for feature in schema.features])[features]
    is_second = np.arange(len(nodes)) != parents + 1
    by_number = _BY_NUMBER + _OR_NULL * (above["takes_missing"] != is_second)
    tests = np.where(roles == NUMERIC, by_number, np.where(roles == BAG, _BY_WORD, _BY_CATEGORY))
    tests = np.where(parents < 0, 0, tests + is_second)
    thresholds = np.where(parents < 0, np.nan, above["threshold"])
    categories = take(to_arrow(listed), np.where(roles == NUMERIC, -1, parents))
    parts = features.tolist(), tests.tolist(), thresholds.tolist(), categories.to_pylist()
    return {
        "description": [
            _described(schema.features[feature], _TESTS[test], threshold, values)
            for feature, test, threshold, values in zip(*parts, strict=True)
        ],
        "feature": labels_of(schema, features),
        "test": take(to_arrow(_TESTS), tests),
        "number": nan_as_null(thresholds),
        "categories": categories,
    }


def _described(feature: Feature, test: str | None, threshold: float, values: list[str]) -> str:
    if test is None:
        return "all rows"
    if ROLES[feature.type] == BAG:
        return f"{feature.label} {test} {values[0]}"
    if ROLES[feature.type] != NUMERIC:
        return f"{feature.label} {test} ({', '.join(values)})"
    if threshold == np.inf:
        return f"{feature.label} is {'not ' if test == '<=' else ''}NULL"
    sign, space, missing = test.partition(" ")
    return f"{feature.label} {sign} {shown(feature, threshold)}{space}{missing}"


class _Nodes(NamedTuple):
    """Node `i` tests the condition of node `i + 1`, and goes there or to `seconds[i]`."""

    roots: Ints
    seconds: Ints
    """0 for a leaf."""
    features: Ints
    thresholds: Floats
    takes_missing: Flags
    values: Ints
    value_offsets: Ints


def load(model: Model) -> Predictor:
    """Predicts a leaf's class shares, or its mean."""
    section = model.section("node")
    require(np.diff(section.offsets) > 0, "a tree has no nodes")
    ids, parents, features = section.integers("id"), section.integers("parent"), section.features()
    require((parents < ids) & ((ids == 0) | (parents >= 0) & (features >= 0)), "a node is astray")
    children = np.flatnonzero(ids > 0)
    above = (parents + section.offsets[section.groups])[children]
    seconds = np.zeros(len(section), np.int64)
    seconds[above[children != above + 1]] = children[children != above + 1]
    has_first = np.isin(np.arange(len(section)), above[children == above + 1])
    require(np.bincount(above, minlength=len(section)) == 2 * has_first, "a node lacks a child")
    values, offsets = section.values()
    is_bag = features >= len(model.schema.features) - model.schema.count_of(BAG)
    require(np.diff(offsets)[is_bag] == 1, "a node lacks its word")
    takes_missing = np.array([test == "<= or NULL" for test in section.column("test").to_pylist()])
    conditions = features, section.number(), takes_missing, values, offsets
    nodes = _Nodes(section.offsets, seconds, *conditions)
    if len(model.classes):
        outcomes = section.class_counts()
        outcomes /= np.maximum(outcomes.sum(axis=1, keepdims=True), 1)
    else:
        outcomes = section.table(np.ones(model.group_count, np.int64))
    value_count = len(model.schema.values)

    def predict(examples: Examples, job: Job) -> Floats:
        count = examples.offsets[-1]
        found = np.empty((count, outcomes.shape[1]))
        scratch = np.empty((2, count), np.uint32), np.empty((count + 1, 3), np.int64)
        _descend(nodes, examples, outcomes, *scratch, np.zeros(value_count + 1, bool), found)
        return found

    return predict


@inlined
def _holds(values: Ints, start: int, stop: int, value: int) -> bool:
    place = first_at_least(values, start, stop, value)
    return place < stop and values[place] == value


@lean
def _descend(
    nodes: _Nodes,
    examples: Examples,
    outcomes: Floats,
    lists: Ints,
    stack: Ints,
    marks: Flags,
    found: Floats,
) -> None:
    """Send all the rows down together: row by row, the processor would guess each turn wrong."""
    rows, spare = lists
    for row in range(len(rows)):
        rows[row] = row
    for group in range(len(examples.offsets) - 1):
        start, stop = examples.offsets[group], examples.offsets[group + 1]
        node, waiting = nodes.roots[group], 0
        while start < stop:
            while nodes.seconds[node]:
                middle = start + _divide(nodes, node + 1, examples, rows[start:stop], spare, marks)
                if start < middle < stop:
                    stack[waiting, 0], stack[waiting, 1] = nodes.seconds[node], middle
                    stack[waiting, 2] = stop
                    stop, waiting = middle, waiting + 1
                node = node + 1 if start < middle else nodes.seconds[node]
            for slot in range(outcomes.shape[1]):
                for row in rows[start:stop]:
                    found[row, slot] = outcomes[node, slot]
            if not waiting:
                break
            waiting -= 1
            node, start, stop = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]


@inlined
def _divide(
    nodes: _Nodes, node: int, examples: Examples, rows: Ints, spare: Ints, marks: Flags
) -> int:
    """Put first the rows that meet a node's condition, and count them."""
    numbers, categories, bags, _ = examples
    line = nodes.features[node] - len(numbers)
    values = nodes.values[nodes.value_offsets[node] : nodes.value_offsets[node + 1]]
    met = np.uint64(0)
    if line < 0:
        own, threshold = numbers[nodes.features[node]], nodes.thresholds[node]
        takes_missing = nodes.takes_missing[node]
        for place in range(len(rows)):
            number = own[rows[place]]
            holds = (number <= threshold) | (np.isnan(number) & takes_missing)
            met = _deal(rows, spare, place, met, holds)
    elif line >= len(categories):
        for place in range(len(rows)):
            start, stop = bags.offsets[rows[place]], bags.offsets[rows[place] + 1]
            met = _deal(rows, spare, place, met, _holds(bags.terms, start, stop, values[0]))
    elif len(values) > 4 * len(rows):
        for place in range(len(rows)):
            holds = _holds(values, 0, len(values), categories[line, rows[place]])
            met = _deal(rows, spare, place, met, holds)
    else:
        for value in values:
            marks[value + 1] = True
        for place in range(len(rows)):
            met = _deal(
                rows, spare, place, met, marks[np.uint64(categories[line, rows[place]] + 1)]
            )
        for value in values:
            marks[value + 1] = False
    for place in range(len(rows) - np.int64(met)):
        rows[met + np.uint64(place)] = spare[place]
    return int(np.int64(met))


@inlined
def _deal(rows: Ints, spare: Ints, place: int, met: Any, holds: bool) -> Any:
    """Write the row to both lists, and let the right one grow."""
    rows[met] = spare[np.uint64(place) - met] = rows[place]
    return met + np.uint64(holds)
