"""Splits the search for itemsets by their rarest item.

Each item's baskets are scanned for the items that are frequent among them. Those get bitmaps over
just these baskets, which are short even when the data is sparse. Where they would still be mostly
zeros, the baskets become a database of their own and are split again.
"""

from typing import Any, NamedTuple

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
from dmsql_udfs.patterns.intrinsics import LANES, spend
from dmsql_udfs.runtime.arrays import Array, Ints, offsets_of
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.runtime.memory import prefetch

_AHEAD = 12
_MOST_SPLITS = 32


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
    """For each group, and last for all together. A search that passes it leaves it negative."""


class _Scratch(NamedTuple):
    """One thread's working memory. `tally` and `slots` are zero between ranks."""

    baskets: Ints
    items: Ints
    tally: Ints
    slots: Ints
    met: Ints
    trail: Ints


def database_of(
    basket: Ints, item: Ints, ranks: Ints, row_counts: Ints, groups: Ints, spans: Ints
) -> Database:
    """Arrange rows by basket and by rank. An item whose rank is -1 is left out."""
    starts = offsets_of(row_counts)
    free = np.zeros(basket.max(initial=0) + 1, np.int32)
    occurrences = np.empty(starts[-1], np.int32)
    cells = np.full(starts[-1] + len(free) + 1, -1, np.int32)
    _arrange(basket, item, ranks, starts, free, occurrences, cells)
    return Database(cells, occurrences, starts, groups, spans)


class Search:
    """One search of a database, which several threads may share."""

    def __init__(
        self, database: Database, goal: Goal, budget: Budget, stop: Array, base: int = 0
    ) -> None:
        self._database, self._goal, self._budget = database, goal, budget
        self._stop, self._base = stop, base
        self._idle: list[_Scratch] = []

    def trail(self, first: int, last: int) -> Ints:
        """The trail of the itemsets whose lowest rank is from `first` and below `last`."""
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = _scratch_for(self._database)
        trails: list[Ints] = [np.empty((0, 3), np.int32)]
        while first < last:
            trail, used, first, row_count = _search_ranks(
                self._database, first, last, self._goal, self._budget, self._base, scratch,
                self._stop,
            )  # fmt: skip
            scratch = scratch._replace(trail=trail)
            trails.append(trail[:used].copy())
            if first < last:
                trails += self._apart(first, row_count, scratch)
                first += 1
        self._idle.append(scratch)
        return trails[1] if len(trails) == 2 else np.concatenate(trails)

    def _apart(self, rank: int, row_count: int, scratch: _Scratch) -> list[Ints]:
        """A rank's own node and the trail below it, from a database of its baskets alone."""
        _, _, starts, groups, spans = self._database
        kept = np.flatnonzero(scratch.tally)
        counts = scratch.tally[kept]
        scratch.tally[kept] = 0
        count = starts[rank + 1] - starts[rank]
        is_result = self._goal.kind == ALL or (self._goal.kind == CLOSED and counts.max() < count)
        node = np.array([[self._base + 1, rank, count * is_result]], np.int32)
        if self._base + 1 == self._goal.max_length:
            return [node]
        ranks = np.full(len(groups), -1, np.int32)
        ranks[kept] = np.arange(len(kept))
        basket, item = (rows[:row_count].view(np.int32) for rows in scratch[:2])
        own = database_of(basket, item, ranks, counts, groups[kept], spans[kept])
        below = Search(own, self._goal, self._budget, self._stop, self._base + 1)
        trail = below.trail(int(np.searchsorted(kept, rank)), len(kept))
        trail[:, ITEM] = kept[trail[:, ITEM]]
        return [node, trail]


def _scratch_for(database: Database) -> _Scratch:
    baskets, items = (np.empty(len(database.occurrences), np.uint32) for _ in range(2))
    tally, slots, met = (np.zeros(len(database.groups) + 1, np.uint32) for _ in range(3))
    return _Scratch(baskets, items, tally, slots, met, np.empty((1024, 3), np.int32))


@kernel
def _arrange(
    basket: Ints, item: Ints, ranks: Ints, starts: Ints, free: Ints, occurrences: Ints, cells: Ints
) -> None:
    # First `occurrences` lists each rank's baskets, with `starts` moving on to their ends.
    for row in range(len(item)):
        if item[row] >= 0 and ranks[np.uint32(item[row])] >= 0:
            own, number = np.uint32(ranks[np.uint32(item[row])]), np.uint32(basket[row])
            place = starts[own]
            occurrences[np.uint64(place)], starts[own] = number, place + 1
            free[number] += 1
    cell = 1
    for index in range(len(free)):
        free[index], cell = cell, cell + free[index] + 1
    # Filling the baskets rank by rank sorts them, and brings an item's repeats together.
    read = written = 0
    for rank in range(len(starts) - 1):
        end, starts[rank] = starts[rank], written
        for index in range(read, end):
            prefetch(cells, free[np.uint32(occurrences[np.uint64(min(index + _AHEAD, end - 1))])])
            number = np.uint32(occurrences[np.uint64(index)])
            cell = free[number]
            if cells[np.uint64(cell - 1)] != rank:
                cells[np.uint64(cell)] = rank
                free[number] = cell + 1
                occurrences[np.uint64(written)] = cell
                written += 1
        read = end
    starts[len(starts) - 1] = written


