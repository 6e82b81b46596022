"""PageRank, by power iteration.

Page, Brin, Motwani and Winograd, "The PageRank citation ranking", Stanford InfoLab, 1999. A surfer
on a page with no links jumps, just as one who tires of following them does.
"""

import numpy as np

from dmsql_udfs.errors import GroupError
from dmsql_udfs.links.edges import Edges, relative, shares, solve_groups, unsettled
from dmsql_udfs.links.graph import Graph
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints, owners_of
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job

_TOLERANCE = 1e-11
"""The summed change in one step at which scores count as settled."""


def pagerank(
    edges: Edges, damping: float, preferences: Floats | None, max_iterations: int, job: Job
) -> Floats:
    """Each node's score. Jumps land in proportion to `preferences`, or else anywhere alike."""

    def solve(run: Edges, nodes: slice) -> Floats:
        graph, offsets = Graph(run, job), run.node_offsets
        landing = np.ones(run.node_count) if preferences is None else preferences[nodes]
        landing = shares(relative(landing, offsets), offsets)
        active = np.diff(offsets) > 0
        lost = active & (np.bincount(owners_of(offsets), landing, len(active)) == 0)
        if lost.any():
            message = "personalize gives no weight to any node of the graph"
            raise GroupError(message, int(lost.argmax()))
        out_weights = graph.backward(np.ones(run.node_count))
        passed_on = damping / np.where(out_weights > 1e-300, out_weights, np.inf)
        scores = landing.copy()
        sent = scores * passed_on
        for _ in range(max_iterations):
            _step(offsets, active, graph.forward(sent), landing, passed_on, scores, sent)
            if not active.any():
                return scores
        raise unsettled(active, max_iterations)

    return solve_groups(solve, edges, job)


@kernel
def _step(
    offsets: Ints,
    active: Flags,
    received: Floats,
    landing: Floats,
    passed_on: Floats,
    scores: Floats,
    sent: Floats,
) -> None:
    for group in range(len(active)):
        if not active[group]:
            continue
        first, stop = np.uint64(offsets[group]), np.uint64(offsets[group + 1])
        followed = change = 0.0
        for node in range(first, stop):
            followed += received[node]
        for node in range(first, stop):
            score = received[node] + max(1 - followed, 0) * landing[node]
            change += abs(score - scores[node])
            scores[node], sent[node] = score, score * passed_on[node]
        active[group] = change > _TOLERANCE
