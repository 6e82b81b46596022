"""The types of a statement's parameters and columns, found without running it."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import duckdb

from dmsql.engine.declaration import Function, Sql
from dmsql.engine.parameters import REQUIRED, Parameter
from dmsql.engine.sql import folded, literal
from dmsql.functions import load_functions
from dmsql.server import pg_types as pg
from dmsql.server.encoding import Column
from dmsql.server.query import Query, without_changes
from dmsql.server.tokens import Token, Tokens, joined, same_level

_MAX_SINGLE_PROBES = 50
_GUESSES = (pg.TEXT, pg.NUMERIC, pg.INT4, pg.INTERVAL, pg.TEXT.array())
_ACCEPTS = {
    "a whole number": pg.INT8,
    "a power of two": pg.INT8,
    "a number": pg.FLOAT8,
    "a fraction": pg.FLOAT8,
    "a positive number": pg.FLOAT8,
    "true or false": pg.BOOL,
    "a list of finite numbers": pg.FLOAT8.array(),
    "a list of numbers": pg.FLOAT8.array(),
    "one or more of": pg.TEXT.array(),
    "a SQL aggregate": pg.TEXT.array(),
    "a list of": pg.TEXT.array(),
    "a column name or a list": pg.TEXT.array(),
    "a column name, a list": pg.TEXT.array(),
}


class _MiningArgument(NamedTuple):
    """A `$n` that is an argument of a dmsql function. Its plan needs a value, not only a type."""

    type: pg.Type
    stand_in: str


def parameter_types(
    connection: duckdb.DuckDBPyConnection, query: Query, declared: list[pg.Type | None]
) -> list[pg.Type]:
    """The declared types, and for each of the others, the type that its place calls for."""
    mining = _mining_arguments(query.tokens)
    known = {number: kind for number, kind in enumerate(declared, 1) if kind}
    known = {number: argument.type for number, argument in mining.items()} | known
    stand_ins = _stand_ins(known, mining)
    unknown = sorted({token.parameter or 0 for token in query.tokens} - {0, *known})
    # DuckDB gives all of the types or none, so after a failure each is tried alone.
    found = _planned_types(connection, _replaced(query.tokens, stand_ins)) if unknown else {}
    for number in [n for n in unknown if n not in (found or {})][:_MAX_SINGLE_PROBES]:
        others = {other: "NULL" for other in unknown if other != number}
        alone = _replaced(query.tokens, others | stand_ins)
        known[number] = _single_type(connection, alone, number)
    known |= found or {}
    return [known.get(number, pg.TEXT) for number in range(1, len(declared) + 1)]


def result_columns(
    connection: duckdb.DuckDBPyConnection, query: Query, types: list[pg.Type]
) -> list[Column]:
    """The columns of a statement that returns rows."""
    if query.verb == "EXPLAIN":
        return [Column("explain_key", "VARCHAR"), Column("explain_value", "VARCHAR")]
    stand_ins = _stand_ins(dict(enumerate(types, 1)), _mining_arguments(query.tokens))
    tokens = without_changes(query.tokens) if query.writes else query.tokens
    sql = joined(_replaced(tokens, stand_ins))
    if connection.extract_statements(sql)[0].type != duckdb.StatementType.SELECT:
        # A PRAGMA, or a PIVOT whose columns depend on the data.
        return columns_of(connection.sql(sql))
    return [Column(*row[:2]) for row in connection.execute(f"DESCRIBE ({sql})").fetchall()]


def columns_of(relation: duckdb.DuckDBPyRelation) -> list[Column]:
    """The columns of a relation."""
    return list(map(Column, relation.columns, map(str, relation.types)))


def _stand_ins(
    types: Mapping[int, pg.Type], mining: Mapping[int, _MiningArgument]
) -> dict[int, str]:
    nulls = {number: f"CAST(NULL AS {kind.duckdb_type})" for number, kind in types.items()}
    return nulls | {number: argument.stand_in for number, argument in mining.items()}


def _replaced(tokens: Tokens, sql: Mapping[int, str]) -> list[Token]:
    return [Token(sql.get(token.parameter or 0, token.text), token.gap) for token in tokens]


def _single_type(connection: duckdb.DuckDBPyConnection, tokens: Tokens, number: int) -> pg.Type:
    """The type of the statement's only parameter."""
    for start in range(len(tokens) - 3):
        match [token.word for token in tokens[start : start + 4]]:
            case [_, "any" | "all", "(", name] if name == f"${number}":
                # DuckDB finds the type in `x IN ($1)`, but not in `x = ANY($1)`.
                as_in = [*tokens[:start], Token(" IN"), *tokens[start + 2 :]]
                element = (_planned_types(connection, as_in) or {}).get(number, pg.TEXT)
                return element if element.element else element.array()
    if kind := (_planned_types(connection, tokens) or {}).get(number):
        return kind
    for guess in _GUESSES:
        typed = _replaced(tokens, _stand_ins({number: guess}, {}))
        if _planned_types(connection, typed) is not None:
            return guess
    return pg.TEXT


