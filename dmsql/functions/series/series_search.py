"""dmsql.series_search."""

from typing import TYPE_CHECKING

from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer, fetch
from dmsql.engine.names import Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.series.arguments import as_time
from dmsql.functions.series.examples import RUNS
from dmsql.functions.series.queries import QUERY, query_of, query_sides
from dmsql.functions.series.series_index import INDEX
from dmsql.functions.similarity.query import QUERY_TABLE, RADIUS, require_radius

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

MATCHES = Result(
    segment="BIGINT", series="BIGINT", start_time="VARCHAR", end_time="VARCHAR", distance="DOUBLE"
)


@table_function(
    parameters=[
        INDEX.parameter("index", "A table made by `series_index`."),
        QUERY,
        RADIUS,
        QUERY_TABLE._replace(doc="Or a table with the indexed time and value columns."),
    ],
    output=[
        Output("series", "as in the index", "The series that holds the match."),
        Output("start_time", "as in the index", "Its first step."),
        Output("end_time", "as in the index", "Its last."),
        Output("distance", "DOUBLE", "Its Euclidean distance from the query."),
        Output("rank", "BIGINT", "From 1, over all series."),
    ],
    example=Example(
        {**RUNS, "run_index": "FROM dmsql.series_index('runs', 'run', 'second', 'speed', 3)"},
        {"index": "run_index", "query": [0, 5, 8, 10], "radius": 0.5},
    ),
    citation="Faloutsos, Ranganathan and Manolopoulos, Fast subsequence matching, SIGMOD 1994",
)
def series_search(call: Call, index: Table, radius: float | None) -> str:
    """Find every match of a query in a stored index of series.

    The query may be of any length from the index's `width` up. The matches in each series are
    exactly those of `subsequence_search` with `k := NULL`. Ties go by series, then by time.
    """
    limit = require_radius(radius)

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.engine.segment_cache import segments_of
        from dmsql_udfs.series.trail_segments import decode, search_segments

        segments = [segment.view(decode) for segment in segments_of(rows)]
        query = query_of(call, rows, segments[0].columns) if segments else np.empty(0)
        return rows.produced(**search_segments(segments, query, limit, rows.job)._asdict())

    segments = INDEX.segments(call, index)._replace(
        carried={"series": "series", "time": "first_time"}
    )
    select = {
        "series": f"({fetch(answer('segment'), 'series')})[{answer('series')}]",
        **{name: as_time(name) for name in ("start_time", "end_time")},
        "distance": answer("distance"),
    }
    matches = reduce(call, segments, kernel, MATCHES, sides=query_sides(call), select=select)
    return f"""
        SELECT *, row_number() OVER (ORDER BY distance ASC, series ASC, start_time ASC) AS rank
        FROM ({matches}) ORDER BY rank ASC"""
