"""The columns that a kernel returns.

DuckDB fixes a UDF's type when it is registered, so each distinct result gets a UDF of its own.
Make results at module level: they must exist by the time a connection is registered.
"""

import zlib

from dmsql.engine.sql import INTERNAL, commas, identifier

PLACE = f"{INTERNAL}place"
"""Beside each answer: its source row's number (Annotate) or its group's (Reduce)."""
ERROR = f"{INTERNAL}error"
"""A refusal travels as a value, so that SQL's `error()` can raise it without a traceback."""

RESULTS: dict[str, "Result | BatchResult"] = {}


class _Columns:
    def __init__(self, columns: dict[str, str], fields: dict[str, str]) -> None:
        self.columns = columns
        typed = commas(f"{identifier(name)} {kind}" for name, kind in fields.items())
        self.type = f"STRUCT({ERROR} VARCHAR, {typed})"
        self.udf = f"{INTERNAL}kernel_{zlib.crc32(self.type.encode()):08x}"


class Result(_Columns):
    """Names and DuckDB types of what an Annotate or Reduce kernel returns for each row."""

    def __init__(self, **columns: str) -> None:
        lists = {name: f"{kind}[]" for name, kind in {PLACE: "INTEGER", **columns}.items()}
        super().__init__(columns, lists)
        RESULTS[self.udf] = self


class BatchResult(_Columns):
    """Names and DuckDB types of what a Map or scalar kernel returns for each row."""

    def __init__(self, **columns: str) -> None:
        super().__init__(columns, columns)
        RESULTS[self.udf] = self
