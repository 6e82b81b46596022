"""Hubs and authorities.

Kleinberg, "Authoritative sources in a hyperlinked environment", JACM 46(5), 1999, with the site and
node weights of Bharat and Henzinger, "Improved algorithms for topic distillation in a hyperlinked
environment", SIGIR 1998. The scores are the limit from equal hub scores.
"""

import numpy as np

from dmsql_udfs.links.edges import Edges, relative, shares, solve_groups, unsettled
from dmsql_udfs.links.eigenvector import dominant_vector
from dmsql_udfs.links.graph import Graph
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints, owners_of
from dmsql_udfs.runtime.job import Job

_NOISE = 1e-11
"""A score this far below the best is what is left of one whose limit is 0."""
_TOLERANCE = 1e-13


def hits(
    edges: Edges, hosts: Ints | None, node_weights: Floats | None, max_iterations: int, job: Job
) -> Floats:
    """Each node's hub and authority score, as two columns.

    With `hosts`, links within one are dropped, and those between one page and one host share a
    single vote. A node passes its score on times its weight.
    """
    if hosts is not None:
        between = hosts[edges.sources] != hosts[edges.targets]
        # A link of weight 0 must not take a share of its site's vote.
        edges = edges.where(between if edges.weights is None else between & (edges.weights > 0))

    def solve(run: Edges, nodes: slice) -> Floats:
        graph, offsets = Graph(run, job), run.node_offsets
        weights = None if node_weights is None else relative(node_weights[nodes], offsets)
        if hosts is None:
            return _symmetric(graph, weights, offsets, max_iterations)
        return _by_site(graph, hosts[nodes], weights, offsets, max_iterations)

    return solve_groups(solve, edges, job)


def base_set(edges: Edges, is_root: Flags, order: Ints, max_in_links: int) -> Flags:
    """Whether each edge lies within the base set.

    That is the roots, what they link to, and for each the `max_in_links` nodes that link to it and
    come first in `order`.
    """
    inside = is_root.copy()
    inside[edges.targets[is_root[edges.sources]]] = True
    inward = is_root[edges.targets] & (edges.sources != edges.targets)
    sources, roots = edges.sources[inward], edges.targets[inward].astype(np.int64)
    links, firsts = np.unique(roots << 32 | order[sources], return_index=True)
    places = np.arange(len(links)) - np.searchsorted(links, links >> 32 << 32)
    inside[sources[firsts[places < max_in_links]]] = True
    within: Flags = inside[edges.sources] & inside[edges.targets]
    return within


def _symmetric(graph: Graph, weights: Floats | None, offsets: Ints, max_iterations: int) -> Floats:
    # Authorities times the roots of the weights make the iteration symmetric.
    roots = None if weights is None else np.sqrt(weights)

    def hubs_of(scaled: Floats) -> Floats:
        return graph.backward(_times(scaled, roots))

    def authorities_of(hubs: Floats) -> Floats:
        return graph.forward(_times(hubs, weights))

    def multiply(scaled: Floats) -> Floats:
        return _times(authorities_of(hubs_of(scaled)), roots)

    start = _times(authorities_of(np.ones(graph.node_count)), roots)
    hubs = _cleaned(hubs_of(dominant_vector(multiply, start, offsets, max_iterations)), offsets)
    return np.column_stack([hubs, shares(authorities_of(hubs), offsets)])


def _by_site(
    graph: Graph, hosts: Ints, weights: Floats | None, offsets: Ints, max_iterations: int
) -> Floats:
    """Power iteration, since the two directions weigh an edge differently."""
    sources, targets = graph.ends()
    own = graph.weights if len(graph.weights) else 1.0
    inward = own / _repeats(targets << 32 | hosts[sources])
    outward = own / _repeats(sources << 32 | hosts[targets])
    groups = owners_of(offsets)
    hubs = shares(np.ones(graph.node_count), offsets)
    for _ in range(max_iterations):
        authorities = graph.forward(_times(hubs, weights), inward)
        before, hubs = hubs, shares(graph.backward(_times(authorities, weights), outward), offsets)
        active = np.bincount(groups, np.abs(hubs - before)) > _TOLERANCE
        if not active.any():
            return np.column_stack([_cleaned(hubs, offsets), _cleaned(authorities, offsets)])
    raise unsettled(active, max_iterations)


def _times(values: Floats, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights


def _repeats(keys: Ints) -> Ints:
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[inverse]


def _cleaned(scores: Floats, offsets: Ints) -> Floats:
    scores = shares(scores, offsets)
    return shares(np.where(relative(scores, offsets) > _NOISE, scores, 0.0), offsets)