@kernel
def _search_ranks(
    database: Database,
    first: int,
    last: int,
    goal: Goal,
    budget: Budget,
    base: int,
    scratch: _Scratch,
    stop: Array,
) -> tuple[Ints, int, int, int]:
    """A trail and its rows in use. Then the rank that it stopped at, because bitmaps don't suit
    it, and the rows of that rank's baskets in `scratch`; or else `last`."""
    _, _, starts, groups, spans = database
    min_counts, room = budget
    baskets, items, tally, slots, met, trail = scratch
    used: Any = np.int64(0)
    for rank in range(first, last):
        group, count = groups[rank], starts[rank + 1] - starts[rank]
        limit = min(room[group], room[len(room) - 1])
        if count < min_counts[group] or limit < 0 or stopped(stop):
            continue
        row_count = met_count = 0
        if goal.kind != ALL or base + 1 < goal.max_length:
            row_count, met_count = _project(database, rank, goal.kind != ALL, scratch)

        # The rank itself has slot 0, and each frequent item among its baskets one of the next.
        width: Any = np.int64(1)
        root: Any = np.int64(0)
        filled: Any = np.int64(0)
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
        levels = goal.max_length - base - 1
        may_split = width > 1 and not is_leaf and base < _MOST_SPLITS
        if may_split and _is_worth_splitting(width, count, filled, min_counts[group], levels):
            return trail, used, rank, row_count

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
            words = (count + 64 * LANES - 1) // (64 * LANES) * LANES
            bits = np.empty((3 * width, words), np.uint64)
            for slot in range(width):
                for word in range(words):
                    bits[slot, word] = 0 if slot else -1
            # An infrequent item's slot is 0 too, where it changes nothing. That spares a branch.
            for row in range(row_count if width > 1 else 0):
                bit = np.uint64(1) << (baskets[row] & np.uint64(63))
                bits[slots[items[row]], baskets[row] >> np.uint64(6)] |= bit
            trail, used, found = search_bitmaps(
                goal, spans, entries, bits, width, root, base, min_counts[group], limit, trail,
                used, stop,
            )  # fmt: skip
        for index in range(width - 1):
            slots[met[index]] = 0
        spend(room, group, found)
        spend(room, len(room) - 1, found)
    return trail, used, last, 0


@kernel
def _is_worth_splitting(width: int, count: int, filled: int, min_count: int, levels: int) -> bool:
    """Whether shorter bitmaps would repay a database of these baskets, in rough nanoseconds.

    The number of intersections is guessed as if the items were independent and equally common.
    """
    density = filled / (count * max(width - 1, 1))
    intersections, expected = width * width / 2, count * density * density
    for level in range(2, min(levels, width // 2)):
        if expected < min_count:
            break
        intersections *= (width - level) / (level + 1)
        expected *= density
    saved = intersections * (1 - density) * (count // 512 + (3 if density < 0.1 else 0))
    return density < 0.7 and saved > 300_000 + filled * (15 + 3 * filled / count)


@lean
def _project(database: Database, rank: int, with_lower: bool, scratch: _Scratch) -> tuple[int, int]:
    """List and tally the higher ranks, or all others, in a rank's baskets. Returns the number of
    rows and of distinct ranks."""
    cells, occurrences, starts, _, _ = database
    baskets, items, tally, _, met, _ = scratch
    first, last = starts[rank], starts[rank + 1]
    row_count = met_count = 0
    for index in range(first, last):
        prefetch(cells, occurrences[min(index + _AHEAD, last - 1)])
        for step in range(-1 if with_lower else 1, 2, 2):
            cell = occurrences[index] + step
            while cells[np.uint64(cell)] >= 0:
                baskets[np.uint64(row_count)] = index - first
                items[np.uint64(row_count)] = cells[np.uint64(cell)]
                row_count += 1
                cell += step
    for row in range(row_count):
        met[np.uint64(met_count)] = items[row]
        met_count += tally[items[row]] == 0
        tally[items[row]] += 1
    return row_count, met_count
