"""Lists of edges in groups, each of which is a graph of its own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import GroupError
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, offsets_of
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job

_RUN_EDGES = 1 << 14


class Edges(NamedTuple):
    """Group `g` has edges `offsets[g]` to `offsets[g + 1]`, and a range of nodes to itself."""

    sources: Ints
    targets: Ints
    weights: Floats | None
    """Finite and not negative. Without them, a repeated edge counts once."""
    offsets: Ints
    node_offsets: Ints

    @property
    def node_count(self) -> int:
        """The nodes of all groups."""
        return int(self.node_offsets[-1])

    def where(self, keep: Flags) -> "Edges":
        """Some of the edges, among the same nodes."""
        weights = None if self.weights is None else self.weights[keep]
        offsets = offsets_of(keep)[self.offsets]
        return Edges(self.sources[keep], self.targets[keep], weights, offsets, self.node_offsets)


def numbered(
    sources: Ints, targets: Ints, weights: Floats | None, offsets: Ints, code_count: int
) -> tuple[Edges, Ints]:
    """Edges between codes, as edges between the nodes of each group, and where each node first is.

    That place is an index into the sources and the targets laid end to end.
    """
    ends = np.concatenate([sources, targets])
    places = np.empty(len(ends), np.int64)
    node_offsets = np.zeros(len(offsets), np.int64)
    _number(ends, offsets, np.full(code_count, -1, np.int32), places, node_offsets)
    edges = Edges(ends[: len(sources)], ends[len(sources) :], weights, offsets, node_offsets)
    return edges, places[: edges.node_count]


def solve_groups(solve: Callable[[Edges, slice], Array], edges: Edges, job: Job) -> Array:
    """Join what `solve` returns for each run of groups, which it gets with their range of nodes.

    Small groups share a run and take their steps together, so that each costs little.
    """
    cuts = np.searchsorted(edges.offsets, np.arange(_RUN_EDGES, edges.offsets[-1], _RUN_EDGES))
    group_count = len(edges.offsets) - 1
    bounds = np.array([0, *np.unique(cuts[cuts < group_count]), group_count])

    def solve_run(run: int) -> Array:
        groups = slice(bounds[run], bounds[run + 1] + 1)
        offsets, node_offsets = edges.offsets[groups], edges.node_offsets[groups]
        own, first = slice(offsets[0], offsets[-1]), int(node_offsets[0])
        ends = [each[own] - first if first else each[own] for each in edges[:2]]
        weights = None if edges.weights is None else edges.weights[own]
        part = Edges(ends[0], ends[1], weights, offsets - offsets[0], node_offsets - first)
        try:
            return solve(part, slice(first, node_offsets[-1]))
        except GroupError as error:
            raise GroupError(str(error), bounds[run] + error.group) from None

    return np.concatenate(job.each_group(solve_run, edges.offsets[bounds]))


def shares(values: Floats, offsets: Ints) -> Floats:
    """Each value over the sum of its group, or 0 where that is 0."""
    return _divided(values, np.add, offsets)


def relative(values: Floats, offsets: Ints) -> Floats:
    """Each value over the greatest of its group, so that no product of them overflows."""
    return _divided(values, np.maximum, offsets)


def unsettled(active: Flags, max_iterations: int) -> GroupError:
    """The refusal for groups that are still changing."""
    return GroupError(
        f"the scores have not converged after max_iterations = {max_iterations}; raise it",
        int(active.argmax()),
    )


def _divided(values: Floats, combine: np.ufunc, offsets: Ints) -> Floats:
    sizes = np.diff(offsets)
    totals = combine.reduceat(values, offsets[:-1][sizes > 0])
    divided: Floats = values / np.repeat(np.where(totals == 0, 1, totals), sizes[sizes > 0])
    return divided


@kernel
def _number(ends: Ints, offsets: Ints, nodes: Ints, places: Ints, node_offsets: Ints) -> None:
    count = 0
    for group in range(len(offsets) - 1):
        for half in (0, len(ends) // 2):
            for place in range(half + offsets[group], half + offsets[group + 1]):
                code = ends[place]
                if nodes[code] < node_offsets[group]:
                    nodes[code], places[count] = count, place
                    count += 1
                ends[place] = nodes[code]
        node_offsets[group + 1] = count
