"""The parameters and rows of every function that reads sequences of events."""

from collections.abc import Sequence

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column

SEQUENCE = p.column("sequence", "Says which sequence, or case, a row belongs to.", key=True)
TIME = p.column("time", "When the event happened: a date, a timestamp or a number.")
ORDER_BY = p.columns("order_by", "Orders the events of one time.", None)


def timed_rows(call: Call, source: object, sequence: Column, time: Column) -> str:
    """The rows that have a sequence and a finite time."""
    kind = f"typeof({time})"
    refusal = call.error(
        f"time column {time} must hold dates, timestamps or numbers; it is {{}}, so cast it", kind
    )
    is_finite = f"""
        CASE WHEN {kind} IN ('FLOAT', 'DOUBLE') THEN isfinite(TRY_CAST({time} AS DOUBLE))
            WHEN {kind} SIMILAR TO 'DATE|TIMESTAMP[^]]*' THEN isfinite(TRY_CAST({time} AS DATE))
            WHEN {kind} SIMILAR TO '.*INT|U?INTEGER|DECIMAL[^]]*' THEN {time} IS NOT NULL
            ELSE {refusal} END"""
    return f"(SELECT * FROM {source} WHERE {sequence} IS NOT NULL AND {is_finite})"


def event_input(
    call: Call,
    source: object,
    sequence: Column,
    time: Column,
    order_by: Sequence[Column] | None,
    item: object,
) -> Input:
    """The rows from which `_events.events_in` reads."""
    ties = {f"order_{index}": column for index, column in enumerate(order_by or ())}
    columns = {"sequence": sequence, "time": time, "item": item, **ties}
    return Input(timed_rows(call, source, sequence, time), columns, ordered=False)
