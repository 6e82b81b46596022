"""Creates the views and macros."""

import re
from collections.abc import Mapping
from importlib.resources import files

import duckdb

from dmsql.engine.sql import INTERNAL, commas, identifier, literal
from dmsql.server import pg_types as pg

SCHEMA = "dmsql.postgres"

_DEFINITIONS = "\n".join(
    (files(__package__) / name).read_text(encoding="utf-8")
    for name in ("relations.sql", "functions.sql")
)
RELATIONS = frozenset(re.findall(r"^CREATE (?:VIEW|TABLE) ([a-z]\w+)", _DEFINITIONS, re.MULTILINE))
FUNCTIONS = frozenset(re.findall(r"^CREATE MACRO (\w+)", _DEFINITIONS, re.MULTILINE))


def install_catalog(connection: duckdb.DuckDBPyConnection) -> None:
    """Add the schema to the `dmsql` catalog."""
    with connection.cursor() as cursor:
        cursor.create_function(f"{INTERNAL}pg_type", _type_oid)
        cursor.create_function(f"{INTERNAL}pg_modifier", pg.modifier_of)
        types = commas(
            f"({commas(map(literal, [*kind[:6], kind.element.oid if kind.element else 0]))})"
            for kind in pg.BY_OID.values()
        )
        cursor.execute(f"""
            BEGIN; CREATE SCHEMA {SCHEMA}; USE {SCHEMA};
            CREATE VIEW _types (name, oid, array_oid, size, category, sql_name, element)
            AS VALUES {types};
            {_DEFINITIONS}
            COMMIT""")


def _type_oid(duckdb_type: str) -> int:
    return pg.sent_as(duckdb_type).oid


def share_settings(connection: duckdb.DuckDBPyConnection, values: Mapping[str, str]) -> None:
    """Let `pg_settings` and `current_setting` see the session's values."""
    names, texts = literal(list(values)), literal(list(values.values()))
    connection.execute(f"SET VARIABLE {identifier(INTERNAL + 'settings')} = map({names}, {texts})")
