"""The Python functions that DuckDB calls.

DuckDB keeps only a borrowed pointer to each, so they are module-level functions, which outlive
every connection. They import their machinery on first use, to keep connecting quick.
"""

from typing import Any

from dmsql.engine import running
from dmsql.engine.call import planned
from dmsql.engine.context import Query
from dmsql_udfs.errors import InputError

REFUSED = "!"
"""Starts a plan that is really an error message."""


def plan(text: str) -> str:
    """The SELECT for a call."""
    running.watch_for_ctrl_c()
    try:
        return str(planned(text).plan)
    except InputError as error:
        return f"{REFUSED}{error}"


def run_collected(*columns: Any) -> Any:
    """See `execution.run_collected`."""
    from dmsql.engine import execution

    return execution.run_collected(*columns)


def start_stream(*columns: Any) -> Any:
    """See `execution.start_stream`."""
    from dmsql.engine import execution

    return execution.start_stream(*columns)


def run_batch(*columns: Any) -> Any:
    """See `execution.run_batch`."""
    from dmsql.engine import execution

    return execution.run_batch(*columns)


def is_cached(query: list[int], content_hash: str) -> bool:
    """See `segment_cache.pin_if_cached`."""
    from dmsql.engine import segment_cache

    return segment_cache.pin_if_cached(Query(*query), content_hash)


def load(query: list[int], content_hash: str, content: bytes | None) -> bool:
    """See `segment_cache.load`."""
    from dmsql.engine import segment_cache

    segment_cache.load(Query(*query), content_hash, content)
    return True
