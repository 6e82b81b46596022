"""Least squares, with a ridge penalty on the coefficients of categories and words alone.

All groups are solved at once by conjugate gradients (Hestenes and Stiefel, 1952). The numeric
features are preconditioned with the pseudo-inverse of their Gram matrix, so that by themselves they
take one step, and collinear ones share their effect. Memory grows with the input, however many
categories and words there are.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import GroupError
from dmsql_udfs.prediction.examples import BAG, NUMERIC, Examples, Schema, Training
from dmsql_udfs.prediction.items import (
    Items,
    item_columns,
    itemise,
    items_of,
    stored_items,
    values_found,
)
from dmsql_udfs.prediction.model_rows import Model, Part, Predictor, labels_of, require
from dmsql_udfs.prepare.scaling import standardised
from dmsql_udfs.runtime.arrays import Floats, Ints, owners_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean

_MOST_STEPS = 5000
_TOLERANCE = 1e-26
_COLLINEAR = 1e-13
_BLOCK_ROWS = 1 << 14
_MOST_STRETCHES = 64


class _Design(NamedTuple):
    points: Floats
    """For each row a 1, and then its numbers."""
    starts: Ints
    members: Ints
    weights: Floats
    """Of each row's items."""
    offsets: Ints


def fit(training: Training, job: Job) -> list[Part]:
    """Each group's intercept, then a coefficient for each number, category and word."""
    schema, examples, _, targets, options = training
    assert targets is not None
    offsets, width = examples.offsets, len(examples.numbers) + 1
    group_count = len(offsets) - 1
    job.reserve(8 * width * (len(targets) + 4 * group_count * width), "the regression")
    items = items_of(values_found(schema, examples, job), schema, group_count)
    design = _design(schema, examples, items, job)
    means, spreads = np.zeros((group_count, width)), np.ones((group_count, width))
    for line, values in enumerate(examples.numbers, 1):
        design.points[:, line], means[:, line], spreads[:, line] = standardised(values, offsets)
    scores, level, unit = standardised(targets, offsets)
    slopes, effects = _solve(design, scores, items.groups, options.ridge, job)
    slopes *= unit[:, np.newaxis] / spreads
    slopes[:, 0] += level - (slopes * means).sum(axis=1)
    labels = ["intercept", *(feature.label for feature in schema.features[: width - 1])]
    numeric = {
        "description": labels * group_count,
        "feature": labels_of(schema, np.tile(np.arange(width) - 1, group_count)),
        "number": slopes.reshape(-1),
    }
    listed = item_columns(items, schema) | {"number": effects * unit[items.groups]}
    return [
        Part("coefficient", np.repeat(np.arange(group_count), width), numeric),
        Part("coefficient", items.groups, listed),
    ]


def load(model: Model) -> Predictor:
    """Predicts the fitted value, which is NaN where a number is missing."""
    section, width = model.section("coefficient"), model.schema.count_of(NUMERIC) + 1
    require(np.diff(section.offsets) >= width, "a coefficient is missing")
    is_item, coefficients = section.integers("id") >= width, section.number()
    items = stored_items(section.where(is_item), model.schema)
    slopes, effects = coefficients[~is_item].reshape(-1, width), coefficients[is_item]

    def predict(examples: Examples, job: Job) -> Floats:
        design, fitted = _design(model.schema, examples, items, job), np.empty(examples.offsets[-1])
        design.points[:, 1:] = examples.numbers.T
        _fitted(design, slopes, effects, fitted)
        return fitted[:, np.newaxis]

    return predict


def _design(schema: Schema, examples: Examples, items: Items, job: Job) -> _Design:
    """With the numbers still to fill in. A row's n known words weigh 1 / sqrt(n) each."""
    starts, members, _ = itemise(examples, items, job)
    weights = np.ones(len(members))
    if schema.count_of(BAG):
        is_word = items.features[members] >= len(schema.features) - schema.count_of(BAG)
        rows = owners_of(starts)[is_word]
        weights[is_word] = np.bincount(rows)[rows] ** -0.5
    points = np.ones((len(starts) - 1, len(examples.numbers) + 1))
    return _Design(points, starts, members, weights, examples.offsets)


