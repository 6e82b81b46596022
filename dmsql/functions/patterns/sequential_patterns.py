"""dmsql.sequential_patterns"""

from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer, fetch_list
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import INTERNAL
from dmsql.functions.patterns import event_log, items, thresholds

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

PATTERNS = Result(pattern="INTEGER[][]", count="BIGINT", support="DOUBLE")

_PURCHASES = """
    FROM (VALUES
        ('ann', 1, 'phone'), ('ann', 1, 'case'), ('ann', 9, 'charger'),
        ('bob', 2, 'phone'), ('bob', 4, 'case'), ('bob', 5, 'charger'),
        ('cy', 3, 'phone'), ('cy', 3, 'case')
    ) purchases(customer, day, product)"""


class Gap(NamedTuple):
    """A length of time."""

    size: Fraction
    """In seconds, for an interval."""
    is_interval: bool


def _as_gap(value: Any) -> Gap:
    number, _, unit = p.as_text(value).partition(" ")
    if p.as_float(number) < 0 or unit not in ("", "microseconds"):
        raise ValueError
    size = Fraction(p.as_decimal(number) if p.as_float(number) else 0)
    return Gap(size / 10**6 if unit else size, is_interval=bool(unit))


MAX_GAP = p.custom(
    "max_gap",
    "The most time from one itemset to the next. A month counts as 30 days.",
    "an INTERVAL or a number, and not negative",
    _as_gap,
    None,
    encoded="""
        CASE WHEN TRY_CAST({0}::VARCHAR AS DOUBLE) IS NOT NULL THEN {0}::VARCHAR ELSE coalesce(
            epoch_us(TRY_CAST({0}::VARCHAR AS INTERVAL)) || ' microseconds', {0}::VARCHAR) END""",
)


@table_function(
    parameters=[
        p.SOURCE,
        event_log.SEQUENCE,
        event_log.TIME,
        items.ITEM,
        thresholds.MIN_SUPPORT,
        thresholds.MIN_COUNT,
        thresholds.MAX_LENGTH,
        MAX_GAP,
        p.integer(
            "max_steps", "The most events from one itemset to the next; 1 is adjacent.", None
        ),
        event_log.ORDER_BY,
        p.PARTITION_BY,
        p.MAX_ROWS,
    ],
    output=[
        Output("pattern", "a list of lists, of `item`'s type", "Sorted itemsets, in time order."),
        Output("count", "BIGINT", "The sequences that contain the pattern."),
        Output("support", "DOUBLE", "`count` as a fraction of all sequences."),
    ],
    example=Example(
        {"purchases": _PURCHASES},
        {
            "source": "purchases",
            "sequence": "customer",
            "time": "day",
            "item": "product",
            "min_count": 2,
        },
        other_paths=[
            f"WITH timed AS (SELECT * REPLACE (day::{kind} AS day) FROM purchases) "
            "FROM dmsql.sequential_patterns('timed', 'customer', 'day', 'product', 1, max_gap := 1)"
            for kind in ("BIGINT", "DOUBLE")
        ],
    ),
    citation="Pei and others, PrefixSpan, ICDE 2001; "
    "Srikant and Agrawal, Mining sequential patterns, EDBT 1996",
)
def sequential_patterns(
    call: Call,
    source: Table,
    sequence: Column,
    time: Column,
    item: tuple[Column, ...],
    max_length: int | None,
    max_gap: Gap | None,
    max_steps: int | None,
    order_by: tuple[Column, ...] | None,
) -> str:
    """Find what happens in the same order in many sequences.

    The rows of one sequence and time are one event, unless `order_by` tells them apart. A sequence
    contains a pattern if each of the pattern's itemsets is within an event, later than the one
    before. It counts once, however often that happens.

    A row with no sequence or no finite time takes no part. One with a NULL item is still an event.
    """
    thresholds.require_threshold(call)

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.patterns._events import events_in, gap_in_ticks
        from dmsql_udfs.patterns.lists import relabel
        from dmsql_udfs.patterns.sequences import sequential_patterns

        keys = rows.keys("item")
        events = events_in(call, rows, keys.codes[0])
        found = sequential_patterns(
            events,
            thresholds.least_counts(call, events.totals),
            rows.job,
            max_length=max_length,
            max_gap=None if max_gap is None else gap_in_ticks(rows, max_gap),
            max_steps=max_steps,
        )
        return rows.produced(
            np.bincount(found.groups, minlength=len(events.totals)),
            pattern=relabel(found.itemsets, keys.positions, rows.job),
            count=found.counts,
            support=found.counts / events.totals[found.groups],
        )

    lines = items.one_item_a_row(call, source, item)
    log = event_log.event_input(call, lines, sequence, time, order_by, items.ITEM_VALUE)
    itemset = f"{INTERNAL}itemset"
    select = {name: answer(name) for name in PATTERNS.columns}
    select["pattern"] = (
        f"list_transform({answer('pattern')}, lambda {itemset}: {fetch_list(itemset, 'item')})"
    )
    return reduce(call, log, kernel, PATTERNS, select=select)
