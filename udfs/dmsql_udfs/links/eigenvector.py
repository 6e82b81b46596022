"""Where power iteration on a symmetric matrix would end, in far fewer steps.

Conjugate gradients climb the Rayleigh quotient (Bradbury and Fletcher, "New iterative methods for
solution of the eigenproblem", Numerische Mathematik 9, 1966). Every step stays in the Krylov space
of the start. So where the top eigenvalue is tied, the result is the start's projection onto its
eigenspace, as in power iteration.
"""

import math
from collections.abc import Callable

import numpy as np

from dmsql_udfs.links.edges import shares, unsettled
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel

_TOLERANCE = 1e-12
"""The residual, relative to the eigenvalue, at which a vector counts as settled."""


def dominant_vector(
    multiply: Callable[[Floats], Floats], start: Floats, offsets: Ints, max_iterations: int
) -> Floats:
    """The limit from a non-negative start, up to scale, for each diagonal block of a matrix."""
    vector = np.sqrt(shares(start**2, offsets))
    image = multiply(vector)
    residual, direction = np.zeros((2, len(vector)))
    active = np.diff(offsets) > 0
    quotients, squares = np.zeros((2, len(active)))
    for _ in range(max_iterations):
        _aim(offsets, active, quotients, squares, vector, image, residual, direction)
        if not active.any():
            return vector
        _turn(offsets, active, quotients, vector, image, residual, direction, multiply(direction))
    raise unsettled(active, max_iterations)


@kernel
def _aim(
    offsets: Ints,
    active: Flags,
    quotients: Floats,
    squares: Floats,
    vector: Floats,
    image: Floats,
    residual: Floats,
    direction: Floats,
) -> None:
    """Choose a direction at right angles to the unit vector, by Polak and Ribière's rule."""
    for group in range(len(active)):
        if not active[group]:
            continue
        first, stop = np.uint64(offsets[group]), np.uint64(offsets[group + 1])
        quotient = square = overlap = residual_along = direction_along = 0.0
        for node in range(first, stop):
            quotient += vector[node] * image[node]
        for node in range(first, stop):
            error = image[node] - quotient * vector[node]
            square += error * error
            overlap += error * residual[node]
            residual_along += error * vector[node]
            direction_along += direction[node] * vector[node]
            residual[node] = error
        # What lies along the vector is rounding in the quotient.
        square -= residual_along * residual_along
        active[group] = square > _TOLERANCE * _TOLERANCE * quotient * quotient
        kept = max((square - overlap) / squares[group], 0.0) if squares[group] > 0 else 0.0
        along = residual_along + kept * direction_along
        for node in range(first, stop):
            direction[node] = residual[node] + kept * direction[node] - along * vector[node]
        quotients[group], squares[group] = quotient, square


@kernel
def _turn(
    offsets: Ints,
    active: Flags,
    quotients: Floats,
    vector: Floats,
    image: Floats,
    residual: Floats,
    direction: Floats,
    direction_image: Floats,
) -> None:
    """Turn the vector towards the direction, as far as makes the quotient greatest."""
    for group in range(len(active)):
        if not active[group]:
            continue
        first, stop = np.uint64(offsets[group]), np.uint64(offsets[group + 1])
        square = slope = curvature = 0.0
        for node in range(first, stop):
            square += direction[node] * direction[node]
            slope += direction[node] * residual[node]
            curvature += direction[node] * direction_image[node]
        length = math.sqrt(square)
        angle = math.atan2(2 * slope / length, quotients[group] - curvature / square) / 2
        stay, move = math.cos(angle), math.sin(angle) / length
        for node in range(first, stop):
            vector[node] = stay * vector[node] + move * direction[node]
            image[node] = stay * image[node] + move * direction_image[node]
