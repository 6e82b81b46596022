"""The SQL that gives each row of a source its distance from one query."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column
from dmsql.engine.result import BatchResult, Result
from dmsql.engine.shapes import Kernel, annotate, extend, stream
from dmsql.engine.sql import commas, literal
from dmsql.functions.similarity.metrics import NUMERIC, Metric, metric_of
from dmsql.functions.similarity.query import require_one_query, unequal_widths, unusable_query
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_DISTANCE = Result(distance="DOUBLE")
_BATCH_DISTANCE = BatchResult(distance="DOUBLE")
_NUMBER = r"(BOOLEAN|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))"
_MOST_TERMS = 200
"""DuckDB limits the depth of an expression."""
_LARGEST_IN_SQL = 1e100


def measured(call: Call) -> str:
    """The source's rows and `distance`, which is NULL or not finite if a row takes no part."""
    source, features, query, table = (
        call.arguments[name] for name in ("source", "features", "query", "query_table")
    )
    require_one_query(query, table)
    metric = metric_of(call)
    if formula := _formula(call, metric):
        return extend(call, source, {"distance": formula})

    def start(sides: Mapping[str, "Rows"]) -> Kernel:
        return lambda rows: _measure(call, metric, rows, sides)

    rows, sides = Input(source, {"features": features}), metric.sides
    if table:
        sides["query_table"] = Input(table, rows.columns, ordered=False, partitioned=False)
    if metric.name in NUMERIC:
        return stream(call, rows._replace(partitioned=False), start, _BATCH_DISTANCE, sides=sides)
    # These metrics encode all the rows together.
    return annotate(call, rows, lambda rows: start(rows.sides)(rows), _DISTANCE, sides=sides)


def _measure(call: Call, metric: Metric, rows: "Rows", sides: Mapping[str, "Rows"]) -> "Answer":
    import numpy as np

    from dmsql.functions.similarity import _query_rows

    if "query_table" in sides:
        query = _query_rows.from_table(sides["query_table"])
    else:
        by_size = metric.name in (*NUMERIC, "gower")
        query = _query_rows.from_values(call.arguments["query"], rows.type("features"), by_size)
    (rows, space), (asked, asking) = metric.spaces(rows, _query_rows.as_rows(query, rows))
    if not len(rows):
        return rows.added(distance=np.empty(0))
    if not len(asking):
        raise InputError(unusable_query(metric.name))
    queries = asked.offsets[rows.groups]
    rows = rows.where(compared := queries < asked.offsets[rows.groups + 1])
    return rows.added(distance=space.paired(np.flatnonzero(compared), asking, queries[compared]))


def _formula(call: Call, metric: Metric) -> str | None:
    """The distance in plain SQL, for the calls that have such a form. It rounds as kernels do."""
    columns, query = call.arguments["features"].columns, call.arguments["query"]
    if not (columns and isinstance(query, tuple) and len(query) > 1):
        return None
    try:
        point = [p.as_float(value) for value in query]
    except (TypeError, ValueError, ArithmeticError):
        return None
    if max(map(abs, point)) > _LARGEST_IN_SQL:
        return None
    if len(columns) == 1 and metric.name == "euclidean":
        return _from_list(call, columns[0], point)
    if len(columns) == len(point) <= _MOST_TERMS:
        return _from_columns(call, metric, columns, point)
    return None


def _from_columns(
    call: Call, metric: Metric, columns: tuple[Column, ...], point: list[float]
) -> str | None:
    gaps = [f"({c}::DOUBLE - {literal(value)})" for c, value in zip(columns, point, strict=True)]
    if metric.name == "euclidean":
        distance = f"sqrt({' + '.join(f'{gap} * {gap}' for gap in gaps)})"
    elif metric.name == "manhattan":
        distance = " + ".join(f"abs{gap}" for gap in gaps)
    else:
        return None
    guards = " ".join(_unless_typed(call, column, _NUMBER, "numbers") for column in columns)
    return f"CASE {guards} ELSE {distance} END"


def _from_list(call: Call, column: Column, point: list[float]) -> str:
    vector, count = f"{column}::DOUBLE[]", len(point)
    guard = _unless_typed(call, column, rf"{_NUMBER}\[\d*\]", f"lists of {count} numbers")
    unequal = call.error(unequal_widths(count, "{}"), f"len({vector})")
    # As text, a long list binds quickly.
    asked = f"{literal(f'[{commas(point)}]')}::DOUBLE[]"
    # One NULL element anywhere in a batch makes `list_distance` fail for all of it.
    filled = f"list_transform({vector}, lambda element: coalesce(element, 'nan'::DOUBLE))"
    return f"""
        CASE {guard} WHEN len({vector}) <> {count} THEN {unequal}
        ELSE coalesce(try(list_distance({vector}, {asked})), list_distance({filled}, {asked}))
        END"""


def _unless_typed(call: Call, column: Column, pattern: str, wanted: str) -> str:
    """A branch of a CASE that refuses a column of another type. It is folded while planning."""
    message = f"column {column} must hold {wanted}".replace("{}", "{ }")
    refusal = call.error(f"{message}, but is {{}}", f"typeof({column})")
    return f"WHEN NOT regexp_full_match(typeof({column}), {literal(pattern)}) THEN {refusal}"
