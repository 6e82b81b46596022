"""`sessions`: a visitor's events, cut at each long pause."""

import re
from typing import Any, NamedTuple

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Column, Table
from dmsql.engine.shapes import prefixed, without_clashes
from dmsql.engine.sql import INTERNAL, aliased, commas, literal
from dmsql.engine.type_names import INSTANT, NUMBER, has_type

_ROW, _PLACE, _OPENS = (f"{INTERNAL}{name}" for name in ("row", "place", "opens"))
_ACCEPTS = "an interval that isn't negative, or such a number if `time` is a number"


class _Gap(NamedTuple):
    text: str
    is_number: bool


def _as_gap(value: Any) -> _Gap:
    if isinstance(value, str) and not re.fullmatch(r"[-+0-9.eE]+", value):
        return _Gap(value, is_number=False)
    if p.as_float(value) < 0:
        raise ValueError
    return _Gap(str(p.as_decimal(value)), is_number=True)


@table_function(
    parameters=[
        p.SOURCE,
        p.columns("visitor", "The column or columns that tell visitors apart.", key=True),
        p.column("time", "When an event happened: a timestamp, date or number."),
        p.custom(
            "gap",
            "The longest pause within a session.",
            _ACCEPTS,
            _as_gap,
            "30 minutes",
        ),
        p.PREFIX,
    ],
    output=[
        Output("session", "BIGINT", "From 1 across all visitors, by visitor and then by time."),
        Output("step", "BIGINT", "The event's place in its session, from 1."),
    ],
    example=Example(
        {
            "clicks": """
                SELECT visitor, TIMESTAMP '2026-03-01 09:00' + INTERVAL (minutes) MINUTE AS seen
                FROM (VALUES ('a', 0), ('b', 5), ('a', 30), ('a', 61), ('b', 20))
                    t(visitor, minutes)"""
        },
        {"source": "clicks", "visitor": "visitor", "time": "seen"},
    ),
    citation="R. Cooley, B. Mobasher and J. Srivastava, Data preparation for mining World Wide Web "
    "browsing patterns, Knowledge and Information Systems 1(1), 1999.",
    keeps_rows=True,
)
def sessions(
    call: Call, source: Table, visitor: tuple[Column, ...], time: Column, gap: _Gap
) -> str:
    """Cut each visitor's events into sessions, wherever a pause is longer than `gap`.

    A pause of exactly `gap` stays in the session. Events at one time keep their source order. A
    row with a NULL visitor, or a time that is NULL or not finite, gets NULL.
    """
    moment, is_soon, check = (_numbers if gap.is_number else _instants)(call, time, gap.text)
    takes_part = " AND ".join(f"{each} IS NOT NULL" for each in [moment, *visitor])
    same_visitor = " AND ".join(f"{each} = lag({each}) OVER events" for each in visitor)
    continues = f"lag({takes_part}) OVER events AND {same_visitor} AND {is_soon}"
    added = {
        # DuckDB takes quadratic time for a running `count(*) FILTER`.
        "session": f"(sum({_OPENS}::INTEGER) OVER so_far)::BIGINT",
        "step": f"{_PLACE} + 1 - max({_PLACE}) FILTER ({_OPENS}) OVER so_far",
    }
    columns = prefixed(
        call,
        {name: f"CASE WHEN {_OPENS} IS NOT NULL THEN {sql} END" for name, sql in added.items()},
    )
    order = commas(f"{each} ASC" for each in [*visitor, time, _ROW])
    return f"""
        SELECT * EXCLUDE ({_ROW}, {_PLACE}, {_OPENS}), {aliased(columns)}
        FROM (
            SELECT *, row_number() OVER events AS {_PLACE},
                CASE WHEN {takes_part} THEN ({continues}) IS NOT TRUE END AS {_OPENS}
            FROM (
                SELECT *, row_number() OVER () AS {_ROW}
                FROM {without_clashes(call, source, columns)} WHERE {check})
            WINDOW events AS (ORDER BY {order}))
        WINDOW so_far AS (ORDER BY {_PLACE} ASC ROWS UNBOUNDED PRECEDING)
        ORDER BY {_ROW} ASC"""


def _numbers(call: Call, time: Column, gap: str) -> tuple[str, str, str]:
    """SQL for a row's moment, whether it is within `gap` of the last, and the check of its type."""
    # Only casts bind for every type, so that a wrong one gets a message rather than a bind error.
    is_float = f"typeof({time}) IN ('FLOAT', 'DOUBLE')"
    moment = f"CASE WHEN NOT {is_float} OR isfinite({time}::DOUBLE) THEN {time} END"
    rounded = f"CASE WHEN {is_float} THEN {time}::DOUBLE END"
    exact = f"CASE WHEN NOT {is_float} THEN {time}::DECIMAL(38, 12) END"
    is_soon = f"coalesce({_pause(exact)} <= {gap}, {_pause(rounded)} <= {gap})"
    refusal = call.error(
        "gap must be an interval, such as INTERVAL 30 MINUTE, for a time of type {}; got " + gap,
        f"typeof({time})",
    )
    return moment, is_soon, f"CASE WHEN {has_type(time, NUMBER)} THEN true ELSE {refusal} END"


def _instants(call: Call, time: Column, gap: str) -> tuple[str, str, str]:
    """As `_numbers`, for dates and timestamps. Moments and pauses are in microseconds."""
    moment = f"""CASE WHEN typeof({time}) = 'TIMESTAMP WITH TIME ZONE'
        THEN epoch_us({time}::TIMESTAMPTZ) ELSE epoch_us({time}::TIMESTAMP) END"""
    longest = f"epoch_us(TRY_CAST({literal(gap)} AS INTERVAL))"
    wrong_gap = call.error(f"gap must be {_ACCEPTS}; got {{}}", literal(gap))
    wrong_time = call.error(
        "time must be a date or timestamp, or gap a number in its units; got a time of type {}",
        f"typeof({time})",
    )
    check = f"""CASE
        WHEN ({longest} >= 0) IS NOT TRUE THEN {wrong_gap}
        WHEN NOT {has_type(time, INSTANT)} THEN {wrong_time}
        ELSE true END"""
    return moment, f"{_pause(moment)} <= {longest}", check


def _pause(moment: str) -> str:
    return f"{moment} - lag({moment}) OVER events"
