"""A classifier of association rules, as an ordered list in which the first match decides.

Liu, Hsu and Ma, "Integrating classification and association rule mining", KDD 1998. It departs
from CBA in mining each class by itself, over the items that most favour it, so that rare classes
and large vocabularies cost little; and in ordering by (right + 1) / (matched + 2), which weighs a
rule's support together with its confidence.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.patterns.baskets import baskets_of
from dmsql_udfs.patterns.itemsets import Itemsets, frequent_itemsets
from dmsql_udfs.patterns.lists import select_lists
from dmsql_udfs.patterns.thresholds import min_counts
from dmsql_udfs.prediction.examples import NUMERIC, Examples, Training, distinct_in_groups
from dmsql_udfs.prediction.intervals import all_items
from dmsql_udfs.prediction.items import Items, ids_in_groups, item_columns, itemise, stored_items
from dmsql_udfs.prediction.model_rows import Model, Part, Predictor, class_columns, require
from dmsql_udfs.prediction.rule_bitmaps import Bitmaps, bitmaps_of, count_matches, cover
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints, Ragged, offsets_of, owners_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.text.vocabulary import TermCounts

ITEMS_PER_CLASS = 50
_LEAST_ROWS = 2


class _Sizes(NamedTuple):
    """By class, numbered across the groups."""

    groups: Ints
    rows: Ints
    shares: Floats
    """Of its group's rows."""


def fit(training: Training, job: Job) -> list[Part]:
    """The items that rules use, and each group's rules in order, ending in one with no items."""
    _, examples, classes, _, options = training
    items = all_items(training, job)
    held = itemise(examples, items, job)
    of_rows = (classes.offsets[examples.groups] + classes.of_rows).astype(np.int32)
    groups, rows = owners_of(classes.offsets), np.bincount(of_rows)
    sizes = _Sizes(groups, rows, rows / np.diff(examples.offsets)[groups])
    least = min_counts(rows, options.min_support, _LEAST_ROWS)
    pools = _favouring(held, of_rows, sizes, least)
    itemsets = _mine(held, of_rows, pools, least, options.max_length, job)
    bitmaps = bitmaps_of(held, examples.offsets, items, pools.values, job)
    ranked = _ranked(itemsets, bitmaps, sizes, np.diff(pools.offsets), options.pruning, job)
    rule_groups = groups[itemsets.groups[ranked]]
    own_classes = itemsets.groups[ranked] - classes.offsets[rule_groups]
    candidates = select_lists(itemsets.items, ranked)
    kept, counts, left = cover(bitmaps, candidates, rule_groups, own_classes, classes, job)
    everything = classes.tally(examples.groups, len(left))
    left = np.where(left.any(axis=1, keepdims=True), left, everything)
    rules = select_lists(candidates, kept)
    return _parts(training, items, rules, rule_groups[kept], counts, left)


def _evidence(right: Ints, matched: Ints, share: Floats) -> Floats:
    """The log-likelihood ratio of a class's share in some rows to its usual share; 0 if lower."""
    wrong = matched - right
    with np.errstate(divide="ignore", invalid="ignore"):
        against = np.where(wrong > 0, wrong * np.log(wrong / matched / (1 - share)), 0)
    return np.where(right / matched > share, right * np.log(right / matched / share) + against, 0)


def _favouring(held: TermCounts, of_rows: Ints, sizes: _Sizes, least: Ints) -> Ragged:
    """For each class, ascending, the frequent items with the most evidence for it."""
    classes, items, counts = distinct_in_groups(of_rows[owners_of(held.offsets)], held.terms)
    evidence = _evidence(counts, np.bincount(held.terms)[items], sizes.shares[classes])
    order = np.flatnonzero(counts >= least[classes])
    order = order[np.lexsort((-evidence[order], classes[order]))]
    firsts = offsets_of(np.bincount(classes[order], minlength=len(least)))
    kept = np.sort(order[np.arange(len(order)) - firsts[classes[order]] < ITEMS_PER_CLASS])
    return Ragged(items[kept], offsets_of(np.bincount(classes[kept], minlength=len(least))))


