"""What every metric space offers, and what a search of one returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.grouping import counting_order
from dmsql_udfs.runtime.job import Job


class Space(ABC):
    """Rows under a metric. Group `g` is rows `offsets[g]` to `offsets[g + 1]`.

    Two spaces can be compared if they were encoded together, or taken from such spaces.
    """

    offsets: Ints

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def take(self, rows: Ints) -> Self:
        """These rows, which must be listed group after group, in the same groups."""
        groups = np.searchsorted(self.offsets, rows, side="right") - 1
        return self.taken(rows, offsets_of(np.bincount(groups, minlength=len(self.offsets) - 1)))

    def between(self, rows: Ints, others: Ints) -> Floats:
        """The distance from each of `rows` to each of `others`, as a matrix."""
        left, right = (self.taken(part, np.array([0, len(part)])) for part in (rows, others))
        return left.distances(right)

    def distances(self, other: Self) -> Floats:
        """The distance from each row to each of `other`'s, as a matrix. It runs on one thread."""
        rows, others = np.indices((len(self), len(other))).reshape(2, -1)
        return self.paired(rows, other, others).reshape(len(self), len(other))

    def value_order(self) -> Ints:
        """The rows by group and then by value. Taken in this order, they tie by value."""
        values = self.values()
        order, ties = np.arange(len(self)), owners_of(self.offsets)
        # Each column sorts only the rows that all before it left tied.
        places = order.copy()
        for column in values.T:
            keys = column[order[places]]
            by_key = np.argsort(keys)
            if len(ties) and ties[0] != ties[-1]:
                by_key = by_key[counting_order(ties[by_key], int(ties[-1]) + 1)[0]]
            order[places], keys = order[places[by_key]], keys[by_key]
            starts = np.ones(len(keys) + 1, np.bool_)
            starts[1:-1] = (keys[1:] != keys[:-1]) | (ties[1:] != ties[:-1])
            tied = ~(starts[:-1] & starts[1:])
            places, ties = places[tied], np.cumsum(starts[:-1][tied], dtype=np.int32)
        return order

    @abstractmethod
    def taken(self, rows: Ints, offsets: Ints) -> Self:
        """These rows, in the groups that `offsets` gives."""

    @abstractmethod
    def paired(self, rows: Ints, other: Self, other_rows: Ints) -> Floats:
        """The distance from each of `rows` to the one of `other_rows` beside it."""

    @abstractmethod
    def values(self) -> Floats:
        """A matrix whose rows, compared column by column, order these rows by value."""

    @abstractmethod
    def index(self, job: Job) -> "Index":
        """These rows, made ready for search by the method that suits them."""


class Wanted(NamedTuple):
    """The `k` nearest rows within `radius`. Equally near rows go by their place in the space."""

    k: int
    radius: float
    skip_own: bool
    """Whether query `i` is row `i`, and no neighbour of itself."""


class Found(NamedTuple):
    """Query `queries[i]` has the neighbours `offsets[i]` to `offsets[i + 1]`, nearest first."""

    queries: Ints
    offsets: Ints
    rows: Ints
    distances: Floats

    @property
    def owners(self) -> Ints:
        """Each neighbour's query."""
        return np.repeat(self.queries, np.diff(self.offsets))

    @property
    def ranks(self) -> Ints:
        """Each neighbour's place among those of its query, from 1."""
        ranks = np.arange(1, len(self.rows) + 1, dtype=np.int32)
        ranks -= np.repeat(self.offsets[:-1].astype(np.int32), np.diff(self.offsets))
        return ranks


class Index(ABC):
    """One method of exact search. A query meets only the rows of its own group."""

    space: Space
    block_size = 256
    """How many queries make a task for one thread."""
    uses_blas = False

    def schedule(self, queries: Space, job: Job) -> Ints:
        """The order in which the queries are quickest to answer, group after group."""
        return np.arange(len(queries))

    @abstractmethod
    def search(self, queries: Space, chosen: Ints, wanted: Wanted, job: Job) -> Iterator[Found]:
        """The neighbours of each of the `chosen` queries, in pieces of bounded size."""
