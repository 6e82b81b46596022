"""The best items that rules offer each basket.

The antecedents make a trie, so a basket visits only the ones that it holds.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.patterns.baskets import Baskets
from dmsql_udfs.patterns.growth import grown
from dmsql_udfs.patterns.lists import list_ranks
from dmsql_udfs.patterns.trie import NO_CHILD, child, trie_of
from dmsql_udfs.runtime.arrays import Array, Ints, Ragged, owners_of
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.grouping import counting_order
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import inlined

_BLOCK = 2048
_OWNED = -1


class Recommendations(NamedTuple):
    """Basket after basket, and the best first."""

    baskets: Ints
    rules: Ints
    places: Ints
    """Where the item stands in its rule's consequent, from 0."""
    ranks: Ints
    """From 1."""


class _Offers(NamedTuple):
    """The pairs of a rule and an item of its consequent, numbered from the best."""

    table: Ints
    masks: Ints
    by_node: Ints
    """A row of number and item for each offer, by the node of its antecedent."""
    starts: Ints


def recommend(
    baskets: Baskets,
    antecedents: Ragged,
    consequents: Ragged,
    rule_groups: Ints,
    scores: list[Array],
    k: int,
    job: Job,
) -> Recommendations:
    """Each basket's `k` best items among those that it lacks, and the best rule for each.

    `scores` rank the rules, high first and NaN last. Then come the lower item, the shorter
    antecedent and the lower one. No rule holds with the code -1 in its antecedent.
    """
    sorted_antecedents = _distinct(
        owners_of(antecedents.offsets), antecedents.values, len(rule_groups)
    )
    trie = trie_of(sorted_antecedents, rule_groups, len(baskets.totals))
    is_usable = np.ones(len(rule_groups), np.bool_)
    is_usable[owners_of(antecedents.offsets)[antecedents.values < 0]] = False
    rules = owners_of(consequents.offsets)
    cells = np.flatnonzero(is_usable[rules] & (consequents.values >= 0))
    rules, items = rules[cells], consequents.values[cells]
    ties = [list_ranks(side)[rules] for side in (consequents, sorted_antecedents)]
    order = np.lexsort([*ties, items, *(-score[rules] for score in reversed(scores))])
    cells, rules, items = cells[order], rules[order], items[order]
    by_node, starts = counting_order(trie.leaves[rules].astype(np.int32), trie.node_count)
    by_node = np.column_stack([by_node, items[by_node]])
    offers = _Offers(trie.table, trie.child_masks(), by_node, starts)

    groups = np.repeat(np.arange(len(baskets.totals)), baskets.totals)
    held = _distinct(baskets.basket, baskets.item, len(groups))
    item_count = int(max(held.values.max(initial=0), items.max(initial=0))) + 1
    depth = int(np.diff(sorted_antecedents.offsets).max(initial=0))
    sizes: list[int] = []

    def serve(first: int, last: int) -> Ints:
        room = job.max_rows - sum(sizes)
        best = np.empty(min(k, item_count) + 1, np.int64)
        marks, stack = np.zeros((item_count, 2), np.int64), np.empty((depth + 1, 2), np.int64)
        found = _serve(offers, *held, groups, first, last, best, marks, stack, room, job.stop)
        sizes.append(len(found))
        job.limit_rows(sum(sizes), "lower k")
        return found

    parts = job.blocks(serve, len(groups), max(_BLOCK, item_count // 16))
    basket, offer, ranks = np.concatenate([np.empty((0, 3), np.int64), *parts]).T
    places = cells[offer] - consequents.offsets[rules[offer]]
    return Recommendations(basket, rules[offer], places, ranks)


def _distinct(owners: Ints, codes: Ints, owner_count: int) -> Ragged:
    """Each owner's codes, ascending, without repeats or -1."""
    keys = np.sort((owners.astype(np.int64) << 32 | codes)[codes >= 0])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return Ragged(keys.astype(np.int32), np.searchsorted(keys, np.arange(owner_count + 1) << 32))


@kernel
def _serve(
    offers: _Offers,
    items: Ints,
    offsets: Ints,
    groups: Ints,
    first: int,
    last: int,
    best: Ints,
    marks: Ints,
    stack: Ints,
    room: int,
    stop: Array,
) -> Ints:
    """A row of basket, offer and rank for each recommendation; past `room`, only some."""
    table, masks, by_node, starts = offers
    found = np.empty((1024, 3), np.int64)
    k, used = len(best) - 1, 0
    for basket in range(first, last):
        if used > room:
            break
        # An item's marks are the last basket to meet it, from 1, and its best offer there.
        for cell in range(offsets[basket], offsets[basket + 1]):
            marks[items[cell], 0], marks[items[cell], 1] = basket + 1, _OWNED
        size, depth = 0, -1
        node, cell, end = groups[basket], offsets[basket], offsets[basket + 1]
        while node != NO_CHILD and not stopped(stop):
            for index in range(starts[node], starts[node + 1]):
                offer, item = by_node[index, 0], by_node[index, 1]
                if size == k and offer > best[k - 1]:
                    break
                if marks[item, 0] != basket + 1 or offer < marks[item, 1]:
                    size = _consider(offer, item, basket + 1, marks, best, size)
            if masks[node]:
                depth += 1
                stack[depth, 0], stack[depth, 1] = node, cell
            node = NO_CHILD
            while node == NO_CHILD and depth >= 0:
                parent, cell = stack[depth, 0], stack[depth, 1]
                while node == NO_CHILD and cell < end:
                    if masks[parent] >> (items[cell] & 63) & 1:
                        node = child(table, parent, items[cell])
                    cell += 1
                stack[depth, 1] = cell
                depth -= cell == end
        if used + size > len(found):
            found = grown(found, used + size)
        for place in range(size):
            found[used, 0], found[used, 1], found[used, 2] = basket, best[place], place + 1
            used += 1
    return found[:used]


@inlined
def _consider(offer: int, item: int, mark: int, marks: Ints, best: Ints, size: int) -> int:
    """Put an offer among the `size` best, in place of a worse one for its item. The new size."""
    place = size
    if marks[item, 0] == mark:
        for index in range(size):
            if best[index] == marks[item, 1]:
                place = index
    marks[item, 0], marks[item, 1] = mark, offer
    size = min(max(size, place + 1), len(best) - 1)
    while place > 0 and best[place - 1] > offer:
        best[place] = best[place - 1]
        place -= 1
    best[place] = offer
    return size
