"""Scores for how unusual each row is."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate
from dmsql.functions.similarity.metrics import FEATURES_DOC, METRIC, METRIC_OPTIONS, metric_of
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows
    from dmsql_udfs.runtime.arrays import Floats

_SCORES = Result(score="DOUBLE", is_outlier="BOOLEAN")
_THRESHOLDS = {"lof": 1.5, "zscore": 3.0, "iqr": 1.5}
_FAR_FENCE = 3
_PAYMENTS = """
    FROM (VALUES (10, 12), (11, 13), (12, 12), (13, 14), (14, 13), (12, 15), (15, 15), (40, 3))
    t(amount, hour)"""


@table_function(
    parameters=[
        p.SOURCE,
        p.features(doc=FEATURES_DOC),
        p.choice("method", "How to score a row.", ["lof", "knn", "zscore", "iqr"], "lof"),
        p.integer("k", "How many neighbours `'lof'` and `'knn'` look at.", 20),
        p.number("threshold", "The highest score that is still normal.", None, low=0),
        METRIC,
        *METRIC_OPTIONS,
        p.PARTITION_BY,
        p.PREFIX,
    ],
    output=[
        Output("score", "DOUBLE", "Higher is more unusual."),
        Output("is_outlier", "BOOLEAN", "Whether the score is above the threshold."),
    ],
    example=Example(
        {"payments": _PAYMENTS}, {"source": "payments", "features": ["amount", "hour"], "k": 3}
    ),
    citation="Breunig, Kriegel, Ng and Sander, LOF: identifying density-based local outliers, 2000",
    keeps_rows=True,
)
def outliers(
    call: Call, source: Table, features: Features, method: str, k: int, threshold: float | None
) -> str:
    """How unusual each row is, and whether it is an outlier.

    `'lof'` scores how many times denser a row's k neighbours are than the row (threshold 1.5).
    `'knn'` scores the distance to the k-th neighbour (threshold: 3 interquartile ranges above the
    scores' third quartile). `'zscore'` scores the worst feature's standard deviations from its
    mean (3), and `'iqr'` its interquartile ranges beyond the nearer quartile (1.5). A row with a
    NULL or non-finite feature, or with no neighbour, gets NULL.
    """
    metric = metric_of(call)
    if method in ("zscore", "iqr") and metric.name != "euclidean":
        raise InputError(f"method '{method}' takes no metric; got '{metric.name}'")

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.density import lof, spread

        if method in ("lof", "knn"):
            rows, space = metric.space(rows)
            by_neighbours = lof.local_outlier_factors if method == "lof" else lof.kth_distances
            scores = by_neighbours(space, k, rows.job)
        else:
            rows, points = rows.points("features")
            by_spread = spread.z_scores if method == "zscore" else spread.fence_scores
            scores = by_spread(points, rows.offsets)
        rows, scores = rows.where(~np.isnan(scores)), scores[~np.isnan(scores)]
        limit: float | Floats | None = _THRESHOLDS.get(method) if threshold is None else threshold
        if limit is None:
            low, high = spread.quartiles(scores, rows.offsets)
            limit = high + _FAR_FENCE * (high - low)
        return rows.added(score=scores, is_outlier=scores > limit)

    rows = Input(source, {"features": features})
    return annotate(call, rows, kernel, _SCORES, sides=metric.sides)
