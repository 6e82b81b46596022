"""Reads an argument that names "a table of ids", whatever its one column is called."""

from dmsql.engine.names import Table
from dmsql.engine.sql import aliased, commas, identifier


def key_column(table: Table, name: str, **optional: str) -> str:
    """A subquery with the column `name`: the table's own, or else its first column.

    `optional` names more columns, each with the SQL that stands in if the table lacks it.
    """
    fallbacks = {name: "#1", **optional}
    # Of two columns with one name, DuckDB renames the second.
    return f"""(
        SELECT {commas(map(identifier, fallbacks))}
        FROM (SELECT *, {aliased(fallbacks)} FROM {table}))"""
