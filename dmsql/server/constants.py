"""Constants that drivers and BI tools write into SQL, in forms that only PostgreSQL reads."""

import re

import sqlglot

from dmsql.server.tokens import Token, Tokens, joined, tokenize

_HEX_STRING = re.compile(r"'\\x((?:[0-9a-fA-F]{2})*)'")


def with_duckdb_constants(tokens: Tokens) -> list[Token]:
    """The statement, with each such constant in DuckDB's form."""
    result: list[Token] = []
    for token in tokens:
        result.append(token)
        if token.text == ")" and len(result) > 6 and _is_formatted_moment(result[-6:]):
            (sql,) = sqlglot.transpile(joined(result[-6:]), "postgres", "duckdb")
            result[-6:] = [*tokenize(sql)[:-1], token]
        # DuckDB would read '\x0102'::bytea as byte 1 and then "02".
        elif len(result) > 3 and result[-2].text == "::" and token.word == "bytea":
            blob = result[-3]
            if match := _HEX_STRING.fullmatch(blob.text):
                result[-3] = Token(f"unhex('{match[1]}')", blob.gap)
    return result


def _is_formatted_moment(tokens: Tokens) -> bool:
    """As in `TO_DATE('2026-01-02', 'YYYY-MM-DD')`, which is how Superset filters by time."""
    name, *rest = tokens
    return name.word in ("to_date", "to_timestamp") and [t.text[0] for t in rest] == list("(',')")
