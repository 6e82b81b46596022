"""The one analyser, which turns documents and queries alike into terms.

It splits text into words, folds them, drops stop words and stems the rest with Snowball
(Porter, "Snowball: A language for stemming algorithms", 2001). Stop words keep their positions.
"""

import itertools
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import Stemmer

from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.arrow import to_arrow, to_bytes
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.runtime.strings import PADDING, StringTable, byte_order, number_blocks
from dmsql_udfs.text.folding import fold
from dmsql_udfs.text.splitting import split
from dmsql_udfs.text.stop_words import STOP_WORDS
from dmsql_udfs.text.vocabulary import TermCounts, Vocabulary, count_terms

_BLOCK_BYTES = 1 << 20
_REMEMBERED_WORDS = 1 << 20


class Lexicon(NamedTuple):
    """The terms of some documents, and the folded words that they were stemmed from."""

    terms: pa.Array
    """Distinct, in byte order."""
    words: pa.Array
    """Term after term."""
    word_terms: Ints
    """Each word's term number."""


class Tokens(NamedTuple):
    """Analysed documents. Document `d` has tokens `offsets[d]` to `offsets[d + 1]`."""

    lexicon: Lexicon
    words: Ints
    """Each token's word number."""
    positions: Ints
    offsets: Ints

    @property
    def terms(self) -> Ints:
        """Each token's term number."""
        return self.lexicon.word_terms[self.words]

    def counts(self, vocabulary: Vocabulary | None = None) -> TermCounts:
        """The document-term matrix over these terms, or over `vocabulary` alone."""
        if vocabulary is None:
            return count_terms(self.terms, self.offsets)
        numbers = vocabulary.numbers(self.lexicon.terms.to_pylist())
        return count_terms(numbers[self.terms], self.offsets)


class Word(NamedTuple):
    """A word where it stands in one text."""

    start: int
    end: int
    """In bytes of UTF-8."""
    position: int
    folded: str
    term: str
    """Empty for a stop word."""


class Analyser:
    """Keep one for a whole call: it stems each distinct word once. Threads may share it."""

    def __init__(self, language: str = "english", stop_words: Sequence[str] | None = None) -> None:
        self._language = language
        listed = STOP_WORDS.get(language, "") if stop_words is None else " ".join(stop_words)
        self._dropped = {"", *fold(listed).split()}
        self._lock = threading.Lock()
        self._forget()

    def analyse(self, texts: pa.Array, job: Job, *, singles: bool = False) -> Tokens:
        """The tokens of a text column, in which NULL has none.

        `singles` adds each character of an unspaced script beside the pairs. An index needs them
        to answer a query of one character.
        """
        content, bounds = to_bytes(texts)
        content.flags.writeable = False
        job.reserve(4 * int(bounds[-1] - bounds[0]), "reading the text as words")

        cuts = np.searchsorted(bounds, np.arange(bounds[0], bounds[-1], _BLOCK_BYTES)).tolist()
        runs = list(itertools.pairwise(sorted({0, *cuts, len(texts)}))) or [(0, 0)]
        places = {}

        def scan(table: StringTable, run: tuple[int, int]) -> Ints:
            spans = split(content, bounds[run[0] : run[1] + 1], singles)
            places[run] = spans.positions, spans.offsets
            return table.add_spans(spans.content, spans.starts, spans.ends)

        spellings, blocks = number_blocks(scan, runs, job)
        lexicon, numbers = self._lexicon(spellings.strings())
        words, positions = np.empty((2, sum(map(len, blocks))), np.int32)
        offsets = np.zeros(len(texts) + 1, np.int64)
        for run, block in zip(runs, blocks, strict=True):
            _append_kept(block, *places.pop(run), numbers, words, positions, offsets[run[0] :])
        return Tokens(lexicon, words[: offsets[-1]], positions[: offsets[-1]], offsets)

    def read(self, text: str, *, singles: bool = False) -> list[Word]:
        """Every word of one text, stop words included."""
        content = np.frombuffer(text.encode(), np.uint8)
        spans, table = split(content, np.array([0, len(content)]), singles), StringTable()
        numbers = table.add_spans(spans.content, spans.starts, spans.ends)
        folded = _folded(table.strings())
        terms = self.terms_of(folded)
        places = (array.tolist() for array in (spans.starts, spans.ends, spans.positions, numbers))
        return [
            Word(start, end, position, folded[number], terms[number])
            for start, end, position, number in zip(*places, strict=True)
        ]

    def terms_of(self, words: list[str]) -> list[str]:
        """The term of each folded word, which is empty for a stop word."""
        dropped = self._dropped
        kept = ["" if word in dropped else word for word in words]
        if self._language == "none":
            return kept
        return list(Stemmer.Stemmer(self._language, 0).stemWords(kept))

    def _forget(self) -> None:
        self._spellings, self._forms = StringTable(), StringTable()
        self._forms.add(to_arrow([""]))
        # For each spelling, the numbers in `_forms` of its folded word and of its term.
        self._readings: Ints = np.empty((2, 0), np.int32)

    def _lexicon(self, spellings: pa.Array) -> tuple[Lexicon, Ints]:
        """The lexicon, and the word number of each spelling, or -1 to drop it."""
        with self._lock:
            words, terms = self._readings_of(spellings)
            kept = np.flatnonzero(terms)
            distinct, word_terms = np.unique(terms[kept], return_inverse=True)
            names, forms = self._forms.strings(distinct), self._forms.strings(words[kept])
        by_name = byte_order(names)
        ranks = np.empty(len(by_name), np.int64)
        ranks[by_name] = np.arange(len(by_name))
        keys = np.sort(ranks[word_terms] << 32 | np.arange(len(kept)))
        order, numbers = keys.astype(np.int32), np.full(len(spellings), -1, np.int32)
        numbers[kept[order]] = np.arange(len(order))
        names, forms = names.take(to_arrow(by_name)), forms.take(to_arrow(order))
        return Lexicon(names, forms, (keys >> 32).astype(np.int32)), numbers

    def _readings_of(self, spellings: pa.Array) -> Ints:
        if len(self._spellings) > _REMEMBERED_WORDS:
            self._forget()
        known, numbers = len(self._spellings), self._spellings.add(spellings)
        if len(self._spellings) > known:
            folded = _folded(self._spellings.strings(np.arange(known, len(self._spellings))))
            new = [self._number_forms(each) for each in (folded, self.terms_of(folded))]
            self._readings = np.concatenate([self._readings, new], axis=1)
        return self._readings.take(numbers, axis=1)

    def _number_forms(self, forms: list[str]) -> Ints:
        content = np.frombuffer(bytearray("\n".join([*forms, " " * PADDING]).encode()), np.uint8)
        ends = np.flatnonzero(content == ord("\n"))
        return self._forms.add_spans(content, np.append(0, ends[:-1] + 1), ends)


def _folded(spellings: pa.Array) -> list[str]:
    content, bounds = to_bytes(spellings)
    lines = np.insert(content[: bounds[-1]], bounds[1:], ord("\n"))
    return fold(lines.tobytes().decode()).split("\n")[:-1]


@lean
def _append_kept(
    block_words: Ints,
    block_positions: Ints,
    block_offsets: Ints,
    numbers: Ints,
    words: Array,
    positions: Array,
    offsets: Array,
) -> None:
    count = offsets[0]
    for document in range(len(block_offsets) - 1):
        for token in range(block_offsets[document], block_offsets[document + 1]):
            word = numbers[block_words[token]]
            words[count], positions[count] = word, block_positions[token]
            count += word >= 0
        offsets[document + 1] = count
