"""Cuts numeric features into intervals where the class changes.

Fayyad and Irani, "Multi-interval discretization of continuous-valued attributes for classification
learning", IJCAI 1993. A stretch of sorted values is cut in two for as long as the best cut earns
what it would cost a tree.
"""

import numpy as np

from dmsql_udfs.prediction.examples import Training
from dmsql_udfs.prediction.items import Found, Items, items_of, values_found
from dmsql_udfs.prediction.splits import (
    LEAST_SURPLUS,
    NODE_COST,
    ROW_BITS,
    Outcomes,
    Scratch,
    count_classes,
    new_scratch,
    purity,
    sorted_list,
    split_numbers,
    threshold,
    x_log_x,
)
from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean

_MAX_DEPTH = 64


def all_items(training: Training, job: Job) -> Items:
    """The categories and words, and the intervals of each numeric feature that has a cut."""
    schema, examples, classes, _, options = training
    offsets, groups = examples.offsets, examples.groups
    places, ones = np.arange(len(groups)), np.ones(len(groups))
    table = x_log_x(int(np.diff(offsets).max()))

    def intervals(feature: int) -> Found:
        entries = sorted_list(examples.numbers[feature], groups)
        # Renumbered in sorted order, the rows are read in turn.
        rows = entries & ROW_BITS
        entries -= rows
        entries += places
        values = examples.numbers[feature].take(rows)
        outcomes = Outcomes(classes.of_rows.take(rows), ones, table, False, 1)
        scratch, stack = new_scratch(classes.most, 0), np.empty((_MAX_DEPTH + 1, 3), np.int64)
        cuts, asked = np.full(len(rows), np.nan), (entries, values, offsets, options.pruning)
        _cut(outcomes, scratch, *asked, stack, cuts, job.stop)
        made = np.flatnonzero(~np.isnan(cuts))
        ends = np.unique(groups[made])
        keys = np.concatenate([cuts[made], np.full(len(ends), np.inf)])
        return np.concatenate([groups[made], ends]), np.full(len(keys), feature), keys

    found = job.map(intervals, range(len(examples.numbers))) + values_found(schema, examples)
    return items_of(found, schema, len(offsets) - 1)


@lean
def _cut(
    outcomes: Outcomes,
    scratch: Scratch,
    entries: Ints,
    values: Floats,
    offsets: Ints,
    pruning: float,
    stack: Ints,
    cuts: Floats,
    cancel: Array,
) -> None:
    """Put each threshold in `cuts`, beside the first value above it."""
    for group in range(len(offsets) - 1):
        start, stop, depth, waiting = offsets[group], offsets[group + 1], 0, 0
        while stop > start and np.isnan(values[stop - 1]):
            stop -= 1
        while not stopped(cancel):
            present = count_classes(outcomes, scratch.total, entries[start:stop])
            if present > 1 and depth < _MAX_DEPTH:
                split = split_numbers(outcomes, scratch, entries[start:stop])
                evidence = split.purity - purity(outcomes, scratch.total, stop - start)
                if evidence - pruning * (NODE_COST + present - 1 + split.cost) >= LEAST_SURPLUS:
                    middle, depth = start + split.cut, depth + 1
                    cuts[middle] = threshold(values[middle - 1], values[middle])
                    stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = middle, stop, depth
                    stop, waiting = middle, waiting + 1
                    continue
            if not waiting:
                break
            waiting -= 1
            start, stop, depth = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
