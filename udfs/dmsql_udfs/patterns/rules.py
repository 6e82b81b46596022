"""Association rules from counted itemsets (Agrawal and Srikant, VLDB 1994).

A consequent grows an item at a time, and stops where confidence fails, since more items on the
right can only lower it. Thresholds are inclusive, and are compared with the very quotients that
the result shows.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dmsql_udfs.patterns.growth import grown
from dmsql_udfs.patterns.itemsets import Itemsets
from dmsql_udfs.patterns.lists import select_lists
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, Ragged
from dmsql_udfs.runtime.arrow import take
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import inlined

_ADVICE = "raise min_confidence, min_support or min_lift, set max_length"
_ITEMSETS_PER_TASK = 1024
_TASKS_PER_THREAD = 64
_BYTES_PER_RULE = 150


class Rules(NamedTuple):
    """Rules, group after group. The fields before `groups` are the result's columns."""

    antecedent: Ragged
    consequent: Ragged
    count: Ints  # type: ignore[assignment]
    support: Floats
    confidence: Floats
    lift: Floats
    leverage: Floats
    conviction: Floats
    groups: Ints

    def columns(self, values: Any) -> dict[str, Any]:
        """The result's columns, with `values[code]`, from numpy or Arrow, for each item."""
        columns = self._asdict()
        del columns["groups"]
        for side in ("antecedent", "consequent"):
            codes, offsets = columns[side]
            items = take(values, codes) if isinstance(values, pa.Array) else values[codes]
            columns[side] = Ragged(items, offsets)
        return columns


class _Wanted(NamedTuple):
    min_confidence: float
    min_lift: float
    max_antecedent: int
    max_consequent: int


