"""Connections that have the dmsql functions."""

from collections.abc import Callable
from typing import Any

import duckdb

from dmsql.engine import registration, running
from dmsql.engine.context import INSTANCE
from dmsql.functions import load_functions


def connect(*args: Any, **kwargs: Any) -> duckdb.DuckDBPyConnection:
    """Open a database as `duckdb.connect` does, with the dmsql functions added."""
    connection = duckdb.connect(*args, **kwargs)
    try:
        return register(connection)
    except BaseException:
        connection.close()
        raise


def register(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Add the dmsql functions to the connection's database, and return the connection.

    Nothing is written to the database, so it may be read-only. Calling this again does nothing.
    """
    registration.install(connection, load_functions())
    return connection


def canceller(connection: duckdb.DuckDBPyConnection) -> Callable[[], None]:
    """A function that, from another thread, stops whatever the connection is running.

    `connection.interrupt()` alone doesn't reach a mining kernel. Call this while the connection
    is idle, and keep the result.
    """
    ((instance, number),) = connection.execute(
        f"SELECT {INSTANCE}, current_connection_id()"
    ).fetchall()

    def cancel() -> None:
        # Query ids ascend, so this also catches a kernel that is about to start.
        with connection.cursor() as cursor:
            ((next_query,),) = cursor.execute("SELECT current_query_id()").fetchall()
        connection.interrupt()
        running.cancel((instance, number), before_query=next_query)

    return cancel
