"""What every method learns from: features, their values in each row, and the targets."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmsql_udfs.runtime.arrays import Flags, Floats, Ints, owners_of
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.text.vocabulary import TermCounts

NUMERIC, CATEGORICAL, BAG = range(3)
ROLES = {
    **dict.fromkeys(["number", "date", "vector"], NUMERIC),
    **dict.fromkeys(["boolean", "category"], CATEGORICAL),
    **dict.fromkeys(["set", "words"], BAG),
}
"""How each type of feature takes part. A date is its seconds since 1970."""


class Feature(NamedTuple):
    """A column, or one element of a vector."""

    column: str
    type: str
    place: int = 0
    """In a vector, from 1."""

    @property
    def label(self) -> str:
        """What a model's rows call it."""
        return f"{self.column}[{self.place}]" if self.place else self.column


class Schema(NamedTuple):
    """The features, in the order of their roles, and the categories and words that they have."""

    features: list[Feature]
    values: pa.Array
    """Feature after feature, each in byte order. An index into this is a value's number."""
    starts: Ints

    def count_of(self, role: int) -> int:
        """How many features have a role."""
        return sum(ROLES[feature.type] == role for feature in self.features)


class Examples(NamedTuple):
    """Rows, group after group."""

    numbers: Floats
    """A line for each numeric feature, with NaN where it is missing."""
    categories: Ints
    """A line of value numbers for each categorical feature, with -1 for NULL or unknown."""
    bags: TermCounts
    """Each row's words and set members, by value number."""
    offsets: Ints

    @property
    def groups(self) -> Ints:
        """Each row's group."""
        return owners_of(self.offsets)

    @property
    def is_complete(self) -> Flags:
        """Whether each row has all its numbers."""
        return np.asarray(~np.isnan(self.numbers).any(axis=0))


class Classes(NamedTuple):
    """Group `g` has classes `offsets[g]` to `offsets[g + 1]`."""

    of_rows: Ints
    """Numbered from 0 within each group."""
    offsets: Ints

    @property
    def most(self) -> int:
        """The most classes in a group, which is the width of every table of class counts."""
        return int(np.diff(self.offsets).max())

    def tally(self, owners: Ints, count: int) -> Floats:
        """The class counts of the rows of each of `count` owners."""
        cells = owners.astype(np.int64) * self.most + self.of_rows
        return np.bincount(cells, minlength=count * self.most).reshape(count, -1).astype(float)


class Options(NamedTuple):
    """The arguments of `train` that the methods read."""

    pruning: float
    min_leaf: int | None
    max_depth: int
    k: int
    min_support: float
    max_length: int
    ridge: float
    seed: int


class Training(NamedTuple):
    """Examples with their targets. No group is empty."""

    schema: Schema
    examples: Examples
    classes: Classes
    """In a regression, one class for each group."""
    targets: Floats | None
    """Only in a regression."""
    options: Options


@lean
def blank_infinite(numbers: Floats) -> None:
    """Make infinite numbers missing."""
    for line in range(len(numbers)):
        for row in range(numbers.shape[1]):
            number = numbers[line, row]
            numbers[line, row] = number if abs(number) < np.inf else np.nan


def distinct_in_groups(groups: Ints, codes: Ints) -> tuple[Ints, Ints, Ints]:
    """The group, code and count of each pair that occurs, in order. Leaves out negative codes."""
    width = int(codes.max(initial=0)) + 2
    cells = groups.astype(np.int64) * width + codes + 1 if groups.any() else codes + np.int64(1)
    if cells.max(initial=0) < 4 * len(cells):
        counts = np.bincount(cells)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    else:
        cells, counts = np.unique(cells, return_counts=True)
    cells, counts = cells[cells % width > 0], counts[cells % width > 0]
    return cells // width, cells % width - 1, counts
