"""The way from the root of a merge tree down to each row."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints, Ragged, offsets_of
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job

_BYTES_PER_STEP = 24


class MergeTree(NamedTuple):
    """The merges of each group, in the order in which they happened."""

    merges: Ints
    """A row (kept, absorbed) for each. A cluster goes by one of its rows."""
    heights: Floats


def paths_of(tree: MergeTree, count: int, job: Job) -> tuple[Ragged, Ragged]:
    """For each row, the branch that it takes at each split, and that split's height.

    Branch 0 has more rows than branch 1, or as many and was kept.
    """
    depths, kept_branches = _survey(tree.merges, count)
    starts = offsets_of(depths)
    job.reserve(_BYTES_PER_STEP * starts[-1], "listing the paths", "choose another linkage")
    branches, heights = np.empty(starts[-1], np.int8), np.empty(starts[-1])
    _descend(*tree, kept_branches, starts, branches, heights)
    return Ragged(branches, starts), Ragged(heights, starts)


@kernel
def _survey(merges: Ints, count: int) -> tuple[Ints, Ints]:
    """Each row's depth, and for each merge the branch of the kept cluster."""
    others, depths = np.zeros(count, np.int64), np.zeros(count, np.int64)
    kept_branches = np.zeros(len(merges), np.int64)
    for step in range(len(merges)):
        kept, absorbed = merges[step, 0], merges[step, 1]
        kept_branches[step] = others[absorbed] > others[kept]
        others[kept] += others[absorbed] + 1
    for step in range(len(merges) - 1, -1, -1):
        kept, absorbed = merges[step, 0], merges[step, 1]
        depths[kept] = depths[absorbed] = depths[kept] + 1
    return depths, kept_branches


@kernel
def _descend(
    merges: Ints, costs: Floats, kept_branches: Ints, starts: Ints, branches: Ints, heights: Floats
) -> None:
    """Undo the merges from the root down, so that each side inherits the path so far."""
    depths = np.zeros(len(starts), np.int64)
    for step in range(len(merges) - 1, -1, -1):
        kept, absorbed = merges[step, 0], merges[step, 1]
        old, new, depth = starts[kept], starts[absorbed], depths[kept]
        branches[old + depth], heights[old + depth] = kept_branches[step], costs[step]
        for level in range(depth + 1):
            branches[new + level], heights[new + level] = (
                branches[old + level],
                heights[old + level],
            )
        branches[new + depth] = 1 - kept_branches[step]
        depths[kept] = depths[absorbed] = depth + 1
