"""Many queries at once: `knn_join` and `range_join`."""

import math
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.names import Column, Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.similarity.examples import MANY_DIMENSIONS, OTHER_METHODS, SHOPS
from dmsql.functions.similarity.metrics import FEATURES_DOC, METRIC, METRIC_OPTIONS, metric_of
from dmsql.functions.similarity.query import RADIUS, require_radius

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows
    from dmsql_udfs.runtime.arrays import Ints

_BOTH = ("source", "queries")
_TABLES = [
    p.SOURCE,
    p.column("id", "Names a row, in `source` and in `queries`.", of=_BOTH, key=True),
    p.features(doc=FEATURES_DOC, of=_BOTH),
    p.table("queries", "The rows to find neighbours for. Left out, each row meets the rest.", None),
]
_PAIR = [
    Output("query_id", "as `id`", "The query."),
    Output("id", "as `id`", "A row of the source."),
    Output("distance", "DOUBLE", "The distance between them."),
]
_PAIRS = Result(query="INTEGER", row="INTEGER", distance="DOUBLE")
_RANKED_PAIRS = Result(query="INTEGER", row="INTEGER", distance="DOUBLE", rank="INTEGER")
_ARGUMENTS = {"source": "shops", "id": "shop", "features": ["x", "y"]}


@table_function(
    parameters=[
        *_TABLES,
        p.integer("k", "How many neighbours each query gets. NULL ranks all.", 10, nullable=True),
        METRIC,
        *METRIC_OPTIONS,
        p.MAX_ROWS,
    ],
    output=[*_PAIR, Output("rank", "BIGINT", "From 1 for the query's nearest row.")],
    example=Example(SHOPS, {**_ARGUMENTS, "k": 2}, other_paths=[MANY_DIMENSIONS, *OTHER_METHODS]),
    citation="Böhm and Krebs, The k-nearest neighbour join, 2004",
)
def knn_join(call: Call, k: int | None) -> str:
    """The k nearest rows to each of many queries, exactly.

    Equally near rows go by id. A query gets fewer than k if the source has no more. A row with a
    NULL or non-finite feature takes no part.
    """
    return _join(call, _RANKED_PAIRS, k, math.inf)


@table_function(
    parameters=[
        *_TABLES,
        RADIUS,
        METRIC,
        *METRIC_OPTIONS,
        p.MAX_ROWS,
    ],
    output=_PAIR,
    example=Example(SHOPS, {**_ARGUMENTS, "radius": 2.5}),
)
def range_join(call: Call, radius: float | None) -> str:
    """Every row within a radius of each of many queries, exactly.

    Without `queries`, each pair of rows appears twice, once each way round. A row with a NULL or
    non-finite feature takes no part.
    """
    return _join(call, _PAIRS, None, require_radius(radius))


def _id_order(rows: "Rows") -> "Ints | None":
    """The order of the rows by `id`, NULL last, or None if they have it. Searches tie by place."""
    import numpy as np
    import pyarrow as pa

    from dmsql_udfs.runtime.arrow import to_numpy
    from dmsql_udfs.runtime.strings import byte_order

    ids = rows.column("id")
    if ids.type == pa.string() and not ids.null_count:
        order = byte_order(ids)
        return None if (order[1:] > order[:-1]).all() else order
    if pa.types.is_integer(ids.type) and not ids.null_count:
        keys = to_numpy(ids)
    else:
        keys = rows.keys("id").codes[0].astype(np.uint32)
    return None if (keys[1:] >= keys[:-1]).all() else np.argsort(keys, kind="stable")


def _join(call: Call, result: Result, k: int | None, radius: float) -> str:
    source: Table = call.arguments["source"]
    queries: Table | None = call.arguments["queries"]
    key: Column = call.arguments["id"]
    features: Features = call.arguments["features"]
    metric = metric_of(call)

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.similarity.neighbours import nearest

        (rows, space), *others = metric.spaces(rows, *([rows.sides["queries"]] if queries else []))
        order = _id_order(rows)
        if order is not None:
            space = space.take(order)
        positions = rows.positions(np.arange(len(rows)) if order is None else order)
        asked, asking = positions, None
        for side, asking in others:
            asked = side.positions(np.arange(len(asking)))
        if radius == math.inf and metric.name != "matrix":
            each = min(k or len(space), len(space) - (asking is None))
            rows.job.limit_rows(len(asked) * each, "lower k")
        found = nearest(space.index(rows.job), asking, rows.job, k=k, radius=radius)
        columns = {
            "query": np.repeat(asked.astype(np.int32), np.diff(found.offsets)),
            "row": positions.astype(np.int32)[found.rows],
            "distance": found.distances,
        }
        if "rank" in result.columns:
            columns["rank"] = found.ranks
        return rows.produced(**columns)

    sides = metric.sides
    if queries:
        sides["queries"] = Input(queries, {"features": features}, {"id": key})
    select = {
        "query_id": fetch(answer("query"), "queries.id" if queries else "id"),
        "id": fetch(answer("row"), "id"),
        "distance": answer("distance"),
    }
    if "rank" in result.columns:
        select["rank"] = f"{answer('rank')}::BIGINT"
    rows = Input(source, {"id": key, "features": features})
    return reduce(call, rows, kernel, result, sides=sides, select=select)