def association_rules(
    itemsets: Itemsets,
    totals: Ints,
    job: Job,
    *,
    min_confidence: float,
    min_lift: float | None = None,
    max_consequent: int = 1,
    max_antecedent: int | None = None,
    on_right: Flags | None = None,
    on_left: Flags | None = None,
) -> Rules:
    """Every split of an itemset into two non-empty sides that meets the thresholds.

    `itemsets` must hold each subset of its members, in any order within a group. `totals` counts
    each group's baskets. `on_right` and `on_left` say, by item code, what each side may hold.
    """
    items, offsets = itemsets.items
    items, groups = (np.require(each, np.int32, ["C", "W"]) for each in (items, itemsets.groups))
    offsets, counts, totals = (
        np.require(each, np.int64, ["C", "W"]) for each in (offsets, itemsets.counts, totals)
    )
    anywhere = np.ones(items.max(initial=0) + 1, np.bool_)
    may_lead, may_follow = (
        np.array(anywhere if side is None else side, np.bool_) for side in (on_left, on_right)
    )
    longest = int(np.diff(offsets).max(initial=1))
    wanted = _Wanted(
        float(min_confidence), float(min_lift or 0), max_antecedent or longest, max_consequent
    )
    family = _Family(items, offsets, counts, groups, np.empty(len(counts), np.uint64), longest)
    table = np.full(1 << (2 * len(counts)).bit_length(), -1, np.int32)
    _fill_table(family, table)
    sizes: list[int] = []
    most = min(job.max_rows, job.memory_limit // _BYTES_PER_RULE)

    def split(first: int, last: int) -> Ints:
        room = most - sum(sizes)
        found = _split(
            family, table, first, last, totals, wanted, may_lead, may_follow, room, job.stop
        )
        sizes.append(len(found))
        job.limit_rows(sum(sizes), _ADVICE)
        job.reserve(sum(sizes) * _BYTES_PER_RULE, "keeping the rules", _ADVICE)
        return found

    size = max(len(counts) // (_TASKS_PER_THREAD * job.threads), _ITEMSETS_PER_TASK)
    found = np.concatenate([np.empty((0, 3), np.int32), *job.blocks(split, len(counts), size)])
    whole, left, right = found.T.astype(np.int64, order="C")
    return _measured(Itemsets(Ragged(items, offsets), counts, groups), totals, whole, left, right)


def _measured(itemsets: Itemsets, totals: Ints, whole: Ints, left: Ints, right: Ints) -> Rules:
    groups = itemsets.groups[whole]
    total = totals[groups].astype(np.float64)
    both, before, after = (
        itemsets.counts[rows].astype(np.float64) for rows in (whole, left, right)
    )
    misses = total * (before - both)
    conviction = np.full(len(both), np.inf)
    np.divide(before * (total - after), misses, out=conviction, where=misses > 0)
    return Rules(
        select_lists(itemsets.items, left),
        select_lists(itemsets.items, right),
        itemsets.counts[whole],
        support=both / total,
        confidence=both / before,
        lift=both * total / (before * after),
        leverage=(both * total - before * after) / (total * total),
        conviction=conviction,
        groups=groups,
    )


class _Family(NamedTuple):
    items: Ints
    offsets: Ints
    counts: Ints
    groups: Ints
    hashes: Array
    """The sum of the scrambled items and group, so that a subset's is a subtraction away."""
    longest: int


@kernel
def _scrambled(number: int | np.int64) -> np.uint64:
    bits = (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ bits >> np.uint64(29)


@kernel
def _fill_table(family: _Family, table: Ints) -> None:
    items, offsets, _, groups, hashes, _ = family
    mask = len(table) - 1
    for row in range(len(groups)):
        key = _scrambled(-2 - groups[row])
        for cell in range(offsets[row], offsets[row + 1]):
            key += _scrambled(np.int64(items[cell]))
        hashes[row] = key
        slot = np.int64(key) & mask
        while table[slot] >= 0:
            slot = slot + 1 & mask
        table[slot] = row


@inlined
def _find(
    family: _Family, table: Ints, key: np.uint64, whole: int, moved: Flags, side: bool
) -> int:
    """The row that holds those items of row `whole` whose flag in `moved` equals `side`."""
    items, offsets, _, groups, hashes, _ = family
    mask = len(table) - 1
    slot = np.int64(key) & mask
    while table[slot] >= 0:
        row = table[slot]
        if hashes[row] == key and groups[row] == groups[whole]:
            cell, is_same = offsets[row], True
            for index in range(offsets[whole + 1] - offsets[whole]):
                if moved[index] == side:
                    is_same &= (
                        cell < offsets[row + 1] and items[cell] == items[offsets[whole] + index]
                    )
                    cell += 1
            if is_same and cell == offsets[row + 1]:
                return int(row)
        slot = slot + 1 & mask
    return -1


@kernel
def _split(
    family: _Family,
    table: Ints,
    first: int,
    last: int,
    totals: Ints,
    wanted: _Wanted,
    on_left: Flags,
    on_right: Flags,
    room: int,
    stop: Array,
) -> Ints:
    """The rows of each rule's itemset, antecedent and consequent; past `room`, only some."""
    items, offsets, counts, groups, hashes, longest = family
    found = np.empty((1024, 3), np.int32)
    moved = np.zeros(longest, np.bool_)
    chosen = np.empty(longest, np.int64)
    used = 0
    for whole in range(first, last):
        start, length = offsets[whole], offsets[whole + 1] - offsets[whole]
        barred = 0
        for index in range(length):
            barred += not on_left[items[start + index]]
        most = min(wanted.max_consequent, length - 1)
        if barred > most or length - most > wanted.max_antecedent:
            continue
        size = index = 0
        right_key = np.uint64(0)
        while used <= room and not stopped(stop):
            if index == length or size == most:
                if size == 0:
                    break
                size -= 1
                index = chosen[size]
                moved[index] = False
                right_key -= _scrambled(np.int64(items[start + index]))
                barred += not on_left[items[start + index]]
            elif on_right[items[start + index]]:
                key = right_key + _scrambled(np.int64(items[start + index]))
                moved[index] = True
                left = _find(family, table, hashes[whole] - key, whole, moved, False)
                if left < 0 or counts[whole] / counts[left] < wanted.min_confidence:
                    moved[index] = False
                else:
                    chosen[size], right_key = index, key
                    size += 1
                    barred -= not on_left[items[start + index]]
                    key += _scrambled(-2 - groups[whole])
                    right = _find(family, table, key, whole, moved, True)
                    lift = float(counts[whole]) * totals[groups[whole]]
                    lift /= float(counts[left]) * counts[right]
                    fits = right >= 0 and not barred and length - size <= wanted.max_antecedent
                    if fits and lift >= wanted.min_lift:
                        if used == len(found):
                            found = grown(found, len(found))
                        found[used, 0], found[used, 1], found[used, 2] = whole, left, right
                        used += 1
            index += 1
    return found[:used]
