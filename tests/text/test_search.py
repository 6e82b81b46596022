import numpy as np
import pytest

from tests.support import assert_same, refused, rows
from tests.text import naive
from tests.text.corpora import joined, load, random_documents


def search(con, query, options="", columns="id"):
    found = rows(con, f"SELECT {columns} FROM dmsql.search('docs', 'body', ?{options})", [query])
    return [row[0] for row in found] if "," not in columns else found


def test_known_bm25_scores(con):
    load(con, ["red fox", "red red hen", "blue"])
    found = search(con, "red", columns="id, score, rank")
    assert_same(found, [(1, 0.566580, 1), (0, 0.470004, 2)], ordered=True, tolerance=1e-6)


def test_an_update_shows_at_once(con):
    load(con, ["otter", "vole"])
    assert search(con, "otter") == [0]
    con.execute("UPDATE docs SET body = 'heron' WHERE id = 0")
    assert (search(con, "otter"), search(con, "heron")) == ([], [0])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("京都", {0}),
        ("寺", {0}),
        ("京", {0, 6}),
        ("москва", {1}),
        ("cafe", {2, 3}),
        ("42", {4}),
        ("the of", set()),
        ('?! ("*', set()),
        ("", set()),
        ('owl AND ("', {5}),
    ],
)
def test_scripts_digits_and_plain_queries(con, query, expected):
    load(con, ["京都の寺", "Москва", "café", "cafe\u0301", "gate 42", "owl's", "東京"])
    assert set(search(con, query)) == expected


@pytest.mark.parametrize("model", ["bm25", "tfidf", "lsi"])
def test_empty_and_null_documents_never_match(con, model):
    load(con, ["owl", "", None])
    assert search(con, "owl", f", model := '{model}'") == [0]
    con.execute("DELETE FROM docs WHERE id = 0")
    assert search(con, "owl", f", model := '{model}'") == []


@pytest.mark.parametrize("model", ["bm25", "tfidf"])
def test_scores_equal_the_naive_twin(con, model):
    documents = random_documents(1, 200)
    load(con, joined(documents))
    for query in random_documents(2, 8, vocabulary=80):
        expected = [row for row in enumerate(getattr(naive, model)(documents, query)) if row[1]]
        found = search(con, " ".join(query), f", k := NULL, model := '{model}'", "id, score")
        assert_same(found, expected)


def test_tfidf_equals_scikit_learn(con):
    text = pytest.importorskip("sklearn.feature_extraction.text")
    texts = joined(random_documents(3, 50))
    load(con, texts)
    vectorizer = text.TfidfVectorizer(sublinear_tf=True)
    cosines = vectorizer.fit_transform(texts) @ vectorizer.transform(["w1 w5 w5"]).toarray()[0]
    found = search(con, "w1 w5 w5", ", k := NULL, model := 'tfidf'", "id, score")
    assert_same(found, [row for row in enumerate(cosines.tolist()) if row[1]])


def test_ties_go_by_text_then_source_order(con):
    load(con, ["owl cat", "owl bat", None, "owl cat", "owl bat"])
    assert search(con, "owl", ", k := 3") == [1, 4, 0]


def test_added_names_take_a_prefix(con):
    con.execute("CREATE TABLE docs AS SELECT 'owl' AS body, 7 AS rank")
    refused(con, "FROM dmsql.search('docs', 'body', 'owl')", 'column named "rank".*prefix')
    assert search(con, "owl", ", prefix := 'my '", 'rank, "my rank"') == [(7, 1)]


def test_snippets_show_the_matching_words(con):
    filler = " ".join(f"x{i}" for i in range(40))
    load(con, [f"An owl. {filler} Owls, HUNTING at the Café! {filler}", "京都の寺です", "A\n fox."])
    tail = " ".join(f"x{i}" for i in range(15))
    assert search(con, "owl hunts cafe", ", snippet := true", "snippet") == [
        f"… x36 x37 x38 x39 [Owls], [HUNTING] at the [Café]! {tail} …"
    ]
    assert search(con, "京都の", ", snippet := true", "snippet") == ["[京都の]寺です"]
    boolean = ", snippet := true, syntax := 'boolean'"
    assert search(con, "fo* NOT owl", boolean, "snippet") == ["A [fox]."]


@pytest.mark.parametrize(("count", "vocabulary"), [(40, 90), (90, 30), (700, 900)])
def test_lsi_equals_a_full_svd(con, count, vocabulary):
    documents = random_documents(4, count, vocabulary, longest=30)
    new = [*random_documents(5, 10, vocabulary), ["unheard"]]
    load(con, joined(documents))
    load(con, joined(new), "new")
    expected = naive.lsi_vectors(documents, new, 5)
    found = rows(con, "SELECT vector FROM dmsql.lsi('new', 'body', 5, fit_on := 'docs')")
    assert [vector is None for (vector,) in found] == (~expected.any(axis=1)).tolist()
    vectors = np.array([vector or [0] * 5 for (vector,) in found])
    # A singular vector's sign is arbitrary, and cosines don't depend on it.
    assert vectors @ vectors.T == pytest.approx(expected @ expected.T, abs=1e-8)


def test_lsi_finds_a_synonym_that_the_query_lacks(con):
    load(con, ["car engine", "automobile engine", "car automobile", "rose petal", "tulip petal"])
    assert set(search(con, "car", ", model := 'lsi', components := 2")) == {0, 1, 2}
    assert rows(con, "SELECT DISTINCT len(vector) FROM dmsql.lsi('docs', 'body')") == [(5,)]
    call = "FROM dmsql.search('docs', 'body', 'car', model := 'lsi', syntax := 'boolean')"
    refused(con, call, "syntax must be 'plain' when model is 'lsi'")
