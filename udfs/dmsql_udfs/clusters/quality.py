"""Measures of one clustering. Labels and classes are dense codes from 0; NaN means undefined."""

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints, offsets_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.space import Space

_BLOCK_CELLS = 1 << 17
_FEWEST_BLOCK_ROWS = 64


def sums_of_squares(points: Floats, labels: Ints) -> tuple[float, float]:
    """The sum of squares within clusters, and that between them."""
    if len(points) == 0:
        return np.nan, np.nan
    sizes = np.bincount(labels)
    within = between = 0.0
    for feature in points.T:
        centred = feature - feature.mean()
        means = np.bincount(labels, centred) / sizes
        within += ((centred - means[labels]) ** 2).sum()
        between += (sizes * means**2).sum()
    return within, between


def silhouette(space: Space, rows: Ints, labels: Ints, job: Job) -> float:
    """The mean silhouette width of these rows (Rousseeuw, 1987). A lone row scores 0."""
    sizes = np.bincount(labels)
    if len(sizes) < 2:
        return np.nan
    order = np.argsort(labels, kind="stable")
    rows, labels, starts = rows[order], labels[order], offsets_of(sizes)[:-1]

    def total(start: int, end: int) -> float:
        sums = np.add.reduceat(space.between(rows[start:end], rows), starts, axis=1)
        own = np.arange(end - start), labels[start:end]
        mates = sizes[own[1]] - 1
        inner = sums[own] / np.maximum(mates, 1)
        sums[own] = np.inf
        outer = (sums / sizes).min(axis=1)
        # As a ratio, the width is also defined where one distance is infinite.
        counts = (mates > 0) & (inner != outer)
        inner, outer = inner[counts], outer[counts]
        gaps = 1 - np.minimum(inner, outer) / np.maximum(inner, outer)
        return float((np.sign(outer - inner) * gaps).sum())

    size = max(_BLOCK_CELLS // len(rows), _FEWEST_BLOCK_ROWS)
    return sum(job.blocks(total, len(rows), size)) / len(rows)


def agreement(labels: Ints, classes: Ints) -> tuple[float, float]:
    """The adjusted Rand index (Hubert and Arabie, 1985), and the purity."""
    width = int(classes.max()) + 1
    cells, counts = np.unique(labels.astype(np.int64) * width + classes, return_counts=True)
    majorities = np.zeros(labels.max() + 1, np.int64)
    np.maximum.at(majorities, cells // width, counts)
    both, own, true = map(_pairs, (counts, np.bincount(labels), np.bincount(classes)))
    every = len(labels) * (len(labels) - 1) // 2
    span = (own + true) * every - 2 * own * true
    index = 2 * (both * every - own * true) / span if span else 1.0
    return index, majorities.sum() / len(labels)


def _pairs(sizes: Ints) -> int:
    return int((sizes * (sizes - 1) // 2).sum())
