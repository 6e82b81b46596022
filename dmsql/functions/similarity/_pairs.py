"""The kernel of the scalar function `distance`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql.engine.rows import Rows
from dmsql.functions.similarity.metrics import Metric
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Ints
from dmsql_udfs.runtime.arrow import is_list, is_text, nan_as_null, to_arrow, to_numpy, validity


def distances(rows: Rows, metric: Metric) -> pa.Array:
    """The distance from each row's `a` to its `b`."""
    a, b = rows.column("a"), rows.column("b")
    present = np.flatnonzero(validity(a) & validity(b))
    sizes: Ints = np.zeros(len(present), np.int64)
    if len(present) and metric.name not in ("jaccard", "levenshtein"):
        sizes, others = _lengths(a)[present], _lengths(b)[present]
        if len(unequal := np.flatnonzero(sizes != others)):
            first = unequal[0]
            raise InputError(f"a has length {sizes[first]}, but b has length {others[first]}")
    found = np.full(len(rows), np.nan)
    # A space has one length, but one pair's length needn't be the next one's.
    for size in np.unique(sizes):
        chosen = present[sizes == size]
        (left, space), (right, other) = metric.spaces(*(_as_rows(v, chosen, rows) for v in (a, b)))
        in_a, in_b = (side.positions(np.arange(len(side))) - 1 for side in (left, right))
        both, own, theirs = np.intersect1d(in_a, in_b, assume_unique=True, return_indices=True)
        found[chosen[both]] = space.paired(own, other, theirs)
    return nan_as_null(found)


def _lengths(values: pa.Array) -> Ints:
    if is_text(values.type):
        return to_numpy(pc.utf8_length(values.cast(pa.large_string())))
    return to_numpy(values.value_lengths()) if is_list(values.type) else np.ones(len(values), int)


def _as_rows(values: pa.Array, chosen: Ints, batch: Rows) -> Rows:
    kept = values if len(chosen) == len(values) else values.take(to_arrow(chosen))
    features = to_arrow({"a or b": kept})
    return Rows({"features": features}, {"features": "a or b"}, batch.job, batch.query)