def _planned_types(
    connection: duckdb.DuckDBPyConnection, tokens: Tokens
) -> dict[int, pg.Type] | None:
    """The parameters' types in DuckDB's plan, or None if it can't make one."""
    serialize = "SELECT json_serialize_plan(?, optimize := false)"
    ((text,),) = connection.execute(serialize, [joined(tokens)]).fetchall()
    types = {}

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("expression_class") == "BOUND_PARAMETER" and node["identifier"].isdigit():
            types[int(node["identifier"])] = pg.sent_as(_type_name(node["return_type"]))
        return node

    return None if json.loads(text, object_hook=note)["error"] else types


def _type_name(node: dict[str, Any]) -> str:
    details = node.get("type_info") or {}
    if node["id"] in ("LIST", "ARRAY"):
        return _type_name(details["child_type"]) + "[]"
    return "JSON" if details.get("alias") == "JSON" else str(node["id"])


def _mining_arguments(tokens: Tokens) -> dict[int, _MiningArgument]:
    found = {}
    for function, parameter, value in _arguments_of_calls(tokens):
        is_cast = len(value) > 2 and value[1].text == "::"
        if value and value[0].parameter and (len(value) == 1 or is_cast):
            kinds = (
                kind for start, kind in _ACCEPTS.items() if parameter.accepts.startswith(start)
            )
            kind = next(kinds, pg.TEXT)
            if is_cast:
                kind = pg.sent_as(str(duckdb.sqltype(joined(value[2:]))))
            found[value[0].parameter] = _MiningArgument(kind, _stand_in(function, parameter))
    return found


def _stand_in(function: Function, parameter: Parameter) -> str:
    """NULL means the default. Without one, the declared example has a valid value."""
    value = function.example.arguments.get(parameter.name, None)
    if parameter.default is not REQUIRED and (parameter.default is not None or parameter.of):
        value = parameter.default if parameter.nullable else None
    return value.text if isinstance(value, Sql) else literal(value)


def _arguments_of_calls(tokens: Tokens) -> Iterator[tuple[Function, Parameter, Tokens]]:
    for start in range(len(tokens) - 3):
        if tokens[start].value != "dmsql" or tokens[start + 3].text != "(":
            continue
        function = load_functions().get(folded(tokens[start + 2].value))
        if function is None:
            continue
        by_name = {parameter.name: parameter for parameter in function.parameters}
        runs = itertools.groupby(same_level(tokens, start + 4), lambda at: tokens[at].text == ",")
        spans = [list(run) for is_comma, run in runs if not is_comma]
        for positional, span in zip(function.parameters, spans, strict=False):
            value = tokens[span[0] : span[-1] + 1]
            if len(value) < 3 or value[1].text not in (":=", "=>"):
                yield function, positional, value
            elif named := by_name.get(folded(value[0].value)):
                yield function, named, value[2:]
