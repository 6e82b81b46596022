"""The clustering methods as their definitions state them."""

import itertools
from fractions import Fraction

import numpy as np


def merge_until(clusters, k, cost):
    """Merge the cheapest pair, the first of equal ones, until `k` are left or none can merge."""
    while len(clusters) > k:
        pairs = itertools.combinations(range(len(clusters)), 2)
        least, a, b = min((cost(clusters[a], clusters[b]), a, b) for a, b in pairs)
        if least == np.inf:
            break
        clusters[a] += clusters.pop(b)
    return set(map(frozenset, clusters))


def linkage(distances, order, k, combine):
    return merge_until([(row,) for row in order], k, lambda a, b: combine(distances[np.ix_(a, b)]))


def representatives(points, count, shrink):
    mean, chosen = points.mean(axis=0), []
    for _ in range(min(count, len(points))):
        gaps = np.min([np.linalg.norm(points - anchor, axis=1) for anchor in chosen or [mean]], 0)
        chosen.append(points[gaps.argmax()])
    return np.array(chosen) + shrink * (mean - chosen)


def cure(points, k, count, shrink):
    known, costs = {}, {}

    def of(cluster):
        if cluster not in known:
            known[cluster] = representatives(points[list(cluster)], count, shrink)
        return known[cluster]

    def cost(a, b):
        if (a, b) not in costs:
            costs[a, b] = ((of(a)[:, None] - of(b)) ** 2).sum(axis=2).min()
        return costs[a, b]

    return merge_until([(row,) for row in range(len(points))], k, cost)


def are_neighbours(a, b, theta):
    return bool(a & b) and Fraction(len(a & b), len(a | b)) >= theta


def rock(sets, k, theta):
    near = np.array([[are_neighbours(a, b, theta) for b in sets] for a in sets], int)
    np.fill_diagonal(near, 0)
    links = near @ near
    np.fill_diagonal(links, 0)
    expected = np.arange(len(sets) + 1.0) ** (1 + 2 * float((1 - theta) / (1 + theta)))

    def cost(a, b):
        between = links[np.ix_(a, b)].sum()
        gained = expected[len(a) + len(b)] - (expected[len(a)] + expected[len(b)])
        return -between / gained if between else np.inf

    return merge_until([(row,) for row in range(len(sets)) if links[row].any()], k, cost)
