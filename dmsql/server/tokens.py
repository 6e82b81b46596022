"""SQL text as DuckDB's own tokenizer sees it, so that strings and comments fool no rule here."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import duckdb

from dmsql.engine.sql import folded
from dmsql.server.errors import OVER_LIMIT, ClientError

# Parsing takes up to a kilobyte for each token, outside DuckDB's memory limit.
MAX_SQL_BYTES = 16 * 2**20
MAX_TOKENS = 2_000_000

_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Token(NamedTuple):
    """One token, and the spaces and comments that follow it."""

    text: str
    gap: str = ""

    @property
    def word(self) -> str:
        """The text in lower case. Quotes stay, so a name or string never equals a keyword."""
        return folded(self.text)

    @property
    def value(self) -> str:
        """What a quoted name or a plain string holds; otherwise the word."""
        quote = self.text[:1]
        return self.text[1:-1].replace(quote * 2, quote) if quote in ("'", '"') else self.word

    @property
    def parameter(self) -> int | None:
        """The n of `$n`."""
        digits = self.text[1:]
        is_number = digits.isascii() and digits.isdigit() and len(digits) < 10
        return int(digits) if self.text[:1] == "$" and is_number else None


Tokens = Sequence[Token]


def tokenize(sql: str) -> list[Token]:
    """The tokens of some SQL."""
    encoded = sql.encode()
    if len(encoded) > MAX_SQL_BYTES:
        raise _too_long(f"{MAX_SQL_BYTES // 2**20} MB")
    found = duckdb.tokenize(sql)
    if len(found) > MAX_TOKENS:
        raise _too_long(f"{MAX_TOKENS:,} tokens")
    tokens: list[Token] = []
    ends = [*(start for start, _ in found[1:]), len(encoded)]
    for (start, kind), end in zip(found, ends, strict=False):
        piece = encoded[start:end].decode()
        text = piece.rstrip()
        if kind == duckdb.token_type.comment:
            if tokens:
                tokens[-1] = Token(tokens[-1].text, tokens[-1].gap + piece)
        elif tokens and tokens[-1] == Token("$") and kind == duckdb.token_type.numeric_const:
            tokens[-1] = Token("$" + text, piece[len(text) :])
        else:
            tokens.append(Token(text, piece[len(text) :]))
    return tokens


def _too_long(limit: str) -> ClientError:
    message = f"the SQL is longer than the limit of {limit}"
    return ClientError(OVER_LIMIT, message, "Send it in parts, or send values as parameters.")


def split(sql: str) -> list[list[Token]]:
    """The tokens of each statement.

    DuckDB's `extract_statements` can't do this, as it refuses PostgreSQL's session commands.
    """
    runs = itertools.groupby(tokenize(sql), lambda token: token.text == ";")
    return [list(run) for is_separator, run in runs if not is_separator]


def joined(tokens: Tokens) -> str:
    """The SQL again, without a comment at its end, which would swallow what is put after it."""
    return "".join(token.text + token.gap for token in tokens[:-1]) + "".join(
        token.text for token in tokens[-1:]
    )


def same_level(tokens: Tokens, start: int = 0) -> Iterator[int]:
    """The positions from `start` to the bracket that closes around it, skipping inner brackets."""
    depth = 0
    for position in range(start, len(tokens)):
        before, depth = depth, depth + _DEPTH.get(tokens[position].text, 0)
        if depth < 0:
            return
        if before == 0 or depth == 0:
            yield position
