"""How a function takes a hierarchy's lookup table, and how its kernel reads it."""

from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.inputs import Input
from dmsql.engine.names import Table
from dmsql.engine.sql import literal

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows
    from dmsql_udfs.cubes.hierarchy import Hierarchy

LOOKUP_DOC = "a column for each level, coarse to fine, or the columns `child` and `parent`"


def hierarchy_parameter(name: str = "hierarchy", default: Any = None) -> p.Parameter:
    """A parameter that names a lookup table; the plan gets a `Table`."""
    return p.table(name, f"A lookup table with {LOOKUP_DOC}.", default)


def lookup_input(table: Table) -> Input:
    """The side input from which `hierarchy_of` reads the table. All partitions share it."""
    as_text = f"(SELECT COLUMNS(*)::VARCHAR FROM {table})"
    columns = {"lookup": "struct_pack(*COLUMNS(*))"}
    return Input(as_text, columns, ordered=False, partitioned=False)


def hierarchy_of(rows: "Rows", table: Table) -> "Hierarchy":
    """In a kernel: the checked hierarchy in the rows of `lookup_input(table)`."""
    from dmsql_udfs.cubes.hierarchy import read_hierarchy

    lookup = rows.column("lookup")
    columns = dict(zip(lookup.type.names, lookup.flatten(), strict=True))
    return read_hierarchy(columns, f"hierarchy {literal(table.name)}")
