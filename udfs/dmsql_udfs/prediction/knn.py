"""The vote of the k nearest training rows, which the model holds.

Cover and Hart, "Nearest neighbor pattern classification", 1967. The features choose the distance:
Jaccard's over items if any is words or a set, Gower's if any is categorical, and else Euclid's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dmsql_udfs.prediction.examples import (
    BAG,
    CATEGORICAL,
    NUMERIC,
    Examples,
    Schema,
    Training,
)
from dmsql_udfs.prediction.intervals import all_items
from dmsql_udfs.prediction.items import (
    Items,
    ids_in_groups,
    item_columns,
    itemise,
    items_of,
    stored_items,
    values_found,
)
from dmsql_udfs.prediction.model_rows import Model, Part, Predictor, Section, require
from dmsql_udfs.prepare.scaling import standardised
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.neighbours import search
from dmsql_udfs.similarity.norms import MISSING, rule_of
from dmsql_udfs.similarity.sets import Members, Sets
from dmsql_udfs.similarity.space import Found, Space
from dmsql_udfs.similarity.vectors import LARGEST_COORDINATE, Vectors, vectors

Placer = Callable[[Examples, Job], tuple[Space, Flags]]
"""Puts rows in the training rows' space, and says which of them have a place there."""


def metric_of(schema: Schema) -> str:
    """The distance for these features."""
    if schema.count_of(BAG):
        return "jaccard"
    return "gower" if schema.count_of(CATEGORICAL) else "euclidean"


def fit(training: Training, job: Job) -> list[Part]:
    """The training rows as numbers and items, and k."""
    schema, examples, classes, _, options = training
    groups, each_group = examples.groups, np.arange(len(examples.offsets) - 1)
    targets = classes.offsets[groups] + classes.of_rows
    columns: dict[str, Any] = {"parent": classes.of_rows, "target": targets}
    if metric_of(schema) == "jaccard":
        items = all_items(training, job)
    else:
        items = items_of(values_found(schema, examples, job), schema, len(each_group))
        columns["numbers"] = examples.numbers.T
    if metric_of(schema) != "euclidean":
        held = itemise(examples, items, job)
        columns["items"] = ids_in_groups(held.terms, held.offsets, groups, items)
    vote = {
        "description": [metric_of(schema)] * len(each_group),
        "count": np.full(len(each_group), options.k),
    }
    return [
        Part("vote", each_group, vote),
        Part("item", items.groups, item_columns(items, schema)),
        Part("example", groups, columns),
    ]


def load(model: Model) -> Predictor:
    """Predicts each class's share of the votes."""
    section, counts = model.section("example"), model.common("vote", "count")
    require(len(counts) == 1 and (counts[0] or 0) > 0, "it lacks k")
    require(np.diff(section.offsets) > 0, "it has no examples")
    classes, width = section.integers("parent"), int(model.class_sizes.max())
    require((classes >= 0) & (classes < model.class_sizes[section.groups]), "a class is unknown")
    items = stored_items(model.section("item"), model.schema)
    spaces = {"euclidean": _euclidean, "gower": _gower, "jaccard": _jaccard}
    space, place = spaces[metric_of(model.schema)](model.schema, section, items)
    index = space.index(model.job)

    def predict(examples: Examples, job: Job) -> Floats:
        queries, is_placed = place(examples, job)
        shares = np.empty((len(queries), width))

        def vote(found: Found) -> None:
            cells = owners_of(found.offsets).astype(np.int64) * width + classes[found.rows]
            votes = np.bincount(cells, minlength=len(found.queries) * width).reshape(-1, width)
            shares[found.queries] = votes / np.maximum(np.diff(found.offsets), 1)[:, np.newaxis]

        search(index, queries, vote, job, k=counts[0])
        shares[~is_placed] = np.nan
        return shares

    return predict


def _stored_numbers(schema: Schema, section: Section) -> Floats:
    numbers = section.table(np.full(len(section.offsets) - 1, schema.count_of(NUMERIC)))
    require(~np.isinf(numbers), "a number is infinite")
    return numbers


def _euclidean(schema: Schema, section: Section, items: Items) -> tuple[Space, Placer]:
    """Columns count as z-scores. A vector's elements already share a scale, and keep it."""
    stored = _stored_numbers(schema, section)
    require(~np.isnan(stored), "a number is missing")
    shape = len(section.offsets) - 1, stored.shape[1]
    means, spreads = np.zeros(shape), np.ones(shape)
    for line, feature in enumerate(schema.features):
        if feature.type != "vector":
            _, means[:, line], spreads[:, line] = standardised(stored[:, line], section.offsets)

    def space(points: Floats, groups: Ints, offsets: Ints) -> Space:
        with np.errstate(over="ignore"):
            scores = np.nan_to_num((points - means[groups]) / spreads[groups])
        return vectors(scores.clip(-LARGEST_COORDINATE, LARGEST_COORDINATE), offsets=offsets)

    def place(examples: Examples, job: Job) -> tuple[Space, Flags]:
        return space(examples.numbers.T, examples.groups, examples.offsets), examples.is_complete

    return space(stored, section.groups, section.offsets), place


def _gower(schema: Schema, section: Section, items: Items) -> tuple[Space, Placer]:
    """Numbers count as shares of their range, and a category as its item's number."""
    stored = _stored_numbers(schema, section)
    low, high = (end.reduceat(stored / 2, section.offsets[:-1]) for end in (np.fmin, np.fmax))
    ranges = np.where(high > low, high - low, 5e-324)

    def space(numbers: Floats, members: Ints, starts: Ints, offsets: Ints) -> Space:
        groups, points = owners_of(offsets), np.full((len(numbers), len(schema.features)), np.nan)
        with np.errstate(over="ignore"):
            shares = (numbers / 2 - low[groups]) / ranges[groups]
        points[:, : numbers.shape[1]] = shares.clip(-1, 2)
        points[owners_of(starts), items.features[members]] = members
        return Vectors(rule_of("gower"), np.nan_to_num(points, nan=MISSING), offsets)

    def place(examples: Examples, job: Job) -> tuple[Space, Flags]:
        held = itemise(examples, items, job)
        has_value = (np.diff(held.offsets) > 0) | ~np.isnan(examples.numbers).all(axis=0)
        return space(examples.numbers.T, held.terms, held.offsets, examples.offsets), has_value

    return space(stored, *section.items(items.offsets), section.offsets), place


def _jaccard(schema: Schema, section: Section, items: Items) -> tuple[Space, Placer]:
    """The search wants each set's items rarest first, and one item of its own in an empty set."""
    stored, count = section.items(items.offsets), len(items.keys)
    ranks = np.argsort(np.argsort(np.bincount(stored.values, minlength=count), kind="stable"))

    def space(members: Ints, starts: Ints, offsets: Ints) -> Space:
        empty = np.flatnonzero(np.diff(starts) == 0) << 32 | count
        cells = np.sort(np.append(owners_of(starts).astype(np.int64) << 32 | ranks[members], empty))
        require(cells[1:] != cells[:-1], "an example has an item twice")
        starts = offsets_of(np.maximum(np.diff(starts), 1))
        return Sets(Members(cells.astype(np.int32), starts), count + 1, offsets)

    def place(examples: Examples, job: Job) -> tuple[Space, Flags]:
        held = itemise(examples, items, job)
        return space(held.terms, held.offsets, examples.offsets), np.diff(held.offsets) > 0

    return space(*stored, section.offsets), place