def _mine(
    held: TermCounts, of_rows: Ints, pools: Ragged, least: Ints, max_length: int, job: Job
) -> Itemsets:
    """Each class's frequent itemsets; the miner's groups are the classes."""
    order = np.argsort(of_rows, kind="stable")
    terms, offsets = select_lists(Ragged(held.terms, held.offsets), order)
    rows = owners_of(offsets)
    width = int(held.terms.max(initial=0)) + 1
    wanted = owners_of(pools.offsets).astype(np.int64) * width + pools.values
    is_wanted = np.isin(of_rows[order].astype(np.int64)[rows] * width + terms, wanted)
    rows, terms = rows[is_wanted], terms[is_wanted]
    starts = np.searchsorted(rows, offsets_of(np.bincount(of_rows)))
    return frequent_itemsets(baskets_of(rows, terms, starts), least, job, max_length=max_length)


def _ranked(
    itemsets: Itemsets, bitmaps: Bitmaps, sizes: _Sizes, pools: Ints, pruning: float, job: Job
) -> Ints:
    """The itemsets that make significant rules that are mostly right, by group and best first."""
    (members, offsets), right, classes = itemsets
    matched, lengths = count_matches(bitmaps, itemsets.items, job), np.diff(offsets)
    cost = pruning * lengths * np.log(pools[classes])
    is_significant = _evidence(right, matched, sizes.shares[classes]) > cost
    good = np.flatnonzero((2 * right > matched) & is_significant)
    by_items = [
        members[np.minimum(offsets[good] + place, offsets[good + 1] - 1)]
        for place in reversed(range(lengths.max(initial=0)))
    ]
    power = (right[good] + 1) / (matched[good] + 2)
    keys = *by_items, lengths[good], -right[good], -power, sizes.groups[classes[good]]
    return good[np.lexsort(keys)]


def _parts(
    training: Training, items: Items, rules: Ragged, groups: Ints, counts: Floats, left: Floats
) -> list[Part]:
    schema, classes = training.schema, training.classes
    is_used = _with_all_intervals(items, rules.values, schema.count_of(NUMERIC))
    members, items = offsets_of(is_used)[rules.values], items.where(is_used)
    described = item_columns(items, schema)
    texts = [described["description"][member] for member in members.tolist()]
    spans = zip(rules.offsets[:-1].tolist(), rules.offsets[1:].tolist(), strict=True)
    conditions = {
        "description": [" and ".join(texts[start:stop]) for start, stop in spans],
        "items": ids_in_groups(members, rules.offsets, groups, items),
    }
    each_group = np.arange(len(left))
    otherwise = {"description": ["otherwise"] * len(left)}
    return [
        Part("item", items.groups, described),
        Part("rule", groups, conditions | class_columns(counts, groups, classes)),
        Part("rule", each_group, otherwise | class_columns(left, each_group, classes)),
    ]


def _with_all_intervals(items: Items, used: Ints, numeric_count: int) -> Flags:
    """The items to store. An interval starts where the one before it ends, so it needs that too."""
    runs = owners_of(items.starts)
    is_used = np.isin(runs, runs[used]) & (items.features < numeric_count)
    is_used[used] = True
    return is_used


def load(model: Model) -> Predictor:
    """Predicts the class shares among the training rows that the first matching rule matched."""
    items, section = stored_items(model.section("item"), model.schema), model.section("rule")
    require(np.diff(section.offsets) > 0, "it has no rules")
    members, offsets = section.items(items.offsets)
    shares = section.class_counts()
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    listed = np.flatnonzero(np.diff(offsets))
    anchors = members[offsets[listed]]
    by_anchor = listed[np.argsort(anchors, kind="stable")]
    starts = offsets_of(np.bincount(anchors, minlength=len(items.keys)))

    def predict(examples: Examples, job: Job) -> Floats:
        firsts = np.repeat(section.offsets[1:] - 1, np.diff(examples.offsets))
        held, marks = itemise(examples, items, job), np.zeros(len(items.keys), bool)
        _first_matches(held, members, offsets, by_anchor, starts, marks, firsts)
        return shares.take(firsts, axis=0)

    return predict


@lean
def _first_matches(
    held: TermCounts,
    members: Ints,
    offsets: Ints,
    by_anchor: Ints,
    starts: Ints,
    marks: Flags,
    firsts: Ints,
) -> None:
    """A row tries only the rules whose first item it has."""
    for row in range(len(firsts)):
        own = held.terms[held.offsets[row] : held.offsets[row + 1]]
        for item in own:
            marks[item] = True
        for item in own:
            for rule in by_anchor[starts[item] : starts[item + 1]]:
                if rule >= firsts[row]:
                    break
                matches = True
                for cell in range(offsets[rule] + 1, offsets[rule + 1]):
                    matches &= marks[members[cell]]
                if matches:
                    firsts[row] = rule
        for item in own:
            marks[item] = False
