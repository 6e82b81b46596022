"""The whole series that are nearest to a query."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import GroupError
from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.warping import warping_distances
from dmsql_udfs.series.windows import normalized
from dmsql_udfs.similarity.vectors import vectors


class Goal(NamedTuple):
    """What to look for."""

    query: Floats
    k: int | None
    radius: float | None
    metric: str
    band: int | None
    normalize: bool


def nearest_series(values: Floats, offsets: Ints, goal: Goal, job: Job) -> tuple[Ints, Floats]:
    """The series and their distances: the nearest first, and of equals the first."""
    query, k, radius, metric, band, normalize = goal
    if normalize:
        query, values = normalized(query), _each_normalized(values, offsets)
    if metric == "dtw":
        distances = warping_distances(values, offsets, query, band, k, radius, job)
    else:
        distances = _step_by_step(values, np.diff(offsets), query, metric)
    within = np.flatnonzero(distances <= (np.inf if radius is None else radius))
    nearest = within[np.argsort(distances[within], kind="stable")[:k]]
    return nearest, distances[nearest]


def _step_by_step(values: Floats, lengths: Ints, query: Floats, metric: str) -> Floats:
    if len(odd := np.flatnonzero((lengths > 0) & (lengths != len(query)))):
        raise GroupError(
            f"the query has {len(query)} values and a series has {lengths[odd[0]]}; "
            "only metric := 'dtw' compares different lengths",
            odd[0],
        )
    distances = np.full(len(lengths), np.nan)
    series = vectors(values.reshape(-1, len(query)), metric)
    distances[lengths > 0] = vectors(query[np.newaxis], metric).distances(series)[0]
    return distances


@kernel
def _each_normalized(values: Floats, offsets: Ints) -> Floats:
    result = np.empty(len(values))
    for series in range(len(offsets) - 1):
        first, stop = offsets[series], offsets[series + 1]
        if first < stop:
            for step, value in enumerate(normalized(values[first:stop])):
                result[first + step] = value
    return result
