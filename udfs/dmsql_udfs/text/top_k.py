"""The k best documents for each query, exactly, without reading postings that can't matter.

MaxScore, a term at a time: Turtle and Flood, "Query evaluation: strategies and optimizations",
Information Processing & Management 31(6), 1995. Terms go by falling bound. Once those that remain
can't lift a new document into the top k, they are only looked up for documents that still can get
there. Every document adds its terms in one order, so equal documents get equal scores.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.text.vocabulary import TermCounts
from dmsql_udfs.text.weighting import Impacts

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


def top_k(
    index: Impacts,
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
            (index.starts, index.documents, index.impacts),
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


@kernel
def _rank(
    index: tuple[Ints, Ints, Floats],
    queries: tuple[Ints, Ints, Floats, Floats],
    results: tuple[Ints, Ints, Floats, Ints],
    ties: Ints,
    sums: Floats,
    candidates: Ints,
    stop: Array,
) -> None:
    starts, all_documents, all_impacts = index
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
        threshold, count = 0.0, np.int64(0)
        for entry in range(offsets[query], offsets[query + 1]):
            if stopped(stop):
                return
            documents = all_documents[starts[terms[entry]] : starts[terms[entry] + 1]]
            impacts = all_impacts[starts[terms[entry]] : starts[terms[entry] + 1]]
            if remaining >= threshold:
                count = _admit(documents, impacts, weights[entry], sums, candidates, count)
                raised = documents
            else:
                count = _prune(candidates, count, sums, threshold - remaining)
                raised = candidates[:count]
                _look_up(documents, impacts, weights[entry], sums, raised)
            remaining -= bounds[entry]
            if _select(raised, sums, ties, threshold, heap, heap_scores) == len(heap):
                threshold = heap_scores[0]
        sizes[query] = _select(candidates[:count], sums, ties, threshold, heap, heap_scores)
        for size in range(sizes[query] - 1, 0, -1):
            document, score = heap[size], heap_scores[size]
            heap[size], heap_scores[size] = heap[0], heap_scores[0]
            _sift(heap, heap_scores, size, np.int64(0), document, score, ties)
        for document in candidates[:count]:
            sums[np.uint32(document)] = 0


@kernel
def _admit(
    documents: Ints, impacts: Floats, weight: float, sums: Floats, candidates: Ints, count: int
) -> int:
    """Add a term to all of its documents, which become candidates."""
    for posting in range(len(documents)):
        document = np.uint32(documents[posting])
        candidates[np.uint64(count)] = document
        count += sums[document] == 0
        sums[document] += weight * impacts[posting]
    return count


@kernel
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


@kernel
def _look_up(
    documents: Ints, impacts: Floats, weight: float, sums: Floats, candidates: Ints
) -> None:
    """Add a term to the candidates alone."""
    if len(candidates) * _LOOKUP_COST >= len(documents):
        for posting in range(len(documents)):
            if sums[np.uint32(documents[posting])] > 0:
                sums[documents[posting]] += weight * impacts[posting]
        return
    for document in candidates:
        low, span = 0, len(documents)
        while span > 1:
            half = span >> 1
            low += half * (documents[np.uint64(low + half)] <= document)
            span -= half
        if documents[low] == document:
            sums[document] += weight * impacts[low]


@kernel
def _select(
    documents: Ints, sums: Floats, ties: Ints, floor: float, heap: Ints, heap_scores: Floats
) -> int:
    """Fill a heap, worst first, with the best documents that reach `floor`; return its size."""
    size = np.int64(0)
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
            _sift(heap, heap_scores, size, np.int64(0), document, score, ties)
            floor = heap_scores[0]
    if size < len(heap):
        _make_heap(heap, heap_scores, size, ties)
    return size


@kernel
def _make_heap(heap: Ints, scores: Floats, size: int, ties: Ints) -> None:
    for slot in range(size // 2 - 1, -1, -1):
        _sift(heap, scores, size, slot, heap[slot], scores[slot], ties)


@kernel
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
