"""One query as a kernel's rows, in the types and the groups of the source that it meets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dmsql.engine import numeric
from dmsql.engine.inputs import GROUP
from dmsql.engine.parameters import as_float, shown
from dmsql.engine.rows import Rows
from dmsql.engine.sql import folded, identifier
from dmsql.functions.similarity.query import Query, unequal_widths
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Ragged
from dmsql_udfs.runtime.arrow import is_list, is_text, to_arrow


def from_table(table: Rows) -> dict[str, pa.Array]:
    """The features of the one row of `query_table`."""
    if len(table) != 1:
        raise InputError(
            f"query_table must hold one row; got {len(table)}. "
            "knn_join and range_join take many queries"
        )
    features = table.column("features")
    return dict(zip(features.type.names, features.flatten(), strict=True))


def from_values(query: Query, features: pa.StructType, by_size: bool) -> dict[str, pa.Array]:
    """The argument `query` as a value for each feature.

    With `by_size` a number is a quantity, which needn't fit its column's type.
    """
    if isinstance(query, dict):
        values = in_order(query, features.names)
    elif len(features) == 1 and is_list(features[0].type) and not _is_wrapped(query):
        values = [list(query)]
    else:
        values = list(query)
    if len(values) != len(features):
        raise InputError(unequal_widths(len(values), len(features)))
    columns = {}
    for field, value in zip(features, values, strict=True):
        try:
            columns[field.name] = _typed(value, field.type, by_size)
        except (ValueError, TypeError, ArithmeticError, pa.ArrowException):
            raise InputError(
                f"query must hold a value like those of column {identifier(field.name)}; "
                f"got {shown(value)}"
            ) from None
    return columns


def as_rows(query: dict[str, pa.Array], source: Rows) -> Rows:
    """The query, once in each of the source's groups."""
    names, count = source.type("features").names, len(source.offsets) - 1
    features = to_arrow(dict(zip(names, in_order(query, names), strict=True)))
    columns = {"features": features}
    if count != 1:
        groups = np.arange(count, dtype=np.int32)
        columns = {"features": features.take(to_arrow(groups * 0)), GROUP: to_arrow(groups)}
    return Rows(columns, {"features": "query"}, source.job, source.query, count)


def in_order(named: dict[str, Any], names: Sequence[str]) -> list[Any]:
    """The values for these features."""
    values = {folded(name): value for name, value in named.items()}
    if missing := [name for name in names if folded(name) not in values]:
        raise InputError(f"the query has no value for column {identifier(missing[0])}")
    return [values[folded(name)] for name in names]


def _is_wrapped(query: Sequence[Any]) -> bool:
    """Whether the query holds a list for its one feature, rather than being that list."""
    return len(query) == 1 and isinstance(query[0], list)


def _typed(value: Any, kind: pa.DataType, by_size: bool) -> pa.Array:
    if value is None:
        return pa.nulls(1, kind)
    if isinstance(value, list) != is_list(kind):
        raise TypeError
    if isinstance(value, list):
        elements = _elements(value, kind.value_type, by_size)
        return to_arrow(Ragged(elements, np.array([0, len(value)])))
    return _elements([value], kind, by_size)


def _elements(values: list[Any], kind: pa.DataType, by_size: bool) -> pa.Array:
    if by_size and numeric.is_numeric(kind):
        sizes = [as_float(int(v) if isinstance(v, bool) else v or 0) for v in values]
        return to_arrow(np.array(sizes), np.array([v is not None for v in values], np.bool_))
    texts = to_arrow([None if value is None else str(value) for value in values])
    return texts if is_text(kind) else texts.cast(kind)
