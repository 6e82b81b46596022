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
from dmsql_udfs.runtime.arrays import Array, Floats, Ints, offsets_of
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job

_SMALL = 10_000
_FEW_GROUPS = 64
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
    """Group `g` has `counts[g]` centres, from `starts[g]` on."""

    points: Floats
    clusters: Ints
    """The cluster that each stands for."""
    starts: Ints
    counts: Ints


def cluster(
    points: Floats, offsets: Ints, settings: Settings, job: Job
) -> tuple[Centres, Ints, Floats]:
    """Each group's centres, and each point's cluster and distance from its centre."""
    refuse_overflow(points)
    sizes = np.diff(offsets)
    search = _Search(settings._replace(k=min(settings.k, int(sizes.max(initial=0)))), job)
    starts = offsets_of(np.minimum(sizes, search.k))
    places, counts = np.empty((starts[-1], points.shape[1])), np.zeros(len(sizes), np.int64)
    labels, distances = np.empty(len(points), np.int64), np.empty(len(points))
    if len(sizes) > _FEW_GROUPS:
        search.fit_small(points, offsets, starts, counts, _Fit(places, labels, distances))
    rest = np.flatnonzero((counts == 0) & (sizes > 0))

    def fit(index: int) -> None:
        group = rest[index]
        own = slice(offsets[group], offsets[group + 1])
        centres, labels[own], distances[own] = search.fit(points[own])
        counts[group], places[starts[group] :][: len(centres)] = len(centres), centres

    job.each_group(fit, offsets_of(sizes[rest]))
    labels += np.repeat(starts[:-1], sizes)
    clusters = number_clusters(labels, offsets)
    by_label = np.empty(len(places), np.int32)
    by_label[labels] = clusters
    return Centres(places, by_label, starts, counts), clusters, distances


def label(points: Floats, offsets: Ints, centres: Centres, job: Job) -> tuple[Ints, Floats]:
    """Each new point's cluster, and its distance from that cluster's centre."""
    refuse_overflow(points)
    clusters, distances = np.empty(len(points), np.int32), np.empty(len(points))

    def fill(group: int) -> None:
        own, first = slice(offsets[group], offsets[group + 1]), centres.starts[group]
        if own.start < own.stop:
            places = centres.points[first : first + centres.counts[group]]
            nearest, distances[own] = nearest_centres(points[own], places, job)
            clusters[own] = centres.clusters[first:][nearest]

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

    def fit_small(
        self, points: Floats, offsets: Ints, starts: Ints, counts: Ints, fit: _Fit
    ) -> None:
        """As `fit` for each small group, with no Python between them. The others' counts stay 0."""

        def fit_run(first: int, stop: int) -> None:
            run = offsets[first : stop + 1], starts[first : stop + 1], counts[first:stop]
            _fit_small(points, *run, self.draws, self.rounds, fit, self.job.stop)

        self.job.group_blocks(fit_run, offsets, _SMALL)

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


@kernel
def _fit_small(
    points: Floats,
    offsets: Ints,
    starts: Ints,
    counts: Ints,
    draws: Floats,
    rounds: int,
    fit: _Fit,
    stop: Array,
) -> None:
    """A group that doesn't converge is left as it is, for `_Search.fit` to refuse."""
    weights = np.ones(_SMALL)
    for group in range(len(counts)):
        first, size = offsets[group], offsets[group + 1] - offsets[group]
        own, k, least = points[first : first + size], starts[group + 1] - starts[group], np.inf
        for start in range(len(draws) if 0 < size <= _SMALL else 0):
            own_draws = draws[start][: _DRAWS_PER_CENTRE * k]
            centres = seed_centres(own, weights[:size], k, own_draws, stop)
            if stopped(stop):
                return
            labels, distances, cost = converge_alone(
                own, weights[:size], centres, 0.0, rounds, stop
            )
            if cost < least:
                least, counts[group] = cost, len(centres)
                for centre in range(len(centres)):
                    for feature in range(points.shape[1]):
                        fit.centres[starts[group] + centre, feature] = centres[centre, feature]
                for row in range(size):
                    fit.labels[first + row], fit.distances[first + row] = (
                        labels[row],
                        distances[row],
                    )


def _sample(
    points: Floats, cumulative: Floats, size: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """A point from each of `size` equal spans of chance, and weights that undo the bias."""
    draws = (np.arange(size) + random.random(size)) * (cumulative[-1] / size)
    rows = np.minimum(np.searchsorted(cumulative, draws), len(points) - 1)
    return points[rows], 1 / (cumulative[rows] - np.where(rows > 0, cumulative[rows - 1], 0))
