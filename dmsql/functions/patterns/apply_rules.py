"""dmsql.apply_rules"""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.cubes.lookup import hierarchy_of, hierarchy_parameter, lookup_input
from dmsql.functions.patterns import items
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows
    from dmsql_udfs.runtime.arrays import Ragged

OFFERS = Result(basket="BIGINT", rule="BIGINT", place="BIGINT", rank="BIGINT")

_SIDES = ("antecedent", "consequent")
_MEASURES = ("confidence", "lift", "support")
_RULES = """
    FROM (VALUES
        (['beer'], ['diapers'], 0.6, 1.0, 1.25),
        (['diapers'], ['beer'], 0.6, 0.75, 1.25),
        (['milk'], ['diapers'], 0.6, 0.75, 0.9375),
        (['diapers', 'milk'], ['cola'], 0.4, 0.667, 1.667)
    ) t(antecedent, consequent, support, confidence, lift)"""


@table_function(
    parameters=[
        p.table("rules", "Rules, as `association_rules` gives them.", having=_SIDES + _MEASURES),
        p.SOURCE,
        p.column("basket", "Says which basket a row belongs to.", key=True),
        items.ITEM._replace(key=False),
        p.integer("k", "The most items for a basket.", 5),
        p.column("rank_by", "The column of `rules` to rank by.", "confidence", of=["rules"]),
        hierarchy_parameter(),
        p.PARTITION_BY._replace(of=("source", "rules")),
        p.MAX_ROWS,
    ],
    output=[
        Output("basket", "as `basket`", "The basket."),
        Output("item", "as in the rules", "An item that it lacks."),
        Output("rank", "BIGINT", "From 1 for the basket's best item."),
        Output("antecedent", "as in the rules", "The left side of the best rule for the item."),
        Output("consequent", "as in the rules", "Its right side."),
        *(Output(name, "as in the rules", f"Its {name}.") for name in _MEASURES),
    ],
    example=Example({**items.SHOP, "rules": _RULES}, {"rules": "rules", **items.SHOP_ARGUMENTS}),
    citation="Sarwar, Karypis, Konstan and Riedl, Analysis of recommendation algorithms for "
    "e-commerce, EC 2000",
)
def apply_rules(
    call: Call,
    rules: Table,
    source: Table,
    basket: Column,
    item: tuple[Column, ...],
    k: int,
    rank_by: Column,
    hierarchy: Table | None,
) -> str:
    """Recommend, for each basket, the best items that it lacks.

    A rule applies to a basket that holds its whole antecedent. Items are ranked by their best
    rule: by `rank_by`, then confidence, lift and support, the highest first, and then by item.
    Of equally good rules for one item, the one with the shortest antecedent is shown.

    Give the `hierarchy` with which the rules were found, so that baskets hold their categories.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.patterns.concepts import concepts_of
        from dmsql_udfs.patterns.recommendations import recommend
        from dmsql_udfs.runtime.arrays import Ragged, offsets_of
        from dmsql_udfs.runtime.codes import encode

        given = rows.sides["rules"]
        baskets, keys = items.baskets_in(rows)
        examples = np.empty(baskets.totals.sum() + 1, np.int64)
        examples[baskets.basket] = np.arange(len(rows))
        names = items.examples_of(rows, keys, "item")
        if hierarchy:
            concepts = concepts_of(names, hierarchy_of(rows.sides["hierarchy"], hierarchy))
            baskets, names = concepts.added_to(baskets), concepts.names
        left, right = (_lists(given, side) for side in _SIDES)
        try:
            codes = encode([names, left.values, right.values], rows.job).codes
        except InputError as error:
            raise InputError(
                f"item and the rules' items differ: {error}, or give the rules' hierarchy"
            ) from None
        found = recommend(
            baskets._replace(item=np.append(codes[0], -1)[baskets.item]),
            Ragged(codes[1], left.offsets),
            Ragged(codes[2], right.offsets),
            given.groups,
            [given.numbers(name) for name in ("rank_by", *_MEASURES)],
            k,
            rows.job,
        )
        return rows.produced(
            np.diff(np.searchsorted(found.baskets, offsets_of(baskets.totals))),
            basket=rows.positions(examples[found.baskets]),
            rule=given.positions(found.rules),
            place=found.places + 1,
            rank=found.ranks,
        )

    lines = items.basket_input(call, source, basket, item)
    columns = {name: Column(name) for name in _SIDES + _MEASURES}
    listed = f"(SELECT * FROM {rules} WHERE antecedent IS NOT NULL)"
    sides = {"rules": Input(listed, {**columns, "rank_by": rank_by}, ordered=False)}
    if hierarchy:
        lines = lines._replace(columns={**lines.columns, "item": f"{items.ITEM_VALUE}::VARCHAR"})
        sides["hierarchy"] = lookup_input(hierarchy)
    of_rule = {name: fetch(answer("rule"), f"rules.{name}") for name in columns}
    select = {
        "basket": fetch(answer("basket"), "basket"),
        "item": f"{of_rule['consequent']}[{answer('place')}]",
        "rank": answer("rank"),
        **of_rule,
    }
    return reduce(call, lines, kernel, OFFERS, sides=sides, select=select)


def _lists(rules: "Rows", side: str) -> "Ragged":
    from dmsql_udfs.runtime.arrow import is_list, to_ragged

    if not is_list(rules.type(side)):
        raise InputError(
            f"the rules' {side} must be a LIST of items; it is {rules.type(side)}. Keep rules "
            "in a table or a Parquet file, since CSV turns lists into text"
        )
    return to_ragged(rules.column(side))
