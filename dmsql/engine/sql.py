"""Names and values as SQL text. Whatever a user wrote enters a query only through here."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

INTERNAL = "__dmsql_"
"""The start of every name that a plan gives to a column or CTE of its own."""

_NAME_PART = r'"(?:[^"]|"")+"|[^".]+'
_QUALIFIED = re.compile(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART})){{0,2}}")
_PATH = re.compile(r"[/\\]|\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx)(\.gz|\.zst)?$", re.IGNORECASE)


def identifier(name: str) -> str:
    """A name, quoted."""
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """A Python value as a constant. A float stays a DOUBLE, and a mapping becomes a struct."""
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case int() | Decimal():
            return f"({value})" if value < 0 else str(value)
        case float():
            return f"'{float(value)!r}'::DOUBLE"
        case str():
            quoted = "'" + value.replace("'", "''") + "'"
            return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else quoted
        case Mapping():
            return struct({key: literal(field) for key, field in value.items()})
        case list() | tuple():
            return "[" + commas(map(literal, value)) + "]"
    raise TypeError(f"no SQL literal for {value!r}")


def relation_name(name: str) -> str:
    """A table, view, CTE, DataFrame or file. Dots qualify, unless quoted or part of a path."""
    if not _QUALIFIED.fullmatch(name) or (_PATH.search(name) and '"' not in name):
        return identifier(name)
    parts = re.findall(_NAME_PART, name)
    return ".".join(part if part.startswith('"') else identifier(part) for part in parts)


def commas(parts: Iterable[object]) -> str:
    """SQL fragments or columns as a comma-separated list."""
    return ", ".join(map(str, parts))


def aliased(columns: Mapping[str, object]) -> str:
    """A select list, from output names and their expressions."""
    return commas(f"{expression} AS {identifier(name)}" for name, expression in columns.items())


def struct(fields: Mapping[str, object]) -> str:
    """A struct, from field names and their expressions."""
    return "{" + commas(f"{literal(name)}: {value}" for name, value in fields.items()) + "}"


def folded(name: str) -> str:
    """A name as DuckDB compares it: only ASCII letters lose their case."""
    return name.encode().lower().decode()
