"""The levels through which one attribute can climb, from its own values up to ANY."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.cubes import ranges
from dmsql_udfs.cubes.hierarchy import Hierarchy
from dmsql_udfs.cubes.members import combined, count_of, entropy, examples_of, numbered
from dmsql_udfs.cubes.rungs import DAY, MONTH, QUARTER, REMOVED, TOP, WIDTH_OF_ONE, YEAR
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints
from dmsql_udfs.runtime.arrow import take, to_numpy

ANY = "ANY"

_SPAN_PER_MEMBER = 100
"""Ranges may leave gaps, as around an outlier, but are never so narrow as to be nearly all gap."""


class Column(NamedTuple):
    """One column of an attribute."""

    name: str
    members: Ints
    texts: pa.Array


class Attribute(NamedTuple):
    """A hierarchy of columns, coarse to fine, for some cells."""

    columns: Sequence[Column]
    kind: str
    """Of the coarsest column: 'number', 'date', 'timestamp' or 'other'."""
    values: Floats
    """That column as a number, as yyyymmdd, or as a node of `hierarchy`."""
    present: Flags
    """False where `values` is NULL."""
    hierarchy: Hierarchy | None

    def distinct(self) -> tuple["Attribute", Ints]:
        """The attribute for one cell of each kind, and which of those each cell is like."""
        members = (column.members for column in self.columns)
        kinds = combined([numbered(self.values), self.present, *members], len(self.values))
        at = examples_of(kinds)
        columns = [Column(name, keys[at], take(texts, at)) for name, keys, texts in self.columns]
        return self._replace(
            columns=columns, values=self.values[at], present=self.present[at]
        ), kinds


@dataclass
class Level:
    """One step of a ladder."""

    name: str
    rung: int
    members: Ints
    """Each cell's member."""
    describe: Callable[[Ints], Sequence[str | None]]
    """From one cell of each member, the members' labels."""
    is_range: bool = False

    @cached_property
    def size(self) -> int:
        """How many members there are."""
        return count_of(self.members)

    @cached_property
    def labels(self) -> Sequence[str | None]:
        """Each member's label."""
        return self.describe(examples_of(self.members))


def lowest_rung(attribute: Attribute, threshold: int) -> int:
    """The first rung with at most `threshold` members. More facts can only raise it."""
    for levels in (_column_levels(attribute), _levels_above(attribute, threshold)):
        for level in levels:
            if level.size <= threshold:
                return level.rung
    return REMOVED


def ladder(attribute: Attribute, weights: Floats, threshold: int, lowest: int) -> list[Level]:
    """Nested levels, from rung `lowest` on, with at most `threshold` members. The last is ANY.

    A number takes equal widths or orders of magnitude, whichever starts with more entropy.
    """
    columns = _nested([], _column_levels(attribute), threshold, lowest)
    levels = _nested(columns, _levels_above(attribute, threshold), threshold, lowest)
    if attribute.kind == "number":
        by_magnitude = _nested(columns, _magnitude_levels(attribute), threshold, TOP)
        levels = max(
            (levels, by_magnitude),
            key=lambda each: [entropy(level.members, weights) for level in each[len(columns) :]][
                :1
            ],
        )
    return [*levels, Level(ANY, REMOVED, np.zeros(len(weights), np.int64), lambda cells: [ANY])]


def _nested(below: list[Level], more: Iterable[Level], threshold: int, lowest: int) -> list[Level]:
    levels = list(below)
    for level in more:
        if level.rung < lowest or level.size > threshold or (level.is_range and level.size == 1):
            continue
        if not levels or (level.size < levels[-1].size and _contains(level, levels[-1])):
            levels.append(level)
    return levels


def _contains(coarse: Level, fine: Level) -> bool:
    return bool((coarse.members[examples_of(fine.members)][fine.members] == coarse.members).all())


def _column_levels(attribute: Attribute) -> Iterator[Level]:
    for height in range(len(attribute.columns), 0, -1):
        path = attribute.columns[:height]
        members = combined((column.members for column in path), len(attribute.values))
        yield Level(path[-1].name, TOP + 1 - height, members, partial(_path_labels, path))


