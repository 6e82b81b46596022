"""dmsql.association_rules"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, table_function
from dmsql.engine.inputs import answer, fetch_list
from dmsql.engine.names import Column, Table
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import folded
from dmsql.functions.cubes.lookup import hierarchy_of, hierarchy_parameter, lookup_input
from dmsql.functions.patterns import items, thresholds
from dmsql.functions.patterns.rule_columns import TEXT_RULES, rule_output, rule_result

if TYPE_CHECKING:
    import pyarrow as pa

    from dmsql.engine.rows import Answer, Rows
    from dmsql_udfs.runtime.arrays import Flags

RULES = rule_result("INTEGER[]")


@table_function(
    parameters=[
        p.SOURCE,
        items.BASKET,
        items.ITEM_AFTER_BASKET,
        thresholds.MIN_SUPPORT,
        thresholds.MIN_CONFIDENCE,
        thresholds.MIN_COUNT,
        thresholds.MIN_LIFT,
        thresholds.MAX_LENGTH,
        thresholds.MAX_CONSEQUENT,
        thresholds.CONSEQUENT,
        hierarchy_parameter(),
        thresholds.MAX_ANTECEDENT,
        thresholds.ANTECEDENT,
        p.PARTITION_BY,
        p.MAX_ROWS,
    ],
    output=rule_output(items.ITEM_LIST),
    example=Example(
        items.SHOP, {**items.SHOP_ARGUMENTS, "min_support": 0.6, "min_confidence": 0.75}
    ),
    citation="Agrawal and Srikant, Fast algorithms for mining association rules, VLDB 1994; "
    "Srikant and Agrawal, Mining generalized association rules, VLDB 1995",
)
def association_rules(
    call: Call,
    source: Table,
    basket: Column | None,
    item: tuple[Column, ...] | None,
    max_length: int | None,
    max_consequent: int,
    max_antecedent: int | None,
    consequent: tuple[str, ...] | None,
    antecedent: tuple[str, ...] | None,
    hierarchy: Table | None,
) -> str:
    """Find rules of the form "baskets with these items also hold those".

    A rule's support is that of both sides together, and `max_length` counts both. Neither side
    is empty. Baskets are counted as `frequent_itemsets` counts them.

    With `hierarchy`, each basket also holds its items' ancestors, and items come back as text.
    No rule has both an item and one of its own ancestors.
    """
    thresholds.require_threshold(call)
    if max_antecedent:
        both = max_antecedent + max_consequent
        max_length = min(max_length or both, both)
    needs_text = bool(hierarchy or consequent or antecedent)
    text = {"text": f"{items.ITEM_VALUE}::VARCHAR"} if needs_text else {}
    lines = items.basket_input(call, source, basket, item, text)

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.patterns.itemsets import frequent_itemsets, intermediate_limit
        from dmsql_udfs.patterns.rules import association_rules

        job = rows.job
        baskets, keys = items.baskets_in(rows)
        names, spans = items.examples_of(rows, keys, "text") if needs_text else None, None
        if hierarchy:
            from dmsql_udfs.patterns.concepts import concepts_of

            concepts = concepts_of(names, hierarchy_of(rows.sides["hierarchy"], hierarchy))
            baskets, names, spans = concepts.added_to(baskets), concepts.names, concepts.spans
        on_left, on_right = (_allowed(names, side, item or ()) for side in (antecedent, consequent))
        if on_left is not None and on_right is not None:
            usable = np.append(on_left | on_right, False)[baskets.item]
            baskets = baskets._replace(item=np.where(usable, baskets.item, -1))
        least, limit = thresholds.least_counts(call, baskets.totals), intermediate_limit(job)
        rules = association_rules(
            frequent_itemsets(baskets, least, job, max_length=max_length, spans=spans, limit=limit),
            baskets.totals,
            job,
            min_confidence=call.arguments["min_confidence"],
            min_lift=call.arguments["min_lift"],
            max_consequent=max_consequent,
            max_antecedent=max_antecedent,
            on_right=on_right,
            on_left=on_left,
        )
        sizes = np.bincount(rules.groups, minlength=len(least))
        values = names if hierarchy else keys.positions.astype(np.int32)
        return rows.produced(sizes, **rules.columns(values))

    if hierarchy:
        return reduce(call, lines, kernel, TEXT_RULES, sides={"hierarchy": lookup_input(hierarchy)})
    select = {name: answer(name) for name in RULES.columns}
    select |= {side: fetch_list(answer(side), "item") for side in ("antecedent", "consequent")}
    return reduce(call, lines, kernel, RULES, select=select)


def _allowed(
    names: "pa.Array", listed: Sequence[str] | None, columns: Sequence[Column]
) -> "Flags | None":
    """Which items are listed, by their own text or by their column's name."""
    import numpy as np

    if listed is None:
        return None
    wanted, whole = set(listed), set(map(folded, listed))
    prefixes = tuple(f"{column.name}=" for column in columns if folded(column.name) in whole)
    texts = names.to_pylist()
    if len(columns) == 1:
        # An item that has the column's name is meant, rather than the column.
        prefixes = ("",) if prefixes and whole.isdisjoint(map(folded, texts)) else ()
    return np.array([text in wanted or text.startswith(prefixes) for text in texts], np.bool_)
