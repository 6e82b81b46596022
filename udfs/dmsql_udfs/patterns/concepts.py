"""Items together with their ancestors, for rules across the levels of a hierarchy.

Each basket gains its items' ancestors, and no itemset holds both a concept and one of its
ancestors (Srikant and Agrawal, VLDB 1995).
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.cubes.hierarchy import Hierarchy
from dmsql_udfs.patterns.baskets import Baskets
from dmsql_udfs.patterns.lists import select_lists
from dmsql_udfs.runtime.arrays import Ints, Ragged, owners_of
from dmsql_udfs.runtime.arrow import take, to_arrow, to_numpy


class Concepts(NamedTuple):
    """Items and ancestors, with codes that ascend with their names."""

    names: pa.Array
    spans: Ints
    """Each concept's first and last descendant in preorder, itself included."""
    lineages: Ragged
    """For each item, its own concept and its ancestors'."""

    def added_to(self, baskets: Baskets) -> Baskets:
        """The baskets, with each item replaced by its lineage."""
        rows = np.flatnonzero(baskets.item >= 0)
        concepts, starts = select_lists(self.lineages, baskets.item[rows])
        offsets = starts[np.searchsorted(rows, baskets.offsets)]
        basket = np.repeat(baskets.basket[rows], np.diff(starts))
        return Baskets(basket, concepts, offsets, baskets.totals)


def concepts_of(items: pa.Array, hierarchy: Hierarchy) -> Concepts:
    """The concepts of some distinct texts. One that the hierarchy lacks has no ancestors."""
    nodes = hierarchy.find(items)
    strangers = np.flatnonzero(nodes < 0)
    above = hierarchy.ancestors(nodes)
    nodes[strangers] = len(hierarchy) + np.arange(len(strangers))
    lineages = np.insert(above.values, above.offsets[:-1], nodes)
    names = pa.concat_arrays(
        [node_names(hierarchy), take(items, strangers).cast(pa.large_string())]
    )
    alone = len(hierarchy) + np.arange(len(strangers))
    spans = np.concatenate([_spans(hierarchy), np.column_stack([alone, alone])])
    order = to_numpy(pc.sort_indices(names)).astype(np.int64)
    codes = np.argsort(order).astype(np.int32)
    offsets = above.offsets + np.arange(len(above.offsets))
    return Concepts(take(names, order), spans[order], Ragged(codes[lineages], offsets))


def node_names(hierarchy: Hierarchy) -> pa.Array:
    """Each node's name. Where a finer node has it too, the level follows: `New York (state)`."""
    nodes = np.arange(len(hierarchy))
    hidden = np.flatnonzero(hierarchy.find(hierarchy.names) != nodes)
    marked = [
        f"{hierarchy.names[node].as_py()} ({hierarchy.level_names[hierarchy.levels[node]]})"
        for node in hidden.tolist()
    ]
    nodes[hidden] = len(hierarchy) + np.arange(len(hidden))
    return take(pa.concat_arrays([hierarchy.names, to_arrow(marked)]), nodes)


def _spans(hierarchy: Hierarchy) -> Ints:
    count = len(hierarchy)
    above = hierarchy.ancestors(np.arange(count))
    sizes = 1 + np.bincount(above.values, minlength=count)
    order = np.argsort(hierarchy.parents, kind="stable")
    parents, before = hierarchy.parents[order], np.cumsum(sizes[order]) - sizes[order]
    # How far each node stands after its parent: past the parent and its earlier siblings' trees.
    steps = np.empty(count, np.int64)
    steps[order] = before - before[np.searchsorted(parents, parents)] + (parents >= 0)
    inherited = np.bincount(owners_of(above.offsets), steps[above.values], count)
    firsts = steps + inherited.astype(np.int64)
    return np.column_stack([firsts, firsts + sizes - 1])
