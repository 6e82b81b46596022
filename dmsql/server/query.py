"""A statement that DuckDB runs."""

import re
from typing import NamedTuple

import duckdb

from dmsql.server import catalog
from dmsql.server.database import Database
from dmsql.server.errors import SYNTAX, ClientError
from dmsql.server.guard import check_statement
from dmsql.server.tokens import Token, Tokens, joined, same_level, tokenize

MAX_PARAMETERS = 32_767

_CHANGES = ("insert", "update", "delete", "merge")
_READS = (
    *("call", "desc", "describe", "from", "pivot", "pivot_longer", "pivot_wider", "pragma"),
    *("select", "show", "summarize", "table", "unpivot", "values", "("),
)
_MODIFIERS = ("or", "replace", "temp", "temporary", "unique", "recursive")
_HEX_STRING = re.compile(r"'\\x((?:[0-9a-fA-F]{2})*)'")


class Query(NamedTuple):
    """The statement, checked and ready for DuckDB."""

    tokens: Tokens
    verb: str
    """The start of its command tag, such as SELECT or CREATE TABLE."""
    returns_rows: bool
    writes: bool
    reads_catalog: bool = False

    @property
    def parameter_count(self) -> int:
        """The highest n of any `$n`."""
        return max((token.parameter or 0 for token in self.tokens), default=0)

    def tag(self, rows: int) -> str:
        """The command tag, given the rows returned or changed."""
        if self.verb == "INSERT":
            return f"INSERT 0 {rows}"
        counted = ("SELECT", "UPDATE", "DELETE", "MERGE", "COPY")
        return f"{self.verb} {rows}" if self.verb in counted else self.verb


def read_query(tokens: Tokens, parser: duckdb.DuckDBPyConnection, database: Database) -> Query:
    """Check a statement, and translate the parts that only PostgreSQL would understand."""
    verb = _verb(tokens)
    reads_catalog = verb == "SELECT" and catalog.is_read_by(tokens)
    translated = _with_blobs(tokens)
    if reads_catalog:
        translated = tokenize(catalog.translate(joined(translated)))
    elif tokens[0].word == "call":  # so that it can be described without running
        translated = [Token("FROM", " "), *translated[1:]]
    # If the parser splits the text otherwise than the tokenizer did, a part could go unchecked.
    if len(parser.extract_statements(joined(translated))) != 1:
        raise ClientError(SYNTAX, "expected one statement")
    check_statement(tokens, database)
    returning = any(tokens[position].word == "returning" for position in same_level(tokens))
    query = Query(
        translated,
        verb,
        returns_rows=verb in ("SELECT", "EXPLAIN") or returning,
        writes=verb not in ("SELECT", "EXPLAIN", "SET", "RESET") or _holds_a_change(tokens),
        reads_catalog=reads_catalog,
    )
    if query.parameter_count > MAX_PARAMETERS or any(t.parameter == 0 for t in tokens):
        raise ClientError("42P02", f"parameters are numbered from $1 to ${MAX_PARAMETERS}")
    return query


def _verb(tokens: Tokens) -> str:
    words = [tokens[position].word for position in same_level(tokens)] or [""]
    if words[0] == "with":
        return next((word.upper() for word in words if word in _CHANGES), "SELECT")
    if words[0] in ("create", "drop", "alter"):
        kind = next((word for word in words[1:] if word not in _MODIFIERS), "")
        return f"{words[0]} {kind}".upper()
    return "SELECT" if words[0] in _READS else words[0].upper()


def _holds_a_change(tokens: Tokens) -> bool:
    """Whether a CTE or an EXPLAIN may write."""
    inside = (*_CHANGES, "create", "drop", "alter", "truncate")
    return any(token.word in inside for token in tokens)


def _with_blobs(tokens: Tokens) -> list[Token]:
    r"""Drivers write bytes as `'\x0102'::bytea`, which DuckDB reads as byte 1 and then "02"."""
    result = list(tokens)
    for position, token in enumerate(tokens[:-2]):
        is_cast = tokens[position + 1].text == "::" and tokens[position + 2].word == "bytea"
        if is_cast and (match := _HEX_STRING.fullmatch(token.text)):
            result[position] = Token(f"unhex('{match[1]}')", token.gap)
    return result


def without_changes(tokens: Tokens) -> list[Token]:
    """A query with the same columns, in which each INSERT, UPDATE, DELETE or MERGE only reads."""
    result: list[Token] = []
    position = 0
    while position < len(tokens):
        if tokens[position].word in _CHANGES and tokens[position - 1].text != ".":
            level = list(same_level(tokens, position))
            result += _returned(tokens, level)
            position = level[-1] + 1
        else:
            result.append(tokens[position])
            position += 1
    return result


def _returned(tokens: Tokens, level: list[int]) -> list[Token]:
    words = [tokens[position].word for position in level]
    if "returning" not in words:
        return [Token("SELECT 1", " ")]
    start = (
        1 if words[0] == "update" else words.index("from" if words[0] == "delete" else "into") + 1
    )
    after_table = {
        *("(", "by", "default", "from", "overriding", "returning", "select", "set", "table"),
        *("using", "values", "where", "with"),
    }
    end = next(index for index in range(start + 1, len(words)) if words[index] in after_table)
    columns = tokens[level[words.index("returning")] + 1 : level[-1] + 1]
    table = tokens[level[start] : level[end]]
    return [Token("SELECT", " "), *columns, Token(" FROM", " "), *table]
