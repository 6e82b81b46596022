"""The k best documents for each query, exactly, without reading postings that can't matter.

MaxScore, a term at a time: Turtle and Flood, "Query evaluation: strategies and optimizations",
Information Processing & Management 31(6), 1995. Terms go by falling bound. Once those that remain
can't lift a new document into the top k, they are only looked up for documents that still can get
there. Every document adds its terms in one order, so equal documents get equal scores.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.compiled import popcount, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.text.vocabulary import TermCounts
from dmsql_udfs.text.weighting import Impacts

_ZERO = cast(int, np.int64(0))
"""For a literal 0, numba would compile each callee a second time."""
_BLOCK_QUERIES = 64
_ROUNDING_SLACK = 1 + 1e-9
_LOOKUP_COST = 16
"""How many postings can be read in the time of one binary search."""


class Matches(NamedTuple):
    """Query `q` has entries `offsets[q]` to `offsets[q + 1]`, best first."""

    offsets: Ints
    documents: Ints
    scores: Floats

    @property
    def ranks(self) -> Ints:
        """Each entry's rank for its query, from 1."""
        return np.arange(1, self.offsets[-1] + 1) - self.offsets[owners_of(self.offsets)]


class Bitmaps(NamedTuple):
    """For the frequent terms, a way from a document straight to its posting."""

    rows: Ints
    """Each term's row of `words`, or -1."""
    words: Ints
    """A bit for each of 32 documents, and in the high half the postings that come before them."""


