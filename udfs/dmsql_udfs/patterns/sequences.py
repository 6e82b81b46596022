"""Sequential patterns, by PrefixSpan (Pei and others, ICDE 2001).

A pattern grows by one item: in its last itemset, or in a new one. It keeps every place at which
it can end, as SPADE does (Zaki, Machine Learning 2001), since with gaps the first isn't enough.
Without gaps an item that can't extend a pattern can't extend its descendants either, so each
pattern passes on only the items that can, and the scans shrink with depth.
"""

from typing import Any, NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.patterns.baskets import number_within_groups
from dmsql_udfs.patterns.events import Events
from dmsql_udfs.patterns.growth import grown
from dmsql_udfs.patterns.intrinsics import spend
from dmsql_udfs.patterns.limits import check_patterns, most_patterns
from dmsql_udfs.runtime.arrays import Array, Ints, Ragged, owners_of
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.grouping import counting_order
from dmsql_udfs.runtime.job import UNLIMITED, Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.runtime.memory import prefetch

# A *cell* is an item in an event. A *step* is twice an item, plus 1 if it starts a new itemset.
_ITEM, _EVENT = range(2)
# Columns of the trail, which has the patterns in preorder.
_LENGTH, _STEP, _COUNT = range(3)
# A pending pattern also has its ends, and the tops of the stacks that its parent left.
_FIRST, _LAST, _ENDS_TOP, _CELLS_TOP = range(3, 7)
_NO_EVENT = 2**31 - 1
_AHEAD = 8
_BYTES_PER_STACKED = 24
"""An end or a cell takes 8, and its stack triples while it grows."""
_TASKS_PER_THREAD = 24
_CELLS_PER_TASK = 500


class Patterns(NamedTuple):
    """Sequential patterns, group after group."""

    itemsets: Ragged
    """For each pattern, a list of lists of ascending item codes."""
    counts: Ints
    groups: Ints


class _Database(NamedTuple):
    cells: Ints
    """In order, and ending in a cell of `_NO_EVENT`. Each group's items are numbered apart."""
    occurrences: Ints
    starts: Ints
    """Where each item's cells start in `occurrences`."""
    min_counts: Ints
    """By item."""
    sequences: Ints
    reach: Ints
    has_gaps: bool
    max_length: int
    most_stacked: int
    """The most ends and cells that one thread may keep."""


class _Scratch(NamedTuple):
    """One thread's working memory."""

    steps: Ints
    places: Ints
    """With `steps`: each way to extend the current pattern, and the cell that it ends in."""
    met: Ints
    tally: Ints
    """For each step: its sequences, the last of those, and its places. Zero between patterns."""
    free: Ints
    """For each step, where its next end goes; 0 unless it is frequent."""
    cells: Ints
    """A stack that starts with the database's cells."""
    ends: Ints


