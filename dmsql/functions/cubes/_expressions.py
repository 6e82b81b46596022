"""Reads the SQL text of measures and filters.

sqlglot checks each text and finds its aggregates and columns. What runs is cut from the user's
own tokens, since SQL that sqlglot writes back can call other functions than the text did.
"""

import itertools
import re
import zlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import duckdb
import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from dmsql.engine.names import Column
from dmsql.engine.parameters import shown
from dmsql.engine.sql import folded, identifier
from dmsql.functions.cubes.aggregates import AGGREGATES, IDEMPOTENT
from dmsql.functions.cubes.measures import Measure, Part
from dmsql_udfs.errors import InputError

_OPENING = TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE
_CLOSING = TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE
_NOT_ONE_VALUE = exp.Columns, exp.Placeholder, exp.Parameter


class _Word(NamedTuple):
    kind: TokenType
    text: str
    """As written, after a space if there was a gap or a comment before it."""
    canonical: str


class Filter(NamedTuple):
    """A condition, and the columns that it reads."""

    sql: str
    columns: tuple[Column, ...]


def parse_filter(text: str) -> Filter:
    """The condition in `text`."""
    tree = _tree(text, "filter")
    if isinstance(tree, exp.Alias) or any(map(_is_outer, tree.find_all(exp.AggFunc, exp.Window))):
        raise InputError(
            f"filter must be a condition on dimensions; got {shown(text)}. "
            "To choose by a measure, put WHERE after the call"
        )
    columns = filter(_is_outer, tree.find_all(exp.Column))
    return Filter(_sql(_words(text)), tuple(Column(column.parts[0].name) for column in columns))


def parse_measure(text: str) -> Measure:
    """The measure in `text`, cut into the aggregates that roll up if it has no others."""
    tree, words = _tree(text, "each measure"), _words(text)
    if isinstance(tree, exp.Alias):
        words = words[2:] if words[1].kind == TokenType.COLON else words[:-1]
        words = words[:-1] if words[-1].kind == TokenType.ALIAS else words
    name = tree.alias or _sql(words)
    if any(map(_is_outer, tree.find_all(exp.Window))):
        raise InputError(f"measure {shown(text)} has a window; apply OVER to the call's result")
    if tree.find(exp.Query):
        return Measure(name, (Part(_key(words), _sql(words)),))
    pieces, other_calls = _cut(words)
    measure = Measure(name, pieces)
    has_parts = any(isinstance(piece, Part) for piece in pieces)
    rest = "".join(piece if isinstance(piece, str) else " NULL " for piece in pieces)
    reads_facts = _tree(rest, "each measure").find(exp.Column)
    kinds = {_function_kinds().get(call, "macro") for call in other_calls}
    if has_parts and not reads_facts and "aggregate" not in kinds:
        return measure
    if not kinds & {"aggregate", "macro"}:
        raise InputError(
            f"measure {shown(text)} is not an aggregate; "
            "each column must stand inside one, as in 'sum(sales) AS sales'"
        )
    return Measure(name, (Part(_key(words), measure.sql(lambda part: part.start)),))


def _tree(text: str, what: str) -> exp.Expr:
    try:
        statements = sqlglot.parse(f"SELECT {text}", dialect="duckdb")
    except (SqlglotError, RecursionError):
        statements = []
    select = statements[0] if len(statements) == 1 else None
    if isinstance(select, exp.Select) and len(select.expressions) == 1:
        tree: exp.Expr = select.expressions[0]
        clauses = [name for name, value in select.args.items() if value]
        whole = _words(text)[-1].kind not in (TokenType.SEMICOLON, TokenType.COMMA)
        if whole and clauses == ["expressions"] and not tree.find(*_NOT_ONE_VALUE):
            return tree
    raise InputError(f"{what} must be one SQL expression; got {shown(text)}")


def _is_outer(node: exp.Expr) -> bool:
    """Whether a node stands outside every subquery."""
    return node.find_ancestor(exp.Select) is node.root()


