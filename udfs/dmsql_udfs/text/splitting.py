"""Finds the words in UTF-8 text, as spans of its bytes.

A word is a run of letters and digits, with their combining marks. Scripts that are written without
spaces give overlapping pairs of characters instead.
"""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.compiled import trailing_zeros
from dmsql_udfs.runtime.lean import inlined, lean
from dmsql_udfs.runtime.memory import word_at
from dmsql_udfs.runtime.strings import PADDING

COLUMN_BREAK = 0x1E
"""The character between two columns of one document."""
COLUMN_GAP = 100
"""The positions that a column break skips, so that no phrase spans it."""

_LONGEST_WORD = 255
_APOSTROPHE = 0x01
_EACH_BYTE = 0x0101010101010101
_OTHER, _LETTER, _MARK, _UNSPACED = range(4)
_KIND_OF_CATEGORY = {
    **dict.fromkeys(["Lu", "Ll", "Lt", "Lm", "Lo", "Nd", "Nl"], _LETTER),
    **dict.fromkeys(["Mn", "Mc", "Me", "Cf"], _MARK),
}
_UNSPACED_BLOCKS = [
    (0x0E00, 0x0F00),  # Thai, Lao
    (0x1000, 0x10A0),  # Myanmar
    (0x1100, 0x1160),  # Hangul jamo
    (0x1780, 0x1800),  # Khmer
    (0x3000, 0xA000),  # kana, Han
    (0xAC00, 0xD800),  # Hangul
    (0xF900, 0xFB00),  # Han
    (0xFF66, 0xFFE0),  # half-width kana
    (0x20000, 0x33480),  # Han
]


class Spans(NamedTuple):
    """The words of several documents. Document `d` has words `offsets[d]` to `offsets[d + 1]`."""

    content: Array
    """The documents' bytes, with ASCII letters in lower case, as `StringTable` takes them."""
    starts: Ints
    ends: Ints
    positions: Ints
    """From 1 in each document."""
    offsets: Ints


def split(content: Array, bounds: Ints, singles: bool) -> Spans:
    """Split the documents between `bounds`. `singles` adds each unspaced character by itself."""
    text = content[bounds[0] : bounds[-1]]
    kinds = _kinds(0x80 if text.max(initial=0) < 0x80 else 0x110000)
    simple = np.zeros(len(text) + PADDING, np.uint8)
    _simplify(text, simple)
    starts, ends = np.empty((2, len(text)), np.int64)
    positions = np.empty(len(text), np.int32)
    offsets = np.zeros(len(bounds), np.int64)
    _split(simple, bounds - bounds[0], kinds, singles, starts, ends, positions, offsets)
    count = offsets[-1]
    return Spans(simple, starts[:count], ends[:count], positions[:count].copy(), offsets)


@cache
def _kinds(size: int) -> Array:
    """The part that each code point below `size` plays."""
    kinds = np.zeros(size, np.uint8)
    categories = map(unicodedata.category, map(chr, range(min(size, 0x20000))))
    kinds[:0x20000] = [_KIND_OF_CATEGORY.get(category, _OTHER) for category in categories]
    if size > 0x80:
        kinds[0x20000:0x33480] = _LETTER
        for start, stop in _UNSPACED_BLOCKS:
            kinds[start:stop][kinds[start:stop] == _LETTER] = _UNSPACED
        # These join the character before: Hangul vowels and finals, half-width voicing marks and
        # variation selectors.
        kinds[0x1160:0x1200] = kinds[0xFF9E:0xFFA0] = kinds[0xE0100:0xE01F0] = _MARK
        kinds[[0x200B, 0x02BC]] = _OTHER  # zero-width space, letter apostrophe
    return kinds


@lean
def _simplify(text: Array, simple: Array) -> None:
    """Put ASCII in lower case, and turn what only parts words into zeros.

    Of the ASCII that is left, only letters and digits have the bit 0x20.
    """
    for at in range(len(text)):
        byte = text[at]
        is_letter = np.uint8((byte | 0x20) - ord("a")) < 26
        is_kept = (byte >= 0x80) | (np.uint8(byte - ord("0")) < 10) | (byte == COLUMN_BREAK)
        other = byte if is_kept else _APOSTROPHE * (byte == ord("'"))
        simple[at] = byte | 0x20 if is_letter else other


@inlined
def _plain_letters(content: Array, at: int) -> int:
    """How many of the next eight bytes are a run of ASCII letters and digits."""
    word = word_at(content, at)
    return trailing_zeros(np.uint64((word >> 7 | ~word >> 5) & _EACH_BYTE)) >> 3


@inlined
def _character(content: Array, at: int) -> tuple[int, int]:
    """The code point at a byte of valid UTF-8, and its width."""
    point, width = np.int64(content[np.uint64(at)]), 1
    if point >= 0x80:
        width = 2 if point < 0xE0 else 3 if point < 0xF0 else 4
        point &= 0x7F >> width
        for index in range(1, width):
            point = point << 6 | (content[at + index] & 0x3F)
    return point, width  # type: ignore[return-value]


@lean
def _split(
    content: Array,
    bounds: Ints,
    kinds: Array,
    singles: bool,
    starts: Ints,
    ends: Ints,
    positions: Ints,
    offsets: Ints,
) -> None:
    count = 0
    for document in range(len(bounds) - 1):
        at, stop = bounds[document], bounds[document + 1]
        position = 0
        word_end = apostrophe_end = unspaced_start = unspaced_end = -1
        run_length = 0
        while at < stop:
            blanks = trailing_zeros(np.uint64(word_at(content, at))) >> 3
            start = at = at + blanks
            if blanks == 8 or at >= stop:
                continue
            point, width = _character(content, at)
            kind = kinds[point]
            at += width
            if kind != _LETTER and kind != _UNSPACED:
                if point == COLUMN_BREAK:
                    position += COLUMN_GAP
                elif start == word_end and point in (_APOSTROPHE, 0x2019, 0x02BC):
                    apostrophe_end = at
                continue
            limit = min(stop, start + _LONGEST_WORD)
            while at < limit:
                if kind == _LETTER:
                    letters = _plain_letters(content, at)
                    at = min(at + letters, limit)
                    if letters == 8 or at == limit:
                        continue
                following, width = _character(content, at)
                if kinds[following] != _MARK and not kinds[following] == kind == _LETTER:
                    break
                at += width
            if start == apostrophe_end and at == start + 1 and point == ord("s"):
                continue  # the possessive of "owl's"
            position += 1
            word_end = at
            if kind == _UNSPACED:
                run_length = run_length + 1 if start == unspaced_end else 1
                pair_start, unspaced_start, unspaced_end = unspaced_start, start, at
                if run_length > 1:
                    if run_length == 2 and not singles:
                        count -= 1  # the first character turned out not to stand alone
                    starts[count], ends[count], positions[count] = pair_start, at, position - 1
                    count += 1
                    if not singles:
                        continue
            starts[count], ends[count], positions[count] = start, at, position
            count += 1
        offsets[document + 1] = count
