"""Patterns for the names of DuckDB's types, as `typeof` gives them."""

from dmsql.engine.sql import literal

WHOLE = "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER"
FRACTIONAL = r"FLOAT|DOUBLE|DECIMAL\(.*\)"
NUMBER = f"{WHOLE}|{FRACTIONAL}"
TIMESTAMP = "TIMESTAMP[A-Z_ ]*"
INSTANT = f"DATE|{TIMESTAMP}"


def has_type(value: object, pattern: str) -> str:
    """A SQL condition on a value's type. It is folded while planning, so rows pay nothing."""
    return f"regexp_full_match(typeof({value}), {literal(pattern)})"
