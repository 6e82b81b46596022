"""The parameters and output columns that the searching functions share."""

from dmsql.engine import parameters as p
from dmsql.engine.declaration import Output

QUERY = p.text("query", "What to look for. A whole document will do.")
K = p.integer("k", "How many of the best to return; NULL returns every match.", 10, nullable=True)
MODEL = p.choice("model", "How to score a document.", ["bm25", "tfidf", "lsi"], "bm25")
SYNTAX = p.choice(
    "syntax",
    "`'plain'` reads any text as words. `'boolean'` reads AND, OR, NOT, brackets, "
    '"phrases", prefix* and NEAR.',
    ["plain", "boolean"],
    "plain",
)
COMPONENTS = p.integer("components", "The dimensions that LSI keeps.", 100, high=2000)

SCORE = Output("score", "DOUBLE", "How well the document matches; higher is better.")
RANK = Output("rank", "BIGINT", "From 1 for the best.")

BM25 = (
    "S. Robertson and H. Zaragoza, The probabilistic relevance framework: BM25 and beyond, "
    "Foundations and Trends in Information Retrieval 3(4), 2009."
)
EVERY_MATCH = 2**62
"""What `k := NULL` stands for."""
