"""dmsql.trend."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate
from dmsql.functions.series.arguments import SPACING, TIME, VALUE, series_input
from dmsql.functions.series.examples import SALES, SALES_ARGUMENTS

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

TRENDS = Result(trend="DOUBLE", slope="DOUBLE", r2="DOUBLE")


@table_function(
    parameters=[
        p.SOURCE,
        TIME,
        VALUE,
        p.integer("degree", "1 for a line, 2 for a parabola, and so on.", 1, low=0, high=10),
        *SPACING,
        p.PARTITION_BY,
        p.PREFIX,
    ],
    output=[
        Output("trend", "DOUBLE", "The curve at this row."),
        Output("slope", "DOUBLE", "Its slope here: per step, or per unit if time is a number."),
        Output("r2", "DOUBLE", "The share of the series' variance that it explains."),
    ],
    example=Example(SALES, SALES_ARGUMENTS),
    citation="Forsythe, Generation and use of orthogonal polynomials for data-fitting, 1957",
    keeps_rows=True,
)
def trend(call: Call, source: Table, time: Column, value: Column, degree: int) -> str:
    """Fit a line or polynomial to a series by least squares.

    A series with no more steps than `degree` gets NULL, and a constant one gets NULL for `r2`.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.series._reading import added, timeline_of
        from dmsql_udfs.series.trends import fit_trend

        timeline = timeline_of(call, rows)
        fitted, slope, r2 = fit_trend(*timeline.series, degree, rows.job)
        clock, sizes = timeline.times.clock, timeline.times.steps.sizes
        if not clock.ticks_per_day and call.arguments["fill"] != "skip":
            units = np.where(sizes > 0, sizes / 10.0**clock.decimals, 1)
            slope /= np.repeat(units, np.diff(timeline.offsets))
        return added(rows, timeline, trend=fitted, slope=slope, r2=r2)

    return annotate(call, series_input(source, time, value), kernel, TRENDS)
