"""k-means: several seeded starts, each run to convergence, of which the cheapest wins.

A large input makes its starts on a weighted sample, drawn as in Bachem, Lucic and Krause,
Practical Coreset Constructions for Machine Learning, 2017. The winner is then refined on a larger
sample, and lastly on every row.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.clusters.lloyd import converge, converge_alone, nearest_centres
from dmsql_udfs.clusters.numbering import number_clusters
from dmsql_udfs.clusters.seeding import seed_centres
from dmsql_udfs.clusters.squares import refuse_overflow
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.job import Job

_SMALL = 10_000
_SAMPLE_ROWS_PER_CENTRE = 100
_SAMPLE_GROWTH = 10
_DRAWS_PER_CENTRE = 4


class Settings(NamedTuple):
    """The arguments of `dmsql.kmeans`."""

    k: int
    restarts: int
    tolerance: float
    rounds: int
    seed: int


class Centres(NamedTuple):
    """One group's centres, and the cluster that each stands for."""

    points: Floats
    clusters: Ints


def cluster(
    points: Floats, offsets: Ints, settings: Settings, job: Job
) -> tuple[list[Centres], Ints, Floats]:
    """Each group's centres, and each point's cluster and distance from its centre."""
    refuse_overflow(points)
    edges = offsets.tolist()
    search = _Search(settings._replace(k=min(settings.k, len(points))), job)
    labels, distances = np.empty(len(points), np.int64), np.empty(len(points))

    def fit(group: int) -> Floats:
        start, end = edges[group : group + 2]
        if start == end:
            return points[:0]
        centres, own, distances[start:end] = search.fit(points[start:end])
        np.add(own, start, out=labels[start:end])
        return centres

    fitted = job.each_group(fit, offsets)
    clusters = number_clusters(labels, offsets)
    by_label = np.empty(len(points), np.int32)
    by_label[labels] = clusters
    centres = [Centres(own, by_label[start:]) for own, start in zip(fitted, edges, strict=False)]
    return centres, clusters, distances


def label(points: Floats, offsets: Ints, centres: list[Centres], job: Job) -> tuple[Ints, Floats]:
    """Each new point's cluster, and its distance from that cluster's centre."""
    refuse_overflow(points)
    clusters, distances = np.empty(len(points), np.int32), np.empty(len(points))

    def fill(group: int) -> None:
        own = slice(offsets[group], offsets[group + 1])
        if own.start < own.stop:
            nearest, distances[own] = nearest_centres(points[own], centres[group].points, job)
            clusters[own] = centres[group].clusters[nearest]

    job.each_group(fill, offsets)
    return clusters, distances


class _Fit(NamedTuple):
    centres: Floats
    labels: Ints
    distances: Floats


class _Search:
    """What the groups of one call share."""

    def __init__(self, settings: Settings, job: Job) -> None:
        self.k, restarts, self.tolerance, self.rounds, self.seed = settings
        self.job = job
        job.reserve(8 * _DRAWS_PER_CENTRE * self.k * restarts, "the starts", "lower restarts")
        # Drawn step by step, so that a start's first draws don't depend on how many there are.
        steps = np.random.default_rng(self.seed).random((_DRAWS_PER_CENTRE * self.k, restarts))
        self.draws = np.ascontiguousarray(steps.T)

    def fit(self, points: Floats) -> _Fit:
        """Cluster at least one point. With fewer than `k` different ones, each is a centre."""
        if len(points) <= max(_SMALL, 2 * _SAMPLE_ROWS_PER_CENTRE * self.k):
            tolerance = self.tolerance if len(points) > _SMALL else 0.0
            return self._best_start(points, np.ones(len(points)), tolerance)
        random = np.random.default_rng([self.seed, 1])
        size = max(_SMALL // 2, _SAMPLE_ROWS_PER_CENTRE * self.k)
        chances = self._chances(points, size, random)
        centres = self._best_start(*_sample(points, chances, size, random), self.tolerance).centres
        if len(centres) < self.k:
            # The sample has few different points, but the rest may have more.
            return self._best_start(points, np.ones(len(points)), self.tolerance)
        while (size := size * _SAMPLE_GROWTH) * 2 < len(points):
            self._refined(*_sample(points, chances, size, random), centres)
        return self._refined(points, np.ones(len(points)), centres)

    def _best_start(self, points: Floats, weights: Floats, tolerance: float) -> _Fit:
        k, stop = min(self.k, len(points)), self.job.stop

        def start(draws: Floats) -> tuple[float, _Fit]:
            centres = seed_centres(points, weights, k, draws, stop)
            self.job.check()
            found = converge_alone(points, weights, centres, tolerance, self.rounds, stop)
            return found[2], _Fit(centres, found[0], found[1])

        starts = self.job.map(start, list(self.draws[:, : _DRAWS_PER_CENTRE * k]))
        cost, best = min(starts, key=lambda each: each[0])
        if cost == np.inf:
            raise self._not_converged()
        return best

    def _refined(self, points: Floats, weights: Floats, centres: Floats) -> _Fit:
        found = converge(points, weights, centres, self.tolerance, self.rounds, self.job)
        if found is None:
            raise self._not_converged()
        return _Fit(centres, *found)

    def _chances(self, points: Floats, size: int, random: np.random.Generator) -> Floats:
        """Half even, and half by distance from rough centres, so that rare far points are seen."""
        uniform = points[random.integers(len(points), size=size)]
        rough = seed_centres(uniform, np.ones(size), self.k, random.random(self.k), self.job.stop)
        self.job.check()
        chances = nearest_centres(points, rough, self.job)[1] ** 2
        chances += chances.mean() or 1.0
        return np.cumsum(chances / chances.sum())

    def _not_converged(self) -> InputError:
        return InputError(
            f"the centres still move after max_iterations = {self.rounds} rounds; raise it"
        )


def _sample(
    points: Floats, cumulative: Floats, size: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """A point from each of `size` equal spans of chance, and weights that undo the bias."""
    draws = (np.arange(size) + random.random(size)) * (cumulative[-1] / size)
    rows = np.minimum(np.searchsorted(cumulative, draws), len(points) - 1)
    return points[rows], 1 / (cumulative[rows] - np.where(rows > 0, cumulative[rows - 1], 0))
