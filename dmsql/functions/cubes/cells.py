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
