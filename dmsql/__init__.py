"""Data mining as SQL table functions inside DuckDB. This module follows DB-API 2.0 (PEP 249)."""

import importlib
from typing import TYPE_CHECKING

from duckdb import (
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Warning,
    apilevel,
    paramstyle,
    threadsafety,
)

from dmsql.connection import canceller, connect, register
from dmsql.dbapi import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
    Binary,
    Date,
    DateFromTicks,
    InterfaceError,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
)

if TYPE_CHECKING:
    from dmsql.raster_writer import write_raster

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "canceller",
    "connect",
    "paramstyle",
    "register",
    "threadsafety",
    "write_raster",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, since they bring numpy, pyarrow or matplotlib with them.
    if name == "write_raster":
        from dmsql.raster_writer import write_raster

        return write_raster
    if name == "plot":
        return importlib.import_module("dmsql.plot")
    raise AttributeError(f"module 'dmsql' has no attribute '{name}'")
