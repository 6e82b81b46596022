"""The best split of a tree's node, by its evidence less the cost of describing it.

Both are in nats. The evidence is the rise in log-likelihood: the information gain times the rows
or, in a regression, (rows - 2) / 2 times the logarithm of the ratio of squared errors. Numbers are
scanned in lists that were sorted once (Shafer, Agrawal and Mehta, "SPRINT", VLDB 1996), and
categories in the order of a class's share or of their means (Breiman, Friedman, Olshen and Stone,
"Classification and Regression Trees", 1984).
"""

from typing import Any, NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.lean import inlined, lean
from dmsql_udfs.runtime.sorting import ascending
from dmsql_udfs.text.vocabulary import TermCounts

ROW_BITS = 0xFFFFFFFF
"""A numeric feature's list has an entry `rank << 32 | row` for each row."""
MISSING_RANK = 2**31 - 1
NODE_COST = 1.0
"""For saying that a node has children."""
LEAST_SURPLUS = 1e-5
"""What a split must earn past its cost, so that rounding alone keeps none."""

_CLASSES_TO_ORDER_BY = 4
_ROUNDING = 1e-9
_EXACT_STEP = 2.0**-20

inner = kernel(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For a lean function that only kernels call, and that is too large to inline."""


class Outcomes(NamedTuple):
    """What a split is judged by."""

    slots: Ints
    """Each row's class, or 0 in a regression."""
    amounts: Floats
    """What a row adds to its slot: 1, or its target less its node's mean."""
    x_log_x: Floats
    is_regression: bool
    min_leaf: int


class Tallies(NamedTuple):
    """By item, for the open node of the item's group. Counts and sums are 0 between nodes."""

    features: Ints
    counts: Ints
    sums: Floats
    shares: Floats
    seen: Ints
    """The items that the node has, each feature's where that feature's items start."""


class Scratch(NamedTuple):
    """One thread's own."""

    total: Floats
    first: Floats
    """The sums of the rows that would go to the first child."""
    seen_counts: Ints
    leaders: Ints


class Split(NamedTuple):
    """The best split on one feature."""

    purity: float
    """Of the two children together, or minus infinity if there is no split."""
    cost: float
    cut: int
    """The place of the first number above the threshold, or how many of `seen` are listed."""
    takes_missing: bool


@inner
def purity(outcomes: Outcomes, sums: Floats, count: int) -> float:
    """Minus the entropy times the rows, or the squared error that the rows' mean removes."""
    if outcomes.is_regression:
        return float(sums[0] * sums[0] / count)
    total = -outcomes.x_log_x[count]
    for amount in sums:
        total += outcomes.x_log_x[int(amount)]
    return float(total)


@inlined
def beats(value: float, best: float) -> bool:
    """Whether a value is greater by more than rounding could make it."""
    return value - _ROUNDING * abs(value) > best


@inner
def _both_purities(
    outcomes: Outcomes, first: Floats, count: int, total: Floats, size: int
) -> float:
    if min(count, size - count) < outcomes.min_leaf:
        return -np.inf
    if outcomes.is_regression:
        return float(first[0] ** 2 / count + (total[0] - first[0]) ** 2 / (size - count))
    table = outcomes.x_log_x
    both = -table[count] - table[size - count]
    for slot in range(len(total)):
        both += table[int(first[slot])] + table[int(total[slot] - first[slot])]
    return float(both)


@inner
def split_numbers(outcomes: Outcomes, scratch: Scratch, entries: Ints) -> Split:
    """The best threshold, with the missing values on the better side, or else the larger."""
    total, first, table, slots = scratch.total, scratch.first, outcomes.x_log_x, outcomes.slots
    size = known = len(entries)
    while known and entries[known - 1] >> 32 == MISSING_RANK:
        known -= 1
    best, best_cut, takes_missing, cuts = -np.inf, 0, False, 0
    if entries[0] >> 32 == entries[-1] >> 32:
        return Split(best, 0.0, best_cut, takes_missing)
    for moved in range(1 + (known < size)):
        count = moved * (size - known)
        first[:] = 0
        for entry in entries[size - count :]:
            first[slots[entry & ROW_BITS]] += outcomes.amounts[entry & ROW_BITS]
        running, seconds, all_seconds = 0.0, np.int64(first[-1]), np.int64(total[-1])
        if not outcomes.is_regression:
            for slot in range(len(total)):
                running += table[int(first[slot])] + table[int(total[slot] - first[slot])]
        for cut in range(1, min(known, size - outcomes.min_leaf - count) + 1):
            entry = entries[np.uint64(cut - 1)]
            row = np.uint64(entry & ROW_BITS)
            count += 1
            if outcomes.is_regression:
                running += outcomes.amounts[row]
                below = first[0] + running
                both = below * below / count + (total[0] - below) ** 2 / (size - count)
            elif len(total) == 2:
                # One count in a register is quicker than two in memory.
                seconds += slots[row]
                both = _pair_purity(table, seconds, count)
                both += _pair_purity(table, all_seconds - seconds, size - count)
            else:
                own = np.uint32(slots[row])
                here, there = np.int64(first[own]), np.int64(total[own] - first[own])
                first[own] += 1
                running += (table[np.uint64(here + 1)] - table[np.uint64(here)]) + (
                    table[np.uint64(there - 1)] - table[np.uint64(there)]
                )
                both = running - (table[np.uint64(count)] + table[np.uint64(size - count)])
            is_cut = (entry >> 32 != entries[np.uint64(cut)] >> 32) & (count >= outcomes.min_leaf)
            cuts += is_cut
            if both > best and is_cut and beats(both, best):
                best, best_cut = both, cut
                takes_missing = moved == 1 or (known == size and 2 * count >= size)
    return Split(best, np.log(max(cuts, 1)), best_cut, takes_missing)


@inlined
def _pair_purity(table: Floats, seconds: Any, count: int) -> float:
    """The `purity` of rows of two classes."""
    parts = table[np.uint64(seconds)] + table[np.uint64(count - seconds)]
    return float(parts - table[np.uint64(count)])


@inlined
def tally_items(
    outcomes: Outcomes,
    held: TermCounts,
    tallies: Tallies,
    scratch: Scratch,
    starts: Ints,
    rows: Ints,
) -> None:
    """Count the items of a node's rows."""
    offsets, terms, _ = held
    for row in rows:
        slot, amount = np.uint32(outcomes.slots[row]), outcomes.amounts[row]
        for cell in range(offsets[row], offsets[row + 1]):
            item = np.uint32(terms[np.uint64(cell)])
            if not tallies.counts[item]:
                feature = tallies.features[item]
                tallies.seen[starts[feature] + scratch.seen_counts[feature]] = item
                scratch.seen_counts[feature] += 1
            tallies.counts[item] += 1
            tallies.sums[item, slot] += amount


@inner
def split_bag(
    outcomes: Outcomes, tallies: Tallies, scratch: Scratch, seen: Ints, size: int
) -> Split:
    """The best word to ask for, which moves to the front of `seen`."""
    best, words = -np.inf, 0
    for place in range(len(seen)):
        item = seen[place]
        both = _both_purities(
            outcomes, tallies.sums[item], tallies.counts[item], scratch.total, size
        )
        words += both > -np.inf
        if beats(both, best) or (item < seen[0] and both > -np.inf and not beats(best, both)):
            best, seen[0], seen[place] = both, item, seen[0]
    return Split(best, np.log(max(words, 1)), 1, False)


@inner
def split_categories(
    outcomes: Outcomes, tallies: Tallies, scratch: Scratch, seen: Ints, size: int
) -> Split:
    """The best categories to list, which move to the front of `seen`.

    NULL and categories with fewer than `min_leaf` rows are never listed. If there are none such,
    the smaller side is listed, so that unseen categories go with the larger.
    """
    common = covered = 0
    for place in range(len(seen)):
        if tallies.counts[seen[place]] >= outcomes.min_leaf:
            covered += tallies.counts[seen[place]]
            seen[common], seen[place] = seen[place], seen[common]
            common += 1
    seen, first = seen[:common], scratch.first
    best, best_cut, best_turn = -np.inf, 0, 0
    for turn in range(2 * _choose_leaders(scratch, outcomes.is_regression)):
        _order_by_share(tallies, seen, scratch.leaders[turn // 2], turn % 2)
        first[:] = 0
        count = 0
        for place in range(common):
            count += tallies.counts[seen[place]]
            if covered == size and 2 * count > size:
                break
            for slot in range(len(first)):
                first[slot] += tallies.sums[seen[place], slot]
            both = _both_purities(outcomes, first, count, scratch.total, size)
            if beats(both, best):
                best, best_cut, best_turn = both, place + 1, turn
    _order_by_share(tallies, seen, scratch.leaders[best_turn // 2], best_turn % 2)
    # Two categories can part in only one way; each further one costs a nat.
    return Split(best, float(max(common + (covered < size) - 2, 0)), best_cut, False)


@inlined
def _choose_leaders(scratch: Scratch, is_regression: bool) -> int:
    """Put the node's commonest classes in `leaders`, and return how many to order by."""
    left = scratch.first
    for slot in range(len(left)):
        left[slot] = 1.0 if is_regression else scratch.total[slot]
    for place in range(_CLASSES_TO_ORDER_BY):
        leader = 0
        for slot in range(len(left)):
            leader = slot if left[slot] > left[leader] else leader
        if not left[leader]:
            return 1 if place == 2 else place
        scratch.leaders[place], left[leader] = leader, 0
    return _CLASSES_TO_ORDER_BY


@inner
def _order_by_share(tallies: Tallies, items: Ints, slot: int, descending: int) -> None:
    """Shell's sort, since numba's own takes seconds to compile."""
    shares = tallies.shares
    for item in items:
        shares[item] = (1 - 2 * descending) * tallies.sums[item, slot] / tallies.counts[item]
    gap = len(items)
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for place in range(gap, len(items)):
            item = items[place]
            while place >= gap:
                other = items[place - gap]
                if shares[other] < shares[item] or (shares[other] == shares[item] and other < item):
                    break
                items[place] = other
                place -= gap
            items[place] = item


def x_log_x(most: int) -> Floats:
    """Rounded so that sums of them are exact, and equal splits tie in any order of rows."""
    counts = np.arange(most + 1.0)
    table: Floats = np.maximum(counts, 1)
    np.log(table, out=table)
    table *= counts
    table /= _EXACT_STEP
    np.rint(table, out=table)
    table *= _EXACT_STEP
    return table


def sorted_list(numbers: Floats, groups: Ints) -> Ints:
    """A numeric feature's entries, ascending within each group."""
    entries, values = ascending(np.fmin(numbers, np.inf))
    _rank(entries, values)
    if groups[-1]:
        by_group = np.sort(
            groups[entries & ROW_BITS].astype(np.int64) << 32 | np.arange(len(entries))
        )
        entries = entries[by_group & ROW_BITS]
    return entries


@lean
def _rank(entries: Ints, values: Floats) -> None:
    rank = 0
    for place in range(len(entries)):
        rank += values[place] != values[np.uint64(max(place - 1, 0))]
        entries[place] |= (rank if values[place] < np.inf else MISSING_RANK) << 32


@inlined
def threshold(low: float, high: float) -> float:
    """Midway between two values, where doubles allow it. Infinite if `high` is missing."""
    midway = low / 2 + high / 2
    return np.inf if np.isnan(high) else midway if low <= midway < high else low


@inlined
def count_classes(outcomes: Outcomes, total: Floats, entries: Ints) -> int:
    """Put the rows' class counts in `total`, and return how many classes they have."""
    if len(total) == 2:
        seconds = 0
        for entry in entries:
            seconds += outcomes.slots[np.uint32(entry & ROW_BITS)]
        total[0], total[1] = len(entries) - seconds, seconds
    else:
        total[:] = 0
        for entry in entries:
            total[np.uint32(outcomes.slots[np.uint32(entry & ROW_BITS)])] += 1
    present = 0
    for count in total:
        present += count > 0
    return present


def new_scratch(width: int, feature_count: int) -> Scratch:
    """Scratch for `width` classes."""
    counts: Array = np.zeros(feature_count, np.int64)
    return Scratch(
        np.zeros(width), np.zeros(width), counts, np.zeros(_CLASSES_TO_ORDER_BY, np.int64)
    )
