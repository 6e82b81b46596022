"""ROCK: Guha, Rastogi and Shim, A Robust Clustering Algorithm for Categorical Attributes, 1999.

Two sets are neighbours if their Jaccard similarity is at least theta, and no set is its own.
A link is a common neighbour. Clusters merge by their links over the links expected of their sizes.

Links need the whole neighbour graph, which is dense where ROCK works well. So it is kept as bits,
and both shared items and shared neighbours are counted 64 at a time.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from dmsql_udfs.clusters.merging import (
    LINKS,
    labels_after,
    merge_closest,
    pair_index,
    reserve_pairs,
)
from dmsql_udfs.clusters.numbering import NOISE, number_clusters
from dmsql_udfs.clusters.sampling import sample_rows
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, Ragged
from dmsql_udfs.runtime.arrow import to_arrow
from dmsql_udfs.runtime.codes import encode
from dmsql_udfs.runtime.compiled import kernel, popcount, trailing_zeros
from dmsql_udfs.runtime.job import Job

_BLOCK = 256
_ADVICE = "lower sample_size"


class Sample(NamedTuple):
    """Sets as bits, to compare others with."""

    items: Ints
    """The items that occur, ascending. An item's index here is its bit."""
    words: Array
    """A column for each set."""
    sizes: Ints


def rock(
    sets: Ragged, offsets: Ints, k: int, theta: Fraction, sample_size: int, seed: int, job: Job
) -> Ints:
    """Each set's cluster within its group. The items of a set are different int32 codes."""
    reserve_pairs(np.minimum(np.diff(offsets), sample_size), job, _ADVICE)
    needed = shared_items_needed(theta, int(np.diff(sets.offsets).max(initial=0)))
    powers = expected_links(theta, min(sample_size, int(offsets[-1])))
    labels = np.empty(offsets[-1], np.int64)

    def cluster(group: int) -> None:
        start, end = offsets[group : group + 2].tolist()
        chosen = start + sample_rows(end - start, sample_size, seed)
        sample = as_bits(sets, chosen, job)
        pairs, is_linked = count_links(neighbour_bits(sets, chosen, sample, needed, job), job)
        steps = max(int(is_linked.sum()) - k, 0)
        merges, _ = merge_closest(pairs, len(chosen), LINKS, powers, steps, job.stop)
        found = np.where(is_linked, labels_after(merges, len(chosen)), NOISE)
        if len(chosen) < end - start:
            # Categorical rows repeat, so each different one is labelled once.
            kinds = encode([to_arrow(sets).slice(start, end - start)], job)
            found = _label_all(sets, start + kinds.examples, sample, found, theta, needed, job)
            found = found[kinds.codes[0]]
        labels[start:end] = np.where(found == NOISE, NOISE, found + start)

    job.each_group(cluster, offsets)
    return number_clusters(labels, offsets)


