"""The table that `cube_build` writes and `cube_query` reads.

It has a row for each cell, and a column for each dimension and each aggregate's state. One cell of
every cuboid also describes that cuboid, so a query can choose without reading the other cells.
"""

from dmsql.engine.names import Table
from dmsql.engine.sql import commas, identifier, struct
from dmsql.engine.stored import Format
from dmsql.functions.cubes.aggregates import ALGEBRAIC
from dmsql.functions.cubes.measures import ROW_COUNT, Part

FACT_COUNT = identifier(ROW_COUNT.key)
CUBE = Format(
    "cube_build", 1, ("grouping_id", "grouped_by", "cuboid_cells", ROW_COUNT.key), FACT_COUNT
)
"""Each cuboid is sealed by itself, with the number of facts that its cells stand for."""


def stored_state(part: Part, state: str, source: Table) -> str:
    """SQL for a state as it is stored.

    DuckDB's own state type survives neither Parquet nor EXPORT DATABASE. So such a state is kept
    as text, beside a NULL of the argument's type from which `restored_state` gets its type back.
    """
    if part.aggregate is not ALGEBRAIC:
        return state
    argument = f"cast_to_type(NULL, (SELECT {part.arguments[0]} FROM {source} LIMIT 0))"
    return struct({"state": f"{state}::VARCHAR", "argument": argument})


def restored_state(part: Part, cube: Table) -> str:
    """SQL for a state, from its stored column."""
    column = identifier(part.key)
    if part.aggregate is not ALGEBRAIC:
        return column
    arguments = commas(f"{column}.argument" for _ in part.arguments)
    start = ALGEBRAIC.start.format(name=part.name, arguments=arguments, filter="")
    return f"cast_to_type({column}.state, (SELECT {start} FROM {cube} LIMIT 0))"
