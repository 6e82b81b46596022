"""The search layer against a sort of all distances, on arrays."""

import math

import numpy as np
import pytest

from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity import best, tile_scan
from dmsql_udfs.similarity.neighbours import nearest
from dmsql_udfs.similarity.product_scan import ProductScan
from dmsql_udfs.similarity.tree_search import TreeSearch
from dmsql_udfs.similarity.vectors import vectors


def shapes(random, count, width):
    normal = random.normal(size=(count, width))
    return {
        "normal": normal,
        "grid": random.integers(1, 4, (count, width)).astype(float),
        "far from the origin": 1e9 + normal,
        "two far clouds": normal + 1e8 * random.integers(0, 2, (count, 1)),
        "tiny": normal * 1e-60,
        "skewed": np.exp(20 * normal),
        "mostly equal": np.where(random.random((count, 1)) < 0.97, 0.1, normal),
        "one giant": np.where(np.arange(count)[:, None] == 7, 1e100, normal),
    }


def check(found, distances, k, radius, skip_own):
    for query, row in enumerate(distances):
        order = np.argsort(row, kind="stable")
        order = order[(row[order] <= radius) & ((order != query) | (not skip_own))][:k]
        own = slice(*found.offsets[query : query + 2])
        assert found.rows[own].tolist() == order.tolist()
        assert found.distances[own].tolist() == row[order].tolist()


@pytest.mark.parametrize(
    ("metric", "p", "width", "method"),
    [
        ("euclidean", 2, 1, TreeSearch),
        ("euclidean", 2, 3, TreeSearch),
        ("euclidean", 2, 40, ProductScan),
        ("cosine", 2, 4, TreeSearch),
        ("cosine", 2, 40, ProductScan),
        ("manhattan", 2, 30, TreeSearch),
        ("chebyshev", 2, 3, TreeSearch),
        ("minkowski", 1.5, 3, TreeSearch),
        ("minkowski", 300, 3, TreeSearch),
    ],
)
def test_no_true_neighbour_is_dismissed(metric, p, width, method):
    job = Job(threads=3)
    for points in shapes(np.random.default_rng(width), 660, width).values():
        space, queries = vectors(points[:600], metric, p), vectors(points[600:], metric, p)
        index = space.index(job)
        assert isinstance(index, method)
        distances = queries.distances(space)
        radius = np.sort(distances, axis=None)[1000]
        for k, limit in [(1, math.inf), (7, math.inf), (50, radius), (None, radius)]:
            check(nearest(index, queries, job, k=k, radius=limit), distances, k, limit, False)
        check(nearest(index, None, job, k=3), space.distances(space)[:60], 3, math.inf, True)


@pytest.mark.parametrize("width", [2, 30])
def test_more_neighbours_than_a_piece_holds(monkeypatch, width):
    monkeypatch.setattr(best, "PIECE", 100)
    monkeypatch.setattr(tile_scan, "PIECE", 100)
    space, job = vectors(np.random.default_rng(0).normal(size=(600, width))), Job()
    queries = space.take(np.arange(20))
    check(nearest(space.index(job), queries, job), queries.distances(space), None, math.inf, False)


def test_a_tree_built_by_several_threads_with_groups():
    random, job = np.random.default_rng(1), Job(threads=4)
    points = random.integers(0, 300, (90_000, 2)).astype(float)
    space = vectors(points, offsets=np.array([0, 0, 5, 70_000, 70_000, 90_000]))
    asked = np.sort(random.choice(90_000, 3000, replace=False))
    found = nearest(space.index(job), space.take(asked), job, k=4)
    for place in range(0, 3000, 100):
        first, last = (5, 70_000) if asked[place] < 70_000 else (70_000, 90_000)
        squares = ((points[first:last] - points[asked[place]]) ** 2).sum(axis=1)
        expected = first + np.argsort(squares, kind="stable")[:4]
        assert found.rows[slice(*found.offsets[place : place + 2])].tolist() == expected.tolist()


def test_between_few_and_many_dimensions_the_points_decide_the_method():
    random = np.random.default_rng(0)
    full = random.normal(size=(20_000, 16))
    flat = full[:, :2] @ random.normal(size=(2, 16))
    assert isinstance(vectors(full).index(Job()), ProductScan)
    assert isinstance(vectors(flat, offsets=np.array([0, 0, 3, 20_000])).index(Job()), TreeSearch)