def _words(text: str) -> list[_Word]:
    words, end = [], 0
    for token in sqlglot.tokenize(text, "duckdb"):
        written = canonical = text[token.start : token.end + 1]
        if token.token_type == TokenType.IDENTIFIER:
            name = folded(token.text)
            canonical = name if name.isidentifier() else identifier(name)
        elif "STRING" not in token.token_type.name:
            canonical = " ".join(folded(written).split())
        words.append(_Word(token.token_type, " " * (token.start > end) + written, canonical))
        end = token.end + 1
    return words


def _sql(words: Sequence[_Word]) -> str:
    return "".join(word.text for word in words).strip()


def _key(words: Sequence[_Word]) -> str:
    key = words[0].canonical
    for word in words[1:]:
        glued = re.fullmatch(r"[\w'\"]{2}|--|/\*", key[-1] + word.canonical[0])
        key += f" {word.canonical}" if glued else word.canonical
    # A stored cube names columns by key, and names ignore the case that strings don't.
    return key if key == folded(key) else f"{key} #{zlib.crc32(key.encode()):08x}"


def _cut(words: Sequence[_Word]) -> tuple[tuple[str | Part, ...], set[str]]:
    """The words as text and parts, and the names of the other functions that they call."""
    pieces: list[str | Part] = []
    other_calls = set()
    at = 0
    while at < len(words):
        if _kinds(words, at + 1, 1) == [TokenType.L_PAREN]:
            is_qualified = at > 0 and words[at - 1].kind == TokenType.DOT
            if not is_qualified and (found := _rolling_call(words, at)):
                part, at = found
                pieces.append(part)
                continue
            if words[at].canonical.isidentifier():
                other_calls.add(words[at].canonical)
        pieces.append(words[at].text)
        at += 1
    return tuple(pieces), other_calls


def _rolling_call(words: Sequence[_Word], at: int) -> tuple[Part, int] | None:
    """The call that starts at a word and where it ends, if it rolls up."""
    name = words[at].canonical
    if name not in AGGREGATES:
        return None
    outer = _outer_places(words, at + 1)
    close = end = outer[-1] + 1
    if _kinds(words, end, 2) == [TokenType.FILTER, TokenType.L_PAREN]:
        end = _outer_places(words, end + 1)[-1] + 1
    cuts = [at + 1, *(place for place in outer if words[place].kind == TokenType.COMMA), outer[-1]]
    arguments = tuple(_sql(words[start + 1 : stop]) for start, stop in itertools.pairwise(cuts))
    kinds = {words[place].kind for place in outer}
    is_holistic = len(arguments) > 1 if name in IDEMPOTENT else TokenType.DISTINCT in kinds
    if is_holistic or TokenType.ORDER_BY in kinds:
        return None
    condition = f" {_sql(words[close:end])}".rstrip()
    aggregate = AGGREGATES[name]
    start = aggregate.start.format(name=name, arguments=", ".join(arguments), filter=condition)
    return Part(_key(words[at:end]), start, aggregate, name, arguments), end


def _outer_places(words: Sequence[_Word], opening: int) -> list[int]:
    """Where the words directly inside a bracket stand, and last where the bracket closes."""
    places, depth = [], 0
    for place in range(opening + 1, len(words)):
        depth += (words[place].kind in _OPENING) - (words[place].kind in _CLOSING)
        if depth <= 0:
            places.append(place)
        if depth < 0:
            return places
    raise InputError(f"measure {shown(_sql(words))} lacks a closing bracket")


def _kinds(words: Sequence[_Word], at: int, count: int) -> list[TokenType]:
    return [word.kind for word in words[at : at + count]]


@cache
def _function_kinds() -> dict[str, str]:
    """Whether each of DuckDB's functions is a 'scalar', an 'aggregate' or a 'macro'."""
    with duckdb.connect(config={"threads": 1}) as catalog:
        listed = catalog.execute("""
            SELECT function_name, min(function_type) FROM duckdb_functions()
            WHERE function_type IN ('scalar', 'aggregate', 'macro') GROUP BY function_name""")
        return dict(listed.fetchall())
