"""Reads an argument that names "a table of ids", whatever its one column is called."""

from dmsql.engine.names import Table
from dmsql.engine.sql import identifier


def key_column(table: Table, name: str) -> str:
    """A subquery with the one column `name`: the table's own, or else its first column."""
    # Of two columns with one name, DuckDB renames the second.
    return f"(SELECT {identifier(name)} FROM (SELECT *, #1 AS {identifier(name)} FROM {table}))"
