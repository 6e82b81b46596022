import math
import statistics

import numpy as np
import pyarrow as pa
import pytest

from tests.similarity.twin import CASES, neighbours
from tests.support import assert_same, refused, rows, run_analysis


def scored(con, points, options=""):
    points = np.reshape(points, (len(points), -1)).astype(float)
    con.register("points", pa.table({f"x{axis}": values for axis, values in enumerate(points.T)}))
    return rows(con, f"SELECT score, is_outlier FROM dmsql.outliers('points', '*'{options})")


@pytest.mark.parametrize(("width", "duplicates"), [(3, 0), (3, 40), (30, 0)])
def test_lof_agrees_with_scikit_learn(con, width, duplicates):
    peer = pytest.importorskip("sklearn.neighbors").LocalOutlierFactor(20, algorithm="kd_tree")
    points = np.random.default_rng(width).standard_t(3, (1500, width))
    points[:duplicates] = points[0]
    flagged = peer.fit_predict(points) == -1
    expected = zip((-peer.negative_outlier_factor_).tolist(), flagged.tolist(), strict=True)
    assert_same(scored(con, points), list(expected), ordered=True)


def test_lof_is_finite_among_duplicates(con):
    scores = [score for score, _ in scored(con, [0, 0, 0, 0, 0, 0.1, 50], ", k := 3")]
    assert all(map(math.isfinite, scores))
    assert np.argmax(scores) == 6


def test_lof_breaks_ties_by_value(con):
    case = CASES["manhattan"]
    points = case.sample(100, 5)
    keys = [(point, place) for place, point in enumerate(points)]
    near = {key: neighbours(case, key[0], points, keys, k=4, without=key) for key in keys}
    density = {
        key: 1 / (statistics.fmean(max(d, near[other][-1][1]) for other, d in near[key]) + 1e-10)
        for key in keys
    }
    factors = [statistics.fmean(density[o] for o, _ in near[key]) / density[key] for key in keys]
    found = scored(con, points, ", k := 4, metric := 'manhattan'")
    assert [score for score, _ in found] == pytest.approx(factors)


@pytest.mark.parametrize("metric", CASES)
def test_knn_scores_the_kth_distance_under_every_metric(con, metric):
    case = CASES[metric]
    points = case.sample(60, 6)
    case.load(con, "points", points)
    expected = [neighbours(case, p, points, range(60), 12, without=i) for i, p in enumerate(points)]
    call = f"dmsql.outliers('points', {case.features}, 'knn', 12, {case.options})"
    found = rows(con, f"SELECT score FROM {call}")
    assert_same(found, [(each[-1][1],) for each in expected], ordered=True, tolerance=1e-8)


def test_knn_flags_scores_past_the_far_fence_or_a_threshold(con):
    values = [0, 1, 3, 4, 6, 7, 9, 10, 30]
    assert [flag for _, flag in scored(con, values, ", 'knn', 2")] == [False] * 8 + [True]
    assert sum(flag for _, flag in scored(con, values, ", 'knn', 2, threshold := 2")) == 3


@pytest.mark.parametrize(
    ("method", "formula", "threshold"),
    [
        ("zscore", "abs({0} - avg({0}) OVER w) / stddev_pop({0}) OVER w", 3),
        (
            "iqr",
            """greatest(0, quantile_cont({0}, 0.25) OVER w - {0}, {0} - quantile_cont({0}, 0.75)
            OVER w) / (quantile_cont({0}, 0.75) OVER w - quantile_cont({0}, 0.25) OVER w)""",
            1.5,
        ),
    ],
)
def test_spread_scores_equal_sql(con, method, formula, threshold):
    con.execute("""
        CREATE TABLE t AS SELECT i, i % 4 AS part, 1000 / (1 + hash(i) % 97) AS x,
            (hash(i, 1) % 50)::DOUBLE AS y, 0.1::DOUBLE AS flat FROM range(403) t(i)""")
    call = f"dmsql.outliers('t', ['x', 'y', 'flat'], '{method}', partition_by := 'part')"
    expected = f"""
        SELECT i, greatest({formula.format("x")}, {formula.format("y")}) AS s, s > {threshold}
        FROM t WINDOW w AS (PARTITION BY part)"""
    assert_same(rows(con, f"SELECT i, score, is_outlier FROM {call}"), rows(con, expected))


def test_small_groups_and_flat_features(con):
    assert scored(con, [5]) == [(None, None)]
    assert scored(con, [5, 6]) == [(pytest.approx(1), False)] * 2
    assert scored(con, [1, 1, 1, 1, 2], ", 'iqr'") == [(0, False)] * 4 + [(math.inf, True)]
    call = "FROM dmsql.outliers('points', '*', 'iqr', metric := 'cosine')"
    refused(con, call, "method 'iqr' takes no metric")


def test_the_fraud_analysis_finds_the_strays_and_the_ring(con):
    by_amount, strays, clusters, ring = run_analysis(con, "fraud_outliers")
    assert by_amount == [(0,)]
    assert sorted(row[0] for row in strays) == [9001, 9002, 9003]
    assert [row[:2] for row in clusters] == [(-1, 3), (0, 2000), (1, 2000), (2, 40)]
    assert ring == [(40, 9100, 9139)]


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_z_scores_do_not_depend_on_the_unit(con, unit):
    values = np.array([*range(30), 500])
    expected = scored(con, values, ", 'zscore'")
    assert expected[-1][1]
    assert_same(scored(con, values * unit, ", 'zscore'"), expected, ordered=True)


def test_lof_searches_again_where_its_neighbours_would_not_fit(con):
    points = np.random.default_rng(0).integers(300, size=(20_000, 2))
    expected = scored(con, points, ", k := 150")
    con.execute("SET memory_limit = '30MB'")
    assert scored(con, points, ", k := 150") == expected
