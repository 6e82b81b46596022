"""The values of a Bind message, as DuckDB takes them."""

import json
import re
import struct
from collections.abc import Callable, Iterator
from datetime import time, timedelta, timezone
from decimal import Decimal
from typing import Any, NamedTuple

import duckdb

from dmsql.server import pg_types as pg
from dmsql.server import wire
from dmsql.server.errors import ClientError
from dmsql.server.tokens import Token, Tokens, joined

_MAX_DECIMAL_DIGITS = 38
_MAX_WHOLE_DIGITS = 131_072
_BC = re.compile(r"(\d+-\d+-\d+)(.*) BC")
_DATED = (pg.DATE, pg.TIMESTAMP, pg.TIMESTAMPTZ)
_INFINITIES = {
    struct.pack("!i", 2**31 - 1): "infinity",
    struct.pack("!i", -(2**31)): "-infinity",
    struct.pack("!q", 2**63 - 1): "infinity",
    struct.pack("!q", -(2**63)): "-infinity",
}


class Argument(NamedTuple):
    """One parameter's value. Text without a type is cast as a string literal would be."""

    value: Any
    duckdb_type: str | None = None


def decode(number: int, content: bytes | None, kind: pg.Type | None, binary: bool) -> Argument:
    """The value of `$number`."""
    if content is None:
        return Argument(None, kind and kind.duckdb_type)
    try:
        if kind is None:
            if binary:
                raise ValueError("send it as text")
            return Argument(content.decode())
        if binary:
            return _typed(_from_binary(content, kind), kind)
        text = content.decode()
        return _typed(wire.parse_array(text) if kind.element else text, kind)
    except wire.MALFORMED as error:
        what = kind.sql_name if kind else "value of a supported type"
        code = "22P03" if binary else "22P02"
        raise ClientError(code, f"parameter ${number} is not a valid {what}: {error}") from None


def _from_binary(content: bytes, kind: pg.Type) -> Any:
    if kind in _DATED and len(content) == kind.size and content in _INFINITIES:
        return _INFINITIES[content]
    if kind is pg.TIMETZ:
        micros, west = struct.unpack("!qi", content)
        clock = time.fromisoformat(wire.binary_as_text(pg.TIME.oid, struct.pack("!q", micros)))
        return clock.replace(tzinfo=timezone(timedelta(seconds=-west))).isoformat()
    text = wire.binary_as_text(kind.oid, content)
    is_utc = (kind.element or kind) is pg.TIMESTAMPTZ
    return _each(text, lambda moment: f"{moment}+00") if is_utc else text


def _typed(texts: Any, kind: pg.Type) -> Argument:
    scalar = kind.element or kind
    duckdb_type = scalar.duckdb_type
    if scalar is pg.BYTEA:
        texts = _each(texts, _bytes)
    elif scalar in _DATED:
        texts = _each(
            texts, lambda text: _BC.sub(r"\1 (BC)\2", text) if "BC" in text[-2:] else text
        )
    elif duckdb_type == "JSON":
        _each(texts, json.loads)  # DuckDB would take any text
    elif scalar is pg.NUMERIC:
        duckdb_type = _holding([Decimal(text) for text in _leaves(texts)])
        if duckdb_type != "DOUBLE":
            texts = _each(texts, lambda text: format(Decimal(text), "f"))
    return Argument(texts, duckdb_type + "[]" * _depth(texts))


def _bytes(text: str) -> bytes:
    if not text.startswith("\\x"):
        raise ValueError(r"write it in hex, starting with \x")
    return bytes.fromhex(text[2:])


def _holding(numbers: list[Decimal]) -> str:
    """The type that holds these numbers exactly, or failing that, DOUBLE."""
    if not all(number.is_finite() for number in numbers):
        return "DOUBLE"
    scale = max([0, *(-int(number.as_tuple().exponent) for number in numbers)])
    whole = max([1, *(number.adjusted() + 1 for number in numbers)])
    if scale == _MAX_DECIMAL_DIGITS and all(number.copy_abs() < 1 for number in numbers):
        whole = 0
    if whole + scale <= _MAX_DECIMAL_DIGITS:
        return f"DECIMAL({whole + scale}, {scale})"
    return "BIGNUM" if scale == 0 and whole <= _MAX_WHOLE_DIGITS else "DOUBLE"


def _each(texts: Any, convert: Callable[[str], Any]) -> Any:
    if isinstance(texts, list):
        return [_each(text, convert) for text in texts]
    return None if texts is None else convert(texts)


def _leaves(texts: Any) -> Iterator[str]:
    if isinstance(texts, list):
        for text in texts:
            yield from _leaves(text)
    elif texts is not None:
        yield texts


def _depth(texts: Any) -> int:
    return 1 + max(map(_depth, texts), default=0) if isinstance(texts, list) else 0


def bound(
    tokens: Tokens, arguments: list[Argument], connection: duckdb.DuckDBPyConnection
) -> tuple[str, dict[str, Any]]:
    """The SQL and parameters to run. A NULL goes into the SQL, or it would lose its type."""
    values = {}
    result = list(tokens)
    for position, token in enumerate(tokens):
        if not token.parameter:
            continue
        if token.parameter > len(arguments):
            raise ClientError("42P02", f"there is no parameter {token.text}")
        value, kind = arguments[token.parameter - 1]
        if value is None and kind:
            result[position] = Token(f"CAST(NULL AS {kind})", token.gap)
        else:
            typed = duckdb.Value(value, connection.sqltype(kind)) if kind else value
            values[str(token.parameter)] = typed
    return joined(result), values
