"""`cluster_quality`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Column, Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.clusters.examples import SHOPS
from dmsql.functions.similarity import metrics

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_INTERNAL = [
    Output("clusters", "BIGINT", "The number of clusters."),
    Output("noise", "BIGINT", "The rows in cluster -1."),
    Output("cohesion", "DOUBLE", "The sum of squares within clusters; lower is tighter."),
    Output("separation", "DOUBLE", "The sum of squares between them; higher is farther apart."),
    Output("silhouette", "DOUBLE", "The mean silhouette width, from -1 to 1."),
    Output("silhouette_rows", "BIGINT", "The rows on which it was measured."),
]
_EXTERNAL = [
    Output("adjusted_rand_index", "DOUBLE", "With `truth`: 1 if they agree, about 0 by chance."),
    Output("purity", "DOUBLE", "With `truth`: the share of rows in their cluster's main class."),
]
_RESULT = Result(**{name: kind for name, kind, _ in [*_INTERNAL, *_EXTERNAL]})


@table_function(
    parameters=[
        p.SOURCE,
        p.features(doc=metrics.FEATURES_DOC, of=["source"]),
        p.column("cluster", "Each row's cluster.", key=True),
        p.column("truth", "Each row's known class.", None, key=True),
        metrics.METRIC,
        *metrics.METRIC_OPTIONS,
        p.integer(
            "sample_size", "The most rows on which to measure the silhouette.", 20_000, low=2
        ),
        p.SEED,
        p.PARTITION_BY,
    ],
    output=[*_INTERNAL, *_EXTERNAL],
    example=Example(
        {"sites": f"SELECT *, x > 5 AS site, y > 5 OR x > 15 AS chain FROM ({SHOPS['shops']})"},
        {"source": "sites", "features": ["x", "y"], "cluster": "site", "truth": "chain"},
    ),
    citation="Rousseeuw, Silhouettes, Journal of Computational and Applied Mathematics 20, 1987; "
    "Hubert and Arabie, Comparing Partitions, Journal of Classification 2, 1985.",
)
def cluster_quality(
    call: Call,
    source: Table,
    features: Features,
    cluster: Column,
    truth: Column | None,
    sample_size: int,
    seed: int,
) -> str:
    """Measure how tight and how far apart clusters are, and how well they match known classes.

    Rows whose cluster is NULL take no part. Noise counts only against `truth`, as one more
    cluster. Cohesion and separation need means, so they are NULL unless the metric is Euclidean.
    Past `sample_size` rows the silhouette is an estimate, from a random sample.
    """
    metric = metrics.metric_of(call)

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.clusters._quality import measure_groups

        return measure_groups(rows, metric, truth is not None, sample_size, seed)

    is_noise = f"coalesce(TRY_CAST({cluster} AS DOUBLE) = -1, false)"
    columns = {"features": features, "cluster": cluster, "is_noise": is_noise}
    clustered = Input(
        f"(SELECT * FROM {source} WHERE {cluster} IS NOT NULL)",
        {**columns, "truth": truth} if truth else columns,
    )
    select = {name: answer(name) for name, *_ in _INTERNAL + (_EXTERNAL if truth else [])}
    return reduce(call, clustered, kernel, _RESULT, sides=metric.sides, select=select)
