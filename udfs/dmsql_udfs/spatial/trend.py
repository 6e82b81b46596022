"""How a value changes with distance (Ester, Frommelt, Kriegel and Sander, KDD 1998)."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints


class Trend(NamedTuple):
    """A value for each ring that holds any object. NaN stands for undefined."""

    bin: Ints
    distance_low: Floats
    distance_high: Floats
    count: Ints  # type: ignore[assignment]
    mean_distance: Floats
    mean: Floats
    slope: Floats
    intercept: Floats
    r2: Floats


def distance_trend(distances: Floats, values: Floats, bins: int) -> Trend:
    """Equally wide rings out to the furthest object, and the least-squares line."""
    edges = np.linspace(0, distances.max(), bins + 1 if distances.max() else 2)
    rings = np.searchsorted(edges[1:-1], distances, side="right")
    used, owners, counts = np.unique(rings, return_inverse=True, return_counts=True)
    across, up = distances - distances.mean(), values - values.mean()
    slope = r2 = np.nan
    if np.ptp(distances):
        slope = float(across @ up / (across @ across)) if np.ptp(values) else 0.0
        r2 = min(float(slope * (across @ up) / (up @ up)), 1.0) if np.ptp(values) else np.nan
    line = slope, values.mean() - slope * distances.mean(), r2
    return Trend(
        used,
        edges[used],
        edges[used + 1],
        counts,
        np.bincount(owners, distances) / counts,
        np.bincount(owners, values) / counts,
        *(np.full(len(used), number) for number in line),
    )
