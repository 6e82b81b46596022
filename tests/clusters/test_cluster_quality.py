import numpy as np
import pytest

from tests.clusters.tables import blobs, load, result
from tests.support import assert_same, rows


def test_a_case_worked_by_hand(con):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES (1, 0, 'a'), (2, 0, 'a'), (4, 1, 'a'), (5, 1, 'b'),
            (99, -1, NULL), (7, NULL, 'a'), (NULL, 0, 'b')) t(x, c, class)""")
    width = (2.5 / 3.5 + 1.5 / 2.5) / 2
    found = rows(con, "FROM dmsql.cluster_quality('t', 'x', 'c', 'class')")
    assert_same(found, [(2, 1, 1.0, 9.0, width, 4, 0.0, 0.75)])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_agrees_with_scikit_learn(con, metric):
    peer = pytest.importorskip("sklearn.metrics")
    random = np.random.default_rng(0)
    points, truth = blobs(random, 700, 5, 3, spread=20)
    labels = np.where(random.random(700) < 0.3, random.integers(9, size=700), truth)
    labels[0] = 77
    features = load(con, points, c=labels.astype(str), truth=truth)
    call = f"cluster_quality('t', {features}, 'c', 'truth', '{metric}')"
    (width,), (index,), (purity,) = result(con, call, "silhouette", "adjusted_rand_index", "purity")
    assert width == pytest.approx(peer.silhouette_score(points, labels, metric=metric))
    assert index == pytest.approx(peer.adjusted_rand_score(truth, labels))
    assert purity == peer.cluster.contingency_matrix(truth, labels).max(axis=0).sum() / 700


def test_a_sample_estimates_only_the_silhouette(con):
    points, truth = blobs(np.random.default_rng(1), 3000, 4, 2, spread=5)
    call = f"cluster_quality('t', {load(con, points + 1e8, c=truth)}, 'c'"
    (exact,), (sampled,) = (
        rows(con, f"FROM dmsql.{call}{end})") for end in ["", ", sample_size := 500"]
    )
    assert sampled[:4] == exact[:4]
    assert exact[2] + exact[3] == pytest.approx(points.var(axis=0).sum() * 3000)
    assert (exact[5], sampled[5]) == (3000, 500)
    assert sampled[4] == pytest.approx(exact[4], abs=0.03)


def test_undefined_measures_are_null(con):
    con.execute("CREATE TABLE t AS FROM (VALUES (1, 0, 0), (1, 2, 0), (2, 3, -1)) t(g, x, c)")
    found = rows(con, "FROM dmsql.cluster_quality('t', 'x', 'c', partition_by := 'g') ORDER BY g")
    assert found == [(1, 1, 0, 2, 0, None, 2), (2, 0, 1, None, None, None, 0)]
    call = "cluster_quality('t', 'x', 'g', metric := 'manhattan')"
    assert result(con, call, "cohesion").tolist() == [None]
