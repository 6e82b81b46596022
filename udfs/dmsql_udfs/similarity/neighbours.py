"""Exact neighbour search in any space: the one way in for every function that needs it."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints, offsets_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.similarity.space import Found, Index, Space, Wanted

Value = TypeVar("Value")

_BYTES_PER_NEIGHBOUR = 24


def search(
    index: Index,
    queries: Space | None,
    consume: Callable[[Found], Value],
    job: Job,
    *,
    k: int | None = None,
    radius: float = math.inf,
) -> list[Value]:
    """`consume` of each query's `k` nearest rows within `radius`, a few queries at a time.

    Without `queries`, each row meets the other rows. Threads call `consume` at once, on queries in
    no set order. A query with too few rows in its group gets them all; ties go to the earlier row.
    """
    space = index.space
    asking = space if queries is None else queries
    if not len(asking):
        return []
    if not len(space):
        none = np.zeros(len(asking) + 1, np.int64), np.empty(0, np.int32), np.empty(0)
        return [consume(Found(np.arange(len(asking)), *none))]
    wanted = Wanted(min(k or len(space), len(space)), float(radius), queries is None)
    order = index.schedule(asking, job)

    def answer(start: int, stop: int) -> list[Value]:
        return [consume(found) for found in index.search(asking, order[start:stop], wanted, job)]

    size = min(index.block_size, max(-(-len(order) // job.threads), 64))
    shared = index.uses_blas and len(order) > size
    with _one_blas_thread() if shared else contextlib.nullcontext():
        return [value for values in job.blocks(answer, len(order), size) for value in values]


def nearest(
    index: Index, queries: Space | None, job: Job, *, k: int | None = None, radius: float = math.inf
) -> Found:
    """All that `search` finds, with the queries in their own order. Refuses more than fits."""
    count = len(index.space if queries is None else queries)
    sizes = np.zeros(count, np.int64)
    held: list[int] = [0]

    def hold(found: Found) -> Found:
        sizes[found.queries] = np.diff(found.offsets)
        held[0] += len(found.rows)  # a race can only count too few, and the total is checked below
        _admit(held[0], job)
        return found

    pieces = search(index, queries, hold, job, k=k, radius=radius)
    offsets = offsets_of(sizes)
    _admit(offsets[-1], job)
    whole = Found(np.arange(count), offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1]))
    job.map(lambda piece: _place(*piece, *whole[1:]), pieces)
    return whole


def _admit(count: int, job: Job) -> None:
    advice = "ask for fewer neighbours"
    job.limit_rows(count, advice)
    job.reserve(count * _BYTES_PER_NEIGHBOUR, "the list of neighbours", advice)


_blas_lock = threading.Lock()
_blas_users: list[Any] = []


@contextlib.contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would fight with ours. Its setting is shared by concurrent queries."""
    with _blas_lock:
        _blas_users.append(_blas_users[0] if _blas_users else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limiter = _blas_users.pop()
            if not _blas_users:
                limiter.restore_original_limits()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@lean
def _place(
    queries: Ints,
    offsets: Ints,
    rows: Ints,
    distances: Floats,
    all_offsets: Ints,
    all_rows: Ints,
    all_distances: Floats,
) -> None:
    for query in range(len(queries)):
        shift = all_offsets[queries[query]] - offsets[query]
        for place in range(offsets[query], offsets[query + 1]):
            all_rows[place + shift], all_distances[place + shift] = rows[place], distances[place]
