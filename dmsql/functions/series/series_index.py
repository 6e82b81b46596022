"""dmsql.series_index."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer, fetch_list
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.stored import Format, digest
from dmsql.functions.series.arguments import (
    NORMALIZE,
    SERIES,
    SPACING,
    TIME,
    VALUE,
    as_time,
    series_input,
)
from dmsql.functions.series.examples import RUNS, RUNS_ARGUMENTS

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

# The text of a TIMESTAMPTZ changes with the session's time zone.
_SERIES_TEXT = """CASE WHEN contains(typeof(series), 'TIME ZONE') THEN len(series)::VARCHAR
    ELSE series::VARCHAR END"""
INDEX = Format(
    "series_index", 1, ("hash", "series", "first_time", "data"), digest(f"hash || {_SERIES_TEXT}")
)
SEGMENTS = Result(series="BIGINT[]", first_time="VARCHAR", data="BLOB")


@table_function(
    parameters=[
        p.SOURCE,
        SERIES,
        TIME,
        VALUE,
        p.integer("width", "The steps in the shortest query that it will answer.", high=2**40),
        NORMALIZE,
        *SPACING,
    ],
    output=[
        Output("format", "VARCHAR", "The kind and version of the index."),
        Output("seal", "BIGINT", "Shows that no row is missing."),
        Output("hash", "VARCHAR", "The SHA-256 of `data`."),
        Output("series", "list of `series`", "The series in this segment."),
        Output("first_time", "as `time`", "When the first of them starts."),
        Output("data", "BLOB", "Their times and values, and the boxes."),
    ],
    example=Example(RUNS, {**RUNS_ARGUMENTS, "width": 3}),
    citation="Faloutsos, Ranganathan and Manolopoulos, Fast subsequence matching, SIGMOD 1994",
)
def series_index(
    call: Call,
    source: Table,
    series: Column,
    time: Column,
    value: Column,
    width: int,
    normalize: bool,
) -> str:
    """Build a stored index of many series for `series_search`.

    It holds the series themselves, and bounding boxes around the features of their windows. To add
    more series, insert the rows of another build.
    """

    def kernel(rows: "Rows") -> "Answer":

        from dmsql.functions.series import _reading as reading
        from dmsql_udfs.runtime.arrays import Ragged
        from dmsql_udfs.series.trail_segments import build_segments

        timeline, positions = reading.keyed_timeline(call, rows)
        reading.require_length(timeline, width, f"width := {width}")
        with reading.naming_series(rows, positions):
            edges, data = build_segments(
                timeline, width, normalize, (time.name, value.name), rows.job
            )
        first_times = timeline.texts_at(timeline.offsets[edges[:-1]])
        return rows.produced(series=Ragged(positions, edges), first_time=first_times, data=data)

    select = {
        "series": fetch_list(answer("series"), "series"),
        "first_time": as_time("first_time"),
        "data": answer("data"),
    }
    rows = series_input(source, time, value, series=series)
    return INDEX.sealed_segments(reduce(call, rows, kernel, SEGMENTS, select=select))
