"""A 64-bit fingerprint of each text, by which a refresh sees what has changed.

Indexes store them, so the function must never change. It is SplitMix64's finaliser, chained over
words of eight bytes. Each step is one-to-one, so an edit within one word always shows.
"""

import numpy as np
import pyarrow as pa

from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.arrow import validity
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.runtime.strings import padded, word_before


def fingerprints_of(texts: pa.Array) -> Array:
    """Each text's fingerprint, and 0 for NULL."""
    fingerprints = np.empty(len(texts), np.uint64)
    _fingerprint(*padded(texts), fingerprints)
    fingerprints *= validity(texts)
    return fingerprints


@lean
def _fingerprint(content: Array, bounds: Ints, fingerprints: Array) -> None:
    for text in range(len(fingerprints)):
        start, end = bounds[text], bounds[text + 1]
        state = np.uint64(end - start + 1) * np.uint64(0x9E3779B97F4A7C15)
        for at in range(start, end, 8):
            state += np.uint64(word_before(content, at, end))
            state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            state ^= state >> np.uint64(31)
        fingerprints[text] = state
