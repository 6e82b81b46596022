"""The baskets of spatial rules, by progressive refinement (Koperski and Han, SSD 1995).

Bounding boxes overstate each relation, so an item that is in no frequent pair on boxes is in no
rule, and its exact tests are never run. Each round of tests tightens the bounds for the next.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmsql_udfs.patterns.baskets import Baskets
from dmsql_udfs.patterns.itemsets import frequent_itemsets, intermediate_limit
from dmsql_udfs.runtime.arrays import Flags, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.spatial.relations import Relations

# The places of each relation among within, contains and touches, which imply the other two.
_SPANS = {
    "intersects": (0, 2),
    "within": (0, 0),
    "contains": (1, 1),
    "touches": (2, 2),
    "close_to": (0, 2),
}
"""In the order of their tests: the first narrows the candidates of the next three."""


class SpatialItem(NamedTuple):
    """A relation to some feature of a layer."""

    code: int
    layer: int
    relation: str


def spans_of(items: Sequence[SpatialItem], item_count: int) -> Ints:
    """Spans for the miner that keep an item from those that it implies."""
    spans = np.repeat(np.arange(item_count), 2).reshape(-1, 2)
    for code, layer, relation in items:
        spans[code] = item_count + 3 * layer + np.array(_SPANS[relation])
    return spans


def refined_baskets(
    plain: Baskets,
    owners: Ints,
    layers: Sequence[Relations],
    items: Sequence[SpatialItem],
    on_right: Flags,
    min_counts: Ints,
    job: Job,
) -> Baskets:
    """The `plain` baskets, with every spatial item that can be in a rule.

    Object `i` belongs to basket `owners[i]`, and `on_right` says what may be a consequent.
    """
    spans = spans_of(items, len(on_right))
    holders: dict[SpatialItem, Ints] = {}

    def baskets() -> Baskets:
        basket = np.concatenate([plain.basket, *(owners[own] for own in holders.values())])
        codes = [np.full(len(own), item.code) for item, own in holders.items()]
        item = np.concatenate([plain.item, *codes])
        return Baskets(
            basket.astype(np.int32), item.astype(np.int32), np.array([0, len(item)]), plain.totals
        )

    def useful_codes() -> set[int]:
        limit = intermediate_limit(job)
        found = frequent_itemsets(
            baskets(), min_counts, job, max_length=2, spans=spans, limit=limit
        )
        codes, offsets = found.items
        pairs = codes[offsets[:-1][np.diff(offsets) == 2, np.newaxis] + np.arange(2)]
        return set(pairs[on_right[pairs].any(axis=1)].ravel().tolist())

    for item in items:
        holders[item] = np.unique(layers[item.layer].possible(item.relation))
    for relation in _SPANS:
        waiting = [item for item in items if item.relation == relation]
        if relation not in ("intersects", "close_to"):
            holders |= {item: np.unique(layers[item.layer].possible(relation)) for item in waiting}
        useful = useful_codes() if waiting else set()
        for item in waiting:
            del holders[item]
            if item.code in useful:
                pairs, _ = layers[item.layer].holding_for_nearest(relation)
                holders[item] = np.unique(pairs.objects)
    return baskets()
