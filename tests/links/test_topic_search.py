from tests.links import naive
from tests.links.graphs import load, load_edges, random_edges
from tests.support import assert_same, refused, rows
from tests.text.corpora import joined, random_documents
from tests.text.naive import bm25


def call(query, options=""):
    return f"FROM dmsql.topic_search('pages', 'id', 'body', 'edges', 'a', 'b', '{query}'{options})"


def test_equals_its_three_steps(con):
    documents, edges = random_documents(0, 80), random_edges(0, 90, 400)
    load(con, "pages", [(-1, None), *enumerate(joined(documents))], "id body")
    load_edges(con, edges)
    scores = bm25(documents, ["w4", "w9"])
    relevance = {id: score / max(scores) for id, score in enumerate(scores)}
    root = sorted(relevance, key=lambda id: -relevance[id])[:8]
    weights = {node: max(relevance.get(node, 0), 0.01) for node in range(90)}
    scored = naive.hits(naive.base_set_edges(edges, root, 3), node_weights=weights)
    best = {row for kind in (1, 2) for row in sorted(scored, key=lambda row: -row[kind])[:4]}
    expected = [(*row, relevance.get(row[0], 0.0)) for row in sorted(best, key=lambda r: -r[2])]
    found = rows(con, call("w4 w9", ", k := 4, root_size := 8, max_in_links := 3"))
    assert_same(found, expected, ordered=True)


def test_an_authority_needs_none_of_the_words(con):
    load(con, "pages", [("h1", "car makers"), ("h2", "cars"), ("x", "tea")], "id body")
    load_edges(con, [("h1", "saab"), ("h2", "saab"), ("x", "y")])
    assert rows(con, "SELECT node, authority, relevance " + call("car"))[0] == ("saab", 1, 0)
    assert rows(con, call("zebra")) == []
    con.execute("INSERT INTO pages VALUES ('x', 'coffee')")
    refused(con, call("car"), "\"id\" holds 'x' more than once")
