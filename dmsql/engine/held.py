"""A column of vectors, which reaches its kernel batch by batch.

Through `list()` it would be copied three times. Instead each batch stays here, pinned by its query,
and the list holds only each row's ticket for its batch.
"""

import itertools
from typing import Any

import numpy as np
import pyarrow as pa

from dmsql.engine import pins, thread_state
from dmsql.engine.context import Query
from dmsql_udfs.runtime.arrow import plain, to_arrow, to_numpy

_tickets = itertools.count()


def hold(*columns: Any) -> pa.Array:
    """Keep a batch, and return its ticket; or NULL, if the query would hold too much."""
    thread_state.keep()
    *query, limit = (column[0].as_py() for column in columns[:-1])
    (batch,) = map(plain, columns[-1].chunks)
    ticket, size = next(_tickets), batch.get_total_buffer_size()
    if not pins.pin(Query(*query), ("held", ticket), batch, size, limit):
        return pa.nulls(len(batch), pa.int64())
    return to_arrow(np.full(len(batch), ticket))


def claimed(query: Query, tickets: pa.Array) -> pa.ChunkedArray:
    """The rows that have these tickets, in the same order. The query holds them no longer."""
    numbers = to_numpy(tickets)
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
    # A batch that came apart on its way would be asked for twice, and refused.
    keys = (("held", ticket) for ticket in numbers[firsts].tolist())
    return pa.chunked_array([pins.pinned(query, key, release=True) for key in keys])
