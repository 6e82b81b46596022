"""dmsql.periods."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.series.arguments import SPACING, TIME, VALUE, series_input
from dmsql.functions.series.examples import SENSOR, SENSOR_ARGUMENTS

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

PERIODS = Result(period="DOUBLE", strength="DOUBLE")


@table_function(
    parameters=[
        p.SOURCE,
        TIME,
        VALUE,
        p.integer("k", "The most periods to give.", 3),
        *SPACING,
        p.PARTITION_BY,
    ],
    output=[
        Output("period", "DOUBLE", "In steps: a whole number wherever one fits."),
        Output("strength", "DOUBLE", "Its share of the variance around the linear trend."),
    ],
    example=Example(SENSOR, SENSOR_ARGUMENTS),
    citation="Roberts, Lehár and Dreher, Time series analysis with CLEAN, 1987",
)
def periods(call: Call, source: Table, time: Column, value: Column, k: int) -> str:
    """Find the periods of a series, strongest first.

    Harmonics count towards their period, and noise gives no rows. A period must fit into the
    series at least three times, and a faint one more often.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.series._reading import timeline_of
        from dmsql_udfs.series.periods import find_periods

        each = [own[:k] for own in find_periods(*timeline_of(call, rows).series, rows.job)]
        strengths, steps = np.reshape([period for own in each for period in own], (-1, 2)).T
        return rows.produced(list(map(len, each)), period=steps, strength=strengths)

    return reduce(call, series_input(source, time, value), kernel, PERIODS)
