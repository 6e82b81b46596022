"""`kmeans`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate
from dmsql.functions.clusters.declared import CLUSTER, K
from dmsql.functions.clusters.examples import SHOPS

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_RESULT = Result(cluster="INTEGER", distance="DOUBLE")


@table_function(
    parameters=[
        p.SOURCE,
        p.features(),
        K,
        p.SEED,
        p.integer("restarts", "How many starts to try; the best is kept.", 4, high=1000),
        p.number(
            "tolerance",
            "Past 10,000 rows, stop once moving the centres lowers the cost by at most this share.",
            1e-4,
            low=0,
            below=1,
        ),
        p.integer("max_iterations", "Refuse to go on after this many rounds.", 10_000),
        p.PARTITION_BY,
        p.FIT_ON,
        p.PREFIX,
    ],
    output=[CLUSTER, Output("distance", "DOUBLE", "The Euclidean distance to its centre.")],
    example=Example(
        SHOPS,
        {"source": "shops", "features": ["x", "y"], "k": 3},
        other_paths=[
            "WITH t AS (FROM range(20000) t(x)) FROM dmsql.kmeans('t', 'x', 2)",
            "WITH t AS (FROM range(99) a(g), range(3) b(x)) "
            "FROM dmsql.kmeans('t', 'x', 2, partition_by := 'g')",
        ],
    ),
    citation="Arthur and Vassilvitskii, k-means++: The Advantages of Careful Seeding, SODA 2007.",
    keeps_rows=True,
)
def kmeans(
    call: Call,
    source: Table,
    features: Features,
    k: int,
    seed: int,
    restarts: int,
    tolerance: float,
    max_iterations: int,
) -> str:
    """Split rows into k round clusters, each around its mean.

    The search is random, and finds a local minimum of the sum of squared distances. Every row
    gets its nearest centre. With fewer than `k` different rows, each is a cluster. With `fit_on`,
    the clusters keep the numbers that they have in that table.
    """

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.engine.fit_points import fit_points
        from dmsql_udfs.clusters.kmeans import Settings, cluster, label

        fit, learned, rows, points = fit_points(rows, "features")
        settings = Settings(k, restarts, tolerance, max_iterations, seed)
        centres, clusters, distances = cluster(learned, fit.offsets, settings, rows.job)
        if rows is not fit:
            clusters, distances = label(points, rows.offsets, centres, rows.job)
        return rows.added(cluster=clusters, distance=distances)

    return annotate(call, Input(source, {"features": features}), kernel, _RESULT)
