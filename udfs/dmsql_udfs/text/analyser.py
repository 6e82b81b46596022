"""The one analyser, which turns documents and queries alike into terms.

It splits text into words, folds them, drops stop words and stems the rest with Snowball
(Porter, "Snowball: A language for stemming algorithms", 2001). Stop words keep their positions.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from dmsql_udfs.runtime.arrays import Array, Ints, offsets_of
from dmsql_udfs.runtime.arrow import to_arrow, to_bytes, to_numpy
from dmsql_udfs.runtime.codes import encode
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.grouping import counting_order
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.text.folding import fold
from dmsql_udfs.text.splitting import distinct_words, split
from dmsql_udfs.text.stop_words import STOP_WORDS
from dmsql_udfs.text.vocabulary import TermCounts, Vocabulary, count_terms

_BLOCK_BYTES = 1 << 21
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


class _Block(NamedTuple):
    lines: bytes
    numbers: Ints
    positions: Ints
    offsets: Ints


class Analyser:
    """Keep one for a whole call: it stems each distinct word once. Threads may share it."""

    def __init__(self, language: str = "english", stop_words: Sequence[str] | None = None) -> None:
        self._language = language
        listed = STOP_WORDS.get(language, "") if stop_words is None else " ".join(stop_words)
        self._dropped = dict.fromkeys(["", *fold(listed).split()], "")
        self._terms = dict(self._dropped)

    def analyse(self, texts: pa.Array, job: Job, *, singles: bool = False) -> Tokens:
        """The tokens of a text column, in which NULL has none.

        `singles` adds each character of an unspaced script beside the pairs. An index needs them
        to answer a query of one character.
        """
        content, bounds = to_bytes(texts)
        content.flags.writeable = False
        job.reserve(4 * int(bounds[-1] - bounds[0]), "reading the text as words")

        def scan(first: int, stop: int) -> _Block:
            spans = split(content, bounds[first : stop + 1], singles)
            numbers, lines = distinct_words(content, spans)
            return _Block(lines, numbers, spans.positions, spans.offsets)

        blocks = job.group_blocks(scan, bounds - bounds[0], _BLOCK_BYTES) or [scan(0, 0)]
        lexicon, word_numbers = self._lexicon([block.lines for block in blocks], job)
        room = sum(len(block.numbers) for block in blocks)
        words, positions = np.empty((2, room), np.int32)
        offsets = np.zeros(len(texts) + 1, np.int64)
        document = 0
        for block, numbers in zip(blocks, word_numbers, strict=True):
            _append_kept(*block[1:], numbers, words, positions, offsets[document:])
            document += len(block.offsets) - 1
        return Tokens(lexicon, words[: offsets[-1]], positions[: offsets[-1]], offsets)

    def read(self, text: str, *, singles: bool = False) -> list[Word]:
        """Every word of one text, stop words included."""
        content = np.frombuffer(text.encode(), np.uint8)
        spans = split(content, np.array([0, len(content)]), singles)
        numbers, lines = distinct_words(content, spans)
        folded = fold(lines.decode()).split("\n")
        terms = self._terms_of(folded)
        places = (array.tolist() for array in (*spans[:3], numbers))
        return [
            Word(start, end, position, folded[number], terms[number])
            for start, end, position, number in zip(*places, strict=True)
        ]

    def _lexicon(self, block_lines: list[bytes], job: Job) -> tuple[Lexicon, list[Ints]]:
        """The lexicon, and for each block the number of each of its words, or -1 to drop it."""
        lines = b"".join(block_lines)
        spellings = pc.dictionary_encode(_from_lines(lines))
        folded = fold("\n".join([*spellings.dictionary.to_pylist(), ""]))
        terms = _from_lines("\n".join(self._terms_of(folded.split("\n"))).encode())
        terms = to_arrow(terms, to_numpy(pc.binary_length(terms)) > 0)
        (codes,), examples = encode([terms], job)
        order, _ = counting_order(codes, len(examples))
        numbers = np.full(len(codes), -1, np.int32)
        numbers[order] = np.arange(len(order))
        words = _from_lines(folded.encode()).take(to_arrow(order))
        lexicon = Lexicon(terms.take(to_arrow(examples)), words, codes[order])
        starts = offsets_of([each.count(b"\n") for each in block_lines[:-1]])
        return lexicon, np.split(numbers[to_numpy(spellings.indices)], starts[1:])

    def _terms_of(self, words: list[str]) -> list[str]:
        if len(self._terms) > _REMEMBERED_WORDS:
            self._terms = dict(self._dropped)
        known = self._terms
        new = stems = [word for word in words if word not in known]
        if self._language != "none":
            stems = Stemmer.Stemmer(self._language, 0).stemWords(new)
        known.update(zip(new, stems, strict=True))
        return [known[word] for word in words]


def _from_lines(lines: bytes) -> pa.Array:
    """Each line that ends in a line break, without it."""
    breaks = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
    offsets = np.zeros(len(breaks) + 1, np.int64)
    offsets[1:] = breaks - np.arange(len(breaks))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(lines.replace(b"\n", b""))]
    return pa.Array.from_buffers(pa.large_string(), len(breaks), buffers)


@kernel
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
