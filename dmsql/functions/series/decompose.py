"""dmsql.decompose."""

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

PARTS = Result(trend="DOUBLE", cyclic="DOUBLE", seasonal="DOUBLE", irregular="DOUBLE")


@table_function(
    parameters=[
        p.SOURCE,
        TIME,
        VALUE,
        p.integer("period", "The steps in a season, such as 12 for months.", low=2, high=2**40),
        p.choice("model", "How the parts combine.", ["additive", "multiplicative"], "additive"),
        *SPACING,
        p.PARTITION_BY,
        p.PREFIX,
    ],
    output=[
        Output("trend", "DOUBLE", "A line; if multiplicative, constant growth."),
        Output("cyclic", "DOUBLE", "The slow swings of the centred moving average around it."),
        Output("seasonal", "DOUBLE", "The index of this phase of the period."),
        Output("irregular", "DOUBLE", "What is left."),
    ],
    example=Example(SALES, {**SALES_ARGUMENTS, "period": 4}),
    citation="Macaulay, The Smoothing of Time Series, 1931",
    keeps_rows=True,
)
def decompose(
    call: Call, source: Table, time: Column, value: Column, period: int, model: str
) -> str:
    """Split a series into trend, cyclic, seasonal and irregular parts.

    Trend and cycle together are the centred moving average, so `cyclic` and `irregular` are NULL
    for half a period at each end. A series shorter than two periods gets NULL throughout.
    """

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.series import _reading as reading
        from dmsql_udfs.series import decomposition

        timeline = reading.timeline_of(call, rows)
        reading.require_length(timeline, 2 * period, f"period := {period}")
        if multiplicative := model == "multiplicative":
            reading.require_positive(rows, timeline)
        parts = decomposition.decompose(*timeline.series, period, multiplicative, rows.job)
        return reading.added(rows, timeline, **parts._asdict())

    return annotate(call, series_input(source, time, value), kernel, PARTS)
