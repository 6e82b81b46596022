"""The SQLAlchemy dialect for URLs like `dmsql:///shop.duckdb`."""

from typing import Any

import duckdb_sqlalchemy

from dmsql.connection import register


class Dialect(duckdb_sqlalchemy.Dialect):
    """DuckDB's dialect, on connections that have the dmsql functions.

    Its `name` stays `duckdb`, which is how pandas, JupySQL and Alembic know what SQL to write.
    """

    driver = "dmsql"
    supports_statement_cache = True

    def connect(self, *args: Any, **options: Any) -> Any:
        connection = super().connect(*args, **options)
        try:
            # The wrapper's `cursor` is not a connection of its own, but its `duplicate` is.
            with connection.duplicate() as plain:
                register(plain)
        except BaseException:
            connection.close()
            raise
        return connection
