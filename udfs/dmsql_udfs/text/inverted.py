"""The inverted file: for each term, where it occurs.

Zobel and Moffat, "Inverted files for text search engines", ACM Computing Surveys 38(2), 2006.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmsql_udfs.runtime.arrays import Flags, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import to_arrow
from dmsql_udfs.runtime.codes import encode
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.text.analyser import Lexicon, Tokens
from dmsql_udfs.text.packing import Reader, Stored


class Occurrences(NamedTuple):
    """Term `t` has entries `starts[t]` to `starts[t + 1]`, by document and then by position."""

    lexicon: Lexicon
    starts: Ints
    documents: Ints
    positions: Ints
    words: Ints
    lengths: Ints
    """The number of tokens in each document."""


class Postings(NamedTuple):
    """Term `t` has entries `starts[t]` to `starts[t + 1]`, one for each document that holds it."""

    terms: pa.Array
    starts: Ints
    documents: Ints
    counts: Ints
    lengths: Ints

    def without_empty_terms(self) -> "Postings":
        """The same postings, over only the terms that have any."""
        used = np.flatnonzero(np.diff(self.starts))
        starts = np.append(self.starts[used], self.starts[-1])
        return self._replace(terms=self.terms.take(to_arrow(used)), starts=starts)


def invert(tokens: Tokens) -> Occurrences:
    """Order the tokens by term, in linear time."""
    starts = np.zeros(len(tokens.lexicon.terms) + 1, np.int64)
    # One row for each token, so that placing it touches one cache line.
    rows = np.empty((len(tokens.words), 3), np.int32)
    _place(tokens.words, tokens.positions, tokens.offsets, tokens.lexicon.word_terms, starts, rows)
    documents, positions, words = rows.T
    return Occurrences(tokens.lexicon, starts, documents, positions, words, np.diff(tokens.offsets))


def invert_some(tokens: Tokens, chosen: Ints) -> Occurrences:
    """As `invert`, for the tokens at these ascending indices. Documents keep their lengths."""
    lexicon, words, positions, offsets = tokens
    some = Tokens(lexicon, words[chosen], positions[chosen], np.searchsorted(chosen, offsets))
    return invert(some)._replace(lengths=np.diff(offsets))


def postings_of(occurrences: Occurrences) -> Postings:
    """Count each term's occurrences in each document."""
    documents = np.ascontiguousarray(occurrences.documents)
    is_first = np.ones(len(documents) + 1, np.bool_)
    np.not_equal(documents[1:], documents[:-1], out=is_first[1:-1])
    is_first[occurrences.starts] = True
    firsts = np.flatnonzero(is_first)
    starts = np.searchsorted(firsts, occurrences.starts)
    counts = np.subtract(firsts[1:], firsts[:-1], dtype=np.int32, casting="unsafe")
    terms = occurrences.lexicon.terms
    return Postings(terms, starts, documents[is_first[:-1]], counts, occurrences.lengths)


def merged(parts: Sequence[Postings], live: Flags, job: Job) -> Postings:
    """The postings of the `live` documents, which are numbered part after part."""
    if len(parts) == 1 and live.all():
        return parts[0]
    numbers, examples = encode([part.terms for part in parts], job)
    firsts = offsets_of([len(part.lengths) for part in parts]).tolist()
    kept = [
        _only(part, live[first:][: len(part.lengths)])
        for part, first in zip(parts, firsts, strict=False)
    ]
    sizes = np.zeros(len(examples), np.int64)
    for part, terms in zip(kept, numbers, strict=True):
        sizes[terms] += np.diff(part.starts)
    starts = offsets_of(sizes)
    documents, counts = np.empty((2, starts[-1]), np.int32)
    free = starts[:-1].copy()
    for part, terms, first in zip(kept, numbers, firsts, strict=False):
        job.check()
        own = np.diff(part.starts)
        places = np.repeat(free[terms] - part.starts[:-1], own) + np.arange(len(part.documents))
        documents[places], counts[places] = part.documents + first, part.counts
        free[terms] += own
    terms = pa.concat_arrays([part.terms for part in parts]).take(to_arrow(examples))
    lengths = np.concatenate([part.lengths for part in parts]) * live
    return Postings(terms, starts, documents, counts, lengths)


