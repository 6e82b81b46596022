"""Depth-first search for itemsets over bitmaps of baskets.

This is Eclat (Zaki, IEEE TKDE 2000). A node keeps the items that its earlier siblings took as
*excluded* items. One that is in all of the node's baskets ends the branch, which finds each closed
itemset once with no store of earlier ones (LCM: Uno, Asai, Uchida and Arimura, FIMI 2003).
Maximal itemsets also look ahead to the union of a node's candidates (Bayardo, SIGMOD 1998).

The search writes a *trail*: its tree in preorder, a row of LENGTH, ITEM and COUNT for each node.
A node's itemset is its item and those of its ancestors. A count of 0 marks a node that only leads
to results.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.patterns.growth import grown
from dmsql_udfs.patterns.intrinsics import intersect
from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.lean import inlined

ALL, CLOSED, MAXIMAL = range(3)
# Columns of the trail. The stack of entries has SLOT, the row of an item's bitmap, for LENGTH.
LENGTH, ITEM, COUNT = range(3)
SLOT = LENGTH
# Columns of the stack of nodes: entries from FIRST to END, of which NEXT to STOP await their turn.
_FIRST, _NEXT, _STOP, _END, _LENGTH, _PERFECT, _TRAIL, _FOUND = range(8)


class Goal(NamedTuple):
    """What to find."""

    kind: int
    max_length: int
    has_spans: bool


@kernel
def search_bitmaps(
    goal: Goal,
    spans: Ints,
    entries: Ints,
    bits: Array,
    width: int,
    root: int,
    base: int,
    min_count: int,
    limit: int,
    trail: Ints,
    used: int,
    stop: Array,
) -> tuple[Ints, int, int]:
    """Add entry `root`'s tree to the trail, below `base` items that all these baskets share.

    Of the `width` entries, those before `root` are excluded and the later ones are candidates.
    Returns the trail, its rows in use, and the itemsets found: more than `limit` if it gave up.
    """
    kind, max_length, has_spans = goal
    perfect = np.empty(width, np.int32)
    nodes = np.zeros((width + 2, 8), np.int64)
    nodes[0, _NEXT], nodes[0, _STOP], nodes[0, _END] = root, root + 1, width
    nodes[0, _LENGTH] = base
    depth = found = 0
    while found <= limit and not stopped(stop):
        if nodes[depth, _NEXT] == nodes[depth, _STOP]:
            if depth == 0:
                break
            start = nodes[depth, _TRAIL]
            if kind != ALL and found == nodes[depth, _FOUND]:
                used = start
            # An item in all of a node's baskets repeats the node's tree with the same counts.
            for index in range(nodes[depth - 1, _PERFECT], nodes[depth, _PERFECT]):
                size = used - start
                found += size
                if found > limit:
                    break
                if used + size > len(trail):
                    trail = grown(trail, used + size)
                for row in range(size):
                    trail[used + row, LENGTH] = trail[start + row, LENGTH] + 1
                    trail[used + row, ITEM] = trail[start + row, ITEM]
                    trail[used + row, COUNT] = trail[start + row, COUNT]
                trail[used, ITEM] = perfect[index]
                used += size
            depth -= 1
            continue

        entry, first, end = nodes[depth, _NEXT], nodes[depth, _FIRST], nodes[depth, _END]
        nodes[depth, _NEXT] += 1
        item, count, slot = entries[entry, ITEM], entries[entry, COUNT], entries[entry, SLOT]
        length = nodes[depth, _LENGTH] + 1
        if 2 * end - first >= len(entries):
            entries, bits = grown(entries, 2 * end - first), grown(bits, 2 * end - first)
        if used + end - first > len(trail):
            trail = grown(trail, used + end - first)

        top = candidates = end
        perfect_start = perfect_end = nodes[depth, _PERFECT]
        sets_aside = kind != ALL or (not has_spans and length + end - entry - 1 <= max_length)
        is_covered = False
        lowest = first if kind != ALL else entry + 1 if length < max_length else end
        for other in range(lowest, end):
            other_item, other_slot = entries[other, ITEM], entries[other, SLOT]
            if other == entry or (has_spans and overlap(spans, item, other_item)):
                continue
            shared = intersect(bits, slot, other_slot, top)
            if shared == count and sets_aside:
                if other < entry:
                    is_covered = True
                    break
                perfect[perfect_end] = other_item
                perfect_end += 1
            elif shared >= min_count:
                entries[top, SLOT], entries[top, ITEM] = top, other_item
                entries[top, COUNT] = shared
                top += 1
                if other < entry:
                    candidates = top
        if is_covered:
            continue

        start, found_before = used, found
        trail[used, LENGTH], trail[used, ITEM], trail[used, COUNT] = length, item, 0
        used += 1
        is_result = kind != MAXIMAL or top == end
        if kind == MAXIMAL and candidates < top:
            # If the candidates are frequent all together, no smaller choice of them is maximal.
            union, together = entries[candidates, SLOT], entries[candidates, COUNT]
            for other in range(candidates + 1, top):
                together, union = intersect(bits, union, entries[other, SLOT], top), top
                if together < min_count:
                    break
            if together >= min_count:
                count, is_result = together, True
                for other in range(end, candidates):
                    is_result &= intersect(bits, union, entries[other, SLOT], top + 1) < min_count
                for other in range(candidates, top):
                    perfect[perfect_end] = entries[other, ITEM]
                    perfect_end += 1
                top = candidates
        if kind != ALL:
            for index in range(perfect_start, perfect_end):
                length += 1
                trail[used, LENGTH], trail[used, ITEM] = length, perfect[index]
                trail[used, COUNT] = 0
                used += 1
            perfect_end = perfect_start
        elif 1 << min(length - base - 1 + perfect_end, 62) > limit:
            # Every subset of this itemset is a result too.
            return trail, start, limit + 1
        if is_result and length <= max_length:
            trail[used - 1, COUNT] = count
            found += 1

        _sort_by_count(entries, candidates, top)
        depth += 1
        nodes[depth, _FIRST], nodes[depth, _END] = end, top
        nodes[depth, _NEXT], nodes[depth, _STOP] = candidates if length < max_length else top, top
        nodes[depth, _LENGTH], nodes[depth, _PERFECT] = length, perfect_end
        nodes[depth, _TRAIL], nodes[depth, _FOUND] = start, found_before
    return trail, used, found


@inlined
def overlap(spans: Ints, item: int, other: int) -> bool:
    """Whether two items may not share an itemset."""
    return bool(spans[item, 0] <= spans[other, 1] and spans[other, 0] <= spans[item, 1])


@inlined
def _sort_by_count(entries: Ints, start: int, stop: int) -> None:
    """Rarest first. The entries come nearly sorted, in their parents' order."""
    for entry in range(start + 1, stop):
        slot, item, count = entries[entry, SLOT], entries[entry, ITEM], entries[entry, COUNT]
        place = entry
        while place > start and entries[place - 1, COUNT] > count:
            for column in range(3):
                entries[place, column] = entries[place - 1, column]
            place -= 1
        entries[place, SLOT], entries[place, ITEM], entries[place, COUNT] = slot, item, count
