import collections

import numpy as np
import pyarrow as pa
import pytest

from tests.similarity.twin import CASES
from tests.support import data_file, refused, rows


def assert_is_dbscan(found, distances, eps, min_points):
    """Check (cluster, is_core) of each row against the definition."""
    clusters, is_core = map(np.array, zip(*found, strict=True))
    near = distances <= eps
    assert is_core.tolist() == (near.sum(axis=1) >= min_points).tolist()
    unseen, components = set(np.flatnonzero(is_core)), []
    while unseen:
        component = [unseen.pop()]
        for core in component:
            reached = unseen.intersection(np.flatnonzero(near[core]))
            unseen -= reached
            component += reached
        components.append(set(clusters[component]))
    assert sorted(map(tuple, components)) == [(number,) for number in range(len(components))]
    for row in np.flatnonzero(~is_core):
        reach = min(distances[row, is_core].min(initial=np.inf), eps)
        assert clusters[row] in (set(clusters[is_core & (distances[row] <= reach)]) or {-1})
    sizes = np.bincount(clusters[clusters >= 0]).tolist()
    assert sizes == sorted(sizes, reverse=True)


def clustered(con, points, options):
    con.register("points", pa.table({f"x{axis}": values for axis, values in enumerate(points.T)}))
    return rows(con, f"SELECT cluster, is_core FROM dmsql.dbscan('points', '*', {options})")


@pytest.mark.parametrize("metric", CASES)
def test_every_metric_follows_the_definition_in_any_row_order(con, metric):
    case = CASES[metric]
    points = case.sample(150, 4)
    case.load(con, "points", points)
    con.execute("CREATE TABLE shuffled AS FROM points ORDER BY hash(id)")
    con.execute("CREATE TABLE twice AS FROM points, range(2) t(part) ORDER BY hash(id, part)")
    distances = np.array([[case.rounded(a, b) for b in points] for a in points])
    for eps, min_points in [(case.radius, 1), (case.radius, 4), (0, 2), (2 * case.radius, 25)]:

        def run(table, more="", where="true", eps=eps, min_points=min_points):
            call = f"dbscan('{table}', {case.features}, {eps}, {min_points}, {case.options}{more})"
            return rows(con, f"SELECT cluster, is_core FROM dmsql.{call} WHERE {where} ORDER BY id")

        found = run("points")
        assert_is_dbscan(found, distances, eps, min_points)
        assert run("shuffled") == found
        assert run("twice", ", partition_by := 'part'", "part = 1") == found


@pytest.mark.parametrize("width", [1, 2, 3, 5, 40])
@pytest.mark.parametrize("shape", ["blobs", "grid", "clumps"])
def test_deep_trees_and_many_dimensions_follow_the_definition(con, width, shape):
    random = np.random.default_rng(width)
    centres = random.normal(size=(60 if shape == "clumps" else 5, width)) * 3
    noise = random.normal(size=(1200, width)) * (0.05 if shape == "clumps" else 1)
    points = centres[random.integers(0, len(centres), 1200)] + noise
    points = np.round(points) if shape == "grid" else points
    distances = np.sqrt(sum((column[:, None] - column) ** 2 for column in points.T))
    ascending = np.sort(distances, axis=1)
    for min_points, neighbour in [(2, 1), (5, 3), (5, 30), (60, 55), (5, 400)]:
        eps = float(np.median(ascending[:, neighbour])) * (1 if shape == "grid" else 1.001)
        found = clustered(con, points, f"'{eps!r}', {min_points}")
        assert_is_dbscan(found, distances, eps, min_points)


def test_a_border_point_joins_its_nearest_core(con):
    found = clustered(con, np.array([[0, 1, 2, 10, 20, 29, 37, 38, 39]]).T, "10, 4")
    assert [cluster for cluster, _ in found] == [1, 1, 1, 1, 0, 0, 0, 0, 0]
    assert found[4] == (0, False)


@pytest.mark.parametrize(("count", "width", "eps"), [(100_000, 2, 2), (5000, 30, 9)])
def test_a_huge_eps_gives_one_cluster_without_listing_pairs(con, count, width, eps):
    con.execute("SET memory_limit = '100MB'")
    points = np.random.default_rng(0).random((count, width))
    assert collections.Counter(clustered(con, points, eps)) == {(0, True): count}


def test_haversine_joins_across_the_date_line_and_at_a_pole(con):
    places = np.array([[0, 179.99], [0, -179.99], [89.99, 0], [89.99, 180], [90, 55], [0, 0]])
    found = clustered(con, places, "3, 2, 'haversine'")
    assert [cluster for cluster, _ in found] == [1, 1, 0, 0, 0, -1]


def assert_as_scikit_learn(found, points, eps, min_points):
    peer = pytest.importorskip("sklearn.cluster").DBSCAN(eps, min_samples=min_points).fit(points)
    clusters, is_core = map(np.array, zip(*found, strict=True))
    assert np.array_equal(np.flatnonzero(is_core), peer.core_sample_indices_)
    assert np.array_equal(clusters == -1, peer.labels_ == -1)
    pairs = set(zip(clusters[is_core], peer.labels_[is_core], strict=True))
    assert len(pairs) == clusters.max() + 1 == peer.labels_.max() + 1 > 1


def test_t7_10k_has_the_cores_noise_and_partition_of_scikit_learn(con):
    path = data_file("clustering/cluto-t7-10k.arff.gz")
    points = np.loadtxt(path, delimiter=",", comments=["%", "@"], usecols=(0, 1))
    assert len(points) == 10_000
    assert_as_scikit_learn(clustered(con, points, "10, 12"), points, 10, 12)


def test_threads_that_link_at_once_agree_with_scikit_learn(con):
    con.execute("SET threads = 6")
    points = np.random.default_rng(0).random((80_000, 2))
    assert_as_scikit_learn(clustered(con, points, "0.0045, 4"), points, 0.0045, 4)


def test_a_negative_eps_is_refused(con):
    con.execute("CREATE TABLE t AS SELECT 1 AS x")
    refused(con, "FROM dmsql.dbscan('t', 'x', -1)", "eps must be a number that is at least 0")
