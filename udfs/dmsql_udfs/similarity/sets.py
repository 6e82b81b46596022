"""Rows as sets under Jaccard's distance, and search by prefix filter.

Xiao, Wang, Lin and Yu, "Efficient similarity joins for near duplicate detection", 2008. A query
reads the lists of its rarest items first. A row in none of those lists shares only the other
items, which bounds its distance from below; the query stops when that bound is too large.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints, Ragged, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import to_arrow
from dmsql_udfs.runtime.codes import encode
from dmsql_udfs.runtime.compiled import stopped
from dmsql_udfs.runtime.grouping import counting_order
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean, widened
from dmsql_udfs.similarity.best import finish, follows, in_pieces, keep, worst_place
from dmsql_udfs.similarity.space import Found, Index, Space, Wanted

_NO_ROW = 2**31


class Members(NamedTuple):
    """Row `i` holds `items[starts[i] : starts[i + 1]]`, ascending, and so rarest first."""

    items: Ints
    starts: Ints


@dataclass(frozen=True)
class Sets(Space):
    """An empty set holds one item of its own, so that two of them are at distance 0."""

    members: Members
    item_count: int
    offsets: Ints

    def taken(self, rows: Ints, offsets: Ints) -> Self:
        items, starts = self.members
        sizes = starts[rows + 1] - starts[rows]
        kept = offsets_of(sizes)
        places = np.arange(kept[-1]) + np.repeat(starts[rows] - kept[:-1], sizes)
        return replace(self, members=Members(items[places], kept), offsets=offsets)

    def values(self) -> Floats:
        ranks = encode([to_arrow(Ragged(*self.members))], Job()).codes[0]
        return ranks.astype(np.float64)[:, np.newaxis]

    def paired(self, rows: Ints, other: Self, other_rows: Ints) -> Floats:
        distances = np.empty(len(rows))
        rows, other_rows = (np.array(part, np.int64) for part in (rows, other_rows))
        _paired(self.members, rows, other.members, other_rows, distances)
        return distances

    def index(self, job: Job) -> Index:
        return PrefixFilter(self)


def sets(owners: Ints, codes: Ints, count: int) -> Sets:
    """`count` sets in one group, from each item's row and code. Repeats count once."""
    code_count = int(codes.max(initial=-1)) + 2
    empty = np.flatnonzero(np.bincount(owners, minlength=count) == 0)
    owners = np.concatenate([owners, empty])
    codes = np.concatenate([codes, np.full(len(empty), code_count - 1)])
    ranks = np.argsort(np.argsort(np.bincount(codes, minlength=code_count), kind="stable"))
    cells = np.sort(owners * code_count + ranks[codes])
    owners, items = np.divmod(cells[np.diff(cells, prepend=-1) > 0], code_count)
    starts = offsets_of(np.bincount(owners, minlength=count))
    return Sets(Members(items.astype(np.int32), starts), code_count, np.array([0, count]))


class _Lists(NamedTuple):
    """Each item's rows, ascending; with each, the row's size and how many items follow there."""

    starts: Ints
    rows: Ints
    sizes: Ints
    following: Ints


class PrefixFilter(Index):
    """An inverted index of the sets."""

    space: Sets

    def __init__(self, space: Sets) -> None:
        self.space = space
        items, starts = space.members
        order, list_starts = counting_order(items, space.item_count)
        rows = owners_of(starts)[order]
        sizes, following = np.diff(starts)[rows], starts[rows + 1] - order - 1
        self.lists = _Lists(list_starts, rows, sizes.astype(np.int32), following.astype(np.int32))

    def search(self, queries: Space, chosen: Ints, wanted: Wanted, job: Job) -> Iterator[Found]:
        assert isinstance(queries, Sets)
        space = self.space

        def fill(chosen: Ints, offsets: Ints, rows: Ints, distances: Floats) -> int:
            groups = np.searchsorted(queries.offsets, chosen, side="right") - 1
            spans = np.column_stack([space.offsets[groups], space.offsets[groups + 1]])
            held, met = np.zeros(space.item_count, np.uint8), np.zeros(len(space), np.uint16)
            asked = queries.members, chosen, spans, wanted
            return _search(
                space.members, self.lists, *asked, held, met, offsets, rows, distances, job.stop
            )

        return in_pieces(fill, chosen, wanted.k, job)


@widened
def _distance(shared: int, size: int, other_size: int) -> float:
    return (size + other_size - 2 * shared) / (size + other_size - shared)


@lean
def _paired(
    members: Members, rows: Ints, others: Members, other_rows: Ints, distances: Floats
) -> None:
    for pair in range(len(rows)):
        one = members.items[members.starts[rows[pair]] : members.starts[rows[pair] + 1]]
        two = others.items[others.starts[other_rows[pair]] : others.starts[other_rows[pair] + 1]]
        i = j = shared = 0
        while i < len(one) and j < len(two):
            shared += one[i] == two[j]
            i, j = i + (one[i] <= two[j]), j + (one[i] >= two[j])
        distances[pair] = _distance(shared, len(one), len(two))


@widened
def _first_at_least(rows: Ints, low: int, high: int, row: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
    return low


@lean
def _search(
    members: Members,
    lists: _Lists,
    queries: Members,
    chosen: Ints,
    spans: Ints,
    wanted: Wanted,
    held: Array,
    met: Array,
    offsets: Ints,
    all_rows: Ints,
    all_distances: Floats,
    stop: Array,
) -> int:
    """`held` marks the query's items, and `met` the last query that met each row."""
    k = wanted.k
    for query in range(len(chosen)):
        items = queries.items[queries.starts[chosen[query]] : queries.starts[chosen[query] + 1]]
        rows, distances = all_rows[offsets[query] :], all_distances[offsets[query] :]
        first, last, mark = spans[query, 0], spans[query, 1], query + 1
        size, worst, worst_row = 0, wanted.radius, _NO_ROW
        for item in items:
            held[item] = 1
        if wanted.skip_own:
            met[chosen[query]] = mark
        # After the last list come the rows that share nothing, at distance 1.
        for read in range(len(items) + 1):
            least, listed = read / len(items), read < len(items)
            start, end = first, last
            if listed:
                end = lists.starts[items[read] + 1]
                start = _first_at_least(lists.rows, lists.starts[items[read]], end, first)
            for entry in range(start, end):
                row = lists.rows[entry] if listed else entry
                if row >= last or follows(least, row, worst, worst_row):
                    break
                distance = 1.0
                if listed:
                    most = min(len(items) - read, lists.following[entry] + 1)
                    distance = _distance(most, len(items), lists.sizes[entry])
                # A row that this bound rejects now is rejected in each later list too.
                if distance > worst or met[row] == mark:
                    continue
                met[row] = mark
                if listed:
                    shared, row_end = 1, members.starts[row + 1]
                    for item in members.items[row_end - lists.following[entry] : row_end]:
                        shared += held[item]
                    distance = _distance(shared, len(items), lists.sizes[entry])
                if follows(distance, row, worst, worst_row):
                    continue
                if size == len(rows) < k:
                    return query
                size = keep(rows, distances, size, k, row, distance)
                if size == k:
                    worst, worst_row = distances[worst_place(k)], rows[worst_place(k)]
        for item in items:
            held[item] = 0
        finish(rows, distances, size, k)
        offsets[query + 1] = offsets[query] + size
        if stopped(stop):
            return query
    return len(chosen)
