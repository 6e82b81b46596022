"""Rows as points with numeric coordinates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.similarity.lanes import WIDTH, store
from dmsql_udfs.similarity.norms import (
    EUCLIDEAN,
    FIRST_REFINED,
    SQUARES,
    Rule,
    distance_between,
    from_norm,
    leaf_norms,
    refined,
    rule_of,
)
from dmsql_udfs.similarity.space import Index, Space

LARGEST_COORDINATE = 1e150
"""Beyond this, squares overflow."""

_ALWAYS_TREE = 8
_WIDEST_FOR_TREE = 24
_SMALLEST_GROUP_FOR_SCAN = 512


@dataclass(frozen=True)
class Vectors(Space):
    """Cosine and haversine points lie on the unit sphere, and categories are whole numbers."""

    rule: Rule
    points: Floats
    offsets: Ints

    def taken(self, rows: Ints, offsets: Ints) -> Self:
        return replace(self, points=self.points.take(rows, axis=0), offsets=offsets)

    def values(self) -> Floats:
        return self.points

    def paired(self, rows: Ints, other: Self, other_rows: Ints) -> Floats:
        distances = np.empty(len(rows))
        rows, other_rows = (np.array(part, np.int64) for part in (rows, other_rows))
        _paired(self.rule, self.points, rows, other.points, other_rows, distances)
        return distances

    def distances(self, other: Self) -> Floats:
        columns = np.zeros((other.points.shape[1], len(other) + WIDTH))
        columns[:, : len(other)] = other.points.T
        distances = np.empty(len(self) * len(other) + WIDTH)
        _all_pairs(self.rule, self.points, other.points, columns, distances)
        return distances[:-WIDTH].reshape(len(self), len(other))

    @property
    def suits_boxes(self) -> bool:
        """Whether a tree of boxes may beat a scan by matrix products, or there is no such scan."""
        return self.points.shape[1] <= _WIDEST_FOR_TREE or not self._can_scan

    @property
    def _can_scan(self) -> bool:
        groups = max(int(np.count_nonzero(np.diff(self.offsets))), 1)
        return self.rule.norm == SQUARES and len(self) >= _SMALLEST_GROUP_FOR_SCAN * groups

    def index(self, job: Job) -> Index:
        from dmsql_udfs.similarity.product_scan import ProductScan
        from dmsql_udfs.similarity.tree_search import TreeSearch

        if self.suits_boxes:
            tree, width = TreeSearch(self, job), self.points.shape[1]
            # In between it depends on how many dimensions the points really fill. A scan costs
            # about as much for each row as the tree does for each coordinate that it reads.
            is_sure = width <= _ALWAYS_TREE or not self._can_scan
            if is_sure or tree.share_read(job) * width <= 1:
                return tree
        return ProductScan(self, job)


def vectors(
    points: Floats,
    metric: str = "euclidean",
    p: float = 2.0,
    offsets: Ints | None = None,
    largest: float | None = None,
) -> Vectors:
    """A space of finite points under a numeric metric. Under cosine, none may be all zeros.

    `largest` is their `magnitude_of`, if that is known.
    """
    points = np.require(points, np.float64, ["C", "W"])
    if points.size and metric == "cosine":
        points = _directions(points)
    elif points.size and metric == "haversine":
        points = _on_sphere(points)
    elif (largest := largest or magnitude_of(points)) > LARGEST_COORDINATE:
        raise InputError(f"features must be within ±{LARGEST_COORDINATE:g}; got {largest:g}")
    whole = np.array([0, len(points)])
    return Vectors(rule_of(metric, p), points, whole if offsets is None else offsets)


def magnitude_of(points: Floats) -> float:
    """The largest absolute value, which is finite only if all the values are."""
    return float(np.maximum(points.max(initial=0), -points.min(initial=0)))


def usable(points: Floats, metric: str) -> Flags:
    """Which points `vectors` takes."""
    finite = np.isfinite(points).all(axis=1) & (points.shape[1] > 0)
    return np.asarray(finite & points.any(axis=1) if metric == "cosine" else finite)


def cosine_divisors(points: Floats) -> Floats:
    """Two numbers for each point. Dividing by one and then the other puts it on the unit sphere."""
    # After the first division, multiples of one vector are equal to the last bit.
    largest = np.maximum(points.max(axis=1), -points.min(axis=1))
    scaled = points / largest[:, np.newaxis]
    return np.column_stack([largest, np.sqrt(np.einsum("ij,ij->i", scaled, scaled))])


def _directions(points: Floats) -> Floats:
    divisors = cosine_divisors(points)
    scaled: Floats = points / divisors[:, :1]
    scaled /= divisors[:, 1:]
    return scaled


def _on_sphere(points: Floats) -> Floats:
    if points.shape[1] != 2:
        raise InputError(
            f"metric 'haversine' takes two features, latitude and longitude; got {points.shape[1]}"
        )
    degrees = np.abs(points[:, 0])
    if degrees.max() > 90:
        raise InputError(
            f"a latitude must be from -90 to 90; got {points[degrees.argmax(), 0]:g}. "
            "Metric 'haversine' takes latitude first, then longitude"
        )
    # A pole, or a place on the date line, has several names but must be one point.
    latitudes = np.radians(points[:, 0])
    longitudes = np.radians(points[:, 1] - 360 * np.floor(points[:, 1] / 360 + 0.5))
    ring = np.where(degrees == 90, 0, np.cos(latitudes))
    return np.column_stack(
        [ring * np.cos(longitudes), ring * np.sin(longitudes), np.sin(latitudes)]
    )


@lean
def _paired(
    rule: Rule, points: Floats, rows: Ints, others: Floats, other_rows: Ints, distances: Floats
) -> None:
    for pair in range(len(rows)):
        distances[pair] = distance_between(rule, points[rows[pair]], others[other_rows[pair]])


@lean
def _all_pairs(
    rule: Rule, points: Floats, others: Floats, columns: Floats, distances: Floats
) -> None:
    count = len(others)
    for row in range(len(points)):
        point, own = points[row], distances[row * count :]
        if rule.metric >= FIRST_REFINED:
            for other in range(count):
                own[other] = refined(rule, point, others[other])
            continue
        for start in range(0, count, WIDTH):
            store(own, start, leaf_norms(rule.norm, len(point), point, columns, start))
        if rule.metric == EUCLIDEAN:  # by itself this loop vectorises
            for other in range(count):
                own[other] = from_norm(EUCLIDEAN, own[other])
        else:
            for other in range(count):
                own[other] = from_norm(rule.metric, own[other])
