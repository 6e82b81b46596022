"""BM25 and TF-IDF cosine, each as a sum over terms of a query's weight times a posting's impact.

Robertson and Zaragoza, "The probabilistic relevance framework: BM25 and beyond", 2009; Salton and
Buckley, "Term-weighting approaches in automatic text retrieval", 1988.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints, owners_of
from dmsql_udfs.text.inverted import Postings
from dmsql_udfs.text.vocabulary import TermCounts

_K1 = 1.2
_B = 0.75


class Impacts(NamedTuple):
    """Postings with their shares of a score, all above 0."""

    starts: Ints
    documents: Ints
    impacts: Floats
    bounds: Floats
    """Each term's greatest impact, or 0 if no document holds it."""
    idf: Floats


def impacts_of(postings: Postings, document_count: int, model: str) -> Impacts:
    """Weigh the postings of a collection of `document_count` documents."""
    _, starts, documents, counts, lengths = postings
    frequencies = np.diff(starts)
    if model == "bm25":
        idf = np.log1p((document_count - frequencies + 0.5) / (frequencies + 0.5))
        relative = lengths * (document_count / max(float(lengths.sum()), 1))
        impacts = (_K1 * (1 - _B + _B * relative)).take(documents)
        impacts += counts
        np.divide(counts, impacts, out=impacts)
        impacts *= _K1 + 1
    else:
        idf = smooth_idf(frequencies, document_count)
        impacts = _unit_length(counts, np.repeat(idf, frequencies), documents)
    bounds = np.zeros(len(frequencies))
    bounds[frequencies > 0] = np.maximum.reduceat(impacts, starts[:-1][frequencies > 0])
    return Impacts(starts, documents, impacts, bounds, idf * (frequencies > 0))


def query_weights(queries: TermCounts, idf: Floats, model: str) -> Floats:
    """The weight of each term of each query. A repeated term counts again."""
    if model == "bm25":
        return queries.counts * idf[queries.terms]
    return tfidf(queries, idf)


def smooth_idf(frequencies: Ints, document_count: int) -> Floats:
    """1 + ln((1 + N) / (1 + df)), by which even a term that is everywhere counts."""
    idf: Floats = 1 + np.log((1 + document_count) / (1 + frequencies))
    return idf


def tfidf(rows: TermCounts, idf: Floats) -> Floats:
    """(1 + ln tf) * idf for each entry, with each row scaled to length 1."""
    return _unit_length(rows.counts, idf[rows.terms], owners_of(rows.offsets))


def _unit_length(counts: Ints, idf: Floats, documents: Ints) -> Floats:
    weights: Floats = (1 + np.log(counts)) * idf
    lengths = np.sqrt(np.bincount(documents, weights**2))[documents]
    return np.divide(weights, lengths, out=weights, where=lengths > 0)
