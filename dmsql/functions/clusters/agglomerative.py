"""`agglomerative`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate
from dmsql.engine.sql import literal
from dmsql.functions.clusters.declared import CLUSTER, K
from dmsql.functions.clusters.examples import SHOPS
from dmsql.functions.similarity import metrics
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_PATHS = Result(cluster="INTEGER", path="TINYINT[]")
_HEIGHTS = Result(**_PATHS.columns, heights="DOUBLE[]")


@table_function(
    parameters=[
        p.SOURCE,
        p.features(doc=metrics.FEATURES_DOC, of=["source"]),
        K,
        p.choice(
            "linkage",
            "How far apart two clusters are: by their mean, least or greatest distance, or by "
            "the sum of squares that merging them adds.",
            ["average", "single", "complete", "ward"],
            "average",
        ),
        metrics.METRIC,
        *metrics.METRIC_OPTIONS,
        p.flag("heights", "Add the column `heights`.", False),
        p.PARTITION_BY,
        p.PREFIX,
    ],
    output=[
        CLUSTER,
        Output("path", "TINYINT[]", "Its branch at each split from the root; 0 is the larger."),
        Output("heights", "DOUBLE[]", "With `heights`: the distance that each split spans."),
    ],
    example=Example(SHOPS, {"source": "shops", "features": ["x", "y"], "k": 3}),
    citation="Müllner, Modern Hierarchical, Agglomerative Clustering Algorithms, 2011.",
    keeps_rows=True,
)
def agglomerative(
    call: Call, source: Table, features: Features, k: int, linkage: str, heights: bool
) -> str:
    """Merge the closest clusters into one tree, and cut it into k clusters.

    Rows whose paths start alike are in one branch, so `path[:2]` gives up to four categories
    and `ORDER BY path` the order of a dendrogram. Of equally close pairs, the one with the least
    values merges first. With fewer than `k` rows, each is a cluster.
    """
    metric = metrics.metric_of(call)
    if linkage == "ward" and metric.name != "euclidean":
        raise InputError(f"linkage 'ward' needs metric 'euclidean'; got {literal(metric.name)}")

    def kernel(rows: "Rows") -> "Answer":
        from dmsql_udfs.clusters.agglomerative import agglomerate
        from dmsql_udfs.clusters.merge_tree import paths_of

        rows, space = metric.space(rows)
        # A space of sets orders them by how rare their items are, which other groups affect.
        is_sets = metric.name == "jaccard"
        values = (
            rows.keys("features").codes[0][:, None].astype(float) if is_sets else space.values()
        )
        clusters, tree = agglomerate(space, values, k, linkage, rows.job)
        paths, spans = paths_of(tree, len(rows), rows.job)
        return rows.added(cluster=clusters, path=paths, **({"heights": spans} if heights else {}))

    points = Input(source, {"features": features})
    return annotate(call, points, kernel, _HEIGHTS if heights else _PATHS, sides=metric.sides)
