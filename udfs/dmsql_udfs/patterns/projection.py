"""Splits the search for itemsets by their rarest item.

Each item's baskets are scanned for the items that are frequent among them. Those get bitmaps over
just these baskets, which are short even when the data is sparse. Where they would still be mostly
zeros, the baskets become a database of their own and are split again.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.patterns.bitmap_search import (
    ALL,
    CLOSED,
    COUNT,
    ITEM,
    LENGTH,
    SLOT,
    Goal,
    overlap,
    search_bitmaps,
)
from dmsql_udfs.patterns.growth import grown
from dmsql_udfs.runtime.arrays import Array, Ints, offsets_of
from dmsql_udfs.runtime.compiled import kernel, stopped


class Database(NamedTuple):
    """Baskets of ranks, which number the items by group and then rarest first."""

    cells: Ints
    """Each basket's ranks, ascending, between cells of -1."""
    occurrences: Ints
    """The cells that hold each rank, rank after rank."""
    starts: Ints
    """Where each rank's occurrences start."""
    groups: Ints
    spans: Ints


class Budget(NamedTuple):
    """What each group needs, and may still find."""

    min_counts: Ints
    room: Ints
    """For each group, and last for all together. A search that passes it leaves it negative.
    Threads share it without a lock, so it can be too high, but never too low."""


def database_of(
    basket: Ints, item: Ints, ranks: Ints, row_counts: Ints, groups: Ints, spans: Ints
) -> Database:
    """Arrange rows by basket and by rank. An item whose rank is -1 is left out."""
    starts = offsets_of(row_counts)
    free = np.zeros(basket.max(initial=0) + 1, np.int64)
    occurrences = np.empty(starts[-1], np.int32)
    cells = np.full(starts[-1] + len(free) + 1, -1, np.int32)
    _arrange(basket, item, ranks, starts, free, occurrences, cells)
    return Database(cells, occurrences, starts, groups, spans)


def search(
    database: Database,
    first: int,
    last: int,
    goal: Goal,
    budget: Budget,
    stop: Array,
    base: int = 0,
) -> Ints:
    """The trail of the itemsets whose lowest rank is from `first` and below `last`."""
    trails = []
    while first < last:
        trail, used, first = _search_ranks(database, first, last, goal, budget, base, stop)
        trails.append(trail[:used])
        if first < last:
            trails.append(_search_apart(database, first, goal, budget, stop, base))
            first += 1
    return trails[0] if len(trails) == 1 else np.concatenate([np.empty((0, 3), np.int32), *trails])


def _search_apart(
    database: Database, rank: int, goal: Goal, budget: Budget, stop: Array, base: int
) -> Ints:
    """One rank's trail, from a database of its baskets alone."""
    basket, item = _companions(database, rank, goal).T.copy()
    counts = np.bincount(item, minlength=len(database.groups))
    kept = np.flatnonzero(counts >= budget.min_counts[database.groups[rank]])
    ranks = np.full(len(counts), -1, np.int32)
    ranks[kept] = np.arange(len(kept))
    own = database_of(
        basket, item, ranks, counts[kept], database.groups[kept], database.spans[kept]
    )
    trail = search(own, int(np.searchsorted(kept, rank)), len(kept), goal, budget, stop, base + 1)
    trail[:, ITEM] = kept[trail[:, ITEM]]
    count = database.starts[rank + 1] - database.starts[rank]
    is_result = goal.kind == ALL or (goal.kind == CLOSED and counts.max() < count)
    return np.concatenate([np.array([[base + 1, rank, count * is_result]], np.int32), trail])


@kernel
def _arrange(
    basket: Ints, item: Ints, ranks: Ints, starts: Ints, free: Ints, occurrences: Ints, cells: Ints
) -> None:
    # First `occurrences` lists each rank's baskets, with `starts` moving on to their ends.
    for row in range(len(item)):
        if item[row] >= 0 and ranks[item[row]] >= 0:
            rank = ranks[item[row]]
            occurrences[starts[rank]] = basket[row]
            starts[rank] += 1
            free[basket[row]] += 1
    cell = 1
    for number in range(len(free)):
        free[number], cell = cell, cell + free[number] + 1
    # Filling the baskets rank by rank sorts them, and brings an item's repeats together.
    read = written = 0
    for rank in range(len(starts) - 1):
        end, starts[rank] = starts[rank], written
        for index in range(read, end):
            number = occurrences[index]
            cell = free[number]
            if cells[cell - 1] != rank:
                cells[cell] = rank
                free[number] = cell + 1
                occurrences[written] = cell
                written += 1
        read = end
    starts[len(starts) - 1] = written


