"""The two ways to give one query: `query` holds its values, and `query_table` names a table."""

from decimal import Decimal
from typing import Any

from dmsql.engine import parameters as p
from dmsql.engine.names import Table
from dmsql_udfs.errors import InputError

Query = tuple[Any, ...] | dict[str, Any]
"""The values in the order of the features, or by column name."""


def _as_query(value: Any) -> Query:
    named = isinstance(value, dict)
    values = tuple(value.values() if named else value if isinstance(value, list) else [value])
    for each in values:
        for part in each if isinstance(each, list) else [each]:
            if not isinstance(part, str | int | float | Decimal | None):
                raise TypeError
    return dict(value) if named else values


QUERY = p.custom(
    "query",
    "The values to look for: a list in the order of the features, or a struct by column name.",
    "a list of values, or a struct of them",
    _as_query,
    None,
)
QUERY_TABLE = p.table("query_table", "Take the query from this table's same columns.", None)
RADIUS = p.number("radius", "The greatest distance, inclusive. It must be given.", None, low=0)
"""It follows an optional parameter, so its declaration can't require it."""


def require_radius(radius: float | None) -> float:
    """The argument of `RADIUS`."""
    if radius is None:
        raise InputError(f"radius must be {RADIUS.accepts}; got NULL")
    return radius


def require_one_query(query: object, query_table: Table | None) -> None:
    """Refuse a call that gives both `query` and `query_table`, or neither."""
    if (query is None) == (query_table is None):
        got = "neither" if query is None else "both"
        raise InputError(f"give either query or query_table; got {got}")


def unusable_query(metric: str) -> str:
    """The refusal of a query that would take no part as a row."""
    zeros = ", and under metric 'cosine' not only zeros" if metric == "cosine" else ""
    return f"the query must hold finite values and no NULL{zeros}"


def unequal_widths(query: object, row: object) -> str:
    """The refusal of a query of the wrong length."""
    return f"the query has {query} values, but a row has {row}"
