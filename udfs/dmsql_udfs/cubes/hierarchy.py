"""A concept hierarchy, read from a lookup table.

The table has a column for each level, coarse to fine, or the columns `child` and `parent`. Either
may be ragged. Values are compared as text, since the levels of one hierarchy can differ in type.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Ints, Ragged, offsets_of
from dmsql_udfs.runtime.arrow import take, to_arrow, to_numpy, validity

OTHER = "Other"
"""What a value with no parent climbs to."""

NO_NODE = -1
MAX_LEVELS = 256


@dataclass(frozen=True)
class Hierarchy:
    """A forest. Nodes are numbered by level and then by name, so a parent precedes its children.

    With a column for each level, one name on two levels is two nodes, as New York is.
    """

    names: pa.Array
    parents: Ints
    """Each node's parent, or `NO_NODE`."""
    levels: Ints
    """Each node's level, from 0 for the coarsest. A ragged branch skips levels or ends early."""
    depths: Ints
    """How many ancestors each node has."""
    level_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.parents)

    def find(self, values: pa.Array) -> Ints:
        """The finest node that has each text as its name; `NO_NODE` for NULL or an unknown text."""
        finest_first = take(self.names, np.arange(len(self))[::-1])
        places = _places(values, finest_first)
        return np.where(places < 0, NO_NODE, len(self) - 1 - places)

    def climb(self, nodes: Ints, level: int) -> Ints:
        """Each node's finest ancestor (or itself) on `level` or above; else `NO_NODE`."""
        climbed = np.array(nodes, np.int64)
        moving = np.flatnonzero(climbed >= 0)
        while len(moving := moving[self.levels[climbed[moving]] > level]):
            climbed[moving] = self.parents[climbed[moving]]
            moving = moving[climbed[moving] >= 0]
        return climbed

    def labels(self, nodes: Ints) -> pa.Array:
        """The nodes' names, with `OTHER` for `NO_NODE`."""
        names = pa.concat_arrays([self.names, to_arrow([OTHER])])
        return take(names, np.where(nodes < 0, len(self), nodes))

    def ancestors(self, nodes: Ints) -> Ragged:
        """Each node's ancestors, nearest first. `NO_NODE` has none."""
        moving = np.flatnonzero(nodes >= 0)
        sizes = np.zeros(len(nodes), np.int64)
        sizes[moving] = self.depths[nodes[moving]]
        offsets = offsets_of(sizes)
        found = np.empty(offsets[-1], np.int64)
        current, slots = self.parents[nodes[moving]], offsets[moving]
        while (alive := current >= 0).any():
            current, slots = current[alive], slots[alive]
            found[slots] = current
            current, slots = self.parents[current], slots + 1
        return Ragged(found, offsets)


def read_hierarchy(columns: Mapping[str, pa.Array], title: str) -> Hierarchy:
    """The hierarchy in a lookup table's text columns. Errors call the table `title`.

    Repeated rows count once. A value with two parents, or a cycle, is refused by name.
    """
    by_role = {name.lower(): values for name, values in columns.items()}
    if {"child", "parent"} <= by_role.keys():
        return _from_edges(by_role["child"], by_role["parent"], title)
    if not 2 <= len(columns) <= MAX_LEVELS:
        raise InputError(
            f"{title} must have the columns child and parent, or a column for each of 2 to "
            f"{MAX_LEVELS} levels, coarse to fine; it has {len(columns)}"
        )
    return _from_levels(columns, title)


def _from_levels(columns: Mapping[str, pa.Array], title: str) -> Hierarchy:
    members = [_sorted_names(values) for values in columns.values()]
    firsts = offsets_of([len(names) for names in members])
    above = np.full(len(next(iter(columns.values()))), NO_NODE)
    children, parents = [], []
    for values, names, first in zip(columns.values(), members, firsts, strict=False):
        places = _places(values, names)
        present = places >= 0
        children.append(places[present] + first)
        parents.append(above[present])
        above = np.where(present, places + first, above)
    names = pa.concat_arrays(members)
    parent_of = _only_parents(names, np.concatenate(children), np.concatenate(parents), title)
    levels = np.repeat(np.arange(len(members)), np.diff(firsts))
    return Hierarchy(names, parent_of, levels, _depths(names, parent_of, title), tuple(columns))


def _from_edges(child: pa.Array, parent: pa.Array, title: str) -> Hierarchy:
    names = _sorted_names(child, parent)
    children, parents = _places(child, names), _places(parent, names)
    parent_of = _only_parents(names, children[children >= 0], parents[children >= 0], title)
    depths = _depths(names, parent_of, title)
    finest = max(int(depths.max(initial=0)), 1)
    # A value with neither parent nor child is no top concept: it climbs to OTHER.
    alone = (parent_of < 0) & ~np.isin(np.arange(len(names)), parent_of)
    levels = np.where(alone, finest, depths)
    order = np.argsort(levels, kind="stable")
    renumbered = np.append(np.argsort(order), NO_NODE)
    level_names = tuple(f"level {level + 1}" for level in range(finest + 1))
    return Hierarchy(
        take(names, order), renumbered[parent_of[order]], levels[order], depths[order], level_names
    )


def _only_parents(names: pa.Array, children: Ints, parents: Ints, title: str) -> Ints:
    children, parents = children[parents >= 0], parents[parents >= 0]
    parent_of = np.full(len(names), NO_NODE)
    parent_of[children] = parents
    if len(torn := children[parent_of[children] != parents]):
        first, second = np.unique(parents[children == torn.min()])[:2]
        raise InputError(
            f"in {title}, {_quoted(names, torn.min())} has two parents, "
            f"{_quoted(names, first)} and {_quoted(names, second)}; a value may have only one"
        )
    return parent_of


def _depths(names: pa.Array, parents: Ints, title: str) -> Ints:
    """By pointer doubling, which leaves the nodes under a cycle pointing into it."""
    depths = (parents >= 0).astype(np.int64)
    jumps = parents.copy()
    for _ in range(len(parents).bit_length()):
        moving = np.flatnonzero(jumps >= 0)
        depths[moving] += depths[jumps[moving]]
        jumps[moving] = jumps[jumps[moving]]
    if len(circling := jumps[jumps >= 0]):
        raise InputError(
            f"{title} has a cycle: {_quoted(names, circling.min())} is its own ancestor; "
            "a top value must have NULL as its parent, or no row"
        )
    if depths.max(initial=0) >= MAX_LEVELS:
        raise InputError(f"{title} has {depths.max() + 1} levels, and the limit is {MAX_LEVELS}")
    return depths


def _sorted_names(*columns: pa.Array) -> pa.Array:
    values = pa.concat_arrays([column.cast(pa.large_string()) for column in columns])
    names = pc.unique(values).drop_null()
    return names.take(pc.sort_indices(names))


def _places(values: pa.Array, names: pa.Array) -> Ints:
    found = pc.index_in(values.cast(pa.large_string()), names)
    return np.where(validity(found), to_numpy(found), NO_NODE).astype(np.int64)


def _quoted(names: pa.Array, node: int | np.integer) -> str:
    return f"'{names[int(node)].as_py()[:80]}'"
