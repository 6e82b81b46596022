"""All, closed and maximal frequent itemsets.

Each group has items of its own, so any number of groups make one database and one search.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.patterns.baskets import Baskets, number_within_groups
from dmsql_udfs.patterns.bitmap_search import ALL, COUNT, ITEM, LENGTH, Goal
from dmsql_udfs.patterns.limits import check_patterns, most_patterns
from dmsql_udfs.patterns.projection import Budget, Search, database_of
from dmsql_udfs.runtime.arrays import Flags, Ints, Ragged, offsets_of, owners_of
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import UNLIMITED, Job

KINDS = ("all", "closed", "maximal")

_TASKS_PER_THREAD = 24
_ROWS_PER_TASK = 2000


class Itemsets(NamedTuple):
    """Itemsets, group after group."""

    items: Ragged
    """Each one's item codes, ascending, as int32."""
    counts: Ints
    groups: Ints


def frequent_itemsets(
    baskets: Baskets,
    min_counts: Ints,
    job: Job,
    *,
    kind: str = "all",
    max_length: int | None = None,
    spans: Ints | None = None,
    limit: int | None = None,
) -> Itemsets:
    """The itemsets that are in at least `min_counts[g]` baskets of their group `g`.

    `max_length` drops longer results, and never makes an itemset closed or maximal. With `spans`,
    a row of low and high for each item code, items whose spans overlap never share an itemset;
    `kind` must then be 'all'. More than `limit` itemsets, by default `job.max_rows`, are refused.
    """
    miner = Miner(baskets, min_counts, job, spans)
    return miner.mine(min_counts, kind, max_length, limit=limit)[0]


def intermediate_limit(job: Job) -> int:
    """The most itemsets to find on the way to another result, which may have far fewer rows."""
    return max(job.max_rows, 50_000_000)


class Miner:
    """Baskets, arranged for searches at `min_counts` or higher."""

    def __init__(
        self, baskets: Baskets, min_counts: Ints, job: Job, spans: Ints | None = None
    ) -> None:
        if len(baskets.item) + baskets.totals.sum() >= 2**31 - 2:
            raise InputError("there are more than 2 billion rows and baskets; pass fewer")
        items = number_within_groups(baskets.item, baskets.offsets)
        groups = owners_of(items.offsets)
        kept = np.flatnonzero(items.row_counts >= min_counts[groups])
        kept = kept[np.lexsort((items.codes[kept], items.row_counts[kept], groups[kept]))]
        ranks = np.full(len(groups), -1, np.int32)
        ranks[kept] = np.arange(len(kept))
        self._job = job
        self._codes = items.codes[kept]
        self._has_spans = spans is not None
        rank_spans = np.zeros((len(kept), 2)) if spans is None else spans[self._codes]
        self.database = database_of(
            baskets.basket,
            items.numbers,
            ranks,
            items.row_counts[kept],
            groups[kept],
            rank_spans.astype(np.int64),
        )

    def mine(
        self,
        min_counts: Ints,
        kind: str,
        max_length: int | None,
        *,
        limit: int | None = None,
        group_limit: int = UNLIMITED,
    ) -> tuple[Itemsets, Flags]:
        """The itemsets, and which groups were left unfinished for passing `group_limit`."""
        job = self._job
        limit = job.max_rows if limit is None else limit
        room = np.full(len(min_counts) + 1, group_limit)
        room[-1] = most = most_patterns(job, limit)
        goal = Goal(KINDS.index(kind), max_length or UNLIMITED, self._has_spans)
        budget = Budget(min_counts.astype(np.int64), room)
        starts = self.database.starts
        size = max(starts[-1] // (_TASKS_PER_THREAD * job.threads), _ROWS_PER_TASK)
        trails = job.group_blocks(Search(self.database, goal, budget, job.stop).trail, starts, size)
        sizes = np.array([_measure(trail) for trail in trails], np.int64).reshape(-1, 3)
        found = max(int(sizes[:, 0].sum()), most + 1 if room[-1] < 0 else 0)
        check_patterns(job, limit, found, int(sizes[:, 1].sum()), "frequent itemsets")
        return self._spelled(trails, sizes, goal.kind == ALL), room[:-1] < 0

    def _spelled(self, trails: list[Ints], sizes: Ints, has_every_prefix: bool) -> Itemsets:
        rows, cells = offsets_of(sizes[:, 0]), offsets_of(sizes[:, 1])
        items, offsets = np.empty(cells[-1], np.int32), np.zeros(rows[-1] + 1, np.int64)
        counts, groups = np.empty(rows[-1], np.int64), np.empty(rows[-1], np.int32)

        def spell(task: int) -> None:
            own = slice(rows[task], rows[task + 1])
            ends, path = offsets[1:][own], np.zeros(sizes[task, 2] + 1, np.int64)
            ranks = self._codes, self.database.groups
            found = items, ends, counts[own], groups[own]
            _spell(trails[task], has_every_prefix, *ranks, path, cells[task], *found)
            if not has_every_prefix:
                part = items[cells[task] : cells[task + 1]]
                owners = owners_of(np.append(cells[task], ends)).astype(np.int64)
                part[:] = np.sort(owners << 32 | part) & 0xFFFFFFFF

        self._job.map(spell, range(len(trails)))
        return Itemsets(Ragged(items, offsets), counts, groups)


@kernel
def _measure(trail: Ints) -> tuple[int, int, int]:
    """A trail's itemsets, their items, and its greatest depth."""
    itemsets = items = depth = 0
    for node in range(len(trail)):
        depth = max(depth, trail[node, LENGTH])
        if trail[node, COUNT]:
            itemsets += 1
            items += trail[node, LENGTH]
    return itemsets, items, depth


@kernel
def _spell(
    trail: Ints,
    has_every_prefix: bool,
    rank_codes: Ints,
    rank_groups: Ints,
    path: Ints,
    cell: int,
    items: Ints,
    ends: Ints,
    counts: Ints,
    groups: Ints,
) -> None:
    """Write out a trail's itemsets from `cell` on: sorted, if each node is a result."""
    row = 0
    for node in range(len(trail)):
        length, code = trail[node, LENGTH], rank_codes[trail[node, ITEM]]
        if has_every_prefix:
            # `path` holds where each ancestor was written. The new item sinks into its parent's.
            parent, path[length] = path[length - 1], cell
            for index in range(length - 1):
                other = items[np.uint64(parent + index)]
                items[np.uint64(cell + index)] = min(other, code)
                code = max(other, code)
            items[cell + length - 1] = code
        else:
            path[length - 1] = code
            if not trail[node, COUNT]:
                continue
            for index in range(length):
                items[cell + index] = path[index]
        cell += length
        ends[row], counts[row] = cell, trail[node, COUNT]
        groups[row] = rank_groups[trail[node, ITEM]]
        row += 1
