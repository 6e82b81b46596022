"""`cure`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Features, Table
from dmsql.engine.shapes import annotate
from dmsql.functions.clusters.declared import CLUSTER, LABELS, K, check_sample_size
from dmsql.functions.clusters.examples import SHOPS

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows


@table_function(
    parameters=[
        p.SOURCE,
        p.features(),
        K,
        p.integer("representatives", "How many scattered points stand for a cluster.", 10),
        p.number("shrink", "How far they move toward its mean.", 0.3, low=0, high=1),
        p.integer("sample_size", "The most rows to merge: 5,000, or 50 a cluster if more.", None),
        p.SEED,
        p.integer("sample_parts", "Start by merging this many parts of the sample apart.", 1),
        p.flag("remove_outliers", "Keep slowly growing clusters out of the merging.", True),
        p.PARTITION_BY,
        p.PREFIX,
    ],
    output=[CLUSTER],
    example=Example(
        SHOPS,
        {"source": "shops", "features": ["x", "y"], "k": 3},
        other_paths=["FROM dmsql.cure('shops', ['x', 'y'], 2, sample_size := 6)"],
    ),
    citation="Guha, Rastogi and Shim, CURE: An Efficient Clustering Algorithm for Large "
    "Databases, SIGMOD 1998.",
    keeps_rows=True,
)
def cure(
    call: Call,
    source: Table,
    features: Features,
    k: int,
    representatives: int,
    shrink: float,
    sample_size: int | None,
    seed: int,
    sample_parts: int,
    remove_outliers: bool,
) -> str:
    """Find k clusters that may be long, or differ in size, despite noise between them.

    Past `sample_size` rows the result is approximate: a random sample is merged, and each row
    joins the cluster with the nearest representative. Outliers join one in the same way, so no
    row is noise. They are removed only from a sample with at least 30 rows a cluster. With fewer
    than `k` different rows, each is a cluster.
    """
    size = sample_size or max(5000, 50 * k)
    check_sample_size(size, k)

    def kernel(rows: "Rows") -> "Answer":
        from dmsql_udfs.clusters.cure import Settings, cure

        rows, points = rows.points("features")
        settings = Settings(k, representatives, shrink, size, seed, sample_parts, remove_outliers)
        return rows.added(cluster=cure(points, rows.offsets, settings, rows.job))

    return annotate(call, Input(source, {"features": features}), kernel, LABELS)
