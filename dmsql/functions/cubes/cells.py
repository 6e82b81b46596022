"""Cells: rows of dimension columns and the states of their measures."""

from dmsql.engine.names import Table
from dmsql.engine.sql import INTERNAL, commas
from dmsql.functions.cubes.lattice import Dimensions
from dmsql.functions.cubes.measures import States

CUBOID = f"{INTERNAL}cuboid"
"""The column that holds the number of a cell's cuboid."""


def base_cells(source: Table | str, dimensions: Dimensions, states: States) -> str:
    """The base cuboid, as a subquery."""
    columns = commas(dimensions.columns)
    return f"(SELECT {columns}, {states.starts} FROM {source} GROUP BY {columns})"


def cascade(base: str, dimensions: Dimensions, states: States) -> str:
    """Every cuboid, each from a parent that is one level finer.

    One GROUP BY rolls a column out of all the cuboids so far. So the plan grows with the columns,
    where that of GROUP BY CUBE grows with the cuboids.
    """
    blocks = {f"{INTERNAL}base": f"SELECT *, 0::BIGINT AS {CUBOID} FROM {base}"}
    for hierarchy in dimensions.hierarchies:
        parents, kept = _union(blocks), list(dimensions.columns)
        for column in reversed(hierarchy):
            kept.remove(column)
            name = f"{INTERNAL}block_{len(blocks)}"
            cuboid = f"{CUBOID} + {dimensions.bit(column)} AS {CUBOID}"
            blocks[name] = f"""
                SELECT {commas([*kept, cuboid])}, {states.merges}
                FROM ({parents}) GROUP BY {commas([*kept, CUBOID])}"""
            parents = f"FROM {name}"
    ctes = commas(f"{name} AS MATERIALIZED ({query})" for name, query in blocks.items())
    return f"WITH {ctes} {_union(blocks)}"


def grouping_sets(
    rows: Table | str, dimensions: Dimensions, aggregates: str, max_dimensions: int | None
) -> str:
    """Each cuboid straight from the rows, which are facts or base cells."""
    sets = commas(f"({commas(dimensions.kept(c))})" for c in dimensions.cuboids(max_dimensions))
    columns = commas(dimensions.columns)
    return f"""
        SELECT {columns}, grouping({columns})::BIGINT AS {CUBOID}, {aggregates}
        FROM {rows} GROUP BY GROUPING SETS ({sets})"""


def _union(blocks: dict[str, str]) -> str:
    return " UNION ALL BY NAME ".join(f"FROM {name}" for name in blocks)
