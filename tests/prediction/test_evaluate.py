import numpy as np
import pytest
from sklearn import metrics

from tests.prediction.tables import load
from tests.support import refused, rows


def figures(con, values, task="classification"):
    con.execute(f"CREATE TABLE t AS FROM (VALUES {values}) t(a, p)")
    return evaluated(con, task)


def evaluated(con, task):
    found = rows(con, f"FROM dmsql.evaluate('t', 'a', 'p', '{task}')")
    return {name if label is None else (name, label): value for name, label, value in found}


@pytest.mark.parametrize("seed", range(3))
def test_classification_equals_scikit_learn(con, seed):
    actual, guess = np.random.default_rng(seed).integers([0, 1], [4, 5], (200, 2)).T.tolist()
    load(con, "t", [{"a": a, "p": p} for a, p in zip(actual, guess, strict=True)])
    by_class = metrics.precision_recall_fscore_support(actual, guess, zero_division=0)
    expected = {"count": 200, "unpredicted": 0, "accuracy": metrics.accuracy_score(actual, guess)}
    expected["kappa"] = metrics.cohen_kappa_score(actual, guess)
    for name, values in zip(["precision", "recall", "f1", "support"], by_class, strict=True):
        expected |= {(name, label): value for label, value in enumerate(values)}
        expected |= {f"macro_{name}": values.mean()} if name != "support" else {}
    assert evaluated(con, "classification") == pytest.approx(expected)


def test_regression_equals_scikit_learn(con):
    actual, guess = 1e6 + np.random.default_rng(0).normal(size=(2, 200)).cumsum(axis=0)
    load(con, "t", [{"a": a, "p": p} for a, p in zip(actual, guess, strict=True)])
    expected = {
        "count": 200,
        "unpredicted": 0,
        "mae": metrics.mean_absolute_error(actual, guess),
        "rmse": metrics.root_mean_squared_error(actual, guess),
        "bias": np.mean(guess - actual),
        "r2": metrics.r2_score(actual, guess),
    }
    assert evaluated(con, "regression") == pytest.approx(expected)


def test_a_null_prediction_is_wrong_and_a_null_truth_is_left_out(con):
    found = figures(con, "('a', 'a'), ('a', NULL), (NULL, 'b')")
    assert [found[name] for name in ("count", "unpredicted", "accuracy")] == [2, 1, 0.5]
    assert (found["precision", "a"], found["recall", "a"], found["macro_recall"]) == (1, 0.5, 0.5)


def test_a_regression_counts_the_rows_that_it_cannot_score(con):
    found = figures(con, "(1, 2), (1, NULL), (5, 'inf'::DOUBLE), ('nan'::DOUBLE, 3)", "regression")
    assert found == {"count": 3, "unpredicted": 2, "mae": 1, "rmse": 1, "bias": 1, "r2": None}


def test_kappa_is_undefined_for_one_class(con):
    assert figures(con, "(1, 1), (1, 1)")["kappa"] is None


def test_columns_may_have_the_names_that_the_query_uses(con):
    con.execute("CREATE TABLE t AS FROM (VALUES (1, 1, 'g'), (2, 1, 'g')) t(guess, truth, entry)")
    query = "FROM dmsql.evaluate('t', 'guess', 'truth', partition_by := 'entry')"
    assert ("g", "recall", 1, 1) in rows(con, query)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'i', 'share'", "share. holds fractions such as 0.5; pass task := 'regression'"),
        ("'word', 'i', 'regression'", "word. must hold numbers, but holds w"),
        ("'word', 'i'", "word. is VARCHAR and .i. is INTEGER; cast them to one type"),
        ("'i', 'i', partition_by := 'class'", "class. has a result column's name"),
    ],
)
def test_what_cannot_be_scored_is_named(con, arguments, message):
    con.execute("CREATE TABLE t AS SELECT 1 AS i, 0.5 AS share, 'w' AS word, 1 AS class")
    refused(con, f"FROM dmsql.evaluate('t', {arguments})", f"dmsql.evaluate: .*{message}")
