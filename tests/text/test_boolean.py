import contextlib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dmsql_udfs.errors import InputError
from dmsql_udfs.text.analyser import Analyser
from dmsql_udfs.text.boolean_syntax import parse
from tests.support import refused, rows
from tests.text import naive
from tests.text.corpora import joined, load, random_documents

WORDS = st.sampled_from(["w0", "w1", "w2", "w3", "w11", "absent"])
PHRASES = st.builds(
    lambda first, last: [*first, last], st.lists(WORDS, max_size=2), WORDS | st.just("w1*")
)
TREES = st.recursive(
    st.tuples(st.just("phrase"), PHRASES)
    | st.tuples(st.just("NEAR"), PHRASES, PHRASES, st.integers(1, 4)),
    lambda trees: (
        st.tuples(st.sampled_from(["AND", "OR"]), trees, trees) | st.tuples(st.just("NOT"), trees)
    ),
    max_leaves=4,
)


def written(tree):
    operator, *operands = tree
    if operator == "phrase":
        return f'"{" ".join(operands[0])}"'
    if operator == "NEAR":
        return f" NEAR/{operands[2]} ".join(written(("phrase", each)) for each in operands[:2])
    if operator == "NOT":
        return f"NOT ({written(operands[0])})"
    return f" {operator} ".join(f"({written(operand)})" for operand in operands)


def found(con, query, columns="'body'"):
    call = f"dmsql.search('docs', {columns}, ?, syntax := 'boolean')"
    return {id for (id,) in rows(con, f"SELECT id FROM {call}", [query])}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("red AND NOT hen", {0, 1}),
        ('"red fox"', {0}),
        ("red NOT fox", {2}),
        ("hen OR red fox", {0, 1, 2}),
        ("NOT red", {3, 4, 5, 6}),
        ('"state of the art"', {3}),
        ('"state art"', set()),
        ("art NEAR state", {3}),
        ("art NEAR/2 state", set()),
        ("organiz*", {4}),
        ("organ", {5}),
        ("organ*", {4, 5}),
        ("京都の", {6}),
        ("京の", set()),
        ("the AND hen", {2}),
        ("NOT the", set()),
        ("  ", set()),
    ],
)
def test_known_queries(con, query, expected):
    texts = ["red fox", "fox red", "red hen", "State of the art", "organization", "organs"]
    load(con, [*texts, "京都の寺", None])
    assert found(con, query) == expected


def test_nothing_spans_two_columns(con):
    con.execute("CREATE TABLE docs AS SELECT 1 AS id, 'red' AS a, 'fox' AS b")
    queries = ["red fox", '"red fox"', "red NEAR/100 fox"]
    assert [found(con, query, "['a', 'b']") for query in queries] == [{1}, set(), set()]


@pytest.mark.parametrize("kind", ["inverted", "signature"])
def test_matches_equal_the_naive_twin(con, kind):
    documents = random_documents(0, 150, vocabulary=20)
    load(con, joined(documents))
    con.execute(
        f"CREATE TABLE idx AS FROM dmsql.text_index('docs', 'id', 'body', kind := '{kind}')"
    )

    @given(TREES)
    def check(tree):
        call = "SELECT id FROM dmsql.text_search('idx', ?, NULL, 'boolean') ORDER BY id"
        expected = [(id,) for id, words in enumerate(documents) if naive.satisfies(tree, words)]
        assert rows(con, call, [written(tree)]) == expected

    check()


def test_only_wanted_words_score(con):
    load(con, ["red fox", "red red hen", "blue"])
    call = "dmsql.search('docs', 'body', 'red OR NOT fox', syntax := 'boolean')"
    scores = rows(con, f"SELECT id, round(score, 6) FROM {call}")
    assert scores == [(1, 0.56658), (0, 0.470004), (2, 0)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("red AND", "position 8: expected a word or a phrase, but found the end"),
        ("OR red", "position 1: expected .* but found OR"),
        ("red (fox", "position 5: this bracket is never closed"),
        ("red) fox", "position 4: this bracket closes nothing"),
        ('red "fox', "position 5: this quote is never closed"),
        ("red NEAR/0 fox", "position 5: NEAR/ takes a distance from 1 to 100"),
        ("(red) NEAR fox", "position 7: NEAR joins words or phrases"),
        ("red f*x", r"position 5: \* may only end a word"),
        ("(" * 5000, "position 52: brackets and NOT may nest only 50 deep"),
        ("NOT " * 5000, "may nest only 50 deep"),
        ("- " * 10_001, "only 10,000 words and operators"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_query_names_the_position(con, query, message):
    load(con, ["red"])
    refused(con, f"FROM dmsql.search('docs', 'body', '{query}', syntax := 'boolean')", message)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'()"* /京', " AND ", " NOT ", " NEAR", "owl", "the", "3"])))
@example(["the", " NEAR", " ", "owl"])
def test_any_query_parses_or_is_refused(pieces):
    query = "".join(pieces)
    tree = None
    with contextlib.suppress(InputError):
        tree = parse(query, Analyser())
    assert tree is None or query.strip(' ()"*/')
