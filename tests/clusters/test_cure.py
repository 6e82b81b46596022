import numpy as np
import pytest

from dmsql_udfs.clusters.representatives import merge_down
from tests.clusters import naive
from tests.clusters.tables import arff, blobs, load, partition, result
from tests.support import refused


@pytest.mark.parametrize(("shrink", "expected"), [(0, [0, 0, 0, 0, 1]), (0.5, [1, 1, 0, 0, 0])])
def test_shrinking_decides_the_known_case(con, shrink, expected):
    load(con, [[0], [10], [21], [33], [46]])
    assert result(con, f"cure('t', 'x0', 2, 2, {shrink})", "cluster").tolist() == expected


def test_known_representatives():
    points = np.array([[0.0], [1], [3], [10]])
    found, _ = merge_down(points, np.arange(4), 1, 3, 0.5, np.zeros(1, np.uint8))
    assert found.ravel().tolist() == [1.75, 3.25, 6.75]


@pytest.mark.parametrize(
    ("count", "width", "k", "most", "shrink"),
    [(30, 1, 4, 2, 0.0), (70, 2, 3, 4, 0.3), (135, 2, 6, 10, 0.2), (70, 5, 9, 3, 1.0)],
)
def test_equals_the_definition(con, count, width, k, most, shrink):
    points = np.random.default_rng(count + k).random((count, width))
    points[-5:] = points[:5]
    call = f"cure('t', {load(con, points)}, {k}, {most}, {shrink})"
    assert partition(result(con, call, "cluster")) == naive.cure(points, k, most, shrink)


@pytest.mark.parametrize("options", ["", ", sample_size := 400", ", sample_parts := 3"])
def test_outliers_do_not_become_clusters(con, options):
    random = np.random.default_rng(5)
    bars = random.random((3000, 2)) * [10, 1] + np.repeat([[0, 0], [0, 5]], 1500, axis=0)
    far = [[60, 60], [61, 60], [-70, 0]]
    features = load(con, np.vstack([bars, far]))
    clusters = result(con, f"cure('t', {features}, 2{options})", "cluster")
    assert partition(clusters[:3000]) == partition(np.arange(3000) // 1500)
    assert clusters[3000] == clusters[1500]


@pytest.mark.parametrize("width", [2, 8])
def test_a_sparse_cluster_is_not_taken_for_outliers(con, width):
    random = np.random.default_rng(width)
    truth = random.choice(3, 1500, p=[0.45, 0.45, 0.1])
    points = random.normal(size=(1500, width)) * np.array([[1], [1], [9]])[truth]
    features = load(con, points + 200 * truth[:, None])
    assert partition(result(con, f"cure('t', {features}, 3)", "cluster")) == partition(truth)


@pytest.mark.parametrize("count", [2000, 20_000])
def test_repeated_points_are_not_taken_for_outliers(con, count):
    random = np.random.default_rng(0)
    truth = random.integers(5, size=count)
    features = load(con, random.integers(2, size=(count, 2)) + 20 * np.c_[truth, truth % 2])
    assert partition(result(con, f"cure('t', {features}, 5)", "cluster")) == partition(truth)


def test_outliers_may_be_kept(con):
    load(con, [[x] for x in [*range(100), 1000]])
    call = "cure('t', 'x0', 2, remove_outliers := false)"
    assert result(con, call, "cluster").tolist() == [0] * 100 + [1]


def test_sampled_and_whole_groups_are_labelled_apart(con):
    points, truth = blobs(np.random.default_rng(6), 20_000, 4, 3)
    is_small = np.arange(len(points)) < 300
    points[is_small] *= -1
    call = f"cure('t', {load(con, points, g=is_small)}, 4, sample_size := 500, partition_by := 'g')"
    clusters = result(con, call, "cluster")
    for group in is_small, ~is_small:
        assert partition(clusters[group]) == partition(truth[group])


def test_fewer_different_rows_than_k_are_a_cluster_each(con):
    load(con, [[1], [5], [5], [5]])
    assert result(con, "cure('t', 'x0', 3)", "cluster").tolist() == [1, 0, 0, 0]
    refused(con, "FROM dmsql.cure('t', 'x0', 3, sample_size := 2)", "at least k = 3; got 2")


@pytest.mark.parametrize(
    ("name", "k"),
    [("cure-t0-2000n-2D.arff", 3), ("cure-t1-2000n-2D.arff", 5), ("cure-t2-4k.arff", 5)],
)
def test_recovers_the_shapes_that_kmeans_cuts_up(con, name, k):
    peer = pytest.importorskip("sklearn.metrics")
    points, labels = arff(name)
    features = load(con, points)
    # The other labels are the chain between the ellipses, and noise.
    shapes = np.isin(labels, np.unique(labels)[:k])

    def score(function):
        clusters = result(con, f"{function}('t', {features}, {k})", "cluster")
        return peer.adjusted_rand_score(labels[shapes], clusters[shapes])

    assert score("cure") > 0.99
    assert score("kmeans") < 0.6


@pytest.mark.parametrize(("name", "k"), [("atom", 2), ("chainlink", 2), ("lsun", 3)])
def test_recovers_the_fcps_shapes(con, name, k):
    points, labels = arff(f"{name}.arff")
    clusters = result(con, f"cure('t', {load(con, points)}, {k})", "cluster")
    assert partition(clusters) == partition(labels)
