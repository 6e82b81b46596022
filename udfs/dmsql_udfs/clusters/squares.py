"""Squared Euclidean distances from one point to many, in the layout that SIMD needs."""

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Floats
from dmsql_udfs.runtime.compiled import kernel

_LARGEST = 1e140


def refuse_overflow(points: Floats) -> None:
    """Refuse points whose squared distances might add up to infinity."""
    largest = max(points.max(initial=0), -points.min(initial=0))
    if largest > _LARGEST:
        raise InputError(f"features must be within ±{_LARGEST:g}; got {largest:g}")


@kernel(_nrt=False, fastmath={"contract"})
def squares_to(point: Floats, columns: Floats, count: int, squares: Floats) -> None:
    """Fill `squares` for the first `count` points of `columns`, which has a row a feature."""
    width = len(point)
    for index in range(count):
        squares[index] = 0.0
    # Four features a pass, since loading and storing the sums is what costs most.
    for first in range(0, width - 3, 4):
        a, b, c, d = point[first], point[first + 1], point[first + 2], point[first + 3]
        for index in range(count):
            squares[index] = (
                squares[index]
                + (columns[first, index] - a) ** 2
                + (columns[first + 1, index] - b) ** 2
                + (columns[first + 2, index] - c) ** 2
                + (columns[first + 3, index] - d) ** 2
            )
    for feature in range(width - width % 4, width):
        value = point[feature]
        for index in range(count):
            squares[index] += (columns[feature, index] - value) ** 2


@kernel(_nrt=False, fastmath={"contract", "reassoc"})
def square_between(first: Floats, row: int, second: Floats, other: int) -> float:
    """The squared distance between a row of one matrix and a row of another."""
    total = 0.0
    for feature in range(first.shape[1]):
        total += (first[row, feature] - second[other, feature]) ** 2
    return total
