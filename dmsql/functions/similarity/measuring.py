"""The SQL that gives each row of a source its distance from one query."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dmsql.engine.call import Call
from dmsql.engine.inputs import Input
from dmsql.engine.result import BatchResult, Result
from dmsql.engine.shapes import Kernel, annotate, stream
from dmsql.functions.similarity.formulas import measured_in_sql
from dmsql.functions.similarity.metrics import NUMERIC, Metric, metric_of
from dmsql.functions.similarity.query import require_one_query, unusable_query
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_DISTANCE = Result(distance="DOUBLE")
_BATCH_DISTANCE = BatchResult(distance="DOUBLE")


def measured(call: Call) -> str:
    """The source's rows and `distance`, which is NULL or infinite if a row takes no part."""
    source, features, query, table = (
        call.arguments[name] for name in ("source", "features", "query", "query_table")
    )
    require_one_query(query, table)
    metric = metric_of(call)
    if in_sql := measured_in_sql(call, metric.name):
        return in_sql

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