@kernel
def _search_ranks(
    database: Database, first: int, last: int, goal: Goal, budget: Budget, base: int, stop: Array
) -> tuple[Ints, int, int]:
    """A trail, its rows in use, and the first rank that bitmaps don't suit, or else `last`."""
    cells, occurrences, starts, groups, spans = database
    min_counts, room = budget
    # Each basket is read from the rank's own cell onward, and for excluded items backward too.
    lowest_step = 1 if goal.kind == ALL else -1
    tally = np.zeros(len(groups), np.int32)
    slots = np.zeros(len(groups), np.int32)
    met = np.empty(len(groups) + 1, np.int32)
    trail = np.empty((1024, 3), np.int32)
    used = np.int64(0)
    for rank in range(first, last):
        group, count = groups[rank], starts[rank + 1] - starts[rank]
        limit = min(room[group], room[len(room) - 1])
        if count < min_counts[group] or limit < 0 or stopped(stop):
            continue
        own = occurrences[starts[rank] : starts[rank + 1]]
        met_count = 0
        if goal.kind != ALL or base + 1 < goal.max_length:
            for step in range(lowest_step, 2, 2):
                met_count = _tally(cells, own, step, tally, met, np.int64(met_count))

        # Slot 0 takes the bits of infrequent items, to spare the inner loop a branch.
        width, root, filled = 1, 0, 0
        for index in range(met_count):
            other = met[index]
            if tally[other] < min_counts[group] or (goal.has_spans and overlap(spans, rank, other)):
                tally[other] = 0
            else:
                met[width - 1] = other
                width += 1
                root += other < rank
                filled += tally[other]
        is_leaf = goal.kind == ALL and base + 2 >= goal.max_length
        words = 0 if is_leaf else (count + 63) // 64
        if not is_leaf and base + 1 < goal.max_length and _is_sparse(width, words, filled, count):
            return trail, used, rank

        entries = np.empty((3 * width, 3), np.int32)
        entries[root, SLOT], entries[root, ITEM], entries[root, COUNT] = 0, rank, count
        before, after = 0, root + 1
        for index in range(width - 1):
            other = met[index]
            entry = before if other < rank else after
            before, after = before + (other < rank), after + (other > rank)
            entries[entry, SLOT], entries[entry, ITEM] = index + 1, other
            entries[entry, COUNT] = tally[other]
            slots[other], tally[other] = index + 1, 0
        if is_leaf:
            found = width
            if used + width > len(trail):
                trail = grown(trail, used + width)
            for entry in range(width):
                trail[used, LENGTH] = base + 1 + (entry > 0)
                trail[used, ITEM], trail[used, COUNT] = entries[entry, ITEM], entries[entry, COUNT]
                used += 1
        else:
            bits = np.empty((3 * width, words), np.uint64)
            _set_bits(cells, own, lowest_step, slots, bits, width)
            trail, used, found = search_bitmaps(
                goal, spans, entries, bits, width, root, base, min_counts[group], limit, trail,
                used, stop,
            )  # fmt: skip
        for index in range(width - 1):
            slots[met[index]] = 0
        room[group] -= found
        room[len(room) - 1] -= found
    return trail, used, last


@kernel(inline="always")
def _is_sparse(width: int, words: int, filled: int, count: int) -> bool:
    """Whether splitting again beats meeting each pair of bitmaps, in rough nanoseconds."""
    return 0.1 * width * width * (words + 24) > 200_000 + filled * (15 + 3 * filled / count)


@kernel
def _tally(cells: Ints, own: Ints, step: int, tally: Ints, met: Ints, met_count: int) -> int:
    """Count the ranks on one side of these cells, and add new ones to `met`."""
    for start in own:
        cell = start + step
        while cells[np.uint64(cell)] >= 0:
            other = np.uint32(cells[np.uint64(cell)])
            met[np.uint64(met_count)] = other
            met_count += tally[other] == 0
            tally[other] += 1
            cell += step
    return met_count


@kernel
def _set_bits(
    cells: Ints, own: Ints, lowest_step: int, slots: Ints, bits: Array, width: int
) -> None:
    """Make a bitmap for each slot. Slot 0 gets all ones, and stands for the cells' own rank."""
    column = np.empty(width, np.uint64)
    for word in range(bits.shape[1]):
        for slot in range(width):
            column[slot] = 0
        for index in range(64 * word, min(64 * word + 64, len(own)) if width > 1 else 0):
            bit = np.uint64(1) << np.uint64(index & 63)
            for step in range(lowest_step, 2, 2):
                cell = own[index] + step
                while cells[np.uint64(cell)] >= 0:
                    column[np.uint32(slots[np.uint32(cells[np.uint64(cell)])])] |= bit
                    cell += step
        column[0] = ~np.uint64(0)
        for slot in range(width):
            bits[slot, word] = column[slot]


@kernel
def _companions(database: Database, rank: int, goal: Goal) -> Ints:
    """The rows of a rank's baskets that its search reads: a basket and a rank each."""
    cells, occurrences, starts, _, spans = database
    rows = np.empty((1024, 2), np.int32)
    used = 0
    for index in range(starts[rank], starts[rank + 1]):
        for step in range(1 if goal.kind == ALL else -1, 2, 2):
            cell = occurrences[index] + step
            while cells[cell] >= 0:
                if not (goal.has_spans and overlap(spans, rank, cells[cell])):
                    if used == len(rows):
                        rows = grown(rows, len(rows))
                    rows[used, 0], rows[used, 1] = index - starts[rank], cells[cell]
                    used += 1
                cell += step
    return rows[:used]
