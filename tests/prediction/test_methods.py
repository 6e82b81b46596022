"""Naive Bayes, rules, neighbours and least squares, against their twins and peers."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.api import OLS, add_constant, datasets

from tests.prediction import naive
from tests.prediction.tables import WORDS, load, mixed, model_rows, predicted, train
from tests.support import assert_same, refused

FEATURES = ["x", "z", "colour", "tags"]
STRANGER = {"x": 99, "z": -9.0, "colour": "mauve", "tags": ["palm", "oak"]}


@pytest.fixture(params=range(3))
def samples(con, request):
    """Rows to learn from in `t`, and others in `new`."""
    records = mixed(request.param, 200, classes=2 + request.param % 2)
    return load(con, "t", records), load(con, "new", [*mixed(9, 40), STRANGER])


def assert_probabilities(con, expected):
    assert_same(predicted(con, "new", "probabilities"), list(expected), ordered=True)


def test_naive_bayes_equals_its_twin(con, samples):
    records, queries = samples
    train(con, "t", FEATURES, "label", "naive_bayes")
    assert_probabilities(con, naive.naive_bayes(records, FEATURES, "label", queries))


def test_naive_bayes_on_words_equals_scikit_learn(con):
    records = mixed(0, 200, missing=0, classes=3)
    for place, record in enumerate(records):
        record["body"] = " ".join(record["tags"] + record["tags"][:1] * (place % 400))
    load(con, "t", records)
    train(con, "t", [], "label", "naive_bayes", text="body", language="none")
    bodies, labels = ([record[name] for record in records] for name in ("body", "label"))
    peer = make_pipeline(CountVectorizer(), MultinomialNB()).fit(bodies, labels)
    ours = predicted(con, "t", "map_values(probabilities)")
    np.testing.assert_allclose(ours, peer.predict_proba(bodies), atol=1e-12)


@pytest.mark.parametrize(("min_support", "max_length"), [(0.01, 3), (0.125, 2)])
def test_rules_equal_their_twin(con, samples, min_support, max_length):
    (records, queries), limits = samples, {"min_support": min_support, "max_length": max_length}
    train(con, "t", FEATURES, "label", "rules", **limits)
    assert len(model_rows(con, "rule")) > 1
    assert_probabilities(con, naive.rule_list(records, FEATURES, "label", queries, **limits))


def test_rules_find_a_rare_class_among_many_words(con):
    con.execute("""
        CREATE TABLE t AS SELECT i % 500 = 0 AS y,
            concat_ws(' ', 'w' || i % 997, 'w' || i % 13, CASE WHEN y THEN 'Earthquakes' END) body
        FROM range(5000) t(i)""")
    train(con, "t", [], "y", "rules", text="body")
    found = [(rule["description"], rule["target"]) for rule in model_rows(con, "rule")]
    assert found == [("body has earthquak", True), ("otherwise", False)]


def test_neighbours_on_numbers_equal_scikit_learn(con):
    records, queries = (load(con, n, mixed(len(n), 300, missing=0)) for n in ("t", "new"))
    known, asked = ([[r["x"], r["z"]] for r in each] for each in (records, queries))
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(7))
    peer.fit(known, [record["label"] for record in records])
    train(con, "t", ["x", "z"], "label", "knn", k=7)
    ours = predicted(con, "new", "map_values(probabilities)")
    np.testing.assert_allclose(ours, peer.predict_proba(asked))


def test_neighbours_on_mixed_features_equal_their_twin(con, samples):
    records, queries = samples
    queries = load(con, "new", [query for query in queries[:-1] if query["colour"]])
    for features, distance in [
        (FEATURES[:3], naive.gower(records, FEATURES[:3])),
        (FEATURES, naive.jaccard(records, FEATURES, "label")),
    ]:
        train(con, "t", features, "label", "knn")
        assert_probabilities(con, (naive.vote(records, "label", q, distance, 5) for q in queries))


def test_with_fewer_rows_than_k_all_vote(con):
    con.execute("CREATE TABLE t AS FROM (VALUES (1, 'a'), (2, 'b'), (3, 'b')) t(x, y)")
    train(con, "t", "x", "y", "knn", k=10**12)
    assert predicted(con, "t", "probability") == [2 / 3] * 3


def test_least_squares_equals_statsmodels_on_longleys_collinear_data(con):
    longley = datasets.longley.load()
    con.from_df(longley.data).create("t")
    train(con, "t", "*", "TOTEMP", "linear")
    expected = OLS(longley.endog, add_constant(longley.exog)).fit().params
    found = [row["number"] for row in model_rows(con, "coefficient")]
    assert found == pytest.approx(list(expected), rel=1e-8)


@pytest.mark.parametrize("ridge", [1e-6, 1, 50])
def test_least_squares_equals_the_normal_equations(con, samples, ridge):
    def line(record):
        tags = [tag for tag in record["tags"] or () if tag in WORDS]
        words = [(word in tags) / max(len(tags), 1) ** 0.5 for word in WORDS]
        return [1, record["x"], record["z"], *(record["colour"] == c for c in "abcd"), *words]

    records, queries = samples
    complete = [record for record in records if None not in line(record)]
    design = np.array([line(record) for record in complete], float)
    gram = design.T @ design + np.diag([0] * 3 + [ridge] * 9)
    solution = np.linalg.solve(gram, design.T @ [record["amount"] for record in complete])
    train(con, "t", FEATURES, "amount", "linear", ridge=ridge)
    expected = [None if None in line(query) else solution @ line(query) for query in queries]
    assert predicted(con, "new") == pytest.approx(expected, abs=1e-8)


def test_constant_repeated_and_far_off_features_do_no_harm(con):
    con.execute("""
        CREATE TABLE t AS SELECT 0.1 AS flat, i AS a, i AS b, 1e12 + i % 7 AS far,
            1e-200 * (i % 5) AS tiny, 4 * i + 3 * (i % 7) + i % 5 AS y
        FROM range(100) t(i)""")
    train(con, "t", "*", "y", "linear")
    slopes = [row["number"] for row in model_rows(con, "coefficient")[1:]]
    assert slopes == pytest.approx([0, 2, 2, 3, 1e200])


def test_counts_and_sums_are_right_over_many_blocks(con):
    con.execute("""
        CREATE TABLE t AS SELECT i % 1000 AS x, 'c' || i % 3 AS c, 2 * x + 10 * (i % 3) AS y,
            i % 7 = 0 AS label
        FROM range(105000) t(i)""")
    train(con, "t", ["x", "c"], "y", "linear", ridge=1e-9)
    found = [row["number"] for row in model_rows(con, "coefficient")]
    assert found == pytest.approx([10, 2, -10, 0, 10], abs=1e-5)
    train(con, "t", "c", "label", "naive_bayes")
    assert [row["numbers"] for row in model_rows(con, "item")] == [[30000, 5000]] * 3


def test_a_regression_that_has_not_converged_says_so(con, monkeypatch):
    monkeypatch.setattr("dmsql_udfs.prediction.linear._MOST_STEPS", 2)
    load(con, "t", mixed(0, 50))
    refused(con, f"FROM dmsql.train('t', {FEATURES}, 'amount', 'linear')", "has not converged")
