"""The k most frequent itemsets, without a threshold from the user.

Each group's threshold is found by bisection. A search that finds far more than k is abandoned
at once, so no step costs much more than the last.
"""

import numpy as np

from dmsql_udfs.patterns.baskets import Baskets
from dmsql_udfs.patterns.itemsets import Itemsets, Miner, intermediate_limit
from dmsql_udfs.patterns.lists import list_ranks, select_lists
from dmsql_udfs.runtime.arrays import Flags, Ints, Ragged, offsets_of
from dmsql_udfs.runtime.job import UNLIMITED, Job

_SPARE = 10_000


def top_itemsets(
    baskets: Baskets, min_counts: Ints, k: int, job: Job, *, kind: str, max_length: int | None
) -> Itemsets:
    """Each group's first `k` itemsets: by count, then the shortest, then by their items."""
    miner = Miner(baskets, min_counts, job)
    limit = intermediate_limit(job)
    if kind == "maximal":
        # What is maximal depends on the threshold, so it has to stay where the user put it.
        return _first(miner.mine(min_counts, kind, max_length, limit=limit)[0], k)

    def mine(groups: Flags, counts: Ints, length: int | None, most: int) -> tuple[Itemsets, Flags]:
        counts = np.where(groups, counts, UNLIMITED)
        return miner.mine(counts, kind, length, limit=limit, group_limit=most)

    most = min(4 * k + _SPARE // max(len(min_counts), 1), UNLIMITED)
    # The threshold is at least `low`, and below `high`, where there are fewer than k itemsets.
    low = np.maximum(min_counts, _sure_counts(miner, k, kind, max_length, len(min_counts)))
    high = baskets.totals + 1
    is_open = np.ones(len(low), np.bool_)
    guess, active = low, is_open.copy()
    parts: list[Itemsets] = []
    while not parts or active.any():
        found, too_many = mine(active, guess, max_length, most)
        enough = (np.bincount(found.groups, minlength=len(low)) >= k) | (guess == low)
        settled = active & enough & ~too_many
        parts.append(_rows(found, np.flatnonzero(settled[found.groups])))
        is_open &= ~settled
        low, high = np.where(too_many, guess, low), np.where(too_many, high, guess)
        guess = (low + high) // 2
        active &= is_open & (guess > low)

    # Here too many itemsets tie at `low`. The shortest of them come first.
    if is_open.any():
        above, _ = mine(is_open, low + 1, max_length, UNLIMITED)
        parts.append(above)
        lacking = k - np.bincount(above.groups, minlength=len(low))
        length = 1 if kind == "all" else max_length
        while is_open.any():
            found, _ = mine(is_open, low, length, UNLIMITED)
            ties = found.counts == low[found.groups]
            settled = np.bincount(found.groups[ties], minlength=len(low)) >= lacking
            settled |= length == max_length
            parts.append(_rows(found, np.flatnonzero(ties & settled[found.groups])))
            is_open &= ~settled
            length = length and length + 1
    return _first(_joined(parts), k)


def _sure_counts(miner: Miner, k: int, kind: str, max_length: int | None, group_count: int) -> Ints:
    """For each group, a count that the single items alone show k itemsets to reach, or 0."""
    sure = np.zeros(group_count, np.int64)
    counts, groups = np.diff(miner.database.starts), miner.database.groups
    order = np.lexsort((-counts, groups))
    if kind == "closed":
        # Items with different counts have different closures, but those may be too long.
        differs = np.diff(counts[order], prepend=-1) | np.diff(groups[order], prepend=-1)
        order = order[(differs != 0) & (max_length is None)]
    kth = order[_places(groups[order]) == k - 1]
    sure[groups[kth]] = counts[kth]
    return sure


def _first(itemsets: Itemsets, k: int) -> Itemsets:
    order = np.lexsort((list_ranks(itemsets.items), -itemsets.counts, itemsets.groups))
    return _rows(itemsets, order[_places(itemsets.groups[order]) < k])


def _places(groups: Ints) -> Ints:
    """Each element's place in its run of sorted groups."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _rows(itemsets: Itemsets, rows: Ints) -> Itemsets:
    items = select_lists(itemsets.items, rows)
    return Itemsets(items, itemsets.counts[rows], itemsets.groups[rows])


def _joined(parts: list[Itemsets]) -> Itemsets:
    items = np.concatenate([part.items.values for part in parts])
    lengths = np.concatenate([np.diff(part.items.offsets) for part in parts])
    return Itemsets(
        Ragged(items, offsets_of(lengths)),
        np.concatenate([part.counts for part in parts]),
        np.concatenate([part.groups for part in parts]),
    )
