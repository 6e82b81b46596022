"""Values that a query needs between two of its UDF calls, whatever the cache evicts.

DuckDB doesn't say when a query ends. So what a query leaves behind goes when its connection next
pins something, or after an hour without use.
"""

import threading
import time
from collections import Counter
from collections.abc import Hashable
from typing import Any

from dmsql.engine.context import Query
from dmsql_udfs.errors import InputError

_IDLE_SECONDS = 3600


class _Pins:
    def __init__(self, query: Query) -> None:
        self.query = query
        self.last_use = time.monotonic()
        self.values: dict[Hashable, Any] = {}
        self.holders: Counter[Hashable] = Counter()


_by_session: dict[tuple[int, int], _Pins] = {}
_lock = threading.Lock()


def pin(query: Query, key: Hashable, value: object) -> None:
    """Keep a value for the query."""
    with _lock:
        pins = _by_session.get(query.session)
        if pins is None or pins.query != query:
            _drop_idle()
            pins = _by_session[query.session] = _Pins(query)
        pins.values[key] = value
        pins.holders[key] += 1


def pinned(query: Query, key: Hashable, *, release: bool = False) -> Any:
    """A pinned value. With `release`, one of its pins is taken away."""
    with _lock:
        pins = _by_session.get(query.session)
        if pins is None or pins.query != query or key not in pins.values:
            raise lost()
        pins.last_use = time.monotonic()
        value = pins.values[key]
        if release:
            pins.holders[key] -= 1
            if not pins.holders[key]:
                del pins.values[key], pins.holders[key]
            if not pins.values:
                del _by_session[query.session]
        return value


def lost() -> InputError:
    """The refusal of a query whose pins are gone."""
    return InputError("the query's side input is no longer loaded; run the query again")


def _drop_idle() -> None:
    oldest = time.monotonic() - _IDLE_SECONDS
    for session in [session for session, pins in _by_session.items() if pins.last_use < oldest]:
        del _by_session[session]
