"""dmsql.forecast."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.series.arguments import SPACING, TIME, VALUE, as_time, series_input
from dmsql.functions.series.examples import SALES, SALES_ARGUMENTS

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

FORECASTS = Result(time="VARCHAR", forecast="DOUBLE", low="DOUBLE", high="DOUBLE")
MODELS = ["auto", "additive", "multiplicative"]

_BYTES_PER_ROW = 250


@table_function(
    parameters=[
        p.SOURCE,
        TIME,
        VALUE,
        p.integer("horizon", "How many steps ahead."),
        p.integer(
            "period",
            "The steps in a season, or 1 for none. By default the calendar's, or if time is a "
            "number, the strongest that `periods` finds.",
            None,
            high=2**40,
        ),
        p.choice("model", "Whether trend, season and errors add or multiply.", MODELS, "auto"),
        p.number("level", "How often the interval should hold the truth.", 0.95, above=0, below=1),
        *SPACING,
        p.PARTITION_BY,
        p.MAX_ROWS,
    ],
    output=[
        Output("time", "as `time`", "A step after the series' last value."),
        Output("forecast", "DOUBLE", "The median of what may come."),
        Output("low", "DOUBLE", "The interval's lower end."),
        Output("high", "DOUBLE", "Its upper end."),
    ],
    example=Example(SALES, {**SALES_ARGUMENTS, "horizon": 4}),
    citation="Hyndman, Koehler, Ord and Snyder, Forecasting with Exponential Smoothing, 2008",
)
def forecast(
    call: Call,
    source: Table,
    time: Column,
    value: Column,
    horizon: int,
    period: int | None,
    model: str,
    level: float,
) -> str:
    """Forecast a series from its level, trend and season, with intervals.

    It averages three exponential smoothing models, and keeps the season only where the series has
    two periods and bears it out. A series of one value has no interval and, unless `step` is given,
    no future times: those columns are NULL.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.series import _reading as reading
        from dmsql_udfs.runtime.arrow import nan_as_null, to_arrow
        from dmsql_udfs.series import forecasts

        job, timeline = rows.job, reading.timeline_of(call, rows)
        present = np.diff(timeline.offsets) > 0
        job.limit_rows(int(present.sum()) * horizon, "shorten horizon")
        job.reserve(len(present) * horizon * _BYTES_PER_ROW, "the forecast", "shorten horizon")
        if model == "multiplicative":
            reading.require_positive(rows, timeline)
        if period and period > 1:
            reading.require_length(timeline, 2 * period, f"period := {period}")
        periods = (
            np.full(len(present), period) if period else forecasts.likely_periods(timeline, job)
        )
        found = forecasts.forecast(*timeline.series, periods, horizon, model, level, job)
        middle, low, high = (nan_as_null(column[present].ravel()) for column in found)
        lasts = np.repeat(timeline.offsets[1:][present] - 1, horizon)
        times = timeline.texts_at(lasts, np.arange(len(lasts)) % horizon + 1)
        has_step = np.repeat(timeline.times.steps.sizes[present] > 0, horizon)
        return rows.produced(
            present * horizon, time=to_arrow(times, has_step), forecast=middle, low=low, high=high
        )

    select = {name: answer(name) for name in FORECASTS.columns} | {"time": as_time("time")}
    return reduce(call, series_input(source, time, value), kernel, FORECASTS, select=select)
