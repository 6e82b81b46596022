"""The parameters and the input that every series function shares."""

import re
from fractions import Fraction
from typing import Any

from dmsql.engine import parameters as p
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.names import Column, Table

_INTERVAL = re.compile(
    r"(?:(\d+) years? ?)?(?:(\d+) months? ?)?(?:(\d+) days? ?)?(?:(\d+):(\d+):([\d.]+))?"
)


def _as_step(text: Any) -> tuple[Fraction, str]:
    """A size and its unit, from a number or from an interval as DuckDB prints it."""
    if interval := _INTERVAL.fullmatch(text):
        years, months, days, hours, minutes, seconds = map(Fraction, interval.groups("0"))
        months += 12 * years
        seconds += 3600 * hours + 60 * minutes
        if months and (days or seconds):
            raise ValueError
        size, unit = (months, "month") if months else (days, "day")
        if seconds:
            size, unit = seconds + 86_400 * days, "second"
    else:
        size, unit = Fraction(repr(p.as_float(text))), "number"
    if size <= 0:
        raise ValueError
    return size, unit


TIME = p.column("time", "A date, timestamp or number. Rows may come in any order.")
VALUE = p.column("value", "A number.")
SERIES = p.column("series", "Says which series a row belongs to.", key=True)
STEP = p.custom(
    "step",
    "The time from one value to the next. By default it is inferred for each series.",
    "a positive number, or an INTERVAL of months or of days and less",
    _as_step,
    None,
    encoded="""CASE WHEN TRY_CAST({0}::VARCHAR AS DOUBLE) IS NOT NULL THEN {0}::VARCHAR
        ELSE coalesce(TRY_CAST({0}::VARCHAR AS INTERVAL)::VARCHAR, {0}::VARCHAR) END""",
)
FILL = p.choice(
    "fill",
    "What a step with no value gets; `'skip'` closes the gap. By default it is an error.",
    ["zero", "interpolate", "skip"],
    None,
)
SPACING = (STEP, FILL)
NORMALIZE = p.flag("normalize", "Compare shapes: give each a mean of 0 and a spread of 1.", True)


def series_input(source: Table, time: Column, value: Column, **more: object) -> Input:
    """The input that `_reading.timeline_of` reads."""
    utc_minutes = f"""CASE WHEN typeof({time}) = 'TIMESTAMP WITH TIME ZONE'
        THEN (date_part('timezone', {time}::TIMESTAMPTZ) // 60)::SMALLINT END"""
    columns = {"time": time, "utc_minutes": utc_minutes, "value": value, **more}
    return Input(source, columns, ordered=False)


def as_time(column: str) -> str:
    """SQL for a result column that holds times as text, in the type of the input's time."""
    return f"cast_to_type({answer(column)}, {fetch('1', 'time')})"
