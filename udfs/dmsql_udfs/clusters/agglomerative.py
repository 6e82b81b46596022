"""Agglomerative clustering under any metric."""

import numpy as np

from dmsql_udfs.clusters import merging
from dmsql_udfs.clusters.merge_tree import MergeTree
from dmsql_udfs.clusters.merging import labels_after, merge_closest, pair_index
from dmsql_udfs.clusters.numbering import number_clusters
from dmsql_udfs.clusters.squares import refuse_overflow
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Floats, Ints, owners_of
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.space import Space

_RULES = {
    "average": merging.AVERAGE,
    "single": merging.SINGLE,
    "complete": merging.COMPLETE,
    "ward": merging.WARD,
}
_BLOCK_ROWS = 64
_BLOCK_CELLS = 1 << 14


def agglomerate(
    space: Space, values: Floats, k: int, linkage: str, job: Job
) -> tuple[Ints, MergeTree]:
    """Each row's cluster, and every merge.

    Rows merge as if sorted by `values`, so that their order in the source decides no tie.
    """
    offsets, rule = space.offsets, _RULES[linkage]
    if rule == merging.WARD:
        refuse_overflow(values)
    merging.reserve_pairs(np.diff(offsets), job, "cluster a sample, or use cure or kmeans")
    order = np.lexsort((*values.T[::-1], owners_of(offsets)))
    labels, edges = np.empty(len(space), np.int64), offsets.tolist()
    no_powers = np.empty(0)

    def merge(group: int) -> MergeTree:
        rows = order[edges[group] : edges[group + 1]]
        pairs = _distances(space, rows, rule == merging.WARD, job)
        steps = max(len(rows) - 1, 0)
        merges, costs = merge_closest(pairs, len(rows), rule, no_powers, steps, job.stop)
        job.check()
        if len(merges) < steps:
            raise InputError(
                f"some rows are infinitely far apart under linkage '{linkage}'; "
                "give every pair a finite distance"
            )
        labels[rows] = rows[labels_after(merges[: max(len(rows) - k, 0)], len(rows))]
        return MergeTree(rows[merges], np.sqrt(costs) if rule == merging.WARD else costs)

    trees = [MergeTree(np.empty((0, 2), np.int64), np.empty(0)), *job.each_group(merge, offsets)]
    forest = MergeTree(*map(np.concatenate, zip(*trees, strict=True)))
    return number_clusters(labels, offsets, values), forest


def _distances(space: Space, rows: Ints, squared: bool, job: Job) -> Floats:
    size = len(rows)
    pairs = np.empty(size * (size - 1) // 2)

    def fill(start: int, end: int) -> None:
        _list_pairs(space.between(rows[start:end], rows[start:]), start, squared, pairs)

    job.blocks(fill, size, max(_BLOCK_ROWS, _BLOCK_CELLS // max(size, 1)))
    return pairs


@kernel
def _list_pairs(block: Floats, start: int, squared: bool, pairs: Floats) -> None:
    size = start + block.shape[1]
    for row in range(len(block)):
        later, listed = (
            block[row, row + 1 :],
            pairs[pair_index(start + row, start + row + 1, size) :],
        )
        for index in range(len(later)):
            listed[index] = later[index] ** 2 if squared else later[index]
