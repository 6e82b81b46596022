"""HITS and PageRank restated from their papers, on dense matrices."""

import numpy as np


def adjacency(edges):
    """The sorted nodes and the matrix of edges `(src, dst)` or `(src, dst, weight)`."""
    nodes = sorted({node for edge in edges for node in edge[:2]})
    matrix = np.zeros((len(nodes), len(nodes)))
    for src, dst, *weight in edges:
        cell = nodes.index(src), nodes.index(dst)
        matrix[cell] = matrix[cell] + weight[0] if weight else 1
    return nodes, matrix


def hits(edges, hosts=None, node_weights=None):
    nodes, matrix = adjacency(edges)
    inward = outward = matrix
    if hosts is not None:
        sites = [hosts.get(node, (node,)) for node in nodes]
        same = np.array([[a == b for b in sites] for a in sites])
        matrix = matrix * ~same
        inward = matrix / np.maximum(same @ (matrix > 0).astype(int), 1)
        outward = matrix / np.maximum((matrix > 0).astype(int) @ same, 1)
    weights = np.array([1 if node_weights is None else node_weights.get(n, 0) for n in nodes])
    # Squaring 18 times takes a quarter of a million steps.
    steps = (outward * weights) @ (inward.T * weights)
    for _ in range(18):
        steps = _shares(steps @ steps)
    hubs = _shares(steps @ np.ones(len(nodes)))
    authorities = _shares(inward.T @ (hubs * weights))
    return list(zip(nodes, hubs.tolist(), authorities.tolist(), strict=True))


def base_set_edges(edges, root, max_in_links):
    base = set(root) | {edge[1] for edge in edges if edge[0] in root}
    for page in root:
        base |= set(sorted({e[0] for e in edges if e[1] == page != e[0]})[:max_in_links])
    return [edge for edge in edges if edge[0] in base and edge[1] in base]


def pagerank(edges, damping=0.85, personalize=None):
    nodes, matrix = adjacency(edges)
    jump = _shares(np.array([1 if personalize is None else personalize.get(n, 0) for n in nodes]))
    moves = np.array([row / row.sum() if row.any() else jump for row in matrix])
    scores = np.linalg.solve(np.eye(len(nodes)) - damping * moves.T, (1 - damping) * jump)
    return list(zip(nodes, scores.tolist(), strict=True))


def _shares(values):
    return values / (values.sum() or 1)
