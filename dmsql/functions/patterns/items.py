"""The three ways to give items: a row for each, a LIST of them, or several columns."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column
from dmsql.engine.sql import INTERNAL, commas, literal
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from dmsql.engine.rows import Keys, Rows
    from dmsql_udfs.patterns.baskets import Baskets

ITEM_VALUE = f"{INTERNAL}item"
"""The column of `one_item_a_row` that holds the item."""
ITEM_LIST = "a list, of `item`'s type"

BASKET = p.column(
    "basket", "Says which basket a row belongs to. Left out, each row is a basket.", None, key=True
)
ITEM = p.columns(
    "item",
    "A column of items, a LIST of them, or several columns, whose items read `column=value`.",
    key=True,
)
ITEM_AFTER_BASKET = ITEM._replace(default=None)
"""A macro's required parameters must come first, and `basket` is optional."""

SHOP = {
    "order_lines": """
        SELECT order_id, unnest(products) AS product
        FROM (VALUES
            ('A1', ['bread', 'milk']),
            ('A2', ['beer', 'bread', 'diapers', 'eggs']),
            ('A3', ['beer', 'cola', 'diapers', 'milk']),
            ('A4', ['beer', 'bread', 'diapers', 'milk']),
            ('A5', ['bread', 'cola', 'diapers', 'milk'])
        ) orders(order_id, products)"""
}
SHOP_ARGUMENTS = {"source": "order_lines", "basket": "order_id", "item": "product"}


def one_item_a_row(call: Call, source: object, item: Sequence[Column]) -> str:
    """The source with a row for each item, and with NULL for a row that has none."""
    items = commas(f"{literal(f'{column.name}=')} || {column}::VARCHAR" for column in item)
    listed = item[0] if len(item) == 1 else items
    refusal = call.error(
        f"item column {item[0]} is a LIST of STRUCTs; unnest it to a row for each, or cast it"
    )
    # `unnest` spreads a STRUCT into columns of other names, which leaves ours to the whole value.
    # The second `unnest` keeps the row of an empty list.
    return f"""(
        FROM (
            SELECT *, unnest([{listed}], recursive := true) AS {ITEM_VALUE},
                {item[0]} AS {ITEM_VALUE}, unnest([true]) AS {INTERNAL}kept
            FROM {source})
        WHERE CASE WHEN suffix(typeof({ITEM_VALUE}), ']') THEN {refusal} ELSE true END)"""


def basket_input(
    call: Call,
    source: object,
    basket: Column | None,
    item: Sequence[Column] | None,
    more: Mapping[str, object] = {},
) -> Input:
    """The columns `basket` and `item`, and `more`."""
    if item is None:
        raise InputError(f"item must be {ITEM.accepts}; got NULL")
    number = f"{INTERNAL}basket"
    if basket is None:
        source = f"(SELECT *, row_number() OVER () AS {number} FROM {source})"
    columns = {"basket": basket or number, "item": ITEM_VALUE, **more}
    return Input(one_item_a_row(call, source, item), columns, ordered=False)


def baskets_in(rows: "Rows") -> tuple["Baskets", "Keys"]:
    """In a kernel: the baskets of a `basket_input`, and their items' keys."""
    from dmsql_udfs.patterns.baskets import baskets_of

    item = rows.keys("item")
    return baskets_of(rows.keys("basket").codes[0], item.codes[0], rows.offsets), item


def examples_of(rows: "Rows", keys: "Keys", name: str) -> "pa.Array":
    """In a kernel: for each code of `keys`, column `name` in a row that has that code."""
    import numpy as np

    from dmsql_udfs.runtime.arrow import take

    examples = np.empty(len(keys.positions) + 1, np.int64)
    examples[keys.codes[0]] = np.arange(len(rows))
    return take(rows.column(name), examples[:-1])