def bitmaps_of(index: Impacts, document_count: int) -> Bitmaps:
    """Bitmaps for the terms that are in so many documents that they take little room."""
    frequent = np.flatnonzero(np.diff(index.starts) > max(document_count // 64, _LOOKUP_COST))
    rows = np.full(len(index.bounds), -1, np.int32)
    rows[frequent] = np.arange(len(frequent))
    words = np.zeros((len(frequent), document_count // 32 + 1), np.int64)
    _set_bits(index.starts, index.documents, frequent, words)
    return Bitmaps(rows, words)


def top_k(
    index: Impacts,
    frequent: Bitmaps,
    queries: TermCounts,
    weights: Floats,
    k: int,
    ties: Ints,
    allowed: Flags | None,
    job: Job,
) -> Matches:
    """Rank the `allowed` documents that hold a query's terms. Equal scores go by `ties`."""
    owners = owners_of(queries.offsets)
    bounds = weights * index.bounds[queries.terms]
    order = np.lexsort((-bounds, owners))
    terms, weights, bounds = queries.terms[order], weights[order], bounds[order]
    reach = np.diff(offsets_of(index.starts[terms + 1] - index.starts[terms])[queries.offsets])
    rooms = offsets_of(np.minimum(reach, min(k, len(ties))))
    job.reserve(12 * int(rooms[-1]), "the result", "lower k")
    documents, scores = np.empty(rooms[-1], np.int32), np.empty(rooms[-1])
    sizes = np.zeros(len(reach), np.int64)
    scratch = threading.local()

    def rank(first: int, stop: int) -> None:
        if not hasattr(scratch, "sums"):
            # A document that starts at minus infinity never becomes a candidate.
            scratch.sums = np.zeros(len(ties)) if allowed is None else np.where(allowed, 0, -np.inf)
            scratch.candidates = np.empty(len(ties) + 1, np.int32)
        _rank(
            (index.starts, index.documents, index.impacts, *frequent),
            (queries.offsets[first : stop + 1], terms, weights, bounds),
            (rooms[first : stop + 1], documents, scores, sizes[first:stop]),
            ties,
            scratch.sums,
            scratch.candidates,
            job.stop,
        )

    job.blocks(rank, len(sizes), _BLOCK_QUERIES)
    offsets = offsets_of(sizes)
    filled = np.arange(offsets[-1]) + np.repeat(rooms[:-1] - offsets[:-1], sizes)
    return Matches(offsets, documents[filled], scores[filled])


def best_of(documents: Ints, scores: Floats, k: int, ties: Ints) -> tuple[Ints, Floats]:
    """The k best of some scored documents, in order."""
    if len(scores) > k:
        close = scores >= np.partition(scores, -k)[-k]
        documents, scores = documents[close], scores[close]
    order = np.lexsort((ties[documents], -scores))[:k]
    return documents[order], scores[order]


def joined(rankings: Sequence[tuple[Ints, Floats]]) -> Matches:
    """The documents and scores of several queries as one."""
    documents, scores = zip((np.empty(0, np.int32), np.empty(0)), *rankings, strict=True)
    sizes = [len(each) for each in documents[1:]]
    return Matches(offsets_of(sizes), np.concatenate(documents), np.concatenate(scores))


@lean
def _set_bits(starts: Ints, documents: Ints, terms: Ints, words: Ints) -> None:
    for row in range(len(terms)):
        first = starts[terms[row]]
        for posting in range(starts[terms[row] + 1] - first):
            document = documents[first + posting]
            word = words[row, document >> 5]
            words[row, document >> 5] = (word or posting << 32) | 1 << (document & 31)


@lean
def _rank(
    index: tuple[Ints, Ints, Floats, Ints, Ints],
    queries: tuple[Ints, Ints, Floats, Floats],
    results: tuple[Ints, Ints, Floats, Ints],
    ties: Ints,
    sums: Floats,
    candidates: Ints,
    stop: Array,
) -> None:
    starts, all_documents, all_impacts, bitmap_rows, bitmaps = index
    offsets, terms, weights, bounds = queries
    rooms, best_documents, best_scores, sizes = results
    for query in range(len(sizes)):
        heap = best_documents[rooms[query] : rooms[query + 1]]
        heap_scores = best_scores[rooms[query] : rooms[query + 1]]
        if len(heap) == 0:
            continue
        total = 0.0
        for entry in range(offsets[query], offsets[query + 1]):
            total += bounds[entry]
        remaining = total * _ROUNDING_SLACK
        threshold, count = 0.0, _ZERO
        for entry in range(offsets[query], offsets[query + 1]):
            if stopped(stop):
                return
            documents = all_documents[starts[terms[entry]] : starts[terms[entry] + 1]]
            impacts = all_impacts[starts[terms[entry]] : starts[terms[entry] + 1]]
            is_closed = remaining < threshold
            if is_closed:
                count = _prune(candidates, count, sums, threshold - remaining)
            remaining -= bounds[entry]
            weight, row = weights[entry], bitmap_rows[terms[entry]]
            if is_closed and row >= 0:
                _test_bits(bitmaps[row], impacts, weight, sums, candidates[:count])
            elif is_closed and count * _LOOKUP_COST < len(documents):
                _look_up(documents, impacts, weight, sums, candidates[:count])
            else:
                term, state = (documents, impacts, weight, remaining), (sums, candidates, count)
                count, threshold = _scan(term, state, heap_scores, threshold)
        sizes[query] = _select(candidates[:count], sums, ties, threshold, heap, heap_scores)
        for size in range(sizes[query] - 1, 0, -1):
            document, score = heap[size], heap_scores[size]
            heap[size], heap_scores[size] = heap[0], heap_scores[0]
            _sift(heap, heap_scores, size, _ZERO, document, score, ties)
        for document in candidates[:count]:
            sums[np.uint32(document)] = 0


@lean
def _scan(
    term: tuple[Ints, Floats, float, float],
    state: tuple[Floats, Ints, int],
    best: Floats,
    threshold: float,
) -> tuple[int, float]:
    """Add a term to the documents that the later terms can still lift to the threshold.

    The k-th best of their sums is a new threshold. Returns that after the count of candidates.
    """
    documents, impacts, weight, later = term
    sums, candidates, count = state
    best[:] = threshold
    for posting in range(len(documents)):
        document = np.uint32(documents[posting])
        before = sums[document]
        after = before + weight * impacts[posting]
        is_kept = after + later >= threshold
        candidates[np.uint64(count)] = document
        count += is_kept & (before == 0)
        sums[document] = after if is_kept else before
        if after > threshold:
            threshold = _replace_least(best, after)
    return count, threshold


@lean
def _replace_least(heap: Floats, score: float) -> float:
    """Put a score in place of a heap's least, and return the new least."""
    slot, child = 0, 1
    while child < len(heap):
        child += heap[min(child + 1, len(heap) - 1)] < heap[child]
        if heap[child] >= score:
            break
        heap[slot] = heap[child]
        slot, child = child, 2 * child + 1
    heap[slot] = score
    return heap[0]  # type: ignore[no-any-return]


@lean
def _prune(candidates: Ints, count: int, sums: Floats, needed: float) -> int:
    """Keep the candidates whose sum has reached `needed`."""
    kept = 0
    for index in range(count):
        document = np.uint32(candidates[index])
        keep = sums[document] >= needed
        candidates[np.uint64(kept)] = document
        sums[document] *= keep
        kept += keep
    return kept


@lean
def _test_bits(
    bitmap: Ints, impacts: Floats, weight: float, sums: Floats, candidates: Ints
) -> None:
    """Add a frequent term to the candidates alone."""
    for index in range(len(candidates)):
        document = np.uint32(candidates[index])
        word, bit = bitmap[document >> 5], 1 << (document & 31)
        posting = min((word >> 32) + popcount(np.uint64(word & bit - 1)), len(impacts) - 1)
        sums[document] += weight * impacts[np.uint64(posting)] * (word & bit != 0)


@lean
def _look_up(
    documents: Ints, impacts: Floats, weight: float, sums: Floats, candidates: Ints
) -> None:
    """Add a rarer term to the candidates alone."""
    for document in candidates:
        low, span = 0, len(documents)
        while span > 1:
            half = span >> 1
            low += half * (documents[np.uint64(low + half)] <= document)
            span -= half
        if documents[low] == document:
            sums[document] += weight * impacts[low]


@lean
def _select(
    documents: Ints, sums: Floats, ties: Ints, floor: float, heap: Ints, heap_scores: Floats
) -> int:
    """Fill a heap, worst first, with the best documents that reach `floor`; return its size."""
    size = _ZERO
    for document in documents:
        score = sums[np.uint32(document)]
        if score < floor:
            continue
        if size < len(heap):
            heap[size], heap_scores[size] = document, score
            size += 1
            if size == len(heap):
                _make_heap(heap, heap_scores, size, ties)
                floor = heap_scores[0]
        elif score > floor or ties[document] < ties[heap[0]]:
            _sift(heap, heap_scores, size, _ZERO, document, score, ties)
            floor = heap_scores[0]
    if size < len(heap):
        _make_heap(heap, heap_scores, size, ties)
    return size


@lean
def _make_heap(heap: Ints, scores: Floats, size: int, ties: Ints) -> None:
    for slot in range(size // 2 - 1, -1, -1):
        _sift(heap, scores, size, slot, heap[slot], scores[slot], ties)


@lean
def _sift(
    heap: Ints, scores: Floats, size: int, slot: int, document: int, score: float, ties: Ints
) -> None:
    """Put a document at `slot`, or further down while a child is worse."""
    while 2 * slot + 1 < size:
        child, right = 2 * slot + 1, 2 * slot + 2
        if right < size and (
            scores[right] < scores[child]
            or (scores[right] == scores[child] and ties[heap[right]] > ties[heap[child]])
        ):
            child = right
        if score < scores[child] or (score == scores[child] and ties[document] > ties[heap[child]]):
            break
        heap[slot], scores[slot] = heap[child], scores[child]
        slot = child
    heap[slot], scores[slot] = document, score
