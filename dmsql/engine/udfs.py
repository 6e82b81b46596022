"""The Python functions that DuckDB calls.

DuckDB keeps only a borrowed pointer to each, so they are module-level functions, which outlive
every connection. They import their machinery on first use, to keep connecting quick.
"""

from typing import Any

from dmsql.engine import running
from dmsql.engine.call import planned
from dmsql.engine.context import Query
from dmsql.engine.sql import literal
from dmsql_udfs.errors import InputError


def plan(text: str) -> str:
    """The SELECT for a call."""
    running.watch_for_ctrl_c()
    try:
        return str(planned(text).plan)
    except InputError as error:
        return refusal(error)


def refusal(error: Exception) -> str:
    """A plan that fails while it is bound, before the caller's query can miss its columns."""
    return f"FROM query(error({literal(str(error))}))"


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


def hold(*columns: Any) -> Any:
    """See `held.hold`."""
    from dmsql.engine import held

    return held.hold(*columns)


def uncached(query: list[int], hashes: list[str] | None) -> list[str]:
    """See `segment_cache.pin_cached`."""
    from dmsql.engine import segment_cache

    # DuckDB skips blobs by a join's values only if there is one, and 'z' is no hash.
    return [*segment_cache.pin_cached(Query(*query), hashes or []), "z"]


def load(query: list[int], content_hash: str, content: bytes | None) -> bool:
    """See `segment_cache.load`."""
    from dmsql.engine import segment_cache

    segment_cache.load(Query(*query), content_hash, content)
    return True
