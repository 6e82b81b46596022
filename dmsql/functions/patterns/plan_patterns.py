"""dmsql.plan_patterns"""

from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import commas, folded, literal
from dmsql.functions.cubes.lookup import hierarchy_of, hierarchy_parameter, lookup_input
from dmsql.functions.patterns import event_log, items, thresholds
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

PLANS = Result(pattern="VARCHAR", level="VARCHAR", count="BIGINT", support="DOUBLE")

_TABLES = {
    "stops": """
        SELECT trip, leg, airport
        FROM (VALUES
            ('t1', ['ALB', 'JFK', 'SPI']), ('t2', ['ALB', 'JFK', 'ORD', 'SPI']),
            ('t3', ['JFK', 'ORD', 'SPI']), ('t4', ['SPI', 'ORD']), ('t5', ['ALB', 'SPI'])
        ) trips(trip, route), unnest(route) WITH ORDINALITY legs(airport, leg)""",
    "airports": """
        FROM (VALUES ('S', 'ALB'), ('S', 'SPI'), ('L', 'JFK'), ('L', 'ORD')) t(size, airport)""",
}


def _as_level(value: Any) -> str:
    return str(value) if type(value) is int else p.as_name(value)


@table_function(
    parameters=[
        p.SOURCE,
        event_log.SEQUENCE,
        event_log.TIME,
        p.column("item", "A step of a plan."),
        hierarchy_parameter(),
        p.custom(
            "level",
            "The level to generalise to: its name, or its number from 1 for the coarsest.",
            "a level's name or number",
            _as_level,
            None,
        ),
        thresholds.MIN_SUPPORT,
        thresholds.MIN_COUNT,
        p.integer("threshold", "Without `level`: the most distinct values that it may have.", 8),
        event_log.ORDER_BY,
        p.MAX_ROWS,
    ],
    output=[
        Output("pattern", "VARCHAR", "Steps joined by `-`. `X+` is one or more, `[X]` optional."),
        Output("level", "VARCHAR", "The level of the steps; NULL without a hierarchy."),
        Output("count", "BIGINT", "The plans that the pattern matches from start to end."),
        Output("support", "DOUBLE", "`count` as a fraction of all plans."),
    ],
    example=Example(
        _TABLES,
        {
            "source": "stops",
            "sequence": "trip",
            "time": "leg",
            "item": "airport",
            "hierarchy": "airports",
            "min_support": 0.4,
        },
    ),
    citation="Han, Yang and Kim, Plan mining by divide-and-conquer, SIGMOD DMKD workshop 1999",
)
def plan_patterns(
    call: Call,
    source: Table,
    sequence: Column,
    time: Column,
    item: Column,
    hierarchy: Table | None,
    level: str | None,
    threshold: int,
    order_by: tuple[Column, ...] | None,
) -> str:
    """Summarise plans, such as itineraries, as patterns like `[S]-L+-[S]`.

    Steps climb to `level`, or else to the finest level above them that has from 2 to `threshold`
    distinct values. Each plan then gives a pattern in which runs are merged to `X+`, and another
    in which a step is optional if the pattern without it matches some plan. A step between two
    equal ones is never optional, and neither are all of a pattern's steps.

    Steps at one time go by `order_by`, and then by their text. A row with a NULL takes no part.
    """
    if level is not None and hierarchy is None:
        raise InputError("level needs a hierarchy; give hierarchy := 'table'")

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.patterns._events import events_in
        from dmsql_udfs.patterns import plans
        from dmsql_udfs.runtime.arrays import Ragged, offsets_of
        from dmsql_udfs.runtime.arrow import take, to_arrow
        from dmsql_udfs.runtime.codes import encode

        keys = rows.keys("item")
        events = events_in(call, rows, keys.codes[0])
        names, level_name = items.examples_of(rows, keys, "item"), None
        if hierarchy:
            tree = hierarchy_of(rows.sides["hierarchy"], hierarchy)
            chosen = (
                plans.choose_level(names, tree, threshold)
                if level is None
                else _level_number(level, tree.level_names)
            )
            names, level_name = plans.generalised(names, tree, chosen), tree.level_names[chosen]
        (codes,), examples = encode([names], rows.job)
        steps = Ragged(codes[events.item], offsets_of(np.bincount(events.sequences[events.event])))
        least = thresholds.least_counts(call, events.totals)[0]
        found = plans.plan_patterns(steps, take(names, examples).to_pylist(), least, rows.job)
        return rows.produced(
            pattern=found.texts,
            level=take(to_arrow([level_name]), np.zeros_like(found.counts)),
            count=found.counts,
            support=found.counts / events.totals[0],
        )

    present = f"(SELECT * FROM {source} WHERE {item} IS NOT NULL)"
    log = event_log.event_input(call, present, sequence, time, order_by, f"{item}::VARCHAR")
    sides = {"hierarchy": lookup_input(hierarchy)} if hierarchy else {}
    return reduce(call, log, kernel, PLANS, sides=sides)


def _level_number(level: str, names: tuple[str, ...]) -> int:
    numbers = {str(number + 1): number for number in range(len(names))}
    numbers |= {folded(name): number for number, name in enumerate(names)}
    if folded(level) not in numbers:
        raise InputError(
            f"level must be one of {commas(map(literal, names))}, or from 1 to {len(names)}; "
            f"got {literal(level)}"
        )
    return numbers[folded(level)]
