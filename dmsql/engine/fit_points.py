"""The two matrices of a kernel that takes `fit_on`: one to learn from, and one to apply to."""

from typing import NamedTuple

import numpy as np

from dmsql.engine.rows import Rows
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Floats


class FitPoints(NamedTuple):
    """Without `fit_on`, the second pair is the very same objects as the first."""

    fit: Rows
    learned: Floats
    rows: Rows
    points: Floats


def fit_points(rows: Rows, name: str) -> FitPoints:
    """`Rows.points` of both tables, less the source's groups that have nothing to learn from."""
    fit, learned = rows.fit.points(name)
    if rows.fit is rows:
        return FitPoints(fit, learned, fit, learned)
    rows, points = rows.points(name)
    if len(learned) and len(points) and learned.shape[1] != points.shape[1]:
        raise InputError(
            f"{name} has {points.shape[1]} numbers a row in source and {learned.shape[1]} in "
            "fit_on; they must have as many"
        )
    known = np.diff(fit.offsets) > 0
    if not known.all():
        keep = known[rows.groups]
        rows, points = rows.where(keep), points[keep]
    return FitPoints(fit, learned, rows, points)
