"""The leading eigenvectors of symmetric matrices."""

import numpy as np

from dmsql_udfs.runtime.arrays import Floats
from dmsql_udfs.runtime.job import Job

_LARGEST_DIRECT = 600


def leading_eigenpairs(matrices: Floats, count: int, job: Job) -> tuple[Floats, Floats]:
    """For each of a stack of matrices, the `count` largest eigenvalues and their vectors as rows.

    Matrices with fewer rows than `count` are padded with zeros.
    """
    size = matrices.shape[-1]
    if size <= max(_LARGEST_DIRECT, 10 * count) or not matrices.any(axis=(1, 2)).all():
        values, columns = np.linalg.eigh(matrices)
    else:
        values, columns = map(
            np.stack, zip(*(_lanczos(m, count, job) for m in matrices), strict=True)
        )
    found = min(count, size)
    leading, vectors = np.zeros((len(matrices), count)), np.zeros((len(matrices), count, size))
    leading[:, :found] = values[:, ::-1][:, :found]
    vectors[:, :found] = columns.mT[:, ::-1][:, :found]
    return leading, vectors


def with_fixed_signs(vectors: Floats) -> Floats:
    """Each vector along the last axis, turned so that its first largest entry is positive."""
    sizes = np.abs(vectors)
    # Entries that differ only by rounding must not decide, or row order could flip a sign.
    largest = (sizes >= sizes.max(axis=-1, keepdims=True) * (1 - 1e-7)).argmax(-1, keepdims=True)
    return np.where(np.take_along_axis(vectors, largest, -1) < 0, -vectors, vectors) + 0.0


def _lanczos(matrix: Floats, count: int, job: Job) -> tuple[Floats, Floats]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    def times(vector: Floats) -> Floats:
        job.check()
        return matrix @ vector

    start = np.random.default_rng(0).standard_normal(len(matrix))
    operator = LinearOperator(matrix.shape, times, dtype=float)
    values, columns = eigsh(operator, count, which="LA", v0=start)
    return values, columns
