import numpy as np
import pytest

from dmsql_udfs.clusters.lloyd import converge
from dmsql_udfs.runtime.job import Job
from tests.clusters.tables import blobs, load, partition, result
from tests.support import refused, rows


@pytest.mark.parametrize(
    ("count", "width", "k", "origin"), [(40, 1, 3, 0), (500, 2, 7, 1e9), (900, 9, 20, 0)]
)
def test_each_row_is_nearest_to_its_own_clusters_mean(con, count, width, k, origin):
    points = np.random.default_rng(count).normal(size=(count, width)).round(1) + origin
    features = load(con, points)
    clusters, distances = result(con, f"kmeans('t', {features}, {k})", "cluster", "distance")
    points -= origin
    means = np.array([points[clusters == cluster].mean(axis=0) for cluster in range(k)])
    to_means = np.linalg.norm(points[:, None] - means, axis=2)
    np.testing.assert_allclose(distances, to_means[np.arange(count), clusters], atol=1e-6)
    np.testing.assert_allclose(distances, to_means.min(axis=1), atol=1e-6)
    assert (np.diff(np.bincount(clusters)) <= 0).all()


@pytest.mark.parametrize("count", [3000, 120_000])
def test_finds_every_one_of_many_blobs(con, count):
    points, truth = blobs(np.random.default_rng(1), count, 40, 8)
    features = load(con, points)
    assert partition(result(con, f"kmeans('t', {features}, 40)", "cluster")) == partition(truth)


def test_a_large_input_is_as_good_as_scikit_learn_on_any_threads(con):
    peer = pytest.importorskip("sklearn.cluster")
    points = np.random.default_rng(2).exponential(size=(70_000, 3))
    call = f"kmeans('t', {load(con, points)}, 12)"
    distances = result(con, call, "distance")
    assert (distances**2).sum() < 1.01 * peer.KMeans(12, random_state=0).fit(points).inertia_
    con.execute("SET threads = 1")
    assert (result(con, call, "distance") == distances).all()


def test_sampling_does_not_miss_a_few_far_rows(con):
    points = np.random.default_rng(3).normal(size=(100_000, 2))
    points[[7, 70_007]] += 5000
    clusters = result(con, f"kmeans('t', {load(con, points)}, 3)", "cluster")
    assert np.flatnonzero(clusters == 2).tolist() == [7, 70_007]


@pytest.mark.parametrize("count", [7, 30_000])
def test_fewer_different_rows_than_k_are_a_cluster_each(con, count):
    con.execute(f"CREATE TABLE t AS SELECT i % 3 / 10 AS x FROM range({count}) t(i)")
    found = rows(con, "SELECT DISTINCT * FROM dmsql.kmeans('t', 'x', 1e12) ORDER BY x")
    assert found == [(0, 0, 0), (0.1, 1, 0), (0.2, 2, 0)]


def test_a_centre_that_loses_its_points_starts_again():
    points, centres = np.array([[0.0], [1], [10], [14]]), np.array([[0.5], [11], [99]])
    labels, _ = converge(points, np.ones(4), centres, 0.0, 20, Job())
    assert partition(labels) == partition([0, 0, 1, 2])


def test_fit_on_keeps_the_numbers_of_the_fitted_table(con):
    con.execute("""
        CREATE TABLE old AS FROM (VALUES ('a', 0), ('a', 2), ('a', 9), ('a', 10), ('a', 11),
                                         ('b', 0), ('b', 50), ('b', 52)) t(g, x);
        CREATE TABLE new AS FROM (VALUES ('a', 3), ('a', -1), ('c', 1), ('b', 3), ('a', 12),
                                         ('a', NULL)) t(g, x)""")
    found = rows(con, "FROM dmsql.kmeans('new', 'x', 2, fit_on := 'old', partition_by := 'g')")
    expected = [(1, 2), (1, 2), (None, None), (1, 3), (0, 2), (None, None)]
    assert [row[2:] for row in found] == expected


def test_fit_on_the_source_changes_nothing(con):
    features = load(con, np.random.default_rng(4).random((25_000, 3)))
    own = result(con, f"kmeans('t', {features}, 5)", "cluster", "distance")
    fitted = result(con, f"kmeans('t', {features}, 5, fit_on := 't')", "cluster", "distance")
    np.testing.assert_allclose(own, fitted)


def test_many_groups_get_what_each_gets_alone(con):
    random = np.random.default_rng(5)
    groups = np.repeat(np.arange(70), [12_000, 1, 2, *random.integers(3, 90, 67)])
    features = load(con, random.normal(size=(len(groups), 2)).round(1), g=groups)
    call = f"kmeans('t', {features}, 4, partition_by := 'g'{{}})".format
    together = np.array(result(con, call(""), "cluster", "distance"))
    fitted = result(con, call(", fit_on := 't'"), "cluster", "distance")
    np.testing.assert_allclose(fitted, together, atol=1e-12)
    refused(con, f"FROM dmsql.{call(', max_iterations := 1')}", "max_iterations = 1")
    con.execute("DELETE FROM t WHERE g >= 20")
    assert (result(con, call(""), "cluster", "distance") == together[:, groups < 20]).all()


def test_bad_input_is_named(con):
    con.execute("CREATE TABLE t AS SELECT i, 'n' || i AS s, [i, 1] AS v FROM range(999) t(i)")
    con.execute("CREATE TABLE u AS SELECT 1e200 AS i, [1, 2, 3] AS v")
    refused(con, "FROM dmsql.kmeans('t', ['i', 's'], 2)", """"s" must hold numbers.*'n0'""")
    refused(con, "FROM dmsql.kmeans('t', 'v', 2, fit_on := 'u')", "2 numbers a row.* 3 in fit_on")
    refused(con, "FROM dmsql.kmeans('u', 'i', 2)", r"features must be within .*1e\+200")
    refused(con, "FROM dmsql.kmeans('t', 'i', 9, max_iterations := 1)", "max_iterations = 1")
