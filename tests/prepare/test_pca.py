import numpy as np
import pytest

from tests.clusters.tables import load, result
from tests.support import assert_same, refused, rows


def naive_scores(points, count):
    left, spreads, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return (left * spreads)[:, :count]


def assert_same_up_to_sign(found, expected, **tolerances):
    signs = np.sign((found * expected).sum(axis=0))
    np.testing.assert_allclose(found * signs, expected, **{"atol": 1e-7, **tolerances})


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(50, 4), (6, 30), (5000, 40), (650, 610)])
def test_agrees_with_scikit_learn(con, shape, scale):
    peer = pytest.importorskip("sklearn.decomposition")
    random = np.random.default_rng(shape[0])
    old, new = random.normal(size=(2, *shape)) * random.uniform(1, 5, shape[1]) + 1e5
    load(con, np.empty((shape[0], 0)), "old", v=list(old))
    load(con, np.empty((9, 0)), v=list(np.resize(new, (9, shape[1]))))
    unit = old.std(axis=0) if scale else 1
    fitted = peer.PCA(3, svd_solver="full").fit(old / unit)
    arguments = f"('t', 'v', 3, {scale}, fit_on := 'old')"
    scores = np.transpose(result(con, f"pca{arguments}", "pc_1", "pc_2", "pc_3"))
    expected = fitted.transform(np.resize(new, (9, shape[1])) / unit)
    np.testing.assert_allclose(scores, expected, atol=1e-6)
    found = result(con, f"pca_loadings{arguments}", "loading", "variance", "variance_explained")
    loadings, variances, shares = np.reshape(found, (3, 3, -1))
    np.testing.assert_allclose(loadings, fitted.components_, atol=1e-7)
    np.testing.assert_allclose(variances[:, 0], fitted.explained_variance_)
    np.testing.assert_allclose(shares[:, 0], fitted.explained_variance_ratio_)


def test_groups_of_every_size_equal_the_definition(con):
    random = np.random.default_rng(1)
    groups = random.permutation(np.repeat(np.arange(60), random.integers(3, 9, 60)))
    points = random.normal(size=(len(groups), 5))
    call = f"pca('t', {load(con, points, g=groups)}, partition_by := 'g')"
    scores = np.transpose(result(con, call, "pc_1", "pc_2"))
    for group in range(60):
        assert_same_up_to_sign(scores[groups == group], naive_scores(points[groups == group], 2))


def test_a_small_component_survives_beside_a_huge_one(con):
    points = np.random.default_rng(2).normal(size=(300, 2)) * [1e8, 1e-2]
    scores = np.transpose(result(con, f"pca('t', {load(con, points)})", "pc_1", "pc_2"))
    assert_same_up_to_sign(scores, naive_scores(points, 2), rtol=1e-6)


def test_a_component_without_variance_is_zero(con):
    con.execute("CREATE TABLE t AS SELECT i * 0.3 AS x, i * -0.4 AS y, 0.1 AS z FROM range(3) t(i)")
    none = [(2, name, 0.0, 0.0, 0.0) for name in "xyz"]
    line = [(1, "x", -0.6, 0.25, 1.0), (1, "y", 0.8, 0.25, 1.0), (1, "z", 0.0, 0.25, 1.0)]
    assert_same(rows(con, "FROM dmsql.pca_loadings('t', '*')"), line + none, ordered=True)
    assert result(con, "pca('t', '*', scale := true)", "pc_2").tolist() == [0, 0, 0]
    assert result(con, "pca('t', ['y', 'z'], partition_by := 'x')", "pc_1").tolist() == [0, 0, 0]


def test_bad_input_is_named(con):
    con.execute("CREATE TABLE t AS SELECT i AS x, i * 1e200 AS y FROM range(3) t(i)")
    refused(con, "FROM dmsql.pca('t', 'x')", "at most the number of features, 1; got 2")
    refused(con, "FROM dmsql.pca('t', '*')", "too large to square")
