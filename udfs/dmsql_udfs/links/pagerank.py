"""PageRank, by power iteration with reduced rank extrapolation.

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
_CYCLE = 6
"""The steps between two extrapolations."""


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
        changes = np.zeros((_CYCLE, run.node_count))
        for step in range(max_iterations):
            change = changes[step % _CYCLE]
            _step(offsets, active, graph.forward(sent), landing, passed_on, scores, sent, change)
            if not active.any():
                return scores
            if step % _CYCLE == _CYCLE - 1 and len(active) == 1:
                _extrapolate(scores, changes)
                np.multiply(scores, passed_on, out=sent)
        raise unsettled(active, max_iterations)

    return solve_groups(solve, edges, job)


def _extrapolate(scores: Floats, changes: Floats) -> None:
    """Move to the mix of the last steps' scores that changes least, if it beats the last alone.

    So the change still shrinks by the damping in every step, and often by much more.
    """
    products = np.zeros((_CYCLE, _CYCLE))
    _add_products(changes, products)
    lengths = np.sqrt(products.diagonal())
    scaled = products / np.outer(lengths, lengths) + 1e-12 * np.eye(_CYCLE)
    mix = np.linalg.solve(scaled, 1 / lengths) / lengths
    mix /= mix.sum()
    if np.abs(np.einsum("i,ij", mix, changes)).sum() < np.abs(changes[-1]).sum():
        scores -= np.einsum("i,ij", np.cumsum(mix[:-1]), changes[1:])
        np.maximum(scores, 0, out=scores)


@kernel(fastmath={"reassoc"})
def _add_products(rows: Floats, products: Floats) -> None:
    # BLAS would leave its threads spinning against ours.
    for first in range(0, rows.shape[1], 1024):
        for a in range(len(rows)):
            for b in range(a + 1):
                left, right, total = rows[a][first:][:1024], rows[b][first:], 0.0
                for node in range(len(left)):
                    total += left[node] * right[node]
                products[a, b] = products[b, a] = products[a, b] + total


@kernel
def _step(
    offsets: Ints,
    active: Flags,
    received: Floats,
    landing: Floats,
    passed_on: Floats,
    scores: Floats,
    sent: Floats,
    changes: Floats,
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
            changes[node] = score - scores[node]
            change += abs(changes[node])
            scores[node], sent[node] = score, score * passed_on[node]
        active[group] = change > _TOLERANCE
