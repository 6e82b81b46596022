"""dmsql.subsequence_search."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.series.arguments import NORMALIZE, SPACING, as_time, series_input
from dmsql.functions.series.examples import SENSOR, SENSOR_ARGUMENTS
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

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

MATCHES = Result(start_time="VARCHAR", end_time="VARCHAR", distance="DOUBLE", rank="BIGINT")


@table_function(
    parameters=[
        p.SOURCE,
        QUERY_TIME,
        QUERY_VALUE,
        QUERY,
        K,
        RADIUS,
        NORMALIZE,
        QUERY_TABLE,
        *SPACING,
        p.PARTITION_BY,
    ],
    output=[
        Output("start_time", "as `time`", "The match's first step."),
        Output("end_time", "as `time`", "Its last."),
        Output("distance", "DOUBLE", "Its Euclidean distance from the query."),
        Output("rank", "BIGINT", "From 1."),
    ],
    example=Example(SENSOR, {**SENSOR_ARGUMENTS, "query": [0, 5, 9, 10, 9, 5, 0], "k": 3}),
    citation="Rakthanmanon and others, Searching and mining trillions of subsequences, KDD 2012",
)
def subsequence_search(
    call: Call,
    source: Table,
    time: Column,
    value: Column,
    k: int | None,
    radius: float | None,
    normalize: bool,
) -> str:
    """Find the stretches of a series that are nearest to a query.

    The search is exact. Matches are taken nearest first, the earlier of equals first, and each
    rules out the windows that start within a quarter of the query's length of it.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.series import _reading as reading
        from dmsql_udfs.series.subsequences import search_windows

        timeline, query = reading.timeline_of(call, rows), query_of(call, rows)
        reading.require_length(timeline, len(query), "the query")
        starts, distances = search_windows(*timeline.series, query, k, radius, normalize, rows.job)
        sizes, times = (
            np.diff(starts.offsets),
            reading.window_times(timeline, starts.values, len(query)),
        )
        return rows.produced(sizes, **times, distance=distances, rank=reading.ranks(sizes))

    select = {name: as_time(name) for name in ("start_time", "end_time")}
    select |= {name: answer(name) for name in ("distance", "rank")}
    rows = series_input(source, time, value)
    return reduce(call, rows, kernel, MATCHES, sides=query_sides(call), select=select)