def shared_items_needed(theta: Fraction, largest: int) -> Ints:
    """For each sum of two sets' sizes, the fewest shared items that make them neighbours."""
    top, bottom = (theta / (1 + theta)).as_integer_ratio()
    return np.array([max(-(-top * total // bottom), 1) for total in range(2 * largest + 1)])


def expected_links(theta: Fraction, largest: int) -> Floats:
    """The links expected within a cluster of each size."""
    return np.arange(largest + 1.0) ** (1 + 2 * _neighbour_exponent(theta))


def as_bits(sets: Ragged, chosen: Ints, job: Job) -> Sample:
    """The chosen sets as a `Sample`."""
    starts = sets.offsets[chosen]
    sizes = sets.offsets[chosen + 1] - starts
    owners = np.repeat(np.arange(len(chosen)), sizes)
    members = sets.values[np.arange(len(owners)) + (starts - sizes.cumsum() + sizes)[owners]]
    items = np.unique(members)
    job.reserve(len(items) / 8 * len(chosen), "the sample's items", _ADVICE)
    bits = items.searchsorted(members)
    words = np.zeros(((len(items) + 63) // 64, len(chosen)), np.uint64)
    np.bitwise_or.at(words, (bits >> 6, owners), np.uint64(1) << (bits & 63).astype(np.uint64))
    return Sample(items, words, sizes)


def neighbour_bits(sets: Ragged, rows: Ints, sample: Sample, needed: Ints, job: Job) -> Array:
    """For each of these sets, a row with a bit for each similar set of the sample."""
    bits = np.zeros((len(rows), (len(sample.sizes) + 63) // 64), np.uint64)

    def fill(start: int, end: int) -> None:
        _mark_neighbours(*sets, rows[start:end], *sample, needed, bits[start:end])

    job.blocks(fill, len(rows), _BLOCK)
    return bits


def count_links(bits: Array, job: Job) -> tuple[Floats, Flags]:
    """The links of every pair, and who has any, from the sample's own `neighbour_bits`."""
    size = len(bits)
    own = np.arange(size)
    bits[own, own >> 6] &= ~(np.uint64(1) << (own & 63).astype(np.uint64))
    columns = np.ascontiguousarray(bits.T)
    pairs, is_linked = np.zeros(size * (size - 1) // 2), np.zeros(size, np.bool_)
    job.blocks(lambda a, b: _count_links(bits, columns, a, b, pairs, is_linked), size, _BLOCK)
    return pairs, is_linked


def _neighbour_exponent(theta: Fraction) -> float:
    """The paper's f: a member of a cluster of n is expected to have n to this many neighbours."""
    return float((1 - theta) / (1 + theta))


def _label_all(
    sets: Ragged, rows: Ints, sample: Sample, found: Ints, theta: Fraction, needed: Ints, job: Job
) -> Ints:
    """Give each set the cluster in which it has the most neighbours for that cluster's size."""
    # In order of cluster, a set's neighbours in each one are a run of bits.
    members = np.argsort(found, kind="stable")[np.count_nonzero(found == NOISE) :]
    owners = found[members]
    sample = Sample(sample.items, sample.words.take(members, axis=1), sample.sizes[members])
    worth = (np.bincount(owners) + 1.0) ** -_neighbour_exponent(theta)

    def label(start: int, end: int) -> Ints:
        return _vote(neighbour_bits(sets, rows[start:end], sample, needed, job), owners, worth)

    return np.concatenate(job.blocks(label, len(rows), 8 * _BLOCK))


@kernel
def _mark_neighbours(
    members: Ints,
    starts: Ints,
    rows: Ints,
    items: Ints,
    words: Array,
    sizes: Ints,
    needed: Ints,
    bits: Array,
) -> None:
    own, shared = np.zeros(len(words), np.uint64), np.zeros(len(sizes), np.int64)
    for index in range(len(rows)):
        first, end = starts[rows[index]], starts[rows[index] + 1]
        for position in range(first, end):
            bit, span = 0, len(items)
            while span > 1:
                half = span >> 1
                bit += half * (items[bit + half] <= members[position])
                span -= half
            if span and items[bit] == members[position]:
                own[bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
        _count_shared(own, words, int(np.int64(0)), shared)
        for word in range(len(own)):
            own[word] = 0
        for word in range(bits.shape[1]):
            marks = np.uint64(0)
            for bit in range(min(64, len(sizes) - 64 * word)):
                other = np.uint64(64 * word + bit)
                is_near = shared[other] >= needed[np.uint64(end - first + sizes[other])]
                marks |= np.uint64(is_near) << np.uint64(bit)
            bits[index, word] = marks


@kernel
def _count_links(
    bits: Array, columns: Array, start: int, end: int, pairs: Floats, is_linked: Flags
) -> None:
    size = len(bits)
    shared = np.zeros(_BLOCK, np.int64)
    # Every row meets one block of columns while that is in the cache.
    for first in range(start, size, _BLOCK):
        counts = shared[: min(_BLOCK, size - first)]
        for row in range(start, end):
            _count_shared(bits[row], columns, first, counts)
            for other in range(max(first, row + 1), first + len(counts)):
                if counts[other - first]:
                    pairs[pair_index(row, other, size)] = counts[other - first]
                    is_linked[row] = is_linked[other] = True


@kernel
def _count_shared(own: Array, columns: Array, first: int, counts: Ints) -> None:
    """The bits that `own` has in common with each column from `first` on."""
    for index in range(len(counts)):
        counts[index] = 0
    for word in range(len(own)):
        mask, others = own[word], columns[word, first:]
        for index in range(len(counts) if mask else 0):
            counts[index] += popcount(mask & others[index])


@kernel
def _vote(bits: Array, owners: Ints, worth: Floats) -> Ints:
    labels = np.empty(len(bits), np.int64)
    for row in range(len(bits)):
        best, best_score, cluster, votes = NOISE, 0.0, NOISE, 0
        for word in range(bits.shape[1]):
            marks = bits[row, word]
            while marks:
                owner = owners[64 * word + trailing_zeros(marks)]
                if owner != cluster:
                    cluster, votes = owner, 0
                # A word within one cluster is counted at once.
                is_whole = owners[min(64 * word + 63, len(owners) - 1)] == owner
                votes += popcount(marks) if is_whole else 1
                marks = np.uint64(0) if is_whole else marks & (marks - np.uint64(1))
                if votes * worth[cluster] > best_score:
                    best, best_score = cluster, votes * worth[cluster]
        labels[row] = best
    return labels
