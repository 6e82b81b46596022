"""An order of columns in which neighbours are strongly correlated."""

import numpy as np

from dmsql_udfs.runtime.arrays import Floats


def by_correlation(matrix: Floats) -> list[int]:
    """The best of the chains that start at a column and go on to its most correlated unused one."""
    centred = matrix - matrix.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    directions = centred / np.where(lengths > 0, lengths, 1)
    strength = np.abs(directions.T @ directions)

    def chain(start: int) -> list[int]:
        order = [start]
        while unused := [column for column in range(len(strength)) if column not in order]:
            order.append(unused[int(strength[order[-1], unused].argmax())])
        return order

    chains = [chain(start) for start in range(len(strength))]
    return max(chains, key=lambda order: round(strength[order[:-1], order[1:]].sum(), 9))
