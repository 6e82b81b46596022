"""The rows that candidate rules match, from a bitmap of its group's rows for each item."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.prediction.examples import Classes
from dmsql_udfs.prediction.items import Items
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, Ragged, offsets_of, owners_of
from dmsql_udfs.runtime.compiled import popcount, stopped, trailing_zeros
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import inlined, lean
from dmsql_udfs.text.vocabulary import TermCounts

_LEAST_MARGIN = 2
_BLOCK = 512


class Bitmaps(NamedTuple):
    """Item `i` has words `starts[i]` to `starts[i + 1]`: none, if no rule can use it."""

    words: Array
    starts: Ints
    row_offsets: Ints


def bitmaps_of(held: TermCounts, offsets: Ints, items: Items, wanted: Ints, job: Job) -> Bitmaps:
    """The bitmaps of the wanted items."""
    sizes = np.zeros(len(items.keys), np.int64)
    sizes[wanted] = (np.diff(offsets)[items.groups[wanted]] + 63) // 64
    job.reserve(8 * int(sizes.sum()), "matching rules with rows", "raise min_support")
    bitmaps = Bitmaps(np.zeros(sizes.sum(), np.uint64), offsets_of(sizes), offsets)
    _fill(held, bitmaps)
    return bitmaps


def count_matches(bitmaps: Bitmaps, rules: Ragged, job: Job) -> Ints:
    """How many rows have all of each rule's items."""
    counts = np.empty(len(rules.offsets) - 1, np.int64)
    members, offsets = rules

    def count(first: int, stop: int) -> None:
        _count(bitmaps, members, offsets[first : stop + 1], _spare(bitmaps), counts[first:stop])

    job.blocks(count, len(counts), _BLOCK * max(1, 4096 // len(_spare(bitmaps))))
    return counts


def cover(
    bitmaps: Bitmaps, rules: Ragged, groups: Ints, own_classes: Ints, classes: Classes, job: Job
) -> tuple[Ints, Floats, Floats]:
    """Keep, in turn, each rule that gets at least two more of the undecided rows right than wrong.

    Returns the kept rules, the class counts of all the rows that each matches, and for each group
    the class counts of the rows that stay undecided.
    """
    offsets, group_count = bitmaps.row_offsets, len(bitmaps.row_offsets) - 1
    rule_offsets = np.searchsorted(groups, np.arange(group_count + 1))
    is_kept, is_decided = np.zeros(len(groups), bool), np.zeros(offsets[-1], bool)

    def choose(first: int, stop: int) -> None:
        given = rules.values, rules.offsets, rule_offsets, own_classes, classes.of_rows
        _cover(
            bitmaps,
            *given,
            is_kept,
            is_decided,
            first,
            stop,
            _spare(bitmaps),
            _spare(bitmaps),
            job.stop,
        )

    job.group_blocks(choose, offsets, 1 << 14)
    kept = np.flatnonzero(is_kept)
    counts = np.zeros((len(kept), classes.most))

    def tally(first: int, stop: int) -> None:
        some, spare = kept[first:stop], _spare(bitmaps)
        _tally(bitmaps, *rules, some, offsets[groups[some]], classes.of_rows, spare, counts[first:])

    job.blocks(tally, len(kept), 64)
    owners = np.where(is_decided, group_count, owners_of(offsets))
    return kept, counts, classes.tally(owners, group_count + 1)[:-1]


def _spare(bitmaps: Bitmaps) -> Array:
    return np.empty(np.diff(bitmaps.row_offsets).max() // 64 + 1, np.uint64)


@inlined
def _match(bitmaps: Bitmaps, members: Ints, spare: Array) -> int:
    """Put the rows that have all the members in `spare`, and return its length in words."""
    first = bitmaps.words[bitmaps.starts[members[0]] : bitmaps.starts[members[0] + 1]]
    last = bitmaps.words[bitmaps.starts[members[-1]] :]
    for word in range(len(first)):
        spare[word] = first[word] & last[word]
    for member in members[1:-1]:
        other = bitmaps.words[bitmaps.starts[member] :]
        for word in range(len(first)):
            spare[word] &= other[word]
    return len(first)


@lean
def _fill(held: TermCounts, bitmaps: Bitmaps) -> None:
    words, starts, offsets = bitmaps
    for group in range(len(offsets) - 1):
        for place in range(offsets[group + 1] - offsets[group]):
            row = offsets[group] + place
            for item in held.terms[held.offsets[row] : held.offsets[row + 1]]:
                if starts[item] < starts[item + 1]:
                    words[starts[item] + (place >> 6)] |= np.uint64(1) << np.uint64(place & 63)


@lean
def _count(bitmaps: Bitmaps, members: Ints, offsets: Ints, spare: Array, counts: Ints) -> None:
    for rule in range(len(counts)):
        total = 0
        for word in range(_match(bitmaps, members[offsets[rule] : offsets[rule + 1]], spare)):
            total += popcount(spare[word])
        counts[rule] = total


@lean
def _cover(
    bitmaps: Bitmaps,
    members: Ints,
    offsets: Ints,
    rule_offsets: Ints,
    own_classes: Ints,
    classes: Ints,
    is_kept: Flags,
    is_decided: Flags,
    first: int,
    stop: int,
    spare: Array,
    decided: Array,
    cancel: Array,
) -> None:
    for group in range(first, stop):
        base, end = bitmaps.row_offsets[group], bitmaps.row_offsets[group + 1]
        for word in range((end - base + 63) >> 6):
            decided[word] = 0
        for rule in range(rule_offsets[group], rule_offsets[group + 1]):
            if stopped(cancel):
                return
            matched = spare[: _match(bitmaps, members[offsets[rule] : offsets[rule + 1]], spare)]
            margin = 0
            for word in range(len(matched)):
                bits = matched[word] & ~decided[word]
                while bits:
                    row = base + 64 * word + trailing_zeros(bits)
                    margin += 2 * (classes[row] == own_classes[rule]) - 1
                    bits &= bits - np.uint64(1)
            if margin >= _LEAST_MARGIN:
                is_kept[rule] = True
                for word in range(len(matched)):
                    decided[word] |= matched[word]
        for place in range(end - base):
            is_decided[base + place] = decided[place >> 6] >> np.uint64(place & 63) & np.uint64(1)


@lean
def _tally(
    bitmaps: Bitmaps,
    members: Ints,
    offsets: Ints,
    rules: Ints,
    bases: Ints,
    classes: Ints,
    spare: Array,
    counts: Floats,
) -> None:
    for place, rule in enumerate(rules):
        matched = spare[: _match(bitmaps, members[offsets[rule] : offsets[rule + 1]], spare)]
        for word, bits in enumerate(matched):
            while bits:
                counts[place, classes[bases[place] + 64 * word + trailing_zeros(bits)]] += 1
                bits &= bits - np.uint64(1)
