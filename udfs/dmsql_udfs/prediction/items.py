"""Items: the categories, words and intervals that a row can have, numbered for each group."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from dmsql_udfs.prediction.examples import (
    NUMERIC,
    Examples,
    Feature,
    Schema,
    distinct_in_groups,
)
from dmsql_udfs.prediction.model_rows import Section, labels_of, require, singletons
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints, Ragged, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import take, to_arrow
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import inlined, lean
from dmsql_udfs.runtime.sorting import count_below
from dmsql_udfs.text.vocabulary import TermCounts

_EPOCH = datetime(1970, 1, 1)
_WRITABLE_SECONDS = 6e10
_TILE_ROWS = 256


class Items(NamedTuple):
    """Sorted by group, feature and key."""

    groups: Ints
    features: Ints
    keys: Floats
    """A value's number, or an interval's upper end, which it includes."""
    starts: Ints
    """Where the items of feature `f` in group `g` start: at index `g * feature_count + f`."""
    feature_count: int

    @property
    def offsets(self) -> Ints:
        """Where each group's items start."""
        return self.starts[:: self.feature_count]

    def where(self, keep: Flags) -> "Items":
        """Only some of the items."""
        kept = self.groups[keep], self.features[keep], self.keys[keep]
        return Items(*kept, offsets_of(keep)[self.starts], self.feature_count)


Found = tuple[Ints, Ints, Floats]
"""The group, feature and key of some items."""


def values_found(schema: Schema, examples: Examples, job: Job, min_count: int = 1) -> list[Found]:
    """The categories and words that are in at least `min_count` rows of a group."""
    of_rows, bags = examples.groups, examples.bags
    lines = [(of_rows, line) for line in examples.categories]
    holders = np.repeat(of_rows, np.diff(bags.offsets)) if len(bags.terms) else of_rows[:0]

    def find(line: tuple[Ints, Ints]) -> Found:
        groups, values, counts = distinct_in_groups(*line)
        groups, values = groups[counts >= min_count], values[counts >= min_count]
        features = np.searchsorted(schema.starts, values, "right") - 1
        return groups, features, values.astype(np.float64)

    return job.map(find, [*lines, (holders, bags.terms)])


def items_of(found: list[Found], schema: Schema, group_count: int) -> Items:
    """Number what was found."""
    groups, features, keys = (np.concatenate(parts) for parts in zip(*found, strict=True))
    groups, width = groups.astype(np.int64), len(schema.features)
    cells = groups * width + features
    order = np.lexsort((keys, cells))
    starts = offsets_of(np.bincount(cells, minlength=group_count * width))
    return Items(groups[order], features[order], keys[order], starts, width)


def itemise(examples: Examples, items: Items, job: Job) -> TermCounts:
    """Each row's items, ascending. A word counts as often as it occurs, and the rest once.

    The examples' offsets may span only some of their rows.
    """
    numbers, categories, bags, offsets = examples
    count = offsets[-1] - offsets[0]
    if not len(items.keys):
        return TermCounts(np.zeros(count + 1, np.int64), *np.empty((2, 0), np.int32))
    words = bags.offsets[offsets[-1]] - bags.offsets[offsets[0]]
    room = (len(numbers) + len(categories)) * count + words
    job.reserve(8 * room, "listing the rows' items")
    terms, counts = np.empty(room, np.int32), np.ones(room, np.int32)
    held = TermCounts(np.zeros(count + 1, np.int64), terms, counts)
    tile = np.empty((len(numbers) + len(categories), min(count, _TILE_ROWS)), np.int32)
    _itemise(examples, items.starts, items.keys, items.feature_count, tile, held)
    return TermCounts(held.offsets, held.terms[: held.offsets[-1]], held.counts[: held.offsets[-1]])


def item_columns(items: Items, schema: Schema) -> dict[str, Any]:
    """The columns that say what each item is."""
    is_interval = items.features < schema.count_of(NUMERIC)
    values = take(schema.values, np.where(is_interval, -1, items.keys).astype(np.int64))
    lows = np.append(-np.inf, items.keys)[:-1]
    lows[items.starts[items.starts < len(lows)]] = -np.inf
    described = [
        _interval(schema.features[feature], low, high)
        if value is None
        else _value(schema.features[feature], value)
        for feature, value, low, high in zip(
            items.features.tolist(),
            values.to_pylist(),
            lows.tolist(),
            items.keys.tolist(),
            strict=True,
        )
    ]
    return {
        "description": described,
        "feature": labels_of(schema, items.features),
        "number": to_arrow(items.keys, is_interval),
        "categories": singletons(values),
    }


