"""Cuts numeric features into intervals where the class changes.

Fayyad and Irani, "Multi-interval discretization of continuous-valued attributes for classification
learning", IJCAI 1993. The cuts are those of a tree on the one feature, with the tree's own costs.
"""

import numpy as np

from dmsql_udfs.prediction.examples import Examples, Schema, Training
from dmsql_udfs.prediction.items import Found, Items, items_of, values_found
from dmsql_udfs.runtime.job import Job

_MAX_DEPTH = 64


def all_items(training: Training, job: Job) -> Items:
    """The categories and words, and the intervals of each numeric feature that has a cut."""
    schema, examples = training[:2]
    cuts = job.map(lambda line: _intervals(training, line, job), range(len(examples.numbers)))
    return items_of(cuts + values_found(schema, examples), schema, len(examples.offsets) - 1)


def _intervals(training: Training, feature: int, job: Job) -> Found:
    from dmsql_udfs.prediction.growing import grow

    schema, examples, classes, _, options = training
    known = np.flatnonzero(~np.isnan(examples.numbers[feature]))
    nothing = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    if not len(known):
        return nothing
    offsets = np.searchsorted(known, examples.offsets)
    present = np.flatnonzero(np.diff(offsets))
    numbers, no_categories = examples.numbers[feature, known][None], np.empty((0, 0), np.int32)
    alone = Training(
        Schema([schema.features[feature]], schema.values, np.zeros(2, np.int64)),
        Examples(numbers, no_categories, examples.bags, np.unique(offsets)),
        classes._replace(of_rows=classes.of_rows[known]),
        None,
        options._replace(max_depth=_MAX_DEPTH),
    )
    no_items = items_of([nothing], alone.schema, len(present))
    nodes, groups, _ = grow(alone, no_items, 1, job, looks_ahead=False)
    groups, cuts = present[groups[nodes["feature"] >= 0]], nodes["threshold"][nodes["feature"] >= 0]
    ends = np.unique(groups)
    keys = np.concatenate([cuts, np.full(len(ends), np.inf)])
    return np.concatenate([groups, ends]), np.full(len(keys), feature), keys
