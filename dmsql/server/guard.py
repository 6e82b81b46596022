"""Refuses what the locked database would still let a client do."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from dmsql.engine import udfs
from dmsql.engine.sql import INTERNAL, folded, identifier
from dmsql.server.errors import FORBIDDEN, UNSUPPORTED, ClientError
from dmsql.server.options import Options
from dmsql.server.tokens import Tokens, joined, same_level, tokenize

_STATEMENTS = {
    *("alter", "analyze", "call", "checkpoint", "comment", "copy", "create", "delete", "desc"),
    *("describe", "drop", "from", "insert", "merge", "pivot", "pivot_longer", "pivot_wider"),
    *("pragma", "select", "show", "summarize", "table", "truncate", "unpivot", "update"),
    *("vacuum", "values", "with", "("),
}
_READING_PRAGMAS = {
    *("collations", "database_list", "database_size", "functions", "platform", "show"),
    *("show_databases", "show_tables", "show_tables_expanded", "storage_info", "table_info"),
    "version",
}
_SHARED_KINDS = {"secret", "extension", "external"}
_ACROSS_SESSIONS = re.compile(
    rf"{INTERNAL}\w*|\w+_external_resource\w*|(add|remove)_grammar_extension"
    "|duckdb_live_query_metrics|force_checkpoint"
)
# These run SQL that is put together at run time, out of this module's sight.
_RUN_TEXT = {"query", "json_execute_serialized_sql", "json_serialize_plan"}
_SQL_ARGUMENTS = ("measures", "filter", "predicate")
_HIDING_MACROS = """
    SELECT lower(function_name) FROM duckdb_functions() GROUP BY ALL
    HAVING bool_or(database_name = 'system')
        AND bool_or(database_name NOT IN ('system', 'dmsql'))"""


def check_statement(tokens: Tokens, options: Options, database_file: Path) -> None:
    """Raise unless a client may run this."""
    tokens = _explained(tokens)
    words = [token.word for token in tokens]
    match words:
        case ["pragma", name, *_] if name not in _READING_PRAGMAS:
            raise _refusal(f"PRAGMA {name}")
        case ["update", "extensions", *_] if "set" not in words:
            raise _refusal("UPDATE EXTENSIONS")
        case ["create" | "drop", *rest] if _object_kind(rest) in _SHARED_KINDS:
            raise _refusal(f"{words[0]} {_object_kind(rest)}".upper())
        case ["set" | "reset", "variable", *_]:
            pass
        case [first, *_] if first not in _STATEMENTS:
            raise _refusal(first.upper())
    _check_calls(tokens)
    if words[:1] == ["copy"]:
        _check_copy(tokens, options, database_file)


def checked_plan(call: str) -> str:
    """The engine's planner, after a check of the arguments that are SQL text themselves."""
    arguments = json.loads(call)["arguments"]
    try:
        for value in map(arguments.get, _SQL_ARGUMENTS):
            for text in value if isinstance(value, list) else [value]:
                if isinstance(text, str):
                    _check_calls(tokenize(text))
    except ClientError as error:
        return udfs.refusal(error)
    return udfs.plan(call)


def _check_calls(tokens: Tokens) -> None:
    if match := _ACROSS_SESSIONS.search(folded(joined(tokens))):
        raise _refusal(match[0])
    for name, following in itertools.pairwise(tokens):
        if following.text == "(" and folded(name.value) in _RUN_TEXT:
            raise _refusal(f"the function {name.value}")


def _explained(tokens: Tokens) -> Tokens:
    """The statement itself, since EXPLAIN ANALYZE runs it."""
    words = [token.word for token in tokens]
    if words[0] != "explain":
        return tokens
    start = 2 if words[1:2] in (["analyze"], ["analyse"]) else 1
    match words[start:]:
        case ["(", option, *_] if option not in _STATEMENTS - {"analyze"} and ")" in words:
            start = words.index(")") + 1
    return tokens[start:]


def _object_kind(words: list[str]) -> str:
    modifiers = ("or", "replace", "persistent", "temporary", "temp", "local", "global", "unlogged")
    return next((word for word in words if word not in modifiers), "")


def _refusal(what: str) -> ClientError:
    return ClientError(FORBIDDEN, f"{what} is not allowed through the server")


def _check_copy(tokens: Tokens, options: Options, database_file: Path) -> None:
    """DuckDB would let COPY write files on a read-only server, and over the database itself."""
    outer = [tokens[position] for position in same_level(tokens)]
    words = [token.word for token in outer]
    if {"stdin", "stdout"} & set(words):
        raise ClientError(UNSUPPORTED, "COPY to or from the client is not supported")
    if "to" not in words:
        return
    if not options.write:
        raise ClientError(FORBIDDEN, "COPY TO needs a server started with --write and --allow-dir")
    match outer[words.index("to") + 1 :]:
        case [name, *rest] if name.text[0] == "'" and all(
            t.word in ("with", "(") for t in rest[:1]
        ):
            target = Path(name.value).resolve()
        case _:
            raise ClientError(FORBIDDEN, "write COPY TO as: COPY … TO 'file' (options)")
    if re.search("filename_pattern|file_extension", folded(joined(tokens))):
        raise _refusal("COPY with FILENAME_PATTERN or FILE_EXTENSION")
    folders = [Path(folder).resolve() for folder in options.allow_dirs]
    # DuckDB expands ~ and URLs, which would then name another file than `target`.
    if re.match(r"~|\w\w+:", name.value) or not any(f in target.parents for f in folders):
        raise ClientError(FORBIDDEN, f"{name.text} is not under an --allow-dir folder")
    if target in database_file.parents or folded(str(target)).startswith(
        folded(str(database_file))
    ):
        raise ClientError(FORBIDDEN, f"writing {name.text} could destroy the database")


@contextmanager
def names_checked(connection: duckdb.DuckDBPyConnection, tokens: Tokens) -> Iterator[None]:
    """Raise after a statement whose new schema or macro would change what `dmsql.f(…)` runs."""
    words = [token.word for token in _explained(tokens)[:8]]
    kind = _object_kind(words[1:]) if words[:1] in (["create"], ["alter"]) else None
    is_macro = kind in ("macro", "function")
    before = connection.execute(_HIDING_MACROS).fetchall() if is_macro else []
    yield
    named = "FROM duckdb_schemas() WHERE lower(schema_name) = 'dmsql'"
    if kind == "schema" and connection.execute(named).fetchall():
        raise _refusal("a schema named dmsql")
    for (name,) in connection.execute(_HIDING_MACROS).fetchall() if is_macro else []:
        if (name,) not in before:
            raise _refusal(f"a macro that hides the built-in function {identifier(name)}")
