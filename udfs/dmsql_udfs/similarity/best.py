"""Keeps the nearest rows that a search has met, by distance and then by row."""

from collections.abc import Callable, Iterator

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints, offsets_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean, widened
from dmsql_udfs.similarity.space import Found

PIECE = 1 << 17
"""About how many neighbours a search holds at once."""

_SORTED = 32


def in_pieces(
    fill: Callable[[Ints, Ints, Ints, Floats], int], chosen: Ints, k: int, job: Job
) -> Iterator[Found]:
    """Run `fill(queries, offsets, rows, distances)`, which answers as many queries as fit."""
    capacity = min(len(chosen) * k, PIECE)
    while len(chosen):
        offsets = np.zeros(len(chosen) + 1, np.int64)
        rows, distances = np.empty(capacity, np.int32), np.empty(capacity)
        done = fill(chosen, offsets, rows, distances)
        job.check()
        if not done:
            capacity *= 4
            continue
        used = offsets[done]
        rows, distances = rows[:used], distances[:used]
        if 2 * used < capacity:
            rows, distances = rows.copy(), distances.copy()
        yield Found(chosen[:done], offsets[: done + 1], rows, distances)
        chosen = chosen[done:]


def best_of(chosen: Ints, owners: Ints, rows: Ints, distances: Floats, k: int) -> Found:
    """The `k` best of each query's candidates. `owners` are places in `chosen`."""
    offsets = offsets_of(np.minimum(np.bincount(owners, minlength=len(chosen)), k))
    found = Found(chosen, offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1]))
    candidates = owners.astype(np.int64), rows.astype(np.int64), distances
    _keep_each(*candidates, np.zeros(len(chosen), np.int64), *found[1:])
    return found


@lean
def _keep_each(
    owners: Ints,
    rows: Ints,
    distances: Floats,
    sizes: Ints,
    offsets: Ints,
    best_rows: Ints,
    best_distances: Floats,
) -> None:
    for place in range(len(owners)):
        owner, row, distance = owners[place], rows[place], distances[place]
        start, k = offsets[owner], offsets[owner + 1] - offsets[owner]
        worst = start + worst_place(k)
        if sizes[owner] < k or follows(best_distances[worst], best_rows[worst], distance, row):
            own_rows, own_distances = best_rows[start:], best_distances[start:]
            sizes[owner] = keep(own_rows, own_distances, sizes[owner], k, row, distance)
    for owner in range(len(sizes)):
        start = offsets[owner]
        finish(best_rows[start:], best_distances[start:], sizes[owner], sizes[owner])


@widened
def follows(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    """Whether a neighbour ranks after another."""
    return distance > other_distance or (distance == other_distance and row > other_row)


@widened
def worst_place(k: int) -> int:
    """Where the worst of `k` stands. A few are kept sorted, and many as a max-heap."""
    return k - 1 if k <= _SORTED else 0


@widened
def keep(rows: Ints, distances: Floats, size: int, k: int, row: int, distance: float) -> int:
    """Add a neighbour, in place of the worst if there are `k` already. Returns the new size."""
    if k > _SORTED and size == k:
        _sink(rows, distances, size, row, distance)
        return size
    place = np.uint64(min(size, k - 1))
    while place:
        ahead = place - np.uint64(1)
        if k > _SORTED:
            ahead >>= np.uint64(1)
        if follows(distances[ahead], rows[ahead], distance, row) == (k > _SORTED):
            break
        rows[place], distances[place] = rows[ahead], distances[ahead]
        place = ahead
    rows[place], distances[place] = row, distance
    return min(size + 1, k)


@widened
def finish(rows: Ints, distances: Floats, size: int, k: int) -> None:
    """Put the kept neighbours in order."""
    if k > _SORTED:
        for last in range(size - 1, 0, -1):
            row, distance = rows[last], distances[last]
            rows[last], distances[last] = rows[0], distances[0]
            _sink(rows, distances, last, row, distance)


@widened
def _sink(rows: Ints, distances: Floats, size: int, row: int, distance: float) -> None:
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += follows(distances[child + 1], rows[child + 1], distances[child], rows[child])
        if follows(distance, row, distances[child], rows[child]):
            break
        rows[place], distances[place] = rows[child], distances[child]
        place = child
    rows[place], distances[place] = row, distance
