"""An order of columns in which neighbours are strongly correlated."""

import numpy as np

from dmsql_udfs.runtime.arrays import Floats


def by_correlation(matrix: Floats) -> list[int]:
    """The best of the chains that start at a column and go on to its most correlated unused one."""
    with np.errstate(all="ignore"):
        strength = np.nan_to_num(np.abs(np.atleast_2d(np.corrcoef(matrix.T))))

    def chain(start: int) -> list[int]:
        order = [start]
        while unused := [column for column in range(len(strength)) if column not in order]:
            order.append(unused[int(strength[order[-1], unused].argmax())])
        return order

    chains = [chain(start) for start in range(len(strength))]
    return max(chains, key=lambda order: round(strength[order[:-1], order[1:]].sum(), 9))
