"""DBSCAN in any space.

Ester, Kriegel, Sander and Xu, "A density-based algorithm for discovering clusters in large spatial
databases with noise", 1996. The paper gives a border point to the first cluster that reaches it.
Here it joins its nearest core, the least by value if several tie, so row order doesn't matter.
No neighbour list outlives its block, so memory is linear in the rows whatever `eps` is.
"""

import math

import numpy as np

from dmsql_udfs.clusters.numbering import NOISE, number_clusters
from dmsql_udfs.density.disjoint_sets import flatten, unite_pairs
from dmsql_udfs.density.leaf_dbscan import cluster_by_leaves
from dmsql_udfs.runtime.arrays import Flags, Ints, owners_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.neighbours import search
from dmsql_udfs.similarity.norms import FIRST_REFINED
from dmsql_udfs.similarity.space import Found, Index, Space
from dmsql_udfs.similarity.vectors import Vectors

_FIRST_LINKS = 12


def dbscan(space: Space, eps: float, min_points: int, job: Job) -> tuple[Ints, Flags]:
    """Each row's cluster, and whether it is a core: one with `min_points` rows within `eps`."""
    if not len(space):
        return np.empty(0, np.int32), np.empty(0, np.bool_)
    if isinstance(space, Vectors) and space.suits_boxes and space.rule.metric < FIRST_REFINED:
        labels, is_core = cluster_by_leaves(space, eps, min_points, job)
    else:
        labels, is_core = _cluster_by_searches(space, eps, min_points, job)
    return number_clusters(labels, space.offsets, space.values()), is_core


def _cluster_by_searches(space: Space, eps: float, min_points: int, job: Job) -> tuple[Ints, Flags]:
    is_core = np.full(len(space), min_points == 1)

    def count(found: Found) -> None:
        is_core[found.queries] = np.diff(found.offsets) >= min_points - 1

    if min_points > 1:
        search(space.index(job), None, count, job, k=min_points - 1, radius=eps)
    order = space.value_order()
    rows = order[is_core[order]]
    cores = space.take(rows)
    index = cores.index(job)
    labels = np.full(len(space), NOISE)
    labels[rows] = rows[_components(cores, index, eps, job)]
    others = np.flatnonzero(~is_core)

    def attach(found: Found) -> None:
        labels[others[found.owners]] = labels[rows[found.rows]]

    search(index, space.take(others), attach, job, k=1, radius=eps)
    return labels, is_core


def _components(space: Space, index: Index, eps: float, job: Job) -> Ints:
    """The first row of each row's component, in the graph that links rows within `eps`.

    A dense component has too many links to list. A few for each row find most of it, and then a
    large piece is searched only for the one link that would join another row to it.
    """
    parents = np.arange(len(space), dtype=np.int32)
    is_open = np.zeros(len(space), np.bool_)

    def link_nearest(found: Found) -> None:
        is_open[found.queries] = np.diff(found.offsets) == _FIRST_LINKS
        unite_pairs(parents, found.owners, found.rows)

    def link(rows: Ints, asking: Ints, k: int | None) -> None:
        def consume(found: Found) -> None:
            unite_pairs(parents, asking[found.owners], rows[found.rows])

        if len(rows) and len(asking):
            search(space.take(rows).index(job), space.take(asking), consume, job, k=k, radius=eps)
        flatten(parents)

    search(index, None, link_nearest, job, k=_FIRST_LINKS, radius=eps)
    flatten(parents)
    # Only between two open rows can a link still be unknown.
    rows, groups = np.flatnonzero(is_open), owners_of(space.offsets)
    while len(rows) and (sizes := np.bincount(parents[rows])).max() > math.isqrt(len(rows)):
        member = sizes.argmax()
        while (joined := parents[rows] == parents[member]).any():
            newest, rows = rows[joined], rows[~joined]
            link(newest, rows[groups[rows] == groups[member]], 1)
    link(rows, rows, None)
    return parents
