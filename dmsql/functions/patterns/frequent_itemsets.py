"""dmsql.frequent_itemsets"""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer, fetch_list
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.patterns import items, thresholds

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

ITEMSETS = Result(itemset="INTEGER[]", count="BIGINT", support="DOUBLE")


@table_function(
    parameters=[
        p.SOURCE,
        items.BASKET,
        items.ITEM_AFTER_BASKET,
        thresholds.MIN_SUPPORT,
        thresholds.MIN_COUNT,
        thresholds.MAX_LENGTH,
        p.choice("kind", "Which itemsets to return.", ["all", "closed", "maximal"], "all"),
        p.integer("k", "Keep only this many, the most frequent.", None),
        p.PARTITION_BY,
        p.MAX_ROWS,
    ],
    output=[
        Output("itemset", items.ITEM_LIST, "The items, sorted."),
        Output("count", "BIGINT", "The baskets that hold them all."),
        Output("support", "DOUBLE", "`count` as a fraction of all baskets."),
    ],
    example=Example(items.SHOP, {**items.SHOP_ARGUMENTS, "min_support": 0.6}),
    citation="Zaki, Scalable algorithms for association mining, IEEE TKDE 2000; "
    "Uno, Asai, Uchida and Arimura, LCM, FIMI 2003",
)
def frequent_itemsets(
    call: Call,
    source: Table,
    basket: Column | None,
    item: tuple[Column, ...] | None,
    max_length: int | None,
    kind: str,
    k: int | None,
) -> str:
    """Find the sets of items that many baskets hold.

    An itemset is closed if no larger one has the same count, and maximal if no larger one is
    frequent; `max_length` only leaves out the longer ones. With `k` no threshold is needed,
    except for maximal itemsets, and equal counts go to the shorter itemset, then by the items.

    An item counts once in a basket. A NULL item is no item, but its basket still counts. A row
    whose basket is NULL takes no part.
    """
    if k is None or kind == "maximal":
        thresholds.require_threshold(call)

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.patterns import itemsets, top_itemsets
        from dmsql_udfs.patterns.lists import relabel

        baskets, keys = items.baskets_in(rows)
        least = thresholds.least_counts(call, baskets.totals)
        if k is None:
            found = itemsets.frequent_itemsets(
                baskets, least, rows.job, kind=kind, max_length=max_length
            )
        else:
            found = top_itemsets.top_itemsets(
                baskets, least, k, rows.job, kind=kind, max_length=max_length
            )
        sizes = np.diff(np.searchsorted(found.groups, np.arange(len(least) + 1, dtype=np.int32)))
        return rows.produced(
            sizes,
            itemset=relabel(found.items, keys.positions, rows.job),
            count=found.counts,
            support=found.counts / np.repeat(baskets.totals, sizes),
        )

    select = {name: answer(name) for name in ITEMSETS.columns}
    select["itemset"] = fetch_list(answer("itemset"), "item")
    lines = items.basket_input(call, source, basket, item)
    return reduce(call, lines, kernel, ITEMSETS, select=select)
