"""dmsql.moving_average."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate
from dmsql.functions.series.arguments import SPACING, TIME, VALUE, series_input
from dmsql.functions.series.examples import SALES, SALES_ARGUMENTS
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

AVERAGES = Result(moving_average="DOUBLE")


@table_function(
    parameters=[
        p.SOURCE,
        TIME,
        VALUE,
        p.integer("width", "The steps in a window. Leave it out with `weights`.", None),
        p.numbers("weights", "A weight for each step, oldest first; divided by their sum.", None),
        p.flag("centered", "Centre the window on the row. Otherwise it ends there.", True),
        *SPACING,
        p.PARTITION_BY,
        p.PREFIX,
    ],
    output=[Output("moving_average", "DOUBLE", "NULL where the window isn't whole.")],
    example=Example(SALES, {**SALES_ARGUMENTS, "width": 3}),
    keeps_rows=True,
)
def moving_average(
    call: Call,
    source: Table,
    time: Column,
    value: Column,
    width: int | None,
    weights: tuple[float, ...] | None,
    centered: bool,
) -> str:
    """Smooth a series with a plain or weighted moving average.

    A centred window of even width is the mean of the two that are half a step off centre.
    """
    steps = len(weights) if weights else width
    if steps is None:
        raise InputError("give width, or weights")
    if width not in (None, steps):
        raise InputError(f"width is {width}, but there are {steps} weights")
    if weights and abs(sum(weights)) <= 1e-12 * sum(map(abs, weights)):
        raise InputError("weights must not add up to 0")

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.series._reading import added, timeline_of
        from dmsql_udfs.series import averages

        timeline = timeline_of(call, rows)
        shares = np.array(weights) if weights else None
        means = averages.moving_average(*timeline.series, steps, shares, centered, rows.job)
        return added(rows, timeline, moving_average=means)

    return annotate(call, series_input(source, time, value), kernel, AVERAGES)
