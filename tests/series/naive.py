"""The series algorithms, written from their definitions."""

import itertools
import math

import numpy as np


def normalized(window):
    window = np.asarray(window, float) - window[0]
    return (window - window.mean()) / window.std() if window.any() else window


def distance(a, b, normalize=True):
    if normalize:
        a, b = normalized(a), normalized(b)
    return float(np.linalg.norm(np.subtract(a, b)))


def zone(width):
    return min(math.ceil(width / 4), width - 1)


def distance_profile(values, query, normalize=True):
    starts = range(len(values) - len(query) + 1)
    return np.array([distance(values[at : at + len(query)], query, normalize) for at in starts])


def distance_matrix(values, width):
    """Between all windows, and infinite within the exclusion zone."""
    starts = range(len(values) - width + 1)
    windows = np.array([normalized(values[at : at + width]) for at in starts])
    distances = np.array([np.linalg.norm(windows - window, axis=1) for window in windows])
    distances[np.abs(np.subtract.outer(starts, starts)) <= zone(width)] = np.inf
    return distances


def assert_greedy(picks, costs, width, k):
    """Each pick starts the cheapest free window, up to rounding, and takes its windows' zones."""
    costs = np.where(np.isfinite(costs), costs, np.inf)
    for starts in picks:
        assert math.isclose(costs[starts[0]], costs.min(), rel_tol=1e-9, abs_tol=1e-9)
        for start in starts:
            costs[max(start - zone(width), 0) : start + zone(width) + 1] = np.inf
    assert len(picks) == k or np.isinf(costs).all()


def dtw(a, b, band=math.inf):
    costs = {(-1, -1): 0.0}
    for i, j in itertools.product(range(len(a)), range(len(b))):
        if -band - max(len(a) - len(b), 0) <= j - i <= band + max(len(b) - len(a), 0):
            before = [(i - 1, j - 1), (i - 1, j), (i, j - 1)]
            costs[i, j] = (a[i] - b[j]) ** 2 + min(costs.get(cell, math.inf) for cell in before)
    return math.sqrt(costs[len(a) - 1, len(b) - 1])


def moving_average(values, weights, centered):
    weights = np.divide(weights, sum(weights))
    if centered and len(weights) % 2 == 0:
        weights = np.convolve(weights, [0.5, 0.5])
    back = len(weights) // 2 if centered else len(weights) - 1
    return [
        float(np.dot(values[at - back : at - back + len(weights)], weights))
        if 0 <= at - back <= len(values) - len(weights)
        else None
        for at in range(len(values))
    ]


def periodic_patterns(items, period, min_confidence):
    """Each pattern's count."""
    cycles = [items[at : at + period] for at in range(0, len(items) - period + 1, period)]
    counts = {}
    for cycle in cycles:
        for pattern in set(itertools.product(*[(item, None) for item in cycle])):
            counts[pattern] = counts.get(pattern, 0) + 1
    counts.pop((None,) * period)
    return {p: count for p, count in counts.items() if count / len(cycles) >= min_confidence}
