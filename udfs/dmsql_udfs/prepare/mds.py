"""Classical scaling (Torgerson, 1952), with landmarks for a large input.

De Silva and Tenenbaum, Sparse Multidimensional Scaling Using Landmark Points, 2004: the landmarks
are scaled exactly, and every row is placed by its distances to them.
"""

import numpy as np

from dmsql_udfs.clusters.sampling import sample_rows
from dmsql_udfs.errors import InputError
from dmsql_udfs.prepare.eigen import leading_eigenpairs, with_fixed_signs
from dmsql_udfs.prepare.pca import principal_components, project
from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.space import Space

_BLOCK_DISTANCES = 1 << 17
_ROUNDING = 1e-12


def scale_points(points: Floats, count: int, job: Job) -> Floats:
    """Euclidean points, whose scaling is their principal components at any size."""
    whole, kept = np.array([0, len(points)]), min(count, points.shape[1])
    scores = project(points, whole, principal_components(points, whole, kept, False, job), job)
    return _oriented(np.pad(scores, ((0, 0), (0, count - kept))))


def scale_space(space: Space, count: int, landmarks: int, seed: int, job: Job) -> Floats:
    """Coordinates whose distances come close to the space's. A dimension with no room is 0."""
    if len(space) == 0:
        return np.empty((0, count))
    chosen = sample_rows(len(space), landmarks, seed)
    job.reserve(8 * (4 * len(chosen) ** 2 + len(space) * count), "scaling", "lower landmarks")

    marks = space.taken(chosen, np.array([0, len(chosen)]))
    step = max(_BLOCK_DISTANCES // len(chosen), 1)

    def squares(rows: Ints) -> Floats:
        distances = space.taken(rows, np.array([0, len(rows)])).distances(marks)
        if not np.isfinite(distances.max() ** 2):
            raise InputError("some rows are infinitely far apart; give every pair a distance")
        return np.square(distances, out=distances)

    among = np.concatenate(job.blocks(lambda a, b: squares(chosen[a:b]), len(chosen), step))
    means = among.mean(axis=0)
    products = (means + means[:, np.newaxis] - means.mean() - among) / 2
    (spreads,), (axes,) = leading_eigenpairs(products[np.newaxis], count, job)
    is_real = spreads > _ROUNDING * spreads[0]
    weights = axes.T * is_real / (-2 * np.sqrt(np.where(is_real, spreads, 1)))
    origin = means @ weights

    def place(start: int, end: int) -> Floats:
        coordinates: Floats = squares(np.arange(start, end)) @ weights - origin
        return coordinates

    return _oriented(np.concatenate(job.blocks(place, len(space), step)))


def _oriented(coordinates: Floats) -> Floats:
    return with_fixed_signs(coordinates.T).T if len(coordinates) else coordinates
