import numpy as np
import pyarrow as pa
import pytest
import Stemmer

import dmsql
from dmsql.engine.call import planned
from dmsql.functions.text import text_index
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.segment import Segment, pack
from dmsql_udfs.text.analyser import Analyser
from dmsql_udfs.text.index import Index
from dmsql_udfs.text.packing import Reader, packed
from dmsql_udfs.text.searchers import read_queries
from dmsql_udfs.text.signatures import read_signatures, stored_signatures
from tests.support import assert_same, refused, rows
from tests.text import naive
from tests.text.corpora import joined, load, random_documents

BUILD = "FROM dmsql.text_index('docs', 'id', 'body'{})"


@pytest.fixture
def small_segments(monkeypatch):
    monkeypatch.setattr(text_index, "SEGMENT_BYTES", 4000)
    planned.cache_clear()
    yield
    planned.cache_clear()


def build(con, options="", name="idx"):
    con.execute(f"CREATE OR REPLACE TABLE {name} AS {BUILD.format(options)}")


def refresh(con, options=""):
    """The number of segments that a refresh adds."""
    return rows(con, "INSERT INTO idx " + BUILD.format(f", refresh := 'idx'{options}"))[0][0]


def ids(con, query, options=""):
    return [row[0] for row in rows(con, f"FROM dmsql.text_search('idx', ?{options})", [query])]


def answers(con, index="idx", options=""):
    call = f"dmsql.text_search_join('{index}', 'queries', 'id', 'body'{options})"
    return rows(con, f"FROM {call} ORDER BY query_id, rank")


@pytest.mark.parametrize(
    ("kind", "model"), [("inverted", "bm25"), ("inverted", "tfidf"), ("signature", "bm25")]
)
def test_scores_equal_the_naive_twin(con, small_segments, kind, model):
    documents, queries = random_documents(0, 300), random_documents(1, 10, vocabulary=80)
    load(con, joined(documents))
    load(con, [*joined(queries), None], "queries")
    build(con, f", kind := '{kind}'")
    assert rows(con, "SELECT count(*) > 2, sum(entries) FROM idx") == [(True, 300)]
    expected = [
        (query_id, id, score)
        for query_id, query in enumerate(queries)
        for id, score in enumerate(getattr(naive, model)(documents, query))
        if score
    ]
    found = answers(con, options=f", k := NULL, model := '{model}'")
    assert_same([row[:3] for row in found], expected)


@pytest.mark.parametrize("k", [1, 7, 200])
@pytest.mark.parametrize("within", ["", ", within := 'some'"])
def test_top_k_is_the_head_of_the_whole_ranking(con, k, within):
    load(con, joined(random_documents(2, 5000, vocabulary=2000, longest=6)))
    load(con, joined(random_documents(3, 100, vocabulary=2000, longest=8)), "queries")
    con.execute('CREATE TABLE "some" AS SELECT id AS any_name FROM docs WHERE id % 3 = 0')
    build(con)
    whole = "dmsql.text_search_join('idx', 'queries', 'id', 'body', k := NULL)"
    expected = f"""
        SELECT query_id, id, score,
            row_number() OVER (PARTITION BY query_id ORDER BY score DESC, id) AS place
        FROM {whole} WHERE {"id % 3 = 0" if within else "true"}
        QUALIFY place <= {k} ORDER BY query_id, place"""
    assert answers(con, options=f", k := {k}{within}") == rows(con, expected)


@pytest.mark.parametrize("kind", ["inverted", "signature"])
def test_refresh_equals_a_fresh_build(con, small_segments, kind):
    load(con, joined(random_documents(4, 300)))
    load(con, ["w0 OR w3", "w1* NOT w2", "heron OR w9", '"w0 w1"', "NOT w0"], "queries")
    build(con, f", kind := '{kind}'")
    for change, entries in [
        ("UPDATE docs SET body = body || ' heron' WHERE id % 10 = 1", 30),
        ("DELETE FROM docs WHERE id % 10 < 3", 90),
        ("INSERT INTO docs VALUES (1, 'w0 w1 w1x'), (-5, 'w3')", 2),
        ("UPDATE docs SET body = NULL WHERE id = 1", 1),
    ]:
        before = rows(con, "SELECT sum(entries) FROM idx")[0][0]
        con.execute(change)
        assert refresh(con) > 0
        assert rows(con, "SELECT sum(entries) FROM idx") == [(before + entries,)]
        assert refresh(con) == 0
        build(con, f", kind := '{kind}'", "fresh")
        for options in [", k := 20", ", k := NULL, syntax := 'boolean'"]:
            assert answers(con, "idx", options) == answers(con, "fresh", options)
    con.execute("DELETE FROM docs")
    refresh(con)
    assert answers(con) == answers(con, options=", syntax := 'boolean'") == []


