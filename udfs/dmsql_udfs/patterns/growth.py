"""Room for a search whose size isn't known beforehand."""

import numpy as np

from dmsql_udfs.runtime.arrays import Array
from dmsql_udfs.runtime.compiled import kernel


@kernel
def grown(matrix: Array, rows: int) -> Array:
    """A copy of the matrix with room for twice `rows` rows."""
    larger = np.empty((2 * rows, matrix.shape[1]), matrix.dtype)
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            larger[row, column] = matrix[row, column]
    return larger
