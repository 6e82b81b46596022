"""Compiles a function's kernels ahead of time, by running its example in every form."""

import contextlib
import tempfile

import duckdb

from dmsql.engine import manual
from dmsql.engine.declaration import Function


def warm(connection: duckdb.DuckDBPyConnection, function: Function) -> None:
    """Run the example on an empty database. The working folder changes meanwhile."""
    example = function.example
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for query in [*manual.setup_sql(example), manual.call_sql(function), *example.other_paths]:
            connection.execute(query).fetchall()
        for parameter in function.parameters:
            for option in parameter.options:
                query = manual.call_sql(function, {**example.arguments, parameter.name: option})
                # Not every option suits the example's data.
                with contextlib.suppress(duckdb.Error):
                    connection.execute(query).fetchall()
