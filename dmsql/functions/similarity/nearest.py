"""One query against a table: `knn` and `range_query`."""

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Column
from dmsql.engine.shapes import without_clashes
from dmsql.engine.sql import INTERNAL, commas, identifier, literal
from dmsql.functions.similarity.examples import SHOPS
from dmsql.functions.similarity.measuring import measured
from dmsql.functions.similarity.metrics import FEATURES_DOC, METRIC, METRIC_OPTIONS
from dmsql.functions.similarity.query import QUERY, QUERY_TABLE, RADIUS, require_radius

_ASKED = [p.SOURCE, p.features(doc=FEATURES_DOC, of=("source", "query_table")), QUERY]
_OPTIONS = [QUERY_TABLE, *METRIC_OPTIONS, p.PARTITION_BY._replace(of=("source",)), p.PREFIX]
_MEASURED = [
    Output("<the source's columns>", "as they are", "The row."),
    Output("distance", "DOUBLE", "Its distance from the query."),
]
_MOST_IN_HEAP = 1000
_ARGUMENTS = {"source": "shops", "features": ["x", "y"], "query": [1, 1]}


@table_function(
    parameters=[
        *_ASKED,
        p.integer("k", "How many rows to give. NULL ranks them all.", 10, nullable=True),
        METRIC,
        p.flag("with_ties", "Also give the rows as near as the k-th; ties share a rank.", False),
        *_OPTIONS,
    ],
    output=[*_MEASURED, Output("rank", "BIGINT", "From 1, nearest first.")],
    example=Example(SHOPS, {**_ARGUMENTS, "k": 3}),
)
def knn(call: Call, k: int | None, with_ties: bool, prefix: str) -> str:
    """The k rows nearest to a query, exactly, nearest first.

    Equally near rows go by their values, from the first column on. There are fewer than k if the
    source has no more. A row with a NULL or non-finite feature takes no part.
    """
    distance, rank = identifier(f"{prefix}distance"), identifier(f"{prefix}rank")
    rows = without_clashes(call, f"({measured(call)})", [f"{prefix}rank"])
    order = f"{distance} ASC NULLS LAST, COLUMNS(*) ASC NULLS LAST"
    keys = call.partition_by
    if k and not (keys or with_ties):
        rows = f"(SELECT * FROM {rows} ORDER BY {order} LIMIT {k})"
    groups = f"PARTITION BY {commas(keys)}" if keys else ""
    if k and (keys or with_ties) and k <= _MOST_IN_HEAP:
        rows = _within_kth(rows, distance, keys, k)
    if with_ties:
        ranking = f"rank() OVER ({groups} ORDER BY {distance} ASC)"
    else:
        whole_row = "row(*COLUMNS(*)) ASC NULLS LAST"
        ranking = f"row_number() OVER ({groups} ORDER BY {distance} ASC, {whole_row})"
    return f"""
        SELECT * FROM (SELECT *, {ranking} AS {rank} FROM {rows} WHERE isfinite({distance}))
        WHERE {f"{rank} <= {k}" if k else "true"}
        ORDER BY {commas([*(f"{key} ASC NULLS LAST" for key in keys), order])}"""


@table_function(
    parameters=[*_ASKED, RADIUS, METRIC, *_OPTIONS],
    output=_MEASURED,
    example=Example(SHOPS, {**_ARGUMENTS, "radius": 2}),
)
def range_query(call: Call, radius: float | None, prefix: str) -> str:
    """The rows within a radius of a query, exactly, in source order.

    A row with a NULL or non-finite feature takes no part.
    """
    within = f"{identifier(f'{prefix}distance')} <= {literal(require_radius(radius))}"
    return f"SELECT * FROM ({measured(call)}) WHERE {within}"


def _within_kth(rows: str, distance: str, keys: tuple[Column, ...], k: int) -> str:
    """The rows as near as their group's k-th, which spares the rest a sort."""
    whole, own, bound = (f"{INTERNAL}{name}" for name in ("measured", "own", "bound"))
    matches = [f"{own}.{key} IS NOT DISTINCT FROM {bound}.{key}" for key in keys]
    kth = commas([*keys, f"min({distance}, {k})[-1] AS {distance}"])
    return f"""(
        WITH {whole} AS MATERIALIZED {rows}
        SELECT {own}.* FROM {whole} {own} JOIN (SELECT {kth} FROM {whole} GROUP BY ALL) {bound}
        ON {" AND ".join([*matches, f"{own}.{distance} <= {bound}.{distance}"])})"""
