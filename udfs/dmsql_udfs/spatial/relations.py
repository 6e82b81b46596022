"""Spatial relations between objects and a layer's features: boxes first, then exact tests.

The relations are the OGC's, and several can hold at once: what is within a feature also
intersects it and is close to it.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely

from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.spatial.box_grid import may_meet

_CONVERSES = {"within": "contains", "contains": "within"}
_BLOCK = 1024
_BYTES_PER_PAIR = 150


class Pairs(NamedTuple):
    """Objects, and the features that they relate to."""

    objects: Ints
    features: Ints

    def where(self, keep: Any) -> "Pairs":
        """Some of the pairs."""
        return Pairs(self.objects[keep], self.features[keep])


class Relations:
    """Works out each relation only when it is asked for.

    Its exact tests stay on one thread, since a prepared geometry can't be shared.
    """

    def __init__(
        self, objects: Array, features: Array, reach: float | None, job: Job, *, geographic: bool
    ) -> None:
        self.objects = objects
        self.features = features
        self.reach = reach or 0.0
        self.geographic = geographic
        self.job = job
        self._tree = shapely.STRtree(features)
        self._bounds = shapely.bounds(objects)
        self._feature_bounds = shapely.bounds(features)
        self._passed: dict[str, Flags] = {}

    def possible(self, relation: str) -> Ints:
        """Objects, among which are all that have the relation. This runs no exact test."""
        if relation != "close_to":
            return self._overlapping.objects[self._candidates(relation)]
        margins = self._margins(self._bounds, np.full(len(self.objects), self.reach))
        near = may_meet(self._bounds + np.hstack([-margins, margins]), self._feature_bounds)
        if self.geographic:
            near |= self._wraps(self._bounds, margins)
        return np.flatnonzero(near)

    def holding(self, relation: str) -> tuple[Pairs, Floats]:
        """Every pair for which the relation holds, and its distance."""
        if relation == "close_to":
            return self._within_reach(np.full(len(self.objects), self.reach))
        for name in ("intersects", relation):
            if name not in self._passed:
                chosen = self._candidates(name)
                chosen[chosen.copy()] = self._tested(name, self._overlapping.where(chosen))
                self._passed[name] = chosen
        passed = self._passed[relation]
        return self._overlapping.where(passed), np.zeros(np.count_nonzero(passed))

    def holding_for_nearest(self, relation: str) -> tuple[Pairs, Floats]:
        """As `holding`, but features other than an object's nearest may be left out."""
        if relation != "close_to":
            return self.holding(relation)
        asked = np.full(len(self.objects), None)
        possible = self.possible(relation)
        asked[possible] = self.objects[possible]
        pairs, distances = self._nearest(asked)
        if not self.geographic:
            return pairs.where(distances <= self.reach), distances[distances <= self.reach]
        # The nearest on the map needn't be the nearest on the globe, but it bounds the search.
        reaches = np.full(len(self.objects), np.nan)
        reaches[pairs.objects] = np.minimum(self.distances(pairs), self.reach)
        return self._within_reach(reaches)

    def distances(self, pairs: Pairs) -> Floats:
        """The distance between the nearest points of each pair."""
        if not self.geographic:
            return self._each(shapely.distance, pairs, np.float64)
        from dmsql_udfs.spatial.sphere import outline_distances

        apart = ~self._tested("intersects", pairs)
        objects, features = pairs.where(apart)
        distances = np.zeros(len(apart))
        distances[apart] = outline_distances(
            self.objects, objects, self.features, features, self.job
        )
        return distances

    @cached_property
    def _overlapping(self) -> Pairs:
        return self._query(self.objects)

    def _candidates(self, relation: str) -> Flags:
        """Which pairs with overlapping boxes can have the relation, after the tests so far."""
        pairs = self._overlapping
        chosen: Flags = np.full(len(pairs.objects), True) & self._passed.get("intersects", True)
        if relation == "touches":
            for other in _CONVERSES:
                chosen &= ~self._passed.get(other, np.False_)
        elif relation in _CONVERSES:
            boxes = self._bounds[pairs.objects], self._feature_bounds[pairs.features]
            inner, outer = boxes if relation == "within" else boxes[::-1]
            chosen &= ((inner[:, :2] >= outer[:, :2]) & (inner[:, 2:] <= outer[:, 2:])).all(axis=1)
        return chosen

    def _within_reach(self, reaches: Floats) -> tuple[Pairs, Floats]:
        """The pairs no further apart than each object's own reach, which is NaN for none."""
        asked = np.flatnonzero(~np.isnan(reaches + self._bounds[:, 0]))
        bounds = self._bounds[asked]
        margins = self._margins(bounds, reaches[asked])
        boxes = bounds + np.hstack([-margins, margins])
        if self.geographic:
            wraps = self._wraps(bounds, margins)
            turn = np.array([360, 0, 360, 0])
            boxes = np.vstack([boxes, boxes[wraps] - turn, boxes[wraps] + turn])
            asked = np.concatenate([asked, asked[wraps], asked[wraps]])
        found = self._query(shapely.box(*boxes.T))
        count = max(len(self.features), 1)
        pairs = Pairs(*np.divmod(np.unique(asked[found.objects] * count + found.features), count))
        distances = self.distances(pairs)
        near = distances <= self.reach
        return pairs.where(near), distances[near]

    def _margins(self, bounds: Floats, reaches: Floats) -> Floats:
        if self.geographic:
            from dmsql_udfs.spatial.sphere import margins

            return margins(bounds, reaches)
        # A little more, so that rounding can't lose a pair at exactly the distance.
        margin = reaches + 1e-12 * (reaches + np.abs(bounds).max(axis=1))
        return np.column_stack([margin, margin])

    def _wraps(self, bounds: Floats, margins: Floats) -> Flags:
        """Whether each box, with its margins, can meet a feature on the way round the globe."""
        limits = self._feature_bounds
        west, east = (
            np.fmin.reduce(limits[:, 0], initial=360),
            np.fmax.reduce(limits[:, 2], initial=-360),
        )
        wraps: Flags = (bounds[:, 2] + margins[:, 0] - 360 >= west) | (
            bounds[:, 0] - margins[:, 0] + 360 <= east
        )
        return wraps

    def _query(self, shapes: Array) -> Pairs:
        """The shapes and features whose boxes meet."""
        found, size = [np.empty((2, 0), np.int64)], 0
        for start in range(0, len(shapes), _BLOCK):
            self.job.check()
            found.append(
                self._tree.query(shapes[start : start + _BLOCK]) + np.array([[start], [0]])
            )
            size += found[-1].shape[1] * _BYTES_PER_PAIR
            self.job.reserve(size, "pairing objects with features", "give a smaller distance")
        return Pairs(*np.hstack(found))

    def _nearest(self, shapes: Array) -> tuple[Pairs, Floats]:
        """For each shape, the feature that is nearest on the map, unless it is out of reach."""
        limit = None if self.geographic else self.reach * (1 + 1e-9) + 1e-9

        def search(start: int, stop: int) -> tuple[Ints, Floats]:
            block = shapes[start:stop]
            pairs, apart = self._tree.query_nearest(block, limit, True, all_matches=False)
            return pairs + np.array([[start], [0]]), apart

        none = np.empty((2, 0), np.int64), np.empty(0)
        found, distances = zip(none, *self.job.blocks(search, len(shapes), _BLOCK), strict=True)
        return Pairs(*np.hstack(found)), np.concatenate(distances)

    def _tested(self, relation: str, pairs: Pairs) -> Flags:
        """The exact test of each pair, with the more detailed shape prepared and put first."""

        def test(objects: Array, features: Array) -> Flags:
            flip = shapely.get_num_coordinates(features) > shapely.get_num_coordinates(objects)
            passed = np.empty(len(flip), np.bool_)
            for name, first, second, chosen in (
                (relation, objects, features, ~flip),
                (_CONVERSES.get(relation, relation), features, objects, flip),
            ):
                shapely.prepare(first[chosen])
                passed[chosen] = getattr(shapely, name)(first[chosen], second[chosen])
            return passed

        return self._each(test, pairs, np.bool_)

    def _each(self, measure: Callable[[Array, Array], Array], pairs: Pairs, dtype: type) -> Array:
        results: Array = np.empty(len(pairs.objects), dtype)
        for start in range(0, len(results), _BLOCK):
            self.job.check()
            objects, features = pairs.where(slice(start, start + _BLOCK))
            results[start : start + _BLOCK] = measure(
                self.objects[objects], self.features[features]
            )
            self.job.progress.show(start, len(results))
        return results
