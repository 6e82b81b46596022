"""The parts of PEP 249 that DuckDB's own module leaves out."""

import datetime

import duckdb

# DuckDB has these type objects, but its type stubs don't.
BINARY, DATETIME, NUMBER, ROWID, STRING = (
    getattr(duckdb, name) for name in ("BINARY", "DATETIME", "NUMBER", "ROWID", "STRING")
)

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
Binary = bytes
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    """The local time of day at `ticks` seconds after the epoch."""
    return TimestampFromTicks(ticks).time()


class InterfaceError(duckdb.Error):
    """An error in the use of the interface rather than of the database."""
