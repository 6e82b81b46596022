"""Turns a driver's query about PostgreSQL's catalog into DuckDB's SQL about ours.

Only such queries pass through sqlglot. Every other statement reaches DuckDB as it was written.
"""

import itertools
import re
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from dmsql.engine.sql import folded
from dmsql.server import pg_types as pg
from dmsql.server import settings
from dmsql.server.catalog.schema import FUNCTIONS, RELATIONS, SCHEMA
from dmsql.server.options import USER
from dmsql.server.tokens import Tokens
from dmsql.server.wire import parse_array

_SYSTEM_SCHEMAS = ("pg_catalog", "information_schema")
_ALIAS_TYPES = ("regclass", "regtype", "regnamespace", "regproc")
_MARKERS = {
    *(name for name in RELATIONS | FUNCTIONS if name.startswith(("pg_", "to_reg"))),
    *_SYSTEM_SCHEMAS,
    *_ALIAS_TYPES,
}
# Without FROM, these are a driver asking about the server.
_PROBES = {
    *("current_database(", "current_schema", "current_schemas(", "current_setting("),
    *("current_user", "format_type(", "session_user", "set_config(", "version("),
}
_VECTORS = {"indkey", "indoption", "indclass", "indcollation"}
"""Columns that count from 0, and print as `1 2`."""
_TYPES = {"oid": "BIGINT", "name": "VARCHAR", "char": "VARCHAR", "int2vector": "SMALLINT[]"}

# asyncpg's own query walks domains, ranges and composite types, of which there are none here.
_ASYNCPG_TYPES = f"""
    SELECT oid, 'pg_catalog' AS ns, name, 'b' AS kind, NULL::BIGINT AS basetype,
        element AS elemtype, if(element > 0, ','::BLOB, NULL) AS elemdelim,
        NULL::BIGINT AS range_subtype, NULL::VARCHAR[] AS attrtypoids,
        NULL::VARCHAR[] AS attrnames, (element = 0)::INTEGER AS depth,
        NULL::VARCHAR AS basetype_name, {SCHEMA}.regtype_name(element) AS elemtype_name,
        NULL::VARCHAR AS range_subtype_name
    FROM {SCHEMA}._types WHERE list_has_any($1::BIGINT[], [oid, array_oid])
    ORDER BY depth DESC"""


def is_read_by(tokens: Tokens) -> bool:
    """Whether a query is about the catalog."""
    if tokens[0].word not in ("select", "with", "from", "("):
        return False
    words = {token.value for token in tokens if token.text[0] != "'"}
    words |= {f"{name.value}(" for name, after in itertools.pairwise(tokens) if after.text == "("}
    return bool(words & _MARKERS or (words & _PROBES and "from" not in words))


@lru_cache(maxsize=512)
def translate(sql: str) -> tuple[str, list[int]]:
    """The query for DuckDB, and the OIDs of any parameters that must have a certain type.

    What isn't PostgreSQL's SQL is left for DuckDB to judge.
    """
    if "typeinfo_tree" in sql:
        return _ASYNCPG_TYPES, [pg.OID.array_oid]
    try:
        tree = normalize_identifiers(sqlglot.parse_one(sql, read="postgres"), "postgres")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return sql, []
    _name_columns(tree)
    root = exp.Paren(this=tree)
    for node in reversed(list(tree.walk())):  # children before their parents
        if (changed := _translated(node)) is not None:
            node.replace(changed)
    return root.this.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.IGNORE), []


def _name_columns(tree: exp.Expr) -> None:
    """Give the result's columns the names that PostgreSQL would, and vectors its text."""
    for column in list(tree.selects) if isinstance(tree, exp.Query) else []:
        inner = column.unalias()
        name = column.alias or _default_name(inner)
        if isinstance(inner, exp.Column) and inner.name in _VECTORS:
            inner.set("db", None)
            text = _call("array_to_string", inner, exp.Literal.string(" ")).sql("duckdb")
            column.replace(exp.alias_(exp.var(f"union_value(int2vector := {text})"), name))
        elif not isinstance(column, exp.Alias | exp.Column) and not column.is_star:
            column.replace(exp.alias_(column.copy(), name, quoted=True))


def _default_name(node: exp.Expr) -> str:
    while isinstance(node, exp.Cast | exp.Paren | exp.Dot):
        node = node.expression if isinstance(node, exp.Dot) else node.this
    if isinstance(node, exp.Func):
        return re.split(r"[ (]", node.sql("postgres").lower())[0]
    return node.name if isinstance(node, exp.Column | exp.Identifier) else "?column?"


