"""dmsql.periodic_patterns."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer, fetch
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.patterns.thresholds import MAX_LENGTH, MIN_CONFIDENCE
from dmsql.functions.series.arguments import FILL, STEP, TIME, series_input

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

PATTERNS = Result(pattern="BIGINT[]", count="BIGINT", confidence="DOUBLE", is_full="BOOLEAN")
LETTERS = {
    "letters": """
        SELECT i AS position, 'xyzxywxqzxyzpyzx'[i] AS letter FROM range(1, 17) t(i)"""
}


@table_function(
    parameters=[
        p.SOURCE,
        TIME,
        p.column("item", "What happened at that time; NULL for nothing.", key=True),
        p.integer("period", "The steps in a period.", high=10**6),
        MIN_CONFIDENCE._replace(doc="The least share of the periods that a pattern is in."),
        MAX_LENGTH,
        p.choice("kind", "As in `frequent_itemsets`.", ["all", "closed", "maximal"], "all"),
        STEP,
        p.choice(
            FILL.name,
            "`'zero'` leaves a missing step empty; `'skip'` closes the gap.",
            ["zero", "skip"],
            None,
        ),
        p.PARTITION_BY,
        p.MAX_ROWS,
    ],
    output=[
        Output("pattern", "list of `item`", "The item at each phase, or NULL for any."),
        Output("count", "BIGINT", "The periods that match."),
        Output("confidence", "DOUBLE", "Their share of the whole periods."),
        Output("is_full", "BOOLEAN", "Whether every phase has an item."),
    ],
    example=Example(
        LETTERS,
        {
            "source": "letters",
            "time": "position",
            "item": "letter",
            "period": 3,
            "min_confidence": 0.6,
        },
    ),
    citation="Han, Dong and Yin, Efficient mining of partial periodic patterns, ICDE 1999",
)
def periodic_patterns(
    call: Call,
    source: Table,
    time: Column,
    item: Column,
    period: int,
    min_confidence: float,
    max_length: int | None,
    kind: str,
) -> str:
    """Find what recurs at the same phases of a period.

    Periods count from the series' first row, and a last one that is cut short is left out.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.series._reading import require_length, timeline_of
        from dmsql_udfs.runtime.arrays import Ragged
        from dmsql_udfs.runtime.arrow import to_arrow
        from dmsql_udfs.series import periodic

        keys = rows.keys("value")
        # Codes travel as values, one up, so that both NULL and a filled step mean no item.
        timeline = timeline_of(call, rows, keys.codes[0].astype(np.float64) + 1)
        require_length(timeline, period, f"period := {period}")
        items, goal = timeline.values.astype(np.int64) - 1, (min_confidence, kind, max_length)
        found = periodic.periodic_patterns(items, timeline.offsets, period, *goal, rows.job)
        cells = found.cells.ravel()
        positions = to_arrow(keys.positions[cells], cells >= 0)
        return rows.produced(
            np.bincount(found.series, minlength=len(rows.offsets) - 1),
            pattern=Ragged(positions, np.arange(len(found.cells) + 1) * period),
            count=found.counts,
            confidence=found.confidences,
            is_full=found.is_full,
        )

    select = {name: answer(name) for name in PATTERNS.columns}
    select["pattern"] = (
        f"list_transform({answer('pattern')}, lambda cell: {fetch('cell', 'value')})"
    )
    return reduce(call, series_input(source, time, item), kernel, PATTERNS, select=select)
