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
    MISSING_RANK,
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
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints
from dmsql_udfs.runtime.compiled import stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean

_MAX_DEPTH = 64


def all_items(training: Training, job: Job) -> Items:
    """The categories and words, and the intervals of each numeric feature that has a cut."""
    schema, examples, classes, _, options = training
    offsets, groups = examples.offsets, examples.groups
    table = x_log_x(int(np.diff(offsets).max()))

    def intervals(feature: int) -> Found:
        entries, slots = sorted_list(examples.numbers[feature], groups), np.empty_like(groups)
        rows = np.empty_like(groups)
        _renumber(entries, classes.of_rows, rows, slots)
        # Only rows that lack the number have their amounts read, and `_cut` leaves those out.
        outcomes = Outcomes(slots, np.empty(0), table, False, 1)
        scratch, stack = new_scratch(classes.most, 0), np.empty((_MAX_DEPTH + 1, 3), np.int64)
        is_cut = np.zeros(len(rows), np.bool_)
        _cut(outcomes, scratch, entries, offsets, options.pruning, stack, is_cut, job.stop)
        made = np.flatnonzero(is_cut)
        cuts = np.empty(len(made))
        _thresholds(examples.numbers[feature], rows, made, cuts)
        ends = np.unique(groups[made])
        keys = np.concatenate([cuts, np.full(len(ends), np.inf)])
        return np.concatenate([groups[made], ends]), np.full(len(keys), feature), keys

    found = job.map(intervals, range(len(examples.numbers)))
    return items_of(found + values_found(schema, examples, job), schema, len(offsets) - 1)


@lean
def _renumber(entries: Ints, classes: Ints, rows: Ints, slots: Ints) -> None:
    """Number the rows in sorted order, so that their classes are read in turn."""
    for place in range(len(entries)):
        rows[place] = row = entries[place] & ROW_BITS
        entries[place] += place - row
        slots[place] = classes[np.uint64(row)]


@lean
def _thresholds(numbers: Floats, rows: Ints, places: Ints, cuts: Floats) -> None:
    for index, place in enumerate(places):
        cuts[index] = threshold(numbers[rows[place - 1]], numbers[rows[place]])


@lean
def _cut(
    outcomes: Outcomes,
    scratch: Scratch,
    entries: Ints,
    offsets: Ints,
    pruning: float,
    stack: Ints,
    is_cut: Flags,
    cancel: Array,
) -> None:
    """Mark the first entry above each threshold."""
    for group in range(len(offsets) - 1):
        start, stop, depth, waiting = offsets[group], offsets[group + 1], 0, 0
        while stop > start and entries[stop - 1] >> 32 == MISSING_RANK:
            stop -= 1
        while not stopped(cancel):
            present = count_classes(outcomes, scratch.total, entries[start:stop])
            if present > 1 and depth < _MAX_DEPTH:
                split = split_numbers(outcomes, scratch, entries[start:stop])
                evidence = split.purity - purity(outcomes, scratch.total, stop - start)
                if evidence - pruning * (NODE_COST + present - 1 + split.cost) >= LEAST_SURPLUS:
                    middle, depth = start + split.cut, depth + 1
                    is_cut[middle] = True
                    stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = middle, stop, depth
                    stop, waiting = middle, waiting + 1
                    continue
            if not waiting:
                break
            waiting -= 1
            start, stop, depth = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
