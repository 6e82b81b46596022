"""`cube` and `rollup`."""

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Table
from dmsql.engine.sql import aliased, commas
from dmsql.functions.cubes.arguments import DIMENSIONS, MEASURES, MIN_COUNT
from dmsql.functions.cubes.cells import CUBOID, base_cells, cascade, grouping_sets
from dmsql.functions.cubes.examples import SALES
from dmsql.functions.cubes.iceberg import iceberg_cells
from dmsql.functions.cubes.lattice import MAX_CUBOIDS, Dimensions
from dmsql.functions.cubes.measures import Measure, States, refuse_repeated_names
from dmsql_udfs.errors import InputError

_PRUNE_ABOVE_CUBOIDS = 64
"""With no more cuboids than this, computing every cell is quicker than searching."""

_CITATION = (
    "Gray et al., Data Cube: A Relational Aggregation Operator Generalizing Group-By, Cross-Tab, "
    "and Sub-Totals, Data Mining and Knowledge Discovery, 1997"
)
_OUTPUT = [
    Output("<dimensions>", "as `dimensions`", "The cell's members; NULL where rolled up."),
    Output("<measures>", "as in plain SQL", "The measures over the cell's facts."),
    Output("grouping_id", "BIGINT", "SQL's `GROUPING` over the dimensions in order."),
]


@table_function(
    parameters=[
        p.SOURCE,
        DIMENSIONS,
        MEASURES,
        MIN_COUNT,
        p.integer("max_dimensions", "Group by at most this many hierarchies at once.", None),
        p.MAX_ROWS,
    ],
    output=_OUTPUT,
    example=Example(
        SALES,
        {"source": "sales", "dimensions": ["region", "item"], "measures": ["sum(units) AS units"]},
        other_paths=[
            "WITH t AS (SELECT i % 2 a, i b, i c, i d, i e, i f, i g FROM range(99) r(i)) "
            "FROM dmsql.cube('t', ['a', 'b', 'c', 'd', 'e', 'f', 'g'], 'sum(a)', min_count := 9)"
        ],
    ),
    citation=f"{_CITATION}; Beyer and Ramakrishnan, Bottom-Up Computation of Sparse and Iceberg "
    "CUBEs, SIGMOD 1999",
)
def cube(
    call: Call,
    source: Table | str,
    dimensions: Dimensions,
    measures: tuple[Measure, ...],
    min_count: int,
    max_dimensions: int | None,
) -> str:
    """Aggregate by every combination of the dimensions' levels.

    Each cuboid equals one plain GROUP BY. A real NULL is a member like any other, and
    `grouping_id` tells it from a subtotal. In a large, sparse cube a cell under `min_count` is
    never split further. Rows come in no fixed order.
    """
    refuse_repeated_names(dimensions.columns, measures, ["grouping_id"])
    # An unread count costs time, and beside a DISTINCT aggregate nearly doubles it.
    states = States(measures, counted=min_count > 1)
    count = dimensions.cuboid_count(max_dimensions)
    if min_count > 1 and count > _PRUNE_ABOVE_CUBOIDS:
        cells = iceberg_cells(call, source, dimensions, states, min_count, max_dimensions)
    elif count > MAX_CUBOIDS:
        raise InputError(
            f"these dimensions make {count:,} cuboids, and the limit is {MAX_CUBOIDS:,}; "
            "set a low max_dimensions or a min_count above 1, or group columns into hierarchies"
        )
    elif states.roll_up and count == dimensions.cuboid_count():
        base = base_cells(source, dimensions, states)
        cells = cascade(call, base, dimensions, states, min_count)
    else:
        cells = grouping_sets(call, source, dimensions, states, min_count, max_dimensions)
    values = aliased({**states.values, "grouping_id": CUBOID})
    return f"SELECT {commas(dimensions.columns)}, {values} FROM ({cells})"


@table_function(
    parameters=[p.SOURCE, DIMENSIONS, MEASURES, MIN_COUNT, p.MAX_ROWS],
    output=_OUTPUT,
    example=Example(
        SALES,
        {
            "source": "sales",
            "dimensions": ["region", "country"],
            "measures": ["sum(units) AS units"],
        },
    ),
    citation=_CITATION,
)
def rollup(
    call: Call,
    source: Table | str,
    dimensions: Dimensions,
    measures: tuple[Measure, ...],
    min_count: int,
) -> str:
    """Aggregate by every prefix of the dimensions: subtotals, then the grand total.

    This is `cube` over one hierarchy that holds all the columns in order.
    """
    return cube(call, source, Dimensions((dimensions.columns,)), measures, min_count, None)
