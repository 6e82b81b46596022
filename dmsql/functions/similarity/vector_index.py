"""A stored index of vectors: `vector_index` builds it and `vector_search` reads it."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.names import Column, Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.stored import Format, id_sort_key, id_text
from dmsql.functions.similarity.examples import SHOPS
from dmsql.functions.similarity.metrics import NUMERIC, ORDER, metric_of, metric_parameter
from dmsql.functions.similarity.query import QUERY, QUERY_TABLE, RADIUS, require_one_query

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

INDEX = Format("vector_index", 1, columns=("hash", "data", "id"))
_SEGMENTS = Result(data="BLOB", entries="BIGINT")
_MATCHES = Result(id="VARCHAR", distance="DOUBLE", rank="BIGINT")
_CITATION = (
    "Berchtold, Böhm, Jagadish, Kriegel and Sander, Independent quantization: an index compression "
    "technique for high-dimensional data spaces, 2000"
)
_IN_DOUBLES = """
    WITH thirds AS (SELECT i, i / 3 AS x FROM range(9) t(i)),
        built AS MATERIALIZED (FROM dmsql.vector_index('thirds', 'i', 'x'))
    FROM dmsql.vector_search('built', [1])"""


@table_function(
    parameters=[
        p.SOURCE,
        p.column("id", "Names a row.", key=True),
        p.features(),
        metric_parameter(NUMERIC),
        ORDER,
    ],
    output=[
        Output("format", "VARCHAR", "The format and its version."),
        Output("seal", "BIGINT", "Shows whether the rows of a build are all there."),
        Output("hash", "VARCHAR", "The segment's SHA-256."),
        Output("data", "BLOB", "The segment."),
        Output("entries", "BIGINT", "The rows that it holds."),
        Output("id", "as `id`", "Always NULL; it keeps the type of the ids."),
    ],
    example=Example(SHOPS, {"source": "shops", "id": "shop", "features": ["x", "y"]}),
    citation=_CITATION,
)
def vector_index(call: Call, source: Table, id: Column, features: Features) -> str:
    """Build an exact index for `vector_search`, to be stored with CREATE TABLE AS.

    It holds the vectors themselves. To add rows, insert another build with the same features and
    metric. A row with a NULL or non-finite feature is left out.
    """
    metric = metric_of(call)

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.similarity._segments import built

        return built(rows, metric)

    columns = {"key": id_sort_key(str(id)), "id": id_text(str(id)), "features": features}
    rows = Input(source, columns, ordered=False)
    segments = reduce(call, rows, kernel, _SEGMENTS)
    return INDEX.sealed_segments(
        f"SELECT *, (SELECT {id} FROM {source} LIMIT 0) AS id FROM ({segments})"
    )


@table_function(
    parameters=[
        INDEX.parameter("index", "A table made by `vector_index`."),
        QUERY,
        p.integer("k", "How many rows to give. NULL gives all.", 10, nullable=True),
        RADIUS._replace(doc="The greatest distance, inclusive."),
        p.integer("skip", "Pass over this many of the nearest, to get the next page.", 0, low=0),
        QUERY_TABLE._replace(doc="Or a table of one row, with the indexed features."),
    ],
    output=[
        Output("id", "as in the index", "The row."),
        Output("distance", "DOUBLE", "Its distance from the query."),
        Output("rank", "BIGINT", "From 1, counting the rows that were skipped."),
    ],
    example=Example(
        {**SHOPS, "shop_index": "FROM dmsql.vector_index('shops', 'shop', ['x', 'y'])"},
        {"index": "shop_index", "query": [1, 1], "k": 3},
        other_paths=[_IN_DOUBLES],
    ),
    citation=_CITATION,
)
def vector_search(
    call: Call, index: Table, query_table: Table | None, k: int | None, skip: int
) -> str:
    """The k rows of a stored index that are nearest to a query, exactly, nearest first.

    It uses the index's metric, and answers from the rows as they were when indexed. Equally near
    rows go by id.
    """
    require_one_query(call.arguments["query"], query_table)

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.similarity._segments import searched

        return searched(rows, call.arguments["query"], k, call.arguments["radius"], skip)

    sides = {}
    if query_table:
        sides["query_table"] = Input(query_table, {"features": Features(None)}, ordered=False)
    select = {name: answer(name) for name in _MATCHES.columns}
    select["id"] = f"cast_to_type({answer('id')}, {fetch('1', 'id')})"
    segments = INDEX.segments(call, index)._replace(carried={"id": "id"})
    return reduce(call, segments, kernel, _MATCHES, sides=sides, select=select)
