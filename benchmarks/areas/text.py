"""Indexing and searching beside tantivy, bm25s and DuckDB 1.5's full-text search."""

import gzip
import json
import re
import shutil
import subprocess
import tempfile
import weakref
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.harness import Race, Skip, benchmark, computed, data_file
from dmsql_udfs.text.stop_words import STOP_WORDS

GCIDE = Path("/usr/share/dictd/gcide.dict.dz")
CORPORA = {
    "gcide": "GCIDE's 250k paragraphs, 40 MB",
    "reuters": "Reuters-21578's 19k stories, 16 MB",
}
STOPPED = STOP_WORDS["english"].split()
INDEX = "FROM dmsql.text_index('docs', 'id', 'body')"
FTS = ["--with", "duckdb==1.5.5", "--with", "duckdb-extension-fts==1.5.5"]


@cache
def texts_of(corpus):
    if corpus == "gcide":
        if not GCIDE.exists():
            raise Skip("Debian's dict-gcide is not installed")
        return gzip.decompress(GCIDE.read_bytes()).decode("latin-1").split("\n\n")
    files = (Path(data_file(f"text/reuters21578/reut2-{n:03}.sgm.gz")) for n in range(22))
    content = b"".join(gzip.decompress(file.read_bytes()) for file in files).decode("latin-1")
    return re.findall(r"(?s)<BODY>(.*?)</BODY>", content)


def load(con, corpus):
    """Make `docs`, and 1,000 `queries` that are each 2 to 6 running words of a document."""
    texts, rng, queries = texts_of(corpus), np.random.default_rng(0), []
    while len(queries) < 1000:
        words = re.findall("[a-z]{2,}", texts[rng.integers(len(texts))].lower())
        words, size = [word for word in words if word not in STOPPED], rng.integers(2, 7)
        if len(words) >= size:
            queries.append(" ".join(words[rng.integers(len(words) - size + 1) :][:size]))
    for name, bodies in [("docs", texts), ("queries", queries)]:
        con.from_arrow(pa.table({"id": np.arange(len(bodies)), "body": bodies})).create(name)
    return queries


def column(con, table):
    return con.sql(f"SELECT body FROM {table}").to_arrow_table()["body"].to_pylist()


def text_index(con, corpus):
    import tantivy

    def peer():
        schema = tantivy.SchemaBuilder()
        schema.add_integer_field("id", fast=True)
        schema.add_text_field("body", tokenizer_name="english")
        index, filters = tantivy.Index(schema.build()), tantivy.Filter
        analyser = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        for step in filters.lowercase(), filters.custom_stopword(STOPPED):
            analyser = analyser.filter(step)
        index.register_tokenizer("english", analyser.filter(filters.stemmer("english")).build())
        writer = index.writer(1_000_000_000)
        for line in con.sql("SELECT to_json(docs) FROM docs").to_arrow_table()[0].to_pylist():
            writer.add_json(line)
        writer.commit()
        writer.wait_merging_threads()
        return index

    def check(ours, index):
        index.reload()
        searcher = index.searcher()
        assert searcher.num_docs == sum(ours["entries"].to_pylist())
        for word in ["river", "banks", "copper"]:
            found = con.execute("SELECT count(*) FROM dmsql.text_search('ours', ?, NULL)", [word])
            assert found.fetchall() == [(searcher.search(index.parse_query(word, ["body"])).count,)]

    load(con, corpus)
    return Race(computed(con, INDEX), peer, check)


def text_search_join(con, corpus):
    import bm25s
    import Stemmer

    options = {"stopwords": STOPPED, "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    load(con, corpus)
    con.execute(f"CREATE TABLE idx AS {INDEX}")
    # It indexes dmsql's terms, so that the scores can be compared.
    terms = con.sql("SELECT dmsql.terms(body) FROM docs").to_arrow_table()[0].to_pylist()
    ranker = bm25s.BM25(k1=1.2, b=0.75, backend="numba")
    ranker.index(terms, show_progress=False)
    [(threads,)] = con.sql("SELECT current_setting('threads')").fetchall()

    def peer():
        asked = bm25s.tokenize(column(con, "queries"), return_ids=False, **options)
        return ranker.retrieve(asked, k=10, n_threads=threads, show_progress=False)

    def check(ours, theirs):
        scores = np.zeros((1000, 10))
        scores[ours["query_id"].to_numpy(), ours["rank"].to_numpy() - 1] = ours["score"]
        # bm25s leaves out the factor k1 + 1.
        assert np.allclose(scores, theirs.scores * 2.2, rtol=1e-5)

    call = "FROM dmsql.text_search_join('idx', 'queries', 'id', 'body')"
    return Race(computed(con, call), peer, check)


@benchmark(
    "text_search",
    job="`text_search`",
    input=f"10 calls, each a new query; {CORPORA['gcide']}",
    peer="DuckDB 1.5.5 fts",
    target=10,
)
def text_search(con):
    if not shutil.which("uv"):
        raise Skip("it needs uv, to run DuckDB 1.5.5")
    queries = load(con, "gcide")
    con.execute(f"CREATE TABLE idx AS {INDEX}")
    script = Path(__file__).parents[1] / "fts_peer.py"
    with tempfile.TemporaryDirectory() as folder:
        con.table("docs").write_parquet(f"{folder}/docs.parquet")
        command = ["uv", "run", "-q", "--no-project", *FTS, script, f"{folder}/docs.parquet"]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        if not child.stdout.readline():
            raise Skip("DuckDB 1.5.5 and its fts extension could not be started")

    def ours(query):
        found = con.execute("SELECT id FROM dmsql.text_search('idx', ?)", [query])
        return [id for (id,) in found.fetchall()]

    def peer(query):
        print(query, file=child.stdin, flush=True)
        return json.loads(child.stdout.readline())

    def ten_more(search):
        remaining = iter(queries)
        return lambda: [search(next(remaining)) for _ in range(10)]

    def check(found, theirs):
        # Its analyser drops digits and more words, so the rankings only overlap.
        assert sum(len({*a} & {*b}) for a, b in zip(found, theirs, strict=True)) >= 50

    weakref.finalize(peer, child.communicate)
    return Race(ten_more(ours), ten_more(peer), check)


for name, described in CORPORA.items():
    benchmark(f"text_index_{name}", job="`text_index`", input=described, peer="tantivy", target=2)(
        partial(text_index, corpus=name)
    )
    benchmark(
        f"text_search_join_{name}",
        job="`text_search_join`",
        input=f"1,000 queries, top 10; {described}",
        peer="bm25s with numba",
        target=2,
    )(partial(text_search_join, corpus=name))
