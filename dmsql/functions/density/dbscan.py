"""Clusters of any shape, from density."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate
from dmsql.functions.similarity.metrics import FEATURES_DOC, METRIC, METRIC_OPTIONS, metric_of

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_CLUSTERS = Result(cluster="INTEGER", is_core="BOOLEAN")
_STOPS = """
    FROM (VALUES (0, 0), (0, 1), (1, 0), (1, 1), (2, 2), (8, 8), (8, 9), (9, 8), (5, 0)) t(x, y)"""


@table_function(
    parameters=[
        p.SOURCE,
        p.features(doc=FEATURES_DOC),
        p.number("eps", "Rows this near or nearer are neighbours.", low=0),
        p.integer("min_points", "A core has this many neighbours, itself included.", 5),
        METRIC,
        *METRIC_OPTIONS,
        p.PARTITION_BY,
        p.PREFIX,
    ],
    output=[
        Output("cluster", "INTEGER", "From 0, largest first; -1 for noise."),
        Output("is_core", "BOOLEAN", "Whether the row has `min_points` neighbours."),
    ],
    example=Example(
        {"stops": _STOPS}, {"source": "stops", "features": ["x", "y"], "eps": 1.5, "min_points": 3}
    ),
    citation="Ester, Kriegel, Sander and Xu, A density-based algorithm for discovering clusters "
    "in large spatial databases with noise, 1996",
    keeps_rows=True,
)
def dbscan(call: Call, source: Table, features: Features, eps: float, min_points: int) -> str:
    """Clusters of any shape, as regions where rows lie densely, and the noise between them.

    Cores that are neighbours share a cluster. Any other row joins its nearest core within `eps`,
    the least by value if several tie, or else is noise. A row with a NULL or non-finite feature
    takes no part and gets NULL.
    """
    metric = metric_of(call)

    def kernel(rows: "Rows") -> "Answer":
        from dmsql_udfs.density import dbscan

        rows, space = metric.space(rows)
        clusters, is_core = dbscan.dbscan(space, eps, min_points, rows.job)
        return rows.added(cluster=clusters, is_core=is_core)

    rows = Input(source, {"features": features})
    return annotate(call, rows, kernel, _CLUSTERS, sides=metric.sides)
