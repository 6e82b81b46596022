"""Latent semantic indexing: a truncated SVD of the TF-IDF matrix.

Deerwester, Dumais, Furnas, Landauer and Harshman, "Indexing by latent semantic analysis",
JASIS 41(6), 1990. Documents, new documents and queries are all folded in alike: the TF-IDF vector
is projected onto the right singular vectors, and scaled to length 1.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.runtime.arrays import Floats
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.text.analyser import Analyser, Tokens
from dmsql_udfs.text.packing import Reader, Stored
from dmsql_udfs.text.vocabulary import Vocabulary
from dmsql_udfs.text.weighting import smooth_idf, tfidf

NEGLIGIBLE = 1e-6
"""A length or a cosine below this is rounding noise."""

_DENSE_SIDE = 600


class Space(NamedTuple):
    """A latent space."""

    vocabulary: Vocabulary
    idf: Floats
    loadings: Floats
    """A row for each term, and a column for each component, strongest first."""

    def vectors(self, tokens: Tokens, job: Job) -> Floats:
        """A row for each document: of length 1, or 0 if the space has none of its meaning."""
        rows = tokens.counts(self.vocabulary)
        job.reserve(8 * len(rows.offsets) * self.loadings.shape[1], "the LSI vectors")
        vectors: Floats = rows.sparse(len(self.idf), tfidf(rows, self.idf)) @ self.loadings
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        vectors /= np.where(lengths > NEGLIGIBLE, lengths, np.inf)[:, np.newaxis]
        return vectors


def fit_space(texts: pa.Array, analyser: Analyser, components: int, job: Job) -> Space:
    """Learn a space of `components` dimensions, or as many as the matrix's rank allows."""
    # Sorted, so that the order of the rows can't choose among equal singular values.
    texts = texts.drop_null()
    tokens = analyser.analyse(texts.take(pc.sort_indices(texts)), job, singles=True)
    vocabulary, rows = Vocabulary(tokens.lexicon.terms), tokens.counts()
    idf = smooth_idf(np.bincount(rows.terms, minlength=len(vocabulary)), len(texts))
    if len(vocabulary) == 0:
        return Space(vocabulary, idf, np.empty((0, 0)))
    matrix = rows.sparse(len(vocabulary), tfidf(rows, idf))
    components = min(components, *matrix.shape)
    size = 8 * components * (2 * len(vocabulary) + 6 * min(matrix.shape))
    job.reserve(size, "the SVD", "lower components")
    if len(texts) < len(vocabulary):
        values, vectors = _leading(matrix.T.tocsr(), components, job)
        loadings = matrix.T @ (vectors / np.sqrt(values))
    else:
        _, loadings = _leading(matrix, components, job)
    largest = np.abs(loadings).round(9).argmax(axis=0)
    loadings *= np.sign(loadings[largest, np.arange(loadings.shape[1])])
    return Space(vocabulary, idf, np.ascontiguousarray(loadings))


def stored_space(space: Space) -> Stored:
    """What a segment keeps of a space, beside the lexicon of its terms."""
    return {"idf": space.idf, "loadings": space.loadings.astype(np.float32)}


def read_space(reader: Reader) -> Space:
    """A segment's space, checked."""
    terms, idf = reader.terms(), reader.segment.array("idf", np.float64)
    reader.require(len(idf) == len(terms) and ((idf >= 1) & (idf < 100)).all(), "idf")
    return Space(Vocabulary(terms), idf, read_matrix(reader, "loadings", len(terms)))


def read_matrix(reader: Reader, name: str, rows: int, columns: int | None = None) -> Floats:
    """A segment's loadings or vectors, checked."""
    matrix = reader.segment.array(name, np.float32, 2)
    reader.require(len(matrix) == rows and columns in (None, matrix.shape[1]), name)
    reader.require((np.abs(matrix) <= 1 + NEGLIGIBLE).all(), name)
    return matrix.astype(np.float64)


def _leading(matrix: Any, count: int, job: Job) -> tuple[Floats, Floats]:
    """The largest eigenvalues of MᵀM that aren't 0, and their vectors."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    side = matrix.shape[1]
    if side <= max(_DENSE_SIDE, 3 * count):
        values, vectors = np.linalg.eigh((matrix.T @ matrix).toarray())
    else:
        transposed = matrix.T

        def multiply(vector: Floats) -> Any:
            job.check()
            return transposed @ (matrix @ vector)

        start = np.random.default_rng(0).standard_normal(side)
        values, vectors = eigsh(
            LinearOperator((side, side), multiply, dtype=float), count, v0=start
        )
    order = np.argsort(-values, kind="stable")[:count]
    order = order[values[order] > 1e-10 * values.max()]
    return values[order], vectors[:, order]