def stored_inverted(tokens: Tokens) -> Stored:
    """What a segment keeps of the inverted file: small numbers, which compress well."""
    occurrences = invert(tokens)
    postings = postings_of(occurrences)
    gaps = np.diff(postings.documents, prepend=np.int32(0))
    gaps[postings.starts[:-1]] = postings.documents[postings.starts[:-1]] + 1
    word_terms = tokens.lexicon.word_terms
    forms = (np.arange(len(word_terms)) - _first_words(tokens.lexicon)[word_terms]).astype(np.int32)
    return {
        **stored_lexicon(tokens.lexicon),
        "frequencies": np.diff(postings.starts),
        "gaps": gaps,
        "counts": postings.counts,
        "positions": np.ascontiguousarray(occurrences.positions),
        "forms": forms.take(occurrences.words),
    }


def stored_lexicon(lexicon: Lexicon) -> Stored:
    """What a segment keeps of a lexicon."""
    sizes = np.bincount(lexicon.word_terms, minlength=len(lexicon.terms))
    return {"terms": lexicon.terms, "words": lexicon.words, "form_counts": sizes}


def read_lexicon(reader: Reader) -> Lexicon:
    """A segment's lexicon, checked."""
    terms, words = reader.terms(), reader.strings("words")
    return Lexicon(terms, words, owners_of(reader.runs("form_counts", len(terms), len(words))))


def read_postings(reader: Reader, size: int) -> Postings:
    """The postings of a segment with `size` documents, checked."""
    terms = reader.terms()
    gaps = reader.numbers("gaps", low=1, below=size + 1)
    starts = reader.runs("frequencies", len(terms), len(gaps))
    totals = offsets_of(gaps)
    documents = totals[1:] - np.repeat(totals[starts[:-1]] + 1, np.diff(starts))
    reader.require(documents.max(initial=-1) < size, "gaps")
    counts = reader.numbers("counts", len(gaps), low=1)
    lengths = np.bincount(documents, counts, size).astype(np.int64)
    return Postings(terms, starts, documents.astype(np.int32), counts, lengths)


def read_occurrences(reader: Reader, postings: Postings) -> Occurrences:
    """The positions that go with a segment's postings, checked."""
    lexicon = read_lexicon(reader)
    starts = offsets_of(postings.counts)[postings.starts]
    positions = reader.numbers("positions", int(starts[-1]))
    words = np.repeat(_first_words(lexicon), np.diff(starts))
    words += reader.numbers("forms", len(positions))
    reader.require(words.max(initial=-1) < len(lexicon.words), "forms")
    documents = np.repeat(postings.documents, postings.counts)
    return Occurrences(
        lexicon, starts, documents, positions, words.astype(np.int32), postings.lengths
    )


def _first_words(lexicon: Lexicon) -> Ints:
    return offsets_of(np.bincount(lexicon.word_terms, minlength=len(lexicon.terms)))[:-1]


def _only(postings: Postings, live: Flags) -> Postings:
    if live.all():
        return postings
    keep = live[postings.documents]
    return postings._replace(
        starts=offsets_of(keep)[postings.starts],
        documents=postings.documents[keep],
        counts=postings.counts[keep],
    )


@kernel
def _place(
    words: Ints, positions: Ints, offsets: Ints, word_terms: Ints, starts: Ints, rows: Ints
) -> None:
    for word in words:
        starts[word_terms[word]] += 1
    for term in range(1, len(starts)):
        starts[term] += starts[term - 1]
    # Filling each list from its end leaves `starts` at its start.
    for document in range(len(offsets) - 2, -1, -1):
        for token in range(offsets[document + 1] - 1, offsets[document] - 1, -1):
            term = word_terms[words[token]]
            row = starts[term] = starts[term] - 1
            rows[row, 0], rows[row, 1], rows[row, 2] = document, positions[token], words[token]
