"""dmsql.series_knn."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer, fetch
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.series.arguments import NORMALIZE, SERIES, SPACING, series_input
from dmsql.functions.series.examples import RUNS, RUNS_ARGUMENTS
from dmsql.functions.series.queries import (
    QUERY,
    QUERY_TIME,
    QUERY_VALUE,
    RADIUS,
    K,
    query_of,
    query_sides,
)
from dmsql.functions.similarity.query import QUERY_TABLE
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

NEIGHBORS = Result(series="BIGINT", distance="DOUBLE", rank="BIGINT")
METRICS = ["euclidean", "manhattan", "chebyshev", "dtw"]


@table_function(
    parameters=[
        p.SOURCE,
        SERIES,
        QUERY_TIME,
        QUERY_VALUE,
        QUERY,
        K,
        RADIUS,
        p.choice("metric", "`'dtw'` lets time stretch.", METRICS, "euclidean"),
        p.integer("band", "For `'dtw'`: the most steps that time may slip.", None, low=0),
        NORMALIZE._replace(default=False),
        QUERY_TABLE,
        *SPACING,
    ],
    output=[
        Output("series", "as `series`", "A series."),
        Output("distance", "DOUBLE", "Its distance from the query."),
        Output("rank", "BIGINT", "From 1."),
    ],
    example=Example(RUNS, {**RUNS_ARGUMENTS, "query": [0, 0.5, 0.8, 1, 0.9, 0.6], "k": 3}),
    citation="Keogh, Exact indexing of dynamic time warping, VLDB 2002",
)
def series_knn(
    call: Call,
    source: Table,
    series: Column,
    time: Column,
    value: Column,
    k: int | None,
    radius: float | None,
    metric: str,
    band: int | None,
    normalize: bool,
) -> str:
    """Find the whole series that are nearest to a query.

    Only `'dtw'` compares series of different lengths. Ties go to the lesser `series`.
    """
    if band is not None and metric != "dtw":
        raise InputError("band is only for metric := 'dtw'")

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.series import _reading as reading
        from dmsql_udfs.series import whole_matching

        timeline, positions = reading.keyed_timeline(call, rows)
        goal = whole_matching.Goal(query_of(call, rows), k, radius, metric, band, normalize)
        with reading.naming_series(rows, positions):
            nearest, distances = whole_matching.nearest_series(*timeline.series, goal, rows.job)
        ranks = np.arange(len(nearest)) + 1
        return rows.produced(series=positions[nearest], distance=distances, rank=ranks)

    select = {name: answer(name) for name in NEIGHBORS.columns}
    select["series"] = fetch(answer("series"), "series")
    rows = series_input(source, time, value, series=series)
    return reduce(call, rows, kernel, NEIGHBORS, sides=query_sides(call), select=select)