def test_refresh_keeps_the_settings(con):
    load(con, ["Die Häuser"])
    build(con, ", 'german', stop_words := ['Baum']")
    con.execute("INSERT INTO docs VALUES (1, 'Haus Baum')")
    refresh(con)
    assert (ids(con, "Hauses"), ids(con, "baum"), ids(con, "die")) == ([1, 0], [], [0])
    call = BUILD.format(", 'french', refresh := 'idx'")
    refused(con, call, "language must be 'german', as in the index to refresh; got 'french'")


def test_an_empty_index_can_be_refreshed(con):
    load(con, [])
    build(con)
    con.execute("INSERT INTO docs VALUES (1, 'owl')")
    assert (ids(con, "owl"), refresh(con), ids(con, "owl")) == ([], 1, [1])


def test_lsi_index_equals_search_and_folds_new_documents_in(con, small_segments):
    documents, query = random_documents(5, 200), ["w3", "w7"]
    load(con, joined(documents))
    build(con, ", kind := 'lsi', components := 6")
    stored = "SELECT id, score FROM dmsql.text_search('idx', 'w3 w7', {})"
    direct = "dmsql.search('docs', 'body', 'w3 w7', model := 'lsi', components := 6)"
    expected = rows(con, f"SELECT id, score FROM {direct}")
    assert_same(rows(con, stored.format(10)), expected, tolerance=1e-6)
    con.execute("UPDATE docs SET body = 'w3 w4 unheard' WHERE id = 0")
    refresh(con)
    new, asked = naive.lsi_vectors(documents, [["w3", "w4"], query], 6)
    assert dict(rows(con, stored.format("NULL")))[0] == pytest.approx(new @ asked, abs=1e-6)
    refused(con, "FROM dmsql.text_search('idx', 'w3', syntax := 'boolean')", "must be 'plain'")
    refused(con, "FROM dmsql.text_search('idx', 'w3', model := 'bm25')", "model must be 'lsi'")


@pytest.mark.parametrize(
    "expression",
    [
        "id - 11",
        "'a, \"' || id",
        "md5(id::TEXT)::UUID",
        "DATE '2026-01-25' + id::INT",
        "id / 7",
        "{'n': id, 's': 'it''s, ok'}",
        "('\\xFF' || id)::BLOB",
    ],
)
def test_ids_keep_their_type_and_order_through_parquet(con, tmp_path, expression):
    con.execute(f"CREATE TABLE docs AS SELECT {expression} AS id, 'owl' body FROM range(22) t(id)")
    con.execute(f"COPY ({BUILD.format('')}) TO '{tmp_path}/idx.parquet'")
    found = rows(con, f"SELECT id FROM dmsql.text_search('{tmp_path}/idx.parquet', 'owl', 15)")
    assert found == rows(con, "SELECT id FROM docs ORDER BY id LIMIT 15")


def test_within_compares_ids_by_value(con):
    load(con, ["owl"] * 4)
    build(con)
    con.execute("CREATE TABLE a AS FROM (VALUES (0, 1.0), (0, 1.5), (0, NULL), (0, 9)) t(x, id)")
    con.execute("CREATE TABLE b AS SELECT 1e18::BIGINT AS id WHERE false")
    assert (ids(con, "owl", ", within := 'a'"), ids(con, "owl", ", within := 'b'")) == ([1], [])


