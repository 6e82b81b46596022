import math
from collections import defaultdict

import pytest

from tests.support import assert_same, refused, rows
from tests.text import naive
from tests.text.corpora import load_collection, mean_ndcg, rank_with_bm25s, rank_with_dmsql

EVALUATE = "FROM dmsql.ir_evaluate('results', 'judgments', {})"


def by_query(con, query):
    nested = defaultdict(dict)
    for query_id, id, value in rows(con, query):
        nested[str(query_id)][str(id)] = value
    return nested


@pytest.mark.parametrize("order", ["rank", "-rank AS score"])
def test_by_hand(con, order):
    con.execute(f"""
        CREATE TABLE results AS SELECT query_id, id, {order}
        FROM (VALUES ('a', 1, 1), ('a', 2, 2), ('a', 3, 3), ('c', 1, 1), ('z', 1, 1))
            t(query_id, id, rank);
        CREATE TABLE judgments AS
        FROM (VALUES ('a', 1, 1), ('a', 2, -1), ('a', 3, 2), ('a', 9, 1), ('b', 1, 1), ('c', 1, 0))
            t(query_id, id, relevance)""")
    first = ("a", 1 / 2, 1 / 3, 0.4, 1 / (2 + 1 / math.log2(3)), (1 + 2 / 3) / 3)
    zeros = [(name, *[0.0] * 5) for name in "bc"]
    assert_same(rows(con, EVALUATE.format(2)), [first, *zeros], ordered=True)
    con.execute("DELETE FROM judgments")
    assert rows(con, EVALUATE.format(2)) == []


def test_unusable_results_are_refused(con):
    con.execute("CREATE TABLE judgments AS SELECT 1 AS query_id, 2 AS id, 1 AS relevance")
    con.execute("CREATE TABLE results AS SELECT 1 AS query_id, 2 AS id")
    refused(con, EVALUATE.format(5), "no score or rank for id 2 of query 1")
    con.execute("INSERT INTO results VALUES (1, 2)")
    refused(con, EVALUATE.format(5), "lists id 2 twice for query 1")


def test_equals_trec_eval_with_ties(con):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    pairs = (
        "FROM range(20) a(query_id), range(120) b(id) WHERE hash(query_id * 1000 + id, {}) % 3 = 0"
    )
    con.execute(f"""
        CREATE TABLE results AS SELECT *, hash(query_id * 999 + id) % 9 / 2 score {pairs.format(1)};
        CREATE TABLE judgments AS
        SELECT *, (hash(query_id * 998 + id) % 4)::INT AS relevance {pairs.format(2)}""")
    assert_equals_trec_eval(con, pytrec_eval)


def assert_equals_trec_eval(con, pytrec_eval):
    measures = ["P_10", "recall_10", "ndcg_cut_10", "map"]
    evaluator = pytrec_eval.RelevanceEvaluator(by_query(con, "FROM judgments"), measures)
    theirs = evaluator.evaluate(by_query(con, "SELECT query_id, id, score FROM results"))
    expected = [(int(id), *(row[name] for name in measures)) for id, row in theirs.items()]
    assert_same(rows(con, "SELECT * EXCLUDE (f1) " + EVALUATE.format(10)), expected)


@pytest.mark.parametrize("name", ["cranfield", "cisi", "med"])
def test_quality_on_the_classic_collections(con, name):
    pytest.importorskip("bm25s")
    documents, queries = load_collection(con, name)
    rank_with_dmsql(con)
    assert_equals_trec_eval(con, pytest.importorskip("pytrec_eval"))
    ours = mean_ndcg(con)
    rank_with_bm25s(con, documents, queries)
    assert ours >= mean_ndcg(con) - 0.01


def test_cranfield_scores_equal_the_naive_twin(con):
    _, queries = load_collection(con, "cranfield")
    documents = [terms for (terms,) in rows(con, "SELECT dmsql.terms(body) FROM docs ORDER BY id")]
    for query in queries[::45]:
        terms = rows(con, "SELECT dmsql.terms(?)", [query])[0][0]
        expected = [row for row in enumerate(naive.bm25(documents, terms)) if row[1]]
        call = "SELECT id, score FROM dmsql.search('docs', 'body', ?, k := NULL)"
        assert_same(rows(con, call, [query]), expected)
