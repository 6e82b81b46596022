"""dmsql.motifs."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.series.arguments import SPACING, TIME, VALUE, as_time, series_input
from dmsql.functions.series.examples import SENSOR, SENSOR_ARGUMENTS

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_TIMES = ["start_time", "end_time", "neighbor_start_time", "neighbor_end_time"]
MOTIFS = Result(**dict.fromkeys(_TIMES, "VARCHAR"), distance="DOUBLE", rank="BIGINT")


@table_function(
    parameters=[
        p.SOURCE,
        TIME,
        VALUE,
        p.integer("width", "The steps in a shape.", low=3, high=2**40),
        p.integer("k", "The most shapes to give.", 3),
        p.choice("kind", "The best repeated, or the most unusual.", ["motif", "discord"], "motif"),
        *SPACING,
        p.PARTITION_BY,
    ],
    output=[
        Output("start_time", "as `time`", "The shape's first step."),
        Output("end_time", "as `time`", "Its last."),
        Output("neighbor_start_time", "as `time`", "The first step of its closest match."),
        Output("neighbor_end_time", "as `time`", "The last."),
        Output("distance", "DOUBLE", "The normalised Euclidean distance between the two."),
        Output("rank", "BIGINT", "From 1."),
    ],
    example=Example(SENSOR, {**SENSOR_ARGUMENTS, "width": 10}),
    citation="Yeh and others, Matrix Profile I, ICDM 2016",
)
def motifs(
    call: Call, source: Table, time: Column, value: Column, width: int, k: int, kind: str
) -> str:
    """Find the shapes that a series repeats most closely, or those that it never repeats.

    The search is exact, and takes time in the square of a series' length. Windows that start within
    a quarter of `width` of each other count as one. Ties go to the earlier.
    """

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.series import _reading as reading
        from dmsql_udfs.series.motifs import find_motifs
        from dmsql_udfs.series.windows import exclusion_zone

        timeline = reading.timeline_of(call, rows)
        reading.require_length(timeline, width + exclusion_zone(width) + 1, f"width := {width}")
        pairs, sizes = find_motifs(*timeline.series, width, k, kind == "discord", rows.job)
        return rows.produced(
            sizes,
            **reading.window_times(timeline, pairs.starts, width),
            **reading.window_times(timeline, pairs.neighbors, width, "neighbor_"),
            distance=pairs.distances,
            rank=reading.ranks(sizes),
        )

    select = {name: as_time(name) if name in _TIMES else answer(name) for name in MOTIFS.columns}
    return reduce(call, series_input(source, time, value), kernel, MOTIFS, select=select)
