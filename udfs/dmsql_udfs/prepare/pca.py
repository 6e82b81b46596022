"""Principal components (Hotelling, 1933), from the smaller of the covariance and Gram matrices.

Groups with equally many rows are stacked and solved together, so many small ones cost little.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.prepare.eigen import leading_eigenpairs, with_fixed_signs
from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.job import Job

_BLOCK_CELLS = 1 << 17
_FEWEST_BLOCK_ROWS = 2048
_ROUNDING = 1e-14


class Components(NamedTuple):
    """Each array has a first axis of groups."""

    means: Floats
    units: Floats
    """What each feature is divided by."""
    axes: Floats
    """A row of loadings for each component."""
    variances: Floats
    shares: Floats


def principal_components(
    points: Floats, offsets: Ints, count: int, scale: bool, job: Job
) -> Components:
    """The first `count` components of each group. One with no variance has an axis of zeros."""
    groups, width = len(offsets) - 1, points.shape[1]
    if len(points) and count > width:
        raise InputError(f"components must be at most the number of features, {width}; got {count}")
    side = min(width, int(np.diff(offsets).max(initial=0)))
    job.reserve(8 * (4 * side**2 + groups * count * width), "finding the components")
    shapes = (width,), (width,), (count, width), (count,), (count,)
    found = Components(*(np.zeros((groups, *shape)) for shape in shapes))
    for members, rows in _stacks(offsets, width):
        job.check()
        with np.errstate(over="ignore", invalid="ignore"):
            solved = _solve(points[rows].reshape(len(members), -1, width), count, scale, job)
        for whole, part in zip(found, solved, strict=True):
            whole[members] = part
    return found


def project(points: Floats, offsets: Ints, found: Components, job: Job) -> Floats:
    """Each point's scores on the components of its group."""
    width, count = points.shape[1], found.axes.shape[1]
    job.reserve(8 * len(points) * count, "the scores", "ask for fewer components")
    scores = np.empty((len(points), count))
    for members, rows in _stacks(offsets, width):
        stack = points[rows].reshape(len(members), -1, width)
        weights = (found.axes[members] / found.units[members, np.newaxis]).mT
        blocks = [block @ weights for block in _centred(stack, found.means[members], job)]
        scores[rows] = np.concatenate(blocks, axis=1).reshape(-1, count)
    return scores


def _stacks(offsets: Ints, width: int) -> Iterator[tuple[Ints, Ints | slice]]:
    """Some groups of one size, and their rows, until every group with rows is done."""
    sizes = np.diff(offsets)
    for size in np.unique(sizes[sizes > 0]).tolist():
        alike = np.flatnonzero(sizes == size)
        step = max(_BLOCK_CELLS // (size * width), 1)
        for members in np.split(alike, range(step, len(alike), step)):
            if len(members) == 1:
                yield members, slice(offsets[members[0]], offsets[members[0] + 1])
            else:
                yield members, (offsets[members, np.newaxis] + np.arange(size)).ravel()


def _centred(stack: Floats, origins: Floats, job: Job) -> Iterator[Floats]:
    """The stack's rows minus their group's origin, in blocks that stay in the cache."""
    step = max(_BLOCK_CELLS // stack.shape[2], _FEWEST_BLOCK_ROWS)
    for start in range(0, stack.shape[1], step):
        job.check()
        yield stack[:, start : start + step] - origins[:, np.newaxis]


def _solve(stack: Floats, count: int, scale: bool, job: Job) -> Components:
    _, size, width = stack.shape
    # Measured from a row, a constant feature has exactly its value as mean.
    totals = sum(np.ones(b.shape[1]) @ b for b in _centred(stack, stack[:, 0], job))
    means = stack[:, 0] + totals / size
    if size >= width:
        products = np.asarray(sum(block.mT @ block for block in _centred(stack, means, job)))
        squares = products.diagonal(axis1=1, axis2=2).copy()
    else:
        centred = stack - means[:, np.newaxis]
        squares = np.einsum("gij,gij->gj", centred, centred)
    if not np.isfinite(squares).all():
        raise InputError("the features are too large to square; divide them by a constant")
    units = np.sqrt(np.where(squares > 0, squares / size, 1)) if scale else np.ones_like(means)
    squares /= units**2
    if size >= width:
        products /= units[:, np.newaxis] * units[:, :, np.newaxis]
        axes = leading_eigenpairs(products, count, job)[1]
        captured = ((axes @ products) * axes).sum(axis=2)
        # Judged by the features that it draws on, a small component beside a huge one is real.
        noise = _ROUNDING * (np.abs(axes) @ np.sqrt(squares)[:, :, np.newaxis])[:, :, 0] ** 2
        noise += _ROUNDING**2 * captured[:, :1]
    else:
        centred /= units[:, np.newaxis]
        captured, mixtures = leading_eigenpairs(centred @ centred.mT, count, job)
        axes = mixtures @ centred / np.sqrt(np.where(captured > 0, captured, 1))[:, :, np.newaxis]
        noise = _ROUNDING * captured[:, :1]
    is_real = captured > noise
    captured = np.where(is_real, captured, 0)
    total = squares.sum(axis=1, keepdims=True)
    return Components(
        means,
        units,
        with_fixed_signs(axes * is_real[:, :, np.newaxis]),
        captured / max(size - 1, 1),
        captured / np.where(total > 0, total, 1),
    )
