"""Outlier scores from each row's k nearest other rows.

Breunig, Kriegel, Ng and Sander, "LOF: identifying density-based local outliers", 2000, and
Ramaswamy, Rastogi and Shim, "Efficient algorithms for mining outliers from large data sets", 2000.
A row with fewer than k others uses them all, and one with none scores NaN.
"""

from collections.abc import Callable

import numpy as np

from dmsql_udfs.runtime.arrays import Floats
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.neighbours import search
from dmsql_udfs.similarity.space import Found, Index, Space

_LEAST_REACH = 1e-10
_BYTES_PER_NEIGHBOUR = 12
_MOST_TO_SEARCH_AGAIN = 1000


def kth_distances(space: Space, k: int, job: Job) -> Floats:
    """Each row's distance to its k-th nearest."""
    distances = np.full(len(space), np.nan)
    search(space.index(job), None, lambda found: _note_last(found, distances), job, k=k)
    return distances


def local_outlier_factors(space: Space, k: int, job: Job) -> Floats:
    """How many times denser each row's neighbours are than the row.

    As in scikit-learn, a row has exactly k neighbours, and 1e-10 is added to its mean reachability
    distance so that duplicates score finitely. Equally near neighbours go by value.
    """
    most = int(min(k, np.diff(space.offsets).max(initial=0)))
    size = _BYTES_PER_NEIGHBOUR * len(space) * most
    if most > _MOST_TO_SEARCH_AGAIN:
        job.reserve(size, "the list of neighbours", "lower k")
    order = space.value_order()
    visit = _visitor(space.take(order).index(job), k, job, keep=size <= job.memory_limit)
    reaches = np.full(len(space), np.nan)
    visit(lambda found: _note_last(found, reaches))

    def means(term: Callable[[Found], Floats]) -> Floats:
        result = np.full(len(space), np.nan)

        def fill(found: Found) -> None:
            sizes = np.diff(found.offsets)
            sums = np.add.reduceat(term(found), found.offsets[:-1][sizes > 0])
            result[found.queries[sizes > 0]] = sums / sizes[sizes > 0]

        visit(fill)
        return result

    sparsities = means(lambda f: np.maximum(f.distances, reaches.take(f.rows))) + _LEAST_REACH
    densities = 1 / sparsities
    factors = np.empty(len(space))
    factors[order] = means(lambda found: densities.take(found.rows)) * sparsities
    return factors


def _visitor(
    index: Index, k: int, job: Job, *, keep: bool
) -> Callable[[Callable[[Found], None]], object]:
    """What shows every row's neighbours to a function: from one search, or from a new one."""
    if not keep:
        return lambda consume: search(index, None, consume, job, k=k)
    pieces = search(index, None, lambda found: found, job, k=k)
    return lambda consume: job.map(consume, pieces)


def _note_last(found: Found, distances: Floats) -> None:
    some = np.diff(found.offsets) > 0
    distances[found.queries[some]] = found.distances[found.offsets[1:][some] - 1]