def _translated(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Table():
            _point_at_ours(node)
        case exp.Column() if node.db in _SYSTEM_SCHEMAS:
            node.set("db", None)
        case exp.Dot(this=exp.Identifier() | exp.Column()) if node.this.name in _SYSTEM_SCHEMAS:
            return node.expression  # type: ignore[no-any-return]
        case exp.Anonymous():
            return _function(node)
        case exp.CurrentVersion():
            return _ours("version")
        case exp.CurrentSchemas():
            return _ours("current_schemas", node.this)
        case exp.CurrentUser() | exp.SessionUser():
            return exp.Literal.string(USER)
        case exp.Cast():
            return _cast(node)
        case exp.Collate():
            return node.this  # type: ignore[no-any-return]
        case exp.Operator():
            operator = node.args["operator"].removeprefix("pg_catalog.")
            sides = node.this.sql("duckdb"), node.expression.sql("duckdb")
            return exp.var(f"{sides[0]} {operator} {sides[1]}")
        case exp.Bracket() if _is_vector(node.this):
            return _call("list_extract", node.this, exp.paren(_subscript(node)) + 1)
        case exp.Literal() if node.is_string and _stands_for_array(node):
            return exp.array(*map(exp.convert, parse_array(node.name)))
    return None


def _point_at_ours(table: exp.Table) -> None:
    if isinstance(table.this, exp.Func | exp.Dot):
        if table.db in _SYSTEM_SCHEMAS:
            table.set("db", None)
        return
    own = table.name
    name = f"information_schema_{own}" if table.db == "information_schema" else own
    if name in RELATIONS and table.db in ("", *_SYSTEM_SCHEMAS):
        table.set("alias", table.args.get("alias") or exp.TableAlias(this=exp.to_identifier(own)))
        ours = exp.to_table(f"{SCHEMA}.{name}")
        for part in ("this", "db", "catalog"):
            table.set(part, ours.args[part])


def _function(node: exp.Anonymous) -> exp.Expr | None:
    name, arguments = folded(node.name), node.expressions
    if name == "current_setting" and arguments:
        is_duckdbs = arguments[0].is_string and folded(arguments[0].name) not in settings.NAMES
        return None if is_duckdbs else _ours("session_setting", arguments[0])
    if name == "json_build_object":
        return _call("json_object", *arguments)
    if name == "generate_subscripts" and arguments and _is_vector(arguments[0]):
        return exp.paren(node.copy() - 1)
    return _ours(name, *arguments) if name in FUNCTIONS else None


def _cast(node: exp.Cast) -> exp.Expr | None:
    written = node.to.sql("postgres").lower().replace("pg_catalog.", "").replace('"', "")
    name, brackets = written.removesuffix("[]"), "[]" * written.endswith("[]")
    value: exp.Expr = node.this
    if name == "regproc":
        return _call("replace", exp.cast(value, "text"), *map(exp.convert, ("pg_catalog.", "")))
    if name in _ALIAS_TYPES:
        return _alias_cast(node, name)
    if name in _TYPES or "pg_catalog" in node.to.sql("postgres"):
        node.set("to", exp.DataType.build(_TYPES.get(name, name) + brackets, "duckdb", udt=True))
    return None


def _alias_cast(node: exp.Cast, kind: str) -> exp.Expr:
    """A `regclass` and its like is an OID that prints as a name, so its use decides which."""
    value = node.this
    shown = isinstance(node.parent, exp.Alias | exp.Select | exp.Ordered) or (
        isinstance(node.parent, exp.Cast) and node.parent.to.is_type(*exp.DataType.TEXT_TYPES)
    )
    number = value if isinstance(value, exp.Column) else _ours(f"to_{kind}", value)
    return _ours(f"{kind}_name", number) if shown else number


def _stands_for_array(node: exp.Literal) -> bool:
    if not re.fullmatch(r"\{[^{}]*\}", node.name):
        return False
    parent = node.parent.parent if isinstance(node.parent, exp.Paren) else node.parent
    if isinstance(parent, exp.Cast):
        return parent.to.is_type("array")
    return isinstance(parent, exp.Any | exp.All | exp.EQ | exp.NEQ) or (
        isinstance(parent, exp.Anonymous) and folded(parent.name) == "all"
    )


def _is_vector(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column) and node.name in _VECTORS


def _subscript(node: exp.Bracket) -> exp.Expr:
    """The subscript as it was written. sqlglot lowers a whole number's to count from 0."""
    written = node.sql("postgres")
    return sqlglot.parse_one(written[written.index("[") + 1 : -1], read="postgres")


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=[argument.copy() for argument in arguments])


def _ours(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Dot(this=exp.var(SCHEMA), expression=_call(name, *arguments))
