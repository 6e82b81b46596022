"""Values that a query needs between two of its UDF calls, whatever the cache evicts.

DuckDB doesn't say when a query ends. So what a query leaves behind goes when it is cancelled, when
its connection next runs a kernel, when another query needs the room, or after an hour without use.
"""

import threading
import time
from collections import Counter
from collections.abc import Hashable
from typing import Any

from dmsql.engine.context import Query
from dmsql_udfs.errors import InputError

_IDLE_SECONDS = 3600
_IDLE_SECONDS_WHEN_FULL = 60


class _Pins:
    def __init__(self, query: Query) -> None:
        self.query = query
        self.last_use = time.monotonic()
        self.values: dict[Hashable, tuple[Any, int]] = {}
        self.holders: Counter[Hashable] = Counter()
        self.size = 0


_by_session: dict[tuple[int, int], _Pins] = {}
_lock = threading.Lock()


def pin(
    query: Query, key: Hashable, value: object, size: int = 0, limit: int | None = None
) -> bool:
    """Keep a value for the query. If its sizes would add up past `limit`, drop all its values."""
    with _lock:
        pins = _by_session.get(query.session)
        if pins is None or pins.query != query:
            _drop_idle(_IDLE_SECONDS)
            pins = _by_session[query.session] = _Pins(query)
        pins.last_use = time.monotonic()
        pins.size += size
        if limit is not None and sum(each.size for each in _by_session.values()) > limit:
            _drop_idle(_IDLE_SECONDS_WHEN_FULL, least_size=1)
            if pins.size > limit:
                del _by_session[query.session]
                return False
        pins.values[key] = value, size
        pins.holders[key] += 1
        return True


def pinned(query: Query, key: Hashable, *, release: bool = False) -> Any:
    """A pinned value. With `release`, one of its pins is taken away."""
    with _lock:
        pins = _by_session.get(query.session)
        if pins is None or pins.query != query or key not in pins.values:
            raise lost()
        pins.last_use = time.monotonic()
        value, size = pins.values[key]
        if release:
            pins.size -= size
            pins.holders[key] -= 1
            if not pins.holders[key]:
                del pins.values[key], pins.holders[key]
            if not pins.values:
                del _by_session[query.session]
        return value


def drop(session: tuple[int, int], before_query: int) -> None:
    """Let go of what one connection's queries with ids below `before_query` hold."""
    with _lock:
        if session in _by_session and _by_session[session].query.number < before_query:
            del _by_session[session]


def lost() -> InputError:
    """The refusal of a query whose pins are gone."""
    return InputError("the query's input is no longer loaded; run the query again")


def _drop_idle(seconds: float, least_size: int = 0) -> None:
    oldest = time.monotonic() - seconds
    for session, pins in list(_by_session.items()):
        if pins.last_use < oldest and pins.size >= least_size:
            del _by_session[session]
