"""A statement that DuckDB runs."""

from typing import NamedTuple

import duckdb

from dmsql.server import catalog
from dmsql.server.constants import with_duckdb_constants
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


class Query(NamedTuple):
    """The statement, checked and ready for DuckDB."""

    tokens: Tokens
    verb: str
    """The start of its command tag, such as SELECT or CREATE TABLE."""
    returns_rows: bool
    writes: bool
    parameter_count: int
    """The highest n of any `$n`."""
    reads_catalog: bool
    fixed_types: list[int]
    """The OIDs of its first parameters, where a driver counts on them."""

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
    translated = with_duckdb_constants(tokens)
    fixed_types: list[int] = []
    if reads_catalog:
        sql, fixed_types = catalog.translate(joined(translated))
        translated = tokenize(sql)
    elif tokens[0].word == "call":  # so that it can be described without running
        translated = [Token("FROM", " "), *translated[1:]]
    # If the parser splits the text otherwise than the tokenizer did, a part could go unchecked.
    if len(parser.extract_statements(joined(translated))) != 1:
        raise ClientError(SYNTAX, "expected one statement")
    check_statement(translated, database.options, database.path)
    numbers = [token.parameter for token in translated if token.text[0] == "$"]
    if any(number is not None and not 1 <= number <= MAX_PARAMETERS for number in numbers):
        raise ClientError("42P02", f"parameters are numbered from $1 to ${MAX_PARAMETERS}")
    returning = verb.lower() in _CHANGES and any(
        tokens[position].word == "returning" for position in same_level(tokens)
    )
    return Query(
        translated,
        verb,
        returns_rows=verb in ("SELECT", "EXPLAIN") or returning,
        writes=_writes(tokens, verb),
        parameter_count=max(filter(None, numbers), default=0),
        reads_catalog=reads_catalog,
        fixed_types=fixed_types,
    )


def _verb(tokens: Tokens) -> str:
    first = tokens[0].word
    if first == "with":
        changes = (tokens[at].word for at in same_level(tokens) if _starts_change(tokens, at))
        return next(changes, "select").upper()
    if first in ("create", "drop", "alter"):
        kind = next((token.word for token in tokens[1:] if token.word not in _MODIFIERS), "")
        return f"{first} {kind}".upper()
    return "SELECT" if first in _READS else first.upper()


def _writes(tokens: Tokens, verb: str) -> bool:
    if verb == "EXPLAIN":
        return any(token.word in ("analyze", "analyse") for token in tokens)
    if verb == "SELECT":
        return any(_starts_change(tokens, position) for position in range(len(tokens)))
    return verb not in ("SET", "RESET")


def _starts_change(tokens: Tokens, position: int) -> bool:
    """Whether an INSERT, UPDATE, DELETE or MERGE starts here. These words can be names too."""
    if position and tokens[position - 1].text not in ("(", ")"):
        return False
    match [token.word for token in tokens[position : position + 2]]:
        case ["insert", "into" | "or"] | ["delete", "from"] | ["merge", "into"]:
            return True
        case ["update", _]:
            return any(tokens[at].word == "set" for at in same_level(tokens, position))
    return False


def without_changes(tokens: Tokens) -> list[Token]:
    """A query with the same columns, in which each INSERT, UPDATE, DELETE or MERGE only reads."""
    result: list[Token] = []
    position = 0
    while position < len(tokens):
        if _starts_change(tokens, position):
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