def _path_labels(path: Sequence[Column], cells: Ints) -> list[str | None]:
    """The finest column's values, each with its ancestors where it would be ambiguous."""
    finest_first = (take(column.texts, cells).to_pylist() for column in reversed(path))
    members = list(zip(*finest_first, strict=True))
    uses = Counter(member[0] for member in members)
    labels = []
    for member in members:
        name, *above = ("NULL" if text is None else text for text in member)
        labels.append(f"{name} ({', '.join(above)})" if uses[member[0]] > 1 else member[0])
    return labels


def _levels_above(attribute: Attribute, threshold: int) -> Iterator[Level]:
    if attribute.hierarchy is not None:
        yield from _lookup_levels(attribute, attribute.hierarchy)
    elif attribute.kind == "number":
        yield from _range_levels(attribute, _finite(attribute), threshold, WIDTH_OF_ONE, "")
    elif attribute.kind in ("date", "timestamp"):
        yield from _date_levels(attribute, threshold)


def _lookup_levels(attribute: Attribute, hierarchy: Hierarchy) -> Iterator[Level]:
    nodes = _finite(attribute).astype(np.int64)
    for rung, level in enumerate(range(len(hierarchy.level_names) - 2, -1, -1)):
        named = pc.dictionary_encode(hierarchy.labels(hierarchy.climb(nodes, level)))
        keys = to_numpy(named.indices).astype(np.float64)
        label = partial(lambda names, key: names[int(key)].as_py(), named.dictionary)
        yield _level(attribute, hierarchy.level_names[level], rung, keys, label)


def _date_levels(attribute: Attribute, threshold: int) -> Iterator[Level]:
    days = _finite(attribute)
    years, months = np.divmod(days // 100, 100)
    if attribute.kind == "timestamp":
        yield _level(attribute, "day", DAY, days, partial(_date_label, "{:04}-{:02}-{:02}"))
    yield _level(attribute, "month", MONTH, days // 100 * 100, partial(_date_label, "{:04}-{:02}"))
    quarters = years * 10_000 + (months + 2) // 3 * 100
    yield _level(attribute, "quarter", QUARTER, quarters, partial(_date_label, "{:04}-Q{}"))
    yield _level(attribute, "year", YEAR, years * 10_000, partial(_date_label, "{:04}"))
    for level in _range_levels(attribute, years, threshold, YEAR, " years"):
        if level.rung > YEAR:
            yield level


def _date_label(pattern: str, yyyymmdd: float) -> str:
    year, rest = divmod(int(yyyymmdd), 10_000)
    return pattern.format(year, *divmod(rest, 100))


def _range_levels(
    attribute: Attribute, values: Floats, threshold: int, rung_of_one: int, unit: str
) -> Iterator[Level]:
    for step in ranges.steps(values, _SPAN_PER_MEMBER * threshold):
        name = f"ranges of {ranges.as_text(ranges.width(step))}{unit}"
        label = partial(ranges.range_label, step=step)
        keys = ranges.range_numbers(values, step)
        yield _level(attribute, name, rung_of_one + step, keys, label, is_range=True)


def _magnitude_levels(attribute: Attribute) -> Iterator[Level]:
    values = _finite(attribute)
    exponents = ranges.exponents(values)
    for floor in np.unique(exponents[values != 0]).tolist():
        keys = np.where(values < 0, -1.0, 1.0) * np.maximum(exponents - floor + 2, 1)
        label = partial(ranges.magnitude_label, floor=floor)
        yield _level(attribute, "powers of ten", WIDTH_OF_ONE, keys, label, is_range=True)


def _finite(attribute: Attribute) -> Floats:
    return attribute.values[np.isfinite(attribute.values)]


def _level(
    attribute: Attribute,
    name: str,
    rung: int,
    finite_keys: Floats,
    label: Callable[[float], str],
    *,
    is_range: bool = False,
) -> Level:
    """A level with a member for each key. NULL, NaN and the infinities stay as they are."""
    keys = attribute.values.copy()
    keys[np.isfinite(keys)] = finite_keys

    def describe(cells: Ints) -> list[str | None]:
        return [
            (label(key) if np.isfinite(key) else str(key)) if present else None
            for key, present in zip(keys[cells], attribute.present[cells], strict=True)
        ]

    members = combined([numbered(keys), attribute.present], len(keys))
    return Level(name, rung, members, describe, is_range)
