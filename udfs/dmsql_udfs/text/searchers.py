"""Answers queries from an inverted file, a signature file or a latent space."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints, offsets_of
from dmsql_udfs.runtime.arrow import to_arrow, to_numpy
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.text.analyser import Analyser, Lexicon, Tokens
from dmsql_udfs.text.boolean_match import matching, terms_for, words_for
from dmsql_udfs.text.boolean_syntax import Node, parse, slots_of
from dmsql_udfs.text.inverted import Occurrences, Postings, invert, invert_some, merged, postings_of
from dmsql_udfs.text.lsi import NEGLIGIBLE, Space, fit_space
from dmsql_udfs.text.signatures import SignatureFile
from dmsql_udfs.text.top_k import Matches, best_of, bitmaps_of, joined, top_k
from dmsql_udfs.text.vocabulary import TermCounts, Vocabulary, count_terms
from dmsql_udfs.text.weighting import impacts_of, query_weights

Queries = Tokens | list[Node | None]
"""Plain queries as tokens, or Boolean ones as trees."""

_BLOCK_CELLS = 1 << 22


class Documents(NamedTuple):
    """What ranking needs to know of each document."""

    live: Flags
    """False for one that was deleted or replaced, or whose text is NULL."""
    ties: Ints
    """Distinct int32 numbers; of two equal scores, the lower number ranks first."""


class Searcher(Protocol):
    """A collection that is ready for queries."""

    size: int
    """Roughly the bytes that it holds."""

    def best(self, queries: Queries, k: int, allowed: Flags | None, job: Job) -> Matches:
        """The k best of the `allowed` documents for each query."""


def read_queries(texts: pa.Array, syntax: str, analyser: Analyser, job: Job) -> Queries:
    """Analyse or parse some queries. NULL finds nothing."""
    if syntax == "plain":
        return analyser.analyse(texts, job)
    return job.map(lambda text: parse(text or "", analyser), texts.to_pylist())


def search_texts(
    texts: pa.Array,
    query: Queries,
    analyser: Analyser,
    job: Job,
    *,
    k: int,
    model: str = "bm25",
    width: int = 100,
) -> tuple[Ints, Floats]:
    """The k best of some texts, none of them NULL, for one query. Ties go by text, then by order.

    `width` is the number of components for the model 'lsi'.
    """
    documents = Documents(np.ones(len(texts), np.bool_), np.arange(len(texts), dtype=np.int32))
    tokens = analyser.analyse(texts, job, singles=True)
    searcher: Searcher
    if model == "lsi":
        space = fit_space(texts, analyser, width, job)
        searcher = LatentSearcher(space, space.vectors(tokens, job), documents)
    elif model == "tfidf":
        # A document's norm depends on all of its terms.
        searcher = _over([invert(tokens)], documents, model, job)
    else:
        is_asked = np.isin(tokens.lexicon.word_terms, _terms_in(query, tokens.lexicon))
        asked = invert_some(tokens, np.flatnonzero(is_asked[tokens.words]))
        searcher = _over([asked], documents, model, job)
    _, found, scores = searcher.best(query, len(texts) + 1, None, job)
    if len(found) > k:
        found, scores = found[scores >= scores[k - 1]], scores[scores >= scores[k - 1]]
    by_text = to_numpy(pc.sort_indices(texts.take(to_arrow(found))))
    order = by_text[np.argsort(-scores[by_text], kind="stable")[:k]]
    return found[order], scores[order]


class TermSearcher:
    """BM25 or TF-IDF over the parts of an inverted file. Only Boolean queries need positions."""

    def __init__(
        self,
        parts: Sequence[Postings],
        positions: Sequence[Occurrences],
        documents: Documents,
        model: str,
        job: Job,
    ) -> None:
        postings = merged(parts, documents.live, job)
        self._vocabulary = Vocabulary(postings.terms)
        self._index = impacts_of(postings, int(documents.live.sum()), model)
        self._bitmaps = bitmaps_of(self._index, len(documents.live))
        self._positions = positions
        self._documents = documents
        self._model = model
        self.size = 12 * len(postings.documents) + 150 * len(postings.terms)
        self.size += self._bitmaps.words.nbytes
        self.size += sum(12 * len(part.words) + part.lexicon.words.nbytes for part in positions)

    def best(self, queries: Queries, k: int, allowed: Flags | None, job: Job) -> Matches:
        """See `Searcher`."""
        if isinstance(queries, Tokens):
            return self._rank(queries.counts(self._vocabulary), k, allowed, job)
        allowed = self._documents.live if allowed is None else allowed & self._documents.live
        return joined(job.map(lambda tree: self._boolean(tree, k, allowed, job), queries))

    def _rank(self, queries: TermCounts, k: int, allowed: Flags | None, job: Job) -> Matches:
        weights, ties = query_weights(queries, self._index.idf, self._model), self._documents.ties
        return top_k(self._index, self._bitmaps, queries, weights, k, ties, allowed, job)

    def _boolean(self, tree: Node | None, k: int, allowed: Flags, job: Job) -> tuple[Ints, Floats]:
        if tree is None:
            return np.empty(0, np.int32), np.empty(0)
        allowed = allowed & np.concatenate([matching(tree, part, job) for part in self._positions])
        firsts = offsets_of([len(part.lengths) for part in self._positions])
        terms = {
            term
            for slot in set(slots_of(tree, negated=False))
            for part, first in zip(self._positions, firsts, strict=False)
            for term in terms_for(slot, part, self._documents.live[first:])
        }
        query = count_terms(self._vocabulary.numbers(list(terms)), np.array([0, len(terms)]))
        _, documents, scores = self._rank(query, k, allowed, job)
        if len(documents) == k:
            return documents, scores
        # NOT can admit documents that hold no wanted term.
        allowed[documents] = False
        others = np.flatnonzero(allowed)
        scores = np.append(scores, np.zeros(len(others)))
        return best_of(np.append(documents, others), scores, k, self._documents.ties)


class SignatureSearcher:
    """BM25 over the occurrences that signature files find for the terms of the queries."""

    def __init__(self, files: Sequence[SignatureFile], documents: Documents) -> None:
        self._files = files
        self._documents = documents
        self.size = sum(8 * len(file.tokens.words) for file in files)
        self.size += sum(2 * file.tokens.lexicon.words.nbytes for file in files)

    def best(self, queries: Queries, k: int, allowed: Flags | None, job: Job) -> Matches:
        """See `Searcher`."""

        def find(file: SignatureFile) -> Occurrences:
            return file.occurrences(_terms_in(queries, file.tokens.lexicon), job)

        searcher = _over(job.map(find, self._files), self._documents, "bm25", job)
        return searcher.best(queries, k, allowed, job)


class LatentSearcher:
    """The cosine between a query and each document in a latent space, where it is above 0."""

    def __init__(self, space: Space, vectors: Floats, documents: Documents) -> None:
        self._space = space
        self._vectors = vectors
        self._documents = documents
        self.size = vectors.nbytes + space.loadings.nbytes + 150 * len(space.vocabulary)

    def best(self, queries: Queries, k: int, allowed: Flags | None, job: Job) -> Matches:
        """See `Searcher`."""
        if not isinstance(queries, Tokens):
            raise InputError("LSI keeps no words, so syntax must be 'plain'; got 'boolean'")
        live, ties = self._documents
        allowed = live if allowed is None else allowed & live
        vectors = self._space.vectors(queries, job)
        job.reserve(12 * len(vectors) * min(k, len(live)), "the result", "lower k")
        step = max(_BLOCK_CELLS // max(len(live), 1), 1)
        rankings = []
        for first in range(0, len(vectors), step):
            job.check()
            for cosines in vectors[first : first + step] @ self._vectors.T:
                found = np.flatnonzero(allowed & (cosines > NEGLIGIBLE))
                # Rounded, so that equal documents tie wherever BLAS meets them.
                rankings.append(best_of(found, np.minimum(cosines[found].round(12), 1), k, ties))
        return joined(rankings)


def _over(found: Sequence[Occurrences], documents: Documents, model: str, job: Job) -> Searcher:
    parts = [postings_of(occurrences).without_empty_terms() for occurrences in found]
    return TermSearcher(parts, found, documents, model, job)


def _terms_in(queries: Queries, lexicon: Lexicon) -> Ints:
    """The numbers of the lexicon's terms that any of the queries asks about."""
    if isinstance(queries, Tokens):
        return np.flatnonzero(to_numpy(pc.is_in(lexicon.terms, queries.lexicon.terms)))
    slots = {slot for tree in queries for slot in slots_of(tree)}
    words = [np.empty(0, int), *(words_for(slot, lexicon) for slot in slots)]
    return np.unique(lexicon.word_terms[np.concatenate(words)])
