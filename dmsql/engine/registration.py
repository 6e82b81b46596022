"""Adds the UDFs and macros to a database, without writing to it."""

import itertools
import threading
from collections.abc import Callable, Mapping
from typing import Any

import duckdb
from duckdb.func import FunctionNullHandling, PythonUDFType

from dmsql.engine import udfs
from dmsql.engine.context import CONTEXT, INSTANCE
from dmsql.engine.declaration import Function
from dmsql.engine.inputs import HOLD_UDF
from dmsql.engine.parameters import REQUIRED, Parameter
from dmsql.engine.result import ERROR, RESULTS, BatchResult
from dmsql.engine.shapes import START_UDF
from dmsql.engine.sql import INTERNAL, commas, identifier, literal, struct
from dmsql.engine.stored import LOAD_UDF, UNCACHED_UDF

_PLAN_UDF = f"{INTERNAL}plan"

_instances = itertools.count(1)
_installing = threading.Lock()


def install(
    connection: duckdb.DuckDBPyConnection,
    functions: Mapping[str, Function],
    planner: Callable[[str], str] = udfs.plan,
) -> bool:
    """Register every function, unless the database has them already.

    Returns whether `planner` now plans them. It must be a module-level function, since DuckDB only
    borrows it.
    """
    # On the connection itself, registering would abort an open transaction.
    with _installing, connection.cursor() as cursor:
        if _binds(cursor, INSTANCE):
            return False
        _refuse_name_clash(cursor)
        is_first = not _binds(cursor, f"{_PLAN_UDF}(NULL)")
        if is_first:
            _create_udfs(cursor)
            cursor.create_function(_PLAN_UDF, planner)
        statements = ["ATTACH ':memory:' AS dmsql (READ_WRITE)", "BEGIN"]
        statements.append(f"CREATE MACRO {INSTANCE} AS {next(_instances)}::BIGINT")
        for function in functions.values():
            statements += _macro(function)
        cursor.execute(";\n".join([*statements, "COMMIT"]))
        return is_first


def _binds(cursor: duckdb.DuckDBPyConnection, expression: str) -> bool:
    try:
        cursor.execute(f"SELECT {expression}")
    except (duckdb.CatalogException, duckdb.BinderException):
        return False
    return True


def _refuse_name_clash(cursor: duckdb.DuckDBPyConnection) -> None:
    clashes = cursor.execute("""
        SELECT database_name, lower(database_name) = 'dmsql' FROM duckdb_schemas()
        WHERE 'dmsql' IN (lower(database_name), lower(schema_name))""").fetchall()
    for database, is_database in clashes:
        what = (
            "a database has that name; rename its file, or ATTACH it AS another name"
            if is_database
            else f"database {identifier(database)} has a schema of that name; rename the schema"
        )
        raise duckdb.CatalogException(f"dmsql keeps its functions under the name dmsql, but {what}")


def _create_udfs(cursor: duckdb.DuckDBPyConnection) -> None:
    def create(
        name: str, function: Callable[..., Any], types: list[Any] | None, returns: str
    ) -> None:
        cursor.create_function(
            name,
            function,
            types,
            cursor.sqltype(returns),
            type=PythonUDFType.NATIVE if types else PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
            # Otherwise DuckDB could run a kernel while it plans, as for DESCRIBE or CREATE VIEW.
            side_effects=True,
        )

    for name, result in RESULTS.items():
        run = udfs.run_batch if isinstance(result, BatchResult) else udfs.run_collected
        create(name, run, None, result.type)
    create(START_UDF, udfs.start_stream, None, f"STRUCT({ERROR} VARCHAR, token BIGINT)")
    create(HOLD_UDF, udfs.hold, None, "BIGINT")
    create(UNCACHED_UDF, udfs.uncached, ["BIGINT[]", "VARCHAR[]"], "VARCHAR[]")
    create(LOAD_UDF, udfs.load, ["BIGINT[]", "VARCHAR", "BLOB"], "BOOLEAN")


def _macro(function: Function) -> list[str]:
    name = f"dmsql.main.{identifier(function.name)}"
    signature = commas(
        identifier(p.name) + ("" if p.default is REQUIRED else f" := {_default(p)}")
        for p in function.parameters
    )
    kind, body = ("", _scalar_body(function)) if function.scalar else ("TABLE", _body(function))
    return [
        f"CREATE MACRO {name}({signature}) AS {kind} {body}",
        f"COMMENT ON MACRO {kind} {name} IS {literal(function.summary)}",
    ]


def _default(parameter: Parameter) -> str:
    value = parameter.default
    return repr(value) if isinstance(value, float) else literal(value)


def _message(function: Function, parameters: list[Parameter], **more: str) -> str:
    arguments = {p.name: p.encoded.format(identifier(p.name)) for p in parameters}
    fields = {"name": literal(function.name), "arguments": struct(arguments or {"none": "NULL"})}
    return f"to_json({struct(fields | more)})::VARCHAR"


def _body(function: Function) -> str:
    ordered = "current_setting('preserve_insertion_order')"
    message = _message(function, list(function.parameters), ordered=ordered)
    return f"FROM query({_PLAN_UDF}({message}))"


def _scalar_body(function: Function) -> str:
    assert function.scalar
    options = [p for p in function.parameters if p.default is not REQUIRED]
    columns = {p.name: identifier(p.name) for p in function.parameters if p.default is REQUIRED}
    run = f"{function.scalar.udf}({_message(function, options)}, {CONTEXT}, {struct(columns)})"
    # The lambda names the UDF's result, so that it runs once.
    result = f"{INTERNAL}result"
    checked = (
        f"CASE WHEN {result}.{ERROR} IS NULL THEN {result}.value ELSE error({result}.{ERROR}) END"
    )
    return f"list_transform([{run}], lambda {result}: {checked})[1]"
