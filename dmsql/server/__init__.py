"""A server that speaks the PostgreSQL protocol, so that BI tools can call the dmsql functions.

`listener` accepts and authenticates clients on one event loop. Each client then gets a thread, in
which `conversation` answers its messages from a `session` with a DuckDB connection of its own.
"""

from dmsql.server.listener import Server
from dmsql.server.options import Options

__all__ = ["Options", "Server"]
