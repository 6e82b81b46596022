"""Documents for the tests: made up, or from the public collections."""

import gzip
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from tests.support import data_file

_FILES = {
    "cranfield": ("cran.all.1400.gz", "cran.qry", "cranqrel"),
    "cisi": ("CISI.ALL.gz", "CISI.QRY", "CISI.REL"),
    "med": ("MED.ALL.gz", "MED.QRY", "MED.REL"),
}


def load(con, texts, name="docs"):
    """Make a table of `id`, from 0, and `body`."""
    table = pa.table({"id": np.arange(len(texts)), "body": pa.array(texts, pa.string())})
    con.from_arrow(table).create(name)


def random_documents(seed, count, vocabulary=60, longest=12):
    """Lists of words that no stemmer changes, with skewed frequencies."""
    rng = np.random.default_rng(seed)
    chances = 1 / np.arange(1, vocabulary + 1)
    sizes = rng.integers(0, longest + 1, count)
    words = rng.choice(vocabulary, sizes.sum(), p=chances / chances.sum())
    return [[f"w{word}" for word in each] for each in np.split(words, np.cumsum(sizes)[:-1])]


def joined(documents):
    return [" ".join(words) for words in documents]


def load_collection(con, name):
    """Make the tables docs, queries and judgments, and return the texts of the first two."""
    paths = [Path(data_file(f"text/{name}/{file}")) for file in _FILES[name]]
    documents = _records(gzip.decompress(paths[0].read_bytes()).decode())
    queries = _records(paths[1].read_text())
    load(con, documents)
    load(con, queries, "queries")
    lines = [line.split() for line in paths[2].read_text().splitlines() if line.strip()]
    # The files count from 1. Cranfield's grades run from 1, the best, to 4; -1 isn't relevant.
    judgments = pa.table(
        {
            "query_id": [int(line[0]) - 1 for line in lines],
            "id": [int(line[2 if name == "med" else 1]) - 1 for line in lines],
            "relevance": [
                (5 - int(line[2])) * (int(line[2]) > 0) if name == "cranfield" else 1
                for line in lines
            ],
        }
    )
    con.from_arrow(judgments).create("judgments")
    return documents, queries


def rank_with_dmsql(con, kind="inverted", model="bm25"):
    """Make the table `results` for a loaded collection."""
    con.execute(f"""
        CREATE OR REPLACE TABLE idx AS
        FROM dmsql.text_index('docs', 'id', 'body', kind := '{kind}');
        CREATE OR REPLACE TABLE results AS
        FROM dmsql.text_search_join('idx', 'queries', 'id', 'body', 100, model := '{model}')""")


def rank_with_bm25s(con, documents, queries):
    """The same by bm25s, with its own tokenizer and stop words."""
    import bm25s
    import Stemmer

    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    peer = bm25s.BM25(k1=1.2, b=0.75)
    peer.index(bm25s.tokenize(documents, **options), show_progress=False)
    best, _ = peer.retrieve(bm25s.tokenize(queries, **options), k=10, show_progress=False)
    con.execute(
        """CREATE OR REPLACE TABLE results AS
        SELECT i // 10 AS query_id, $1[i + 1] AS id, i % 10 AS rank FROM range(len($1)) t(i)""",
        [best.reshape(-1).tolist()],
    )


def mean_ndcg(con):
    return con.sql("SELECT avg(ndcg) FROM dmsql.ir_evaluate('results', 'judgments')").fetchall()[0][
        0
    ]


def _records(text):
    """The title and text of each record of a file in SMART's format."""
    texts = []
    for record in re.split(r"(?m)^\.I .*$", text.replace("\r", ""))[1:]:
        pieces = re.split(r"(?m)^\.([A-Z]) *$", record)[1:]
        fields = zip(pieces[::2], pieces[1::2], strict=True)
        texts.append(" ".join(content for field, content in fields if field in "TW"))
    return texts