def sequential_patterns(
    events: Events,
    min_counts: Ints,
    job: Job,
    *,
    max_length: int | None = None,
    max_gap: float | None = None,
    max_steps: int | None = None,
) -> Patterns:
    """The patterns that at least `min_counts[g]` sequences of their group `g` contain.

    `max_length` counts items. `max_gap` and `max_steps` limit the time and the number of events
    from each of a pattern's itemsets to the next.
    """
    items = number_within_groups(events.item, events.offsets)
    groups = owners_of(items.offsets)
    is_repeat = np.zeros(len(events.item), np.bool_)
    is_repeat[1:] = (events.item[1:] == events.item[:-1]) & (events.event[1:] == events.event[:-1])
    may_be_frequent = np.append(items.row_counts >= min_counts[groups], False)
    kept = np.flatnonzero(may_be_frequent[items.numbers] & ~is_repeat)
    item, event = items.numbers[kept], events.event[kept]
    cells = np.full((len(kept) + 1, 2), _NO_EVENT, np.int32)
    cells[:-1, _ITEM], cells[:-1, _EVENT] = item, event
    database = _Database(
        cells,
        *counting_order(item, len(groups)),
        min_counts[groups].astype(np.int64),
        events.sequences,
        events.reach(max_gap, max_steps),
        has_gaps=max_gap is not None or max_steps is not None,
        max_length=max_length or UNLIMITED,
        most_stacked=job.memory_limit // (_BYTES_PER_STACKED * job.threads),
    )
    most = most_patterns(job, job.max_rows)
    room = np.array([most, 0])
    idle: list[_Scratch] = []

    def search(first: int, last: int) -> Ints:
        try:
            scratch = idle.pop()
        except IndexError:
            scratch = _scratch_for(database)
        trail, cells, ends = _search(database, first, last, scratch, most, room, job.stop)
        idle.append(scratch._replace(cells=cells, ends=ends))
        return trail

    size = max(len(kept) // (_TASKS_PER_THREAD * job.threads), _CELLS_PER_TASK)
    trails = job.group_blocks(search, database.starts, size)
    if room[1] < 0:
        raise InputError(
            "the patterns are too long to follow within memory_limit, as when one item repeats "
            "thousands of times; set max_length, raise min_support or min_count, lower threads, "
            "or raise memory_limit"
        )
    trail = np.concatenate([np.empty((0, 3), np.int32), *trails])
    item_count = int(trail[:, _LENGTH].sum(dtype=np.int64))
    found = max(len(trail), most + 1 if room[0] < 0 else 0)
    check_patterns(job, job.max_rows, found, 3 * item_count, "sequential patterns")
    codes, starts = np.empty(item_count, np.int32), np.empty(item_count + 1, np.int64)
    offsets = np.zeros(len(trail) + 1, np.int64)
    path = np.empty(trail[:, _LENGTH].max(initial=0), np.int32)
    _spell(trail, items.codes, path, codes, starts, offsets)
    itemsets = Ragged(Ragged(codes, starts[: offsets[-1] + 1]), offsets)
    return Patterns(itemsets, trail[:, _COUNT].astype(np.int64), groups[trail[:, _STEP] >> 1])


def _scratch_for(database: _Database) -> _Scratch:
    step_count = 2 * len(database.starts)
    steps, places = (np.empty(2 * len(database.cells), np.uint32) for _ in range(2))
    met, tally = np.empty(step_count, np.uint32), np.zeros((step_count, 3), np.int32)
    free = np.zeros(step_count, np.int64)
    return _Scratch(steps, places, met, tally, free, database.cells, np.empty((1, 1), np.int64))


@kernel
def _search(
    database: _Database,
    first: int,
    last: int,
    scratch: _Scratch,
    most: int,
    room: Ints,
    stop: Array,
) -> tuple[Ints, Ints, Ints]:
    """The trail of the patterns that start with these items, and the stacks to use next time.

    A search that finds more patterns than the shared `room[0]` gives up, and leaves it negative.
    One that runs out of memory leaves `room[1]` negative too.
    """
    _, occurrences, starts, min_counts, sequences, _, has_gaps, max_length, most_stacked = database
    _, _, met, tally, free, cells, ends = scratch
    trail, pending = np.empty((256, 3), np.int32), np.empty((256, 7), np.int64)
    path = np.ones((64, 2), np.int64)
    used = 0
    for item in range(first, last):
        if room[0] < 0:
            break
        if starts[item + 1] - starts[item] >= len(ends):
            ends = grown(ends, 1 + starts[item + 1] - starts[item])
        count, previous, ends_top = 0, -1, 1
        for index in range(starts[item], starts[item + 1]):
            sequence = sequences[cells[occurrences[index], _EVENT]]
            ends[ends_top, 0] = occurrences[index]
            ends_top += 1
            count, previous = count + (sequence != previous), sequence
        pending[0, _LENGTH], pending[0, _STEP], pending[0, _COUNT] = 1, 2 * item + 1, count
        pending[0, _FIRST], pending[0, _LAST], pending[0, _ENDS_TOP] = 1, ends_top, ends_top
        pending[0, _CELLS_TOP] = len(database.cells)
        waiting, used_before = int(count >= min_counts[item]), used
        while waiting:
            waiting -= 1
            length, step = pending[waiting, _LENGTH], pending[waiting, _STEP]
            if used == len(trail):
                trail = grown(trail, len(trail))
            trail[used, _LENGTH], trail[used, _STEP] = length, step
            trail[used, _COUNT] = pending[waiting, _COUNT]
            used += 1
            if length == len(path):
                path = grown(path, len(path))
            is_hopeless = not has_gaps and _count_subpatterns(path, length, step >> 1) > most + 1
            if is_hopeless or used - used_before > room[0] or stopped(stop):
                spend(room, 0, most + 1)
                return trail[:0], cells, ends
            if length == max_length:
                continue

            ends_top, cells_top = pending[waiting, _ENDS_TOP], pending[waiting, _CELLS_TOP]
            way_count, met_count = _extensions(
                database, scratch, cells, ends, pending[waiting, _FIRST], pending[waiting, _LAST]
            )
            if waiting + met_count > len(pending):
                pending = grown(pending, waiting + met_count)
            eldest = waiting
            # The step that was met first is searched first, which soon finds a long pattern.
            for index in range(met_count - 1, -1, -1):
                step = met[index]
                if tally[step, 0] >= min_counts[item]:
                    free[step] = ends_top
                    pending[waiting, _LENGTH], pending[waiting, _STEP] = length + 1, step
                    pending[waiting, _COUNT], pending[waiting, _FIRST] = tally[step, 0], ends_top
                    ends_top += tally[step, 2]
                    waiting += 1
                tally[step, 0] = tally[step, 1] = tally[step, 2] = 0

            if waiting > eldest and length + 1 < max_length:
                if ends_top + (0 if has_gaps else cells_top + way_count) > most_stacked:
                    room[1] = -1
                    spend(room, 0, most + 1)
                    return trail[:0], cells, ends
                if ends_top >= len(ends):
                    ends = grown(ends, ends_top + 1)
                if not has_gaps and cells_top + way_count >= len(cells):
                    cells = grown(cells, cells_top + way_count + 1)
                cells_top = _deliver(database, scratch, way_count, cells, cells_top, ends)
            for child in range(eldest, waiting):
                pending[child, _LAST], free[pending[child, _STEP]] = free[pending[child, _STEP]], 0
                pending[child, _ENDS_TOP], pending[child, _CELLS_TOP] = ends_top, cells_top
        spend(room, 0, used - used_before)
    return trail[:used], cells, ends


@lean
def _count_subpatterns(path: Ints, length: int, item: int) -> int:
    """Put an item on the path, and count the path's distinct subsequences, the empty one too."""
    count = 2 * path[length - 1, 1]
    for earlier in range(length - 1, 0, -1):
        if path[earlier, 0] == item:
            count -= path[earlier - 1, 1]
            break
    path[length, 0], path[length, 1] = item, count
    return int(count)


@lean
def _extensions(
    database: _Database, scratch: _Scratch, cells: Ints, ends: Ints, first: int, last: int
) -> tuple[Any, Any]:
    """List, in order of cell, and tally the ways to extend a pattern with these ends.

    Returns the number of ways, and of distinct steps.
    """
    steps, places, met, tally = scratch.steps, scratch.places, scratch.met, scratch.tally
    way_count = met_count = np.uint64(0)
    one, reach = np.uint64(1), -1
    for index in range(first, last):
        prefetch(cells, 2 * ends[min(index + _AHEAD, last - 1), 0])
        cell = np.uint64(ends[index, 0])
        event, start = cells[cell, _EVENT], way_count
        follows_an_end, reach = event <= reach, database.reach[event]
        cell += one
        while cells[cell, _EVENT] == event:
            for is_new in range(1 + follows_an_end):
                steps[way_count], places[way_count] = 2 * cells[cell, _ITEM] + is_new, cell
                way_count += one
            cell += one
        # What lies past the next end is left to it.
        limit = np.uint64(ends[index + 1, 0] if index + 1 < last else len(cells))
        while cells[cell, _EVENT] <= reach and cell <= limit:
            steps[way_count], places[way_count] = 2 * cells[cell, _ITEM] + 1, cell
            way_count += one
            cell += one
        sequence = database.sequences[event] + 1
        for way in range(start, way_count):
            step = steps[way]
            met[met_count] = step
            met_count += np.uint64(tally[step, 1] == 0)
            tally[step, 0] += tally[step, 1] != sequence
            tally[step, 1] = sequence
            tally[step, 2] += 1
    return np.int64(way_count), np.int64(met_count)


@lean
def _deliver(
    database: _Database, scratch: _Scratch, way_count: int, cells: Ints, top: int, ends: Ints
) -> int:
    """Give each frequent step its ends: without gaps, in new cells from `top` to the result."""
    steps, places, free = scratch.steps, scratch.places, scratch.free
    kept = np.uint64(0)
    for way in range(way_count):
        step = steps[way]
        steps[kept], places[kept] = step, places[way]
        kept += np.uint64(free[step] != 0)
    previous = -1
    for way in range(np.int64(kept)):
        step, place = steps[way], places[way]
        if not database.has_gaps and place != previous:
            cells[top, _ITEM], cells[top, _EVENT] = step >> 1, cells[place, _EVENT]
            top, previous = top + 1, place
        ends[free[step], 0] = place if database.has_gaps else top - 1
        free[step] += 1
    if database.has_gaps:
        return top
    cells[top, _EVENT] = _NO_EVENT
    return top + 1


@kernel
def _spell(
    trail: Ints, item_codes: Ints, path: Ints, codes: Ints, starts: Ints, offsets: Ints
) -> None:
    cell = itemset = 0
    for node in range(len(trail)):
        path[trail[node, _LENGTH] - 1] = trail[node, _STEP]
        for index in range(trail[node, _LENGTH]):
            starts[itemset] = cell
            itemset += path[index] & 1
            codes[cell] = item_codes[path[index] >> 1]
            cell += 1
        offsets[node + 1] = itemset
    starts[itemset] = cell