def stored_items(section: Section, schema: Schema) -> Items:
    """The items that `item_columns` wrote, in the order of their rows."""
    features, keys, (values, offsets) = section.features(), section.number(), section.values()
    is_value = features >= schema.count_of(NUMERIC)
    require((features >= 0) & (np.diff(offsets) == is_value), "an item is malformed")
    keys[is_value] = values
    items = items_of([(section.groups, features, keys)], schema, len(section.offsets) - 1)
    require((items.features == features) & (items.keys == keys), "its items are out of order")
    return items


def ids_in_groups(members: Ints, offsets: Ints, groups: Ints, items: Items) -> Ragged:
    """The `items` column, from lists of items that belong to `groups`."""
    return Ragged(members - items.offsets[groups[owners_of(offsets)]], offsets)


def shown(feature: Feature, number: float) -> str:
    """A threshold in a description."""
    if feature.type == "date" and abs(number) < _WRITABLE_SECONDS:
        return str(_EPOCH + timedelta(seconds=number))
    return f"{number:.12g}"


def _interval(feature: Feature, low: float, high: float) -> str:
    if high == np.inf:
        return f"{feature.label} > {shown(feature, low)}"
    above = f"{shown(feature, low)} < " if low > -np.inf else ""
    return f"{above}{feature.label} <= {shown(feature, high)}"


def _value(feature: Feature, value: str) -> str:
    return f"{feature.label} {'has' if feature.type in ('set', 'words') else '='} {value}"


@inlined
def first_at_least(keys: Any, start: int, stop: int, key: Any) -> int:
    """The first place from `start` whose key is not below `key`, or else `stop`."""
    size = stop - start
    while size > 1:
        # With no branch on the keys, the processor has nothing to guess wrong.
        half = size >> 1
        start += half & -int(keys[np.uint64(start + half - 1)] < key)
        size -= half
    return start + (size > 0 and keys[np.uint64(start)] < key)


@inlined
def _find(keys: Floats, start: int, stop: int, value: int) -> int:
    if start == stop:
        return -1
    # A group that has every value of the feature needs no search.
    item = start + value - int(keys[np.uint64(start)])
    if not (start <= item < stop and keys[np.uint64(item)] == value):
        item = first_at_least(keys, start, stop, np.float64(value))
    return item if item < stop and keys[np.uint64(item)] == value else -1


@inlined
def _find_intervals(keys: Floats, start: int, stop: int, numbers: Floats, found: Ints) -> None:
    count_below(keys[start : max(stop - 1, start)], numbers, False, found)
    for row in range(len(numbers)):
        found[row] = -1 if start == stop or np.isnan(numbers[row]) else start + found[row]


@lean
def _itemise(
    examples: Examples, starts: Ints, keys: Floats, width: int, tile: Ints, held: TermCounts
) -> None:
    numbers, categories, bags, offsets = examples
    used = np.uint64(0)
    for group in range(len(offsets) - 1):
        own = starts[group * width : (group + 1) * width + 1]
        for first in range(offsets[group], offsets[group + 1], _TILE_ROWS):
            last = min(first + _TILE_ROWS, offsets[group + 1])
            for line in range(len(tile)):
                start, stop, found = own[line], own[line + 1], tile[line]
                if line < len(numbers):
                    _find_intervals(keys, start, stop, numbers[line, first:last], found)
                else:
                    for row, value in enumerate(categories[line - len(numbers), first:last]):
                        found[row] = _find(keys, start, stop, value)
            for row in range(first, last):
                for line in range(len(tile)):
                    held.terms[used] = item = tile[line, np.uint64(row - first)]
                    used += np.uint64(item >= 0)
                for cell in range(bags.offsets[np.uint64(row)], bags.offsets[np.uint64(row + 1)]):
                    item = _find(keys, own[len(tile)], own[-1], bags.terms[cell])
                    held.terms[used] = item
                    held.counts[used] = bags.counts[cell] if item >= 0 else 1
                    used += np.uint64(item >= 0)
                held.offsets[np.uint64(row - offsets[0] + 1)] = used