def test_signatures_miss_nothing_and_drop_false_matches():
    documents = random_documents(6, 1000, vocabulary=3000, longest=20)
    tokens = Analyser().analyse(pa.array(joined(documents)), Job())
    file = read_signatures(
        Reader(Segment(packed(stored_signatures(tokens), {}, Job())), Job()), 1000
    )
    false = 0
    for term, word in list(enumerate(tokens.lexicon.terms.to_pylist()))[::10]:
        true = set(np.flatnonzero(tokens.terms == term) // 32)
        candidates = set(file.candidates(np.array([term]), Job()))
        assert true <= candidates
        false += len(candidates - true)
        holders = [id for id, words in enumerate(documents) for each in words if each == word]
        assert file.occurrences(np.array([term]), Job()).documents.tolist() == holders
    trials = len(tokens.lexicon.terms) / 10 * len(tokens.words) / 32
    assert 0 < false / trials < 0.03


def test_bad_ids_are_refused(con):
    load(con, ["owl", "hen"])
    build(con)
    for options in ["", ", refresh := 'idx'"]:
        con.execute("UPDATE docs SET id = 0 WHERE body = 'hen'")
        refused(con, BUILD.format(options), '"id" holds 0 more than once')
        con.execute("UPDATE docs SET id = NULL WHERE body = 'hen'")
        refused(con, BUILD.format(options), '"id" holds NULL')


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("DELETE FROM idx WHERE rowid = 0", "rows are missing, repeated or edited"),
        ("DELETE FROM idx WHERE entries > 1", "lacks the rows of an earlier refresh"),
        ("UPDATE idx SET format = 'dmsql.text_index/9'", "has format dmsql.text_index/9"),
        ("INSERT INTO idx " + BUILD.format(""), "holds id '.*' twice"),
        ("INSERT INTO idx " + BUILD.format(", 'none'"), "mixes builds with different settings"),
    ],
)
def test_a_changed_index_is_refused(con, small_segments, change, message):
    load(con, ["owl"] * 200)
    build(con)
    con.execute("UPDATE docs SET body = 'hen' WHERE id = 0")
    refresh(con)
    con.execute("UPDATE docs SET body = 'fox'")
    con.execute(change)
    refused(con, "FROM dmsql.text_search('idx', 'owl')", message)


@pytest.mark.parametrize("kind", ["inverted", "signature", "lsi"])
def test_a_forged_segment_is_refused_or_stays_in_bounds(con, kind):
    load(con, joined(random_documents(7, 30)))
    segment = Segment(rows(con, "SELECT data " + BUILD.format(f", kind := '{kind}'"))[0][0])
    syntax = "plain" if kind == "lsi" else "boolean"
    queries = read_queries(pa.array(['w1* OR "w0 w2" OR w3']), syntax, Analyser(), Job())
    rng, refusals = np.random.default_rng(0), 0
    for name, array in [*segment.arrays.items()] * 6:
        forged = array.copy()
        content = forged.reshape(-1).view(np.uint8)
        content[rng.integers(len(content))] = rng.integers(256)
        forged = forged[:-1] if rng.random() < 0.2 else forged
        try:
            index = Index([Segment(pack({**segment.arrays, name: forged}, segment.meta))], Job())
            matches = index.searcher(None, positions=True)[1].best(queries, 50, None, Job())
        except InputError:
            refusals += 1
        else:
            assert set(matches.documents) <= set(range(30))
    assert refusals > len(segment.arrays)


@pytest.mark.parametrize("kind", ["inverted", "lsi"])
def test_another_stemmer_is_refused_only_if_it_disagrees(con, monkeypatch, kind):
    def build_with_old_stemmer(name, texts):
        con.execute("DROP TABLE IF EXISTS docs")
        load(con, texts)
        with monkeypatch.context() as patch:
            patch.setattr(Stemmer, "version", lambda: "0.1")
            patch.setattr(Analyser, "terms_of", lambda self, words: [word[:3] for word in words])
            build(con, f", kind := '{kind}'", name)

    build_with_old_stemmer("idx", ["owls", "hens"])
    assert ids(con, "owl") == [0]
    build_with_old_stemmer("old", ["otters"])
    refused(con, "FROM dmsql.text_search('old', 'otter')", "'otters' under 'ott'.*build it again")


def test_a_build_reads_several_times_the_memory_limit(tmp_path):
    with dmsql.connect(str(tmp_path / "large.duckdb")) as con:
        con.execute("""
            SET threads = 2; SET memory_limit = '40MB';
            CREATE VIEW docs AS
            SELECT id, repeat('w' || id % 997 || ' otters swimming downstream ', 56) AS body
            FROM range(100000) t(id)""")
        build(con)
        assert rows(con, "SELECT sum(strlen(body)) > 4 * 40e6 FROM docs") == [(True,)]
        assert refresh(con) == 0
        con.execute("RESET memory_limit")
        assert ids(con, "w5", ", k := NULL") == list(range(5, 100000, 997))
