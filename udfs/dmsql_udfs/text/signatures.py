"""Signature files: superimposed codes of blocks of text, stored by bit.

Faloutsos and Christodoulakis, "Signature files: an access method for documents and its analytical
performance evaluation", ACM TOIS 2(4), 1984. Each term sets 5 of the 256 bits of its block of 32
tokens. A block that holds a term has all of its bits, so none is missed; about 2% of the others
have them too, and reading the block's tokens removes those.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.text.analyser import Tokens
from dmsql_udfs.text.inverted import Occurrences, invert_some, read_lexicon, stored_lexicon
from dmsql_udfs.text.packing import Reader, Stored

_BLOCK_TOKENS = 32
_SIGNATURE_BITS = 256
_TERM_BITS = 5


class SignatureFile(NamedTuple):
    """Tokens, and the signatures of their blocks."""

    tokens: Tokens
    slices: Array
    """A row for each bit of the signature, with a packed bit for each block."""

    def candidates(self, terms: Ints, job: Job) -> Ints:
        """The blocks that may hold any of the terms."""
        found = np.zeros(self.slices.shape[1], np.uint8)
        for bits in _bits(terms):
            job.check()
            found |= np.bitwise_and.reduce(self.slices[bits])
        return np.flatnonzero(np.unpackbits(found))

    def occurrences(self, terms: Ints, job: Job) -> Occurrences:
        """Exactly where these terms occur. Other terms get no entries."""
        lexicon, words, _, _ = self.tokens
        firsts = self.candidates(terms, job) * _BLOCK_TOKENS
        read = (firsts[:, np.newaxis] + np.arange(_BLOCK_TOKENS)).reshape(-1)
        read = read[read < len(words)]
        return invert_some(self.tokens, read[np.isin(lexicon.word_terms, terms)[words[read]]])


def stored_signatures(tokens: Tokens) -> Stored:
    """What a segment keeps of the signature file."""
    blocks = np.arange(len(tokens.words)) // _BLOCK_TOKENS
    signatures = np.zeros((_block_count(tokens.words), _SIGNATURE_BITS), np.bool_)
    terms = tokens.terms
    for bit in _bits(np.arange(len(tokens.lexicon.terms))).T:
        signatures[blocks, bit[terms]] = True
    return {
        **stored_lexicon(tokens.lexicon),
        "tokens": tokens.words,
        "positions": tokens.positions,
        "lengths": np.diff(tokens.offsets),
        "slices": np.ascontiguousarray(np.packbits(signatures, axis=0).T),
    }


def read_signatures(reader: Reader, size: int) -> SignatureFile:
    """The signature file of a segment with `size` documents, checked."""
    lexicon = read_lexicon(reader)
    words = reader.numbers("tokens", below=len(lexicon.words))
    positions = reader.numbers("positions", len(words))
    slices = reader.segment.array("slices", np.uint8, 2)
    reader.require(slices.shape == (_SIGNATURE_BITS, -(-_block_count(words) // 8)), "slices")
    offsets = reader.runs("lengths", size, len(words))
    return SignatureFile(Tokens(lexicon, words, positions, offsets), slices)


def _block_count(words: Ints) -> int:
    return -(-len(words) // _BLOCK_TOKENS)


def _bits(terms: Ints) -> Array:
    """The bits of each term: bytes of a hash of its number."""
    mixed = (terms.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    hashed: Array = mixed.astype("<u8").view(np.uint8).reshape(-1, 8)
    return hashed[:, -_TERM_BITS:]