def _solve(
    design: _Design, targets: Floats, item_groups: Ints, ridge: float, job: Job
) -> tuple[Floats, Floats]:
    """The coefficients of the points, by group, and those of the items."""
    points, offsets = design.points, design.offsets
    shape = len(offsets) - 1, points.shape[1]
    dense = shape[0] * shape[1]
    owners = np.concatenate([np.repeat(np.arange(shape[0]), shape[1]), item_groups])
    grams = np.array([points[a:b].T @ points[a:b] for a, b in pairwise(offsets.tolist())])
    inverses = np.linalg.pinv(grams, _COLLINEAR, hermitian=True)
    # The stretches depend on the data alone, so that sums are the same on any number of threads.
    stretches = int(np.clip(len(targets) // max(_BLOCK_ROWS, 8 * len(owners)), 1, _MOST_STRETCHES))
    edges = np.arange(stretches + 1) * len(targets) // stretches
    pieces = [design._replace(offsets=offsets.clip(*ends)) for ends in pairwise(edges)]
    fitted = np.empty(len(targets))

    def parts(vector: Floats) -> tuple[Floats, Floats]:
        return vector[:dense].reshape(shape), vector[dense:]

    def correlations(piece: _Design, values: Floats) -> Floats:
        sums = np.zeros(len(owners))
        _correlate(piece, values, *parts(sums))
        return sums

    def normal_product(piece: _Design) -> Floats:
        slopes, effects = parts(direction)
        _fitted(piece, slopes, effects, fitted)
        return correlations(piece, fitted)

    # Exact for categories. For words any figure of about the right size will do.
    diagonal = parts(correlations(design, np.ones(len(targets))))[1] + ridge
    solution, direction = np.zeros((2, len(owners)))
    residual, previous = correlations(design, targets), np.ones(shape[0])
    for _ in range(_MOST_STEPS):
        job.check()
        of_points, of_items = parts(residual)
        guess = np.append(np.einsum("gij,gj->gi", inverses, of_points), of_items / diagonal)
        size = np.bincount(owners, residual * guess)
        is_open = size > _TOLERANCE * np.diff(offsets)
        if not is_open.any():
            return parts(solution)
        direction = (guess + (size / previous)[owners] * direction) * is_open[owners]
        change = np.sum(job.map(normal_product, pieces), axis=0)
        change[dense:] += ridge * direction[dense:]
        previous = np.where(is_open, size, 1)
        step = (previous / np.where(is_open, np.bincount(owners, direction * change), 1))[owners]
        solution += step * direction
        residual -= step * change
    message = f"the regression has not converged in {_MOST_STEPS} steps; raise ridge"
    raise GroupError(message, int(is_open.argmax()))


@lean
def _fitted(design: _Design, slopes: Floats, effects: Floats, fitted: Floats) -> None:
    points, starts, members, weights, offsets = design
    for group in range(len(offsets) - 1):
        for row in range(offsets[group], offsets[group + 1]):
            total = 0.0
            for line in range(points.shape[1]):
                total += points[np.uint64(row), line] * slopes[group, line]
            for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                total += weights[cell] * effects[np.uint32(members[cell])]
            fitted[row] = total


@lean
def _correlate(design: _Design, values: Floats, of_points: Floats, of_items: Floats) -> None:
    points, starts, members, weights, offsets = design
    for group in range(len(offsets) - 1):
        for row in range(offsets[group], offsets[group + 1]):
            value = values[row]
            for line in range(points.shape[1]):
                of_points[group, line] += points[np.uint64(row), line] * value
            for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                of_items[np.uint32(members[cell])] += weights[cell] * value
