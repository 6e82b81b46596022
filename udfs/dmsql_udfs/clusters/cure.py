"""CURE: Guha, Rastogi and Shim, An Efficient Clustering Algorithm for Large Databases, 1998.

A sample is merged in the paper's stages. Each part of it is merged by itself down to a third as
many clusters as points, and points that are still alone are set aside. The parts are then merged
together, and shortly before the end very small clusters are set aside too.

One step is not the paper's. A sparse cluster is all lone points at first, and once it is set aside
its place goes to a scrap of another. So the merging is also tried with the lone points kept, and
that wins if its smallest cluster is much larger.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.clusters.numbering import number_clusters
from dmsql_udfs.clusters.representatives import merge_down
from dmsql_udfs.clusters.sampling import sample_groups
from dmsql_udfs.runtime.arrays import Floats, Ints, offsets_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.box_tree import build_tree
from dmsql_udfs.similarity.neighbours import search
from dmsql_udfs.similarity.space import Found
from dmsql_udfs.similarity.vectors import Vectors, vectors

_REDUCTION = 3
_SMALLEST_EARLY, _SMALLEST_LATE = 2, 6
_MARGIN = 2
_FEWEST_ROWS_PER_CLUSTER = 30
"""In a smaller sample, a few points may well be a cluster, so nothing counts as an outlier."""


class Settings(NamedTuple):
    """The arguments of `dmsql.cure`."""

    k: int
    representatives: int
    shrink: float
    sample_size: int
    seed: int
    sample_parts: int
    remove_outliers: bool


class _Merged(NamedTuple):
    rows: Ints
    """The sample's rows, less the outliers."""
    labels: Ints
    representatives: Floats
    owners: Ints
    """The label of each representative."""


def cure(points: Floats, offsets: Ints, settings: Settings, job: Job) -> Ints:
    """Each point's cluster within its group.

    Outliers get the cluster of their nearest representative. In a group that was sampled, every
    point does, so that equal points agree.
    """
    labels = np.full(len(points), -1)
    if len(points) == 0:
        return labels.astype(np.int32)
    space = vectors(points, offsets=offsets)
    sampled = sample_groups(offsets, settings.sample_size, settings.seed)
    sample = space.take(sampled)
    in_order, edges = sampled[build_tree(sample, job).rows], sample.offsets.tolist()

    def merge(group: int) -> _Merged:
        rows = in_order[edges[group] : edges[group + 1]]
        merged = _merge_sample(space.points, rows, settings, job)
        if len(rows) == offsets[group + 1] - offsets[group]:
            labels[merged.rows] = merged.labels
        return merged

    _label_rest(space, labels, job.each_group(merge, sample.offsets), job)
    return number_clusters(labels, offsets)


def _merge_sample(points: Floats, rows: Ints, settings: Settings, job: Job) -> _Merged:
    k, most, shrink = settings.k, settings.representatives, settings.shrink
    if len(rows) == 0:
        return _Merged(rows, rows, points[:0], rows)
    labels = np.arange(len(rows))
    removes = settings.remove_outliers and len(rows) >= _FEWEST_ROWS_PER_CLUSTER * k
    parts = min(settings.sample_parts, len(rows))

    def merge_part(part: int) -> None:
        members = np.arange(part, len(rows), parts)
        own, target = np.arange(len(members)), max(len(members) // _REDUCTION, k)
        merge_down(points[rows[members]], own, target, most, shrink, job.stop)
        labels[members] = members[own]

    if removes or parts > 1:
        job.map(merge_part, range(parts))
    if not removes:
        return _finished(points, rows, labels, settings, job)

    def finish(rows: Ints, labels: Ints) -> _Merged:
        merge_down(points[rows], labels, _REDUCTION * k, most, shrink, job.stop)
        return _finished(points, *_without_small(rows, labels, _SMALLEST_LATE, k), settings, job)

    thinned = finish(*_without_small(rows, labels.copy(), _SMALLEST_EARLY, k))
    better = _MARGIN * _smallest_size(thinned)
    if better >= len(rows) / k:
        return thinned
    whole = finish(rows, labels)
    return whole if _smallest_size(whole) > better else thinned


def _finished(points: Floats, rows: Ints, labels: Ints, settings: Settings, job: Job) -> _Merged:
    k, most, shrink = settings.k, settings.representatives, settings.shrink
    representatives, owners = merge_down(points[rows], labels, k, most, shrink, job.stop)
    return _Merged(rows, rows[labels], representatives, rows[owners])


def _smallest_size(merged: _Merged) -> int:
    return int(np.unique(merged.labels, return_counts=True)[1].min())


def _without_small(rows: Ints, labels: Ints, smallest: int, k: int) -> tuple[Ints, Ints]:
    """The rows in clusters of at least that size, unless there are fewer than `k` of those."""
    is_large = np.bincount(labels) >= smallest
    if np.count_nonzero(is_large) < k:
        return rows, labels
    kept = is_large[labels]
    return rows[kept], (kept.cumsum() - 1)[labels[kept]]


def _label_rest(space: Vectors, labels: Ints, merged: list[_Merged], job: Job) -> None:
    rest = np.flatnonzero(labels < 0)
    if len(rest) == 0:
        return
    owners = np.concatenate([each.owners for each in merged])
    representatives = vectors(
        np.concatenate([each.representatives for each in merged]),
        offsets=offsets_of([len(each.owners) for each in merged]),
    )

    def label(found: Found) -> None:
        labels[rest[found.queries]] = owners[found.rows]

    queries = space if len(rest) == len(space) else space.take(rest)
    search(representatives.index(job), queries, label, job, k=1)
