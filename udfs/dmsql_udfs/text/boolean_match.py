"""Finds the documents that satisfy a Boolean query."""

from bisect import bisect_left

import numpy as np
import pyarrow.compute as pc

from dmsql_udfs.runtime.arrays import Flags, Ints
from dmsql_udfs.runtime.arrow import to_arrow, to_numpy
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.text.analyser import Lexicon
from dmsql_udfs.text.boolean_syntax import Near, Node, Operation, Phrase, Slot
from dmsql_udfs.text.inverted import Occurrences


def matching(node: Node, part: Occurrences, job: Job) -> Flags:
    """Whether each document satisfies the query."""
    job.check()
    if isinstance(node, Operation):
        flags = matching(node.operands[0], part, job)
        combine = np.logical_and if node.operator == "AND" else np.logical_or
        for operand in node.operands[1:]:
            combine(flags, matching(operand, part, job), out=flags)
        return ~flags if node.operator == "NOT" else flags
    places = _near(node, part, job) if isinstance(node, Near) else _phrase(node, part, job)
    flags = np.zeros(len(part.lengths), np.bool_)
    flags[places >> 32] = True
    return flags


def words_for(slot: Slot, lexicon: Lexicon) -> Ints:
    """The numbers of the words that can fill a slot, ascending."""
    if slot.is_prefix:
        return np.flatnonzero(to_numpy(pc.starts_with(lexicon.words, slot.text)))
    term = bisect_left(lexicon.terms, slot.text, key=lambda scalar: scalar.as_py())
    if lexicon.terms[term : term + 1].to_pylist() != [slot.text]:
        return np.empty(0, np.int64)
    return np.arange(*np.searchsorted(lexicon.word_terms, np.array([term, term + 1], np.int32)))


def terms_for(slot: Slot, part: Occurrences, live: Flags) -> list[str]:
    """The terms of the words that fill a slot in some `live` document."""
    if not slot.is_prefix:
        return [slot.text]
    entries = _entries(slot, part)
    words = part.words[entries][live[part.documents[entries]]]
    return list(
        part.lexicon.terms.take(to_arrow(np.unique(part.lexicon.word_terms[words]))).to_pylist()
    )


def _entries(slot: Slot, part: Occurrences) -> Ints:
    words = words_for(slot, part.lexicon)
    if len(words) == 0:
        return words
    first, last = part.lexicon.word_terms[words[[0, -1]]]
    start, stop = part.starts[first], part.starts[last + 1]
    if not slot.is_prefix:
        return np.arange(start, stop)
    entries: Ints = start + np.flatnonzero(np.isin(part.words[start:stop], words, kind="table"))
    return entries


def _places(slot: Slot, part: Occurrences) -> Ints:
    """Ascending numbers, with a document in the high half and a position in the low."""
    entries = _entries(slot, part)
    places = part.documents[entries].astype(np.int64) << 32 | part.positions[entries]
    return np.sort(places) if slot.is_prefix else places


def _phrase(phrase: Phrase, part: Occurrences, job: Job) -> Ints:
    """The places at which the phrase starts."""
    places = _places(phrase.slots[0], part)
    for slot in phrase.slots[1:]:
        job.check()
        places = _followed(places, _places(slot, part), slot.offset, slot.offset)
    return places


def _near(near: Near, part: Occurrences, job: Job) -> Ints:
    left, right = _phrase(near.left, part, job), _phrase(near.right, part, job)
    orders = [(left, right, near.left.slots[-1].offset), (right, left, near.right.slots[-1].offset)]
    return np.concatenate(
        [_followed(first, second, end + 1, end + near.distance) for first, second, end in orders]
    )


def _followed(places: Ints, others: Ints, nearest: int, farthest: int) -> Ints:
    """The places that have one of `others` from `nearest` to `farthest` positions later."""
    following = np.append(others, np.iinfo(np.int64).max)[np.searchsorted(others, places + nearest)]
    kept: Ints = places[following <= places + farthest]
    return kept
