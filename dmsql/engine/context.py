"""What a kernel knows of the query that runs it."""

from typing import NamedTuple

INSTANCE = "dmsql.main.__instance()"
"""A macro that tells this process's open databases apart."""

QUERY_PARTS = f"{INSTANCE}, current_connection_id()::BIGINT, current_query_id()::BIGINT"
"""The arguments of `Query`."""

QUERY = f"[{QUERY_PARTS}]"
MEMORY_LIMIT = "TRY(parse_formatted_bytes(current_setting('memory_limit')))"
CONTEXT = (
    f"{{'query': {QUERY}, 'threads': current_setting('threads'), 'memory_limit': {MEMORY_LIMIT}}}"
)


class Query(NamedTuple):
    """One run of one statement."""

    instance: int
    connection: int
    number: int

    @property
    def session(self) -> tuple[int, int]:
        """The connection that runs it."""
        return self.instance, self.connection
