"""Generalised plans (Han, Yang and Kim, "Plan mining by divide-and-conquer", DMKD 1999).

Each plan gives up to two patterns. In the first, every run of a step becomes `X+`. In the second,
a step is also optional, `[X]`, if the first pattern without it matches some plan. A step between
two equal ones stays, since leaving it out would only make a run. So does one step of a pattern
that would be all optional: the one whose removal matches the fewest plans, and then the first.

Patterns are counted by walking a trie of the plans.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.cubes.hierarchy import Hierarchy
from dmsql_udfs.patterns.concepts import node_names
from dmsql_udfs.patterns.lists import list_ranks, select_lists
from dmsql_udfs.patterns.trie import NO_CHILD, child, trie_of
from dmsql_udfs.runtime.arrays import Array, Ints, Ragged
from dmsql_udfs.runtime.arrow import take, to_arrow, to_numpy
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean

# A step of a pattern is four times its code, plus these.
_REPEATS, _OPTIONAL = 1, 2
_NEEDS_QUOTES = re.compile(r'[-+\[\]"]|^$')
_BLOCK = 4096


class PlanPatterns(NamedTuple):
    """The most frequent first, and then by their text."""

    texts: pa.Array
    counts: Ints


def choose_level(items: pa.Array, hierarchy: Hierarchy, threshold: int) -> int:
    """The finest level above the items on which they have at most `threshold` values.

    A level with only one value says nothing, so the next finer one is taken instead.
    """
    nodes = hierarchy.find(items)
    finest = max(int(hierarchy.levels[nodes[nodes >= 0]].max(initial=0)), 1)
    sizes = [len(np.unique(hierarchy.climb(nodes, level))) for level in range(finest)]
    telling = [level for level, size in enumerate(sizes) if size > 1] or [finest - 1]
    return max((level for level in telling if sizes[level] <= threshold), default=telling[0])


def generalised(items: pa.Array, hierarchy: Hierarchy, level: int) -> pa.Array:
    """The name of each item on a level."""
    if level == len(hierarchy.level_names) - 1:
        return items
    nodes = hierarchy.climb(hierarchy.find(items), level)
    return replace(hierarchy, names=node_names(hierarchy)).labels(nodes)


def plan_patterns(plans: Ragged, names: list[str], min_count: int, job: Job) -> PlanPatterns:
    """The patterns that match at least `min_count` plans, which are non-empty lists of codes."""
    trie = trie_of(plans, np.zeros(len(plans.offsets) - 1, np.int64), 1)
    weights = np.bincount(trie.leaves, minlength=trie.node_count)
    merged = _merged(plans)
    merged = select_lists(merged, np.unique(list_ranks(merged), return_index=True)[1])
    steps, offsets = merged
    loosened, counts = steps.copy(), np.zeros((2, len(offsets) - 1), np.int64)

    def count(first: int, last: int) -> None:
        _count(trie.table, weights, steps, offsets, first, last, loosened, counts, job.stop)

    job.blocks(count, len(offsets) - 1, max(_BLOCK, len(offsets) // (8 * job.threads)))
    both = Ragged(np.append(steps, loosened), np.append(offsets, offsets[1:] + len(steps)))
    kept = np.flatnonzero(counts.ravel() >= min_count)
    found = {"count": counts.ravel()[kept], "text": _texts(select_lists(both, kept), names)}
    order = pc.sort_indices(to_arrow(found), [("count", "descending"), ("text", "ascending")])
    return PlanPatterns(found["text"].take(order), found["count"][to_numpy(order)])


def _merged(plans: Ragged) -> Ragged:
    codes, offsets = plans
    starts_run = np.diff(codes, prepend=-1) != 0
    starts_run[offsets[:-1]] = True
    starts = np.flatnonzero(starts_run)
    steps = 4 * codes[starts] + _REPEATS * (np.diff(starts, append=len(codes)) > 1)
    return Ragged(steps.astype(np.int32), np.searchsorted(starts, offsets))


def _texts(patterns: Ragged, names: list[str]) -> pa.Array:
    quoted = ('"' + n.replace('"', '""') + '"' if _NEEDS_QUOTES.search(n) else n for n in names)
    forms = [form for name in quoted for form in (name, f"{name}+", f"[{name}]", f"[{name}+]")]
    steps = to_arrow(Ragged(take(to_arrow(forms), patterns.values), patterns.offsets))
    return pc.binary_join(steps, to_arrow(["-"])[0])


@kernel
def _count(
    table: Ints,
    weights: Ints,
    steps: Ints,
    offsets: Ints,
    first: int,
    last: int,
    loosened: Ints,
    counts: Ints,
    stop: Array,
) -> None:
    """Count each pattern, and its loosened form if that differs."""
    # A set of nodes is a row: its size, then its members.
    sets = np.empty((3, len(weights) + 1), np.int32)
    prefix, rest, is_in = sets[0], sets[1], np.zeros(len(weights), np.bool_)
    for pattern in range(first, last):
        start, end = offsets[pattern], offsets[pattern + 1]
        prefix[0], prefix[1] = 1, 0
        rarest, fewest = start, 0
        for index in range(start, end):
            if stopped(stop):
                return
            joined = 0
            if index in (start, end - 1) or steps[index - 1] >> 2 != steps[index + 1] >> 2:
                for member in range(prefix[0] + 1):
                    rest[member] = prefix[member]
                joined = _walk(table, weights, steps, index + 1, end, rest, sets[2], is_in)
            if joined:
                loosened[index] |= _OPTIONAL
            if index == start or joined < fewest:
                rarest, fewest = index, joined
            counts[0, pattern] = _walk(
                table, weights, steps, index, index + 1, prefix, sets[2], is_in
            )
        loosened[rarest] = steps[rarest]
        differs = False
        for index in range(start, end):
            differs |= loosened[index] != steps[index]
        if differs:
            rest[0], rest[1] = 1, 0
            counts[1, pattern] = _walk(table, weights, loosened, start, end, rest, sets[2], is_in)


@lean
def _walk(
    table: Ints,
    weights: Ints,
    steps: Ints,
    start: int,
    end: int,
    nodes: Ints,
    reached: Ints,
    is_in: Array,
) -> int:
    """Move a set of nodes along some steps, and count the plans that end in it."""
    for index in range(start, end):
        step, size = steps[index], 0
        for member in range(1, nodes[0] + 1):
            node = child(table, np.int64(nodes[member]), step >> 2)
            while node != NO_CHILD and not is_in[node]:
                reached[size], is_in[node] = node, True
                size += 1
                node = child(table, node, step >> 2) if step & _REPEATS else NO_CHILD
        for member in range(1, nodes[0] + 1 if step & _OPTIONAL else 0):
            if not is_in[nodes[member]]:
                reached[size] = nodes[member]
                size += 1
        nodes[0] = size
        for member in range(size):
            nodes[member + 1], is_in[reached[member]] = reached[member], False
        if not size:
            break
    count = 0
    for member in range(1, nodes[0] + 1):
        count += weights[nodes[member]]
    return count
