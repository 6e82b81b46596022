"""dmsql.process_map and dmsql.process_variants"""

from collections.abc import Sequence

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Column, Table
from dmsql.engine.shapes import bounded
from dmsql.engine.sql import INTERNAL, aliased, commas, folded
from dmsql.functions.patterns import event_log
from dmsql_udfs.errors import InputError

_PARAMETERS = [
    p.SOURCE,
    event_log.SEQUENCE,
    event_log.TIME,
    p.column("activity", "What was done.", key=True),
    event_log.ORDER_BY,
    p.PARTITION_BY,
    p.MAX_ROWS,
]
_EXAMPLE = Example(
    {
        "tickets": """
            SELECT ticket, TIMESTAMP '2026-03-02' + to_hours(hours) AS happened, step
            FROM (VALUES
                ('T1', 9, 'open'), ('T1', 10, 'fix'), ('T1', 14, 'close'),
                ('T2', 9, 'open'), ('T2', 12, 'fix'), ('T2', 13, 'close'),
                ('T3', 11, 'open'), ('T3', 12, 'close')
            ) t(ticket, hours, step)"""
    },
    {"source": "tickets", "sequence": "ticket", "time": "happened", "activity": "step"},
)
_CITATION = "van der Aalst, Process Mining: Data Science in Action, Springer 2016"
_DURATION = "INTERVAL for timestamps, else DOUBLE"


@table_function(
    parameters=_PARAMETERS,
    output=[
        Output("activity", "as `activity`", "Where the edge starts; NULL for a sequence's start."),
        Output("next_activity", "as `activity`", "What came next; NULL for a sequence's end."),
        Output("count", "BIGINT", "How often, counting each repeat within a sequence."),
        Output("median_duration", _DURATION, "The median time between the two; days, for dates."),
        Output("mean_duration", _DURATION, "The mean time between them."),
    ],
    example=_EXAMPLE,
    citation=_CITATION,
)
def process_map(call: Call) -> str:
    """Count which activity directly follows which, and how long that takes.

    Events at one time go by `order_by`, and then by activity. A row with no sequence, activity or
    finite time takes no part. The edges at the start and the end have no duration.
    """
    log, groups, order = _log(call)
    columns = {
        "activity": "activity",
        "next_activity": "next_activity",
        "count": "count(*)",
        "median_duration": "median(duration)",
        "mean_duration": "avg(duration)",
    }
    edges = f"""
        WITH {INTERNAL}steps AS MATERIALIZED (
            SELECT {commas([*groups, "activity"])}, lead(activity) OVER in_order AS next_activity,
                (lead("time") OVER in_order - "time") * 1::DOUBLE AS duration,
                row_number() OVER in_order = 1 AS is_first
            FROM {log}
            WINDOW in_order AS (PARTITION BY {commas([*groups, "sequence"])} ORDER BY {order}))
        SELECT {_select(call, columns)}
        FROM (
            SELECT * EXCLUDE (is_first) FROM {INTERNAL}steps
            UNION ALL BY NAME
            SELECT {commas([*groups, "activity AS next_activity"])}
            FROM {INTERNAL}steps WHERE is_first)
        GROUP BY {commas([*groups, "activity", "next_activity"])}"""
    return _sorted(call, edges, "activity ASC NULLS FIRST, next_activity ASC NULLS LAST")


@table_function(
    parameters=_PARAMETERS,
    output=[
        Output("variant", "a list, of `activity`'s type", "The activities, in order."),
        Output("count", "BIGINT", "The sequences that have exactly these."),
        Output("support", "DOUBLE", "`count` as a fraction of all sequences."),
        Output("sequences", "a list, of `sequence`'s type", "Their ids, sorted."),
    ],
    example=_EXAMPLE,
    citation=_CITATION,
)
def process_variants(call: Call) -> str:
    """List the distinct paths that sequences take, the most common first.

    Events at one time go by `order_by`, and then by activity. A row with no sequence, activity or
    finite time takes no part.
    """
    log, groups, order = _log(call)
    each_group = f"PARTITION BY {commas(groups)}" if groups else ""
    columns = {
        "variant": "variant",
        "count": "count(*)",
        "support": f"count(*)::DOUBLE / sum(count(*)) OVER ({each_group})",
        "sequences": "list_sort(list(sequence), 'ASC')",
    }
    variants = f"""
        SELECT {_select(call, columns)}
        FROM (
            SELECT {commas([*groups, "sequence"])}, list(activity ORDER BY {order}) AS variant
            FROM {log} GROUP BY ALL)
        GROUP BY {commas([*groups, "variant"])}"""
    return _sorted(call, variants, "variant ASC")


def _log(call: Call) -> tuple[str, Sequence[str], str]:
    """The events under names of our own, the names of `partition_by`, and the events' order."""
    source: Table = call.arguments["source"]
    sequence, time, activity = (call.arguments[name] for name in ("sequence", "time", "activity"))
    groups = _numbered("group", call.partition_by)
    ties = _numbered("tie", call.arguments["order_by"] or ())
    moment = _subtractable(time)
    columns = aliased(
        {**groups, **ties, "sequence": sequence, "time": moment, "activity": activity}
    )
    timed = event_log.timed_rows(call, source, sequence, time)
    order = commas(f"{key} ASC NULLS LAST" for key in ['"time"', *ties, "activity"])
    return f"(SELECT {columns} FROM {timed} WHERE {activity} IS NOT NULL)", list(groups), order


def _subtractable(time: Column) -> str:
    """The time, in a type whose differences are elapsed time and don't overflow."""
    # Text has no `-`. As a timestamp it gets past the binder, to the refusal that names it.
    stand_ins = {"VARCHAR": "TIMESTAMP", "TIMESTAMPTZ": "TIMESTAMP"}
    stand_ins |= dict.fromkeys(["TINYINT", "SMALLINT", "INTEGER"], "BIGINT")
    moment = str(time)
    for old, new in stand_ins.items():
        moment = f"replace_type({moment}, NULL::{old}, NULL::{new})"
    in_utc = f"make_timestamp(epoch_us(TRY_CAST({time} AS TIMESTAMPTZ)))"
    return f"""
        CASE WHEN typeof({time}) = 'TIMESTAMP WITH TIME ZONE' THEN cast_to_type({in_utc}, {moment})
        ELSE {moment} END"""


def _numbered(stem: str, columns: Sequence[Column]) -> dict[str, Column]:
    return {f"{INTERNAL}{stem}_{index}": column for index, column in enumerate(columns)}


def _select(call: Call, columns: dict[str, str]) -> str:
    groups = _numbered("group", call.partition_by)
    for key in call.partition_by:
        if folded(key.name) in columns:
            raise InputError(f"partition_by column {key} has a result column's name; rename it")
    return aliased({**{key.name: name for name, key in groups.items()}, **columns})


def _sorted(call: Call, query: str, ties: str) -> str:
    groups = (f"{key} ASC NULLS LAST" for key in call.partition_by)
    return f"{bounded(call, query)} ORDER BY {commas([*groups, 'count DESC', ties])}"
