"""Naive Bayes over categories, words and intervals, with one added to every count.

Words follow the multinomial model of McCallum and Nigam, "A comparison of event models for naive
Bayes text classification", 1998. What is missing or was never seen is left out of the product.
"""

import threading

import numpy as np

from dmsql_udfs.prediction.examples import Examples, Training
from dmsql_udfs.prediction.intervals import all_items
from dmsql_udfs.prediction.items import item_columns, itemise, stored_items
from dmsql_udfs.prediction.model_rows import Model, Part, Predictor, class_columns, require
from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.text.vocabulary import TermCounts

_BLOCK_ROWS = 1 << 15


def fit(training: Training, job: Job) -> list[Part]:
    """Each item with its count in each class."""
    schema, examples, classes, _, _ = training
    items = all_items(training, job)
    job.reserve(24 * len(items.keys) * classes.most, "counting each item in each class")
    counts = np.zeros((len(items.keys), classes.most))
    counting = threading.Lock()

    def count(start: int, stop: int) -> None:
        held = itemise(examples._replace(offsets=examples.offsets.clip(start, stop)), items, job)
        with counting:
            _count(held, classes.of_rows[start:stop], counts)

    job.blocks(count, len(classes.of_rows), _BLOCK_ROWS)
    columns = item_columns(items, schema) | class_columns(counts, items.groups, classes)
    return [Part("item", items.groups, columns)]


def load(model: Model) -> Predictor:
    """Predicts each class's posterior probability."""
    section, classes = model.section("item"), model.classes
    items, counts = stored_items(section, model.schema), section.class_counts() + 1
    sizes = np.diff(items.starts)
    totals = np.add.reduceat(counts, items.starts[:-1][sizes > 0])
    likelihoods = np.log(counts / np.repeat(totals, sizes[sizes > 0], axis=0))
    require(classes.integers("count") > 0, "a class has no rows")
    priors = np.full((model.group_count, counts.shape[1]), -np.inf)
    priors[classes.groups, classes.integers("id")] = np.log(classes.integers("count"))

    def predict(examples: Examples, job: Job) -> Floats:
        scores = np.repeat(priors, np.diff(examples.offsets), axis=0)
        _posteriors(itemise(examples, items, job), likelihoods, scores)
        return scores

    return predict


@lean
def _count(held: TermCounts, classes: Ints, counts: Floats) -> None:
    for row in range(len(classes)):
        for cell in range(held.offsets[row], held.offsets[row + 1]):
            counts[held.terms[cell], classes[row]] += held.counts[cell]


@lean
def _posteriors(held: TermCounts, likelihoods: Floats, scores: Floats) -> None:
    for row in range(len(scores)):
        own, best, total = scores[row], -np.inf, 0.0
        for cell in range(held.offsets[row], held.offsets[row + 1]):
            for slot in range(len(own)):
                own[slot] += held.counts[cell] * likelihoods[held.terms[cell], slot]
        for score in own:
            best = max(best, score)
        for slot in range(len(own)):
            own[slot] = np.exp(own[slot] - best)
            total += own[slot]
        for slot in range(len(own)):
            own[slot] /= total
