"""Numbered terms, and how often each occurs in each document."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dmsql_udfs.runtime.arrays import Ints, offsets_of, owners_of


class Vocabulary:
    """Distinct terms, numbered from 0 in the order given."""

    def __init__(self, terms: pa.Array) -> None:
        self.terms = terms

    def __len__(self) -> int:
        return len(self.terms)

    def numbers(self, terms: Sequence[str]) -> Ints:
        """Each term's number, or -1 if it is unknown."""
        known = self._numbers
        return np.array([known.get(term, -1) for term in terms], np.int32)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.terms.to_pylist(), range(len(self.terms)), strict=True))


class TermCounts(NamedTuple):
    """A document-term matrix by rows: document `d` has entries `offsets[d]` to `offsets[d + 1]`."""

    offsets: Ints
    terms: Ints
    """Ascending within each document."""
    counts: Ints

    def sparse(self, width: int, values: Any = None) -> Any:
        """As a scipy `csr_array` of floats, with `values` in place of the counts if given."""
        from scipy.sparse import csr_array

        entries = self.counts.astype(np.float64) if values is None else values
        return csr_array((entries, self.terms, self.offsets), (len(self.offsets) - 1, width))


def count_terms(terms: Ints, offsets: Ints) -> TermCounts:
    """Count the term numbers of each document, leaving out negative ones."""
    cells = (owners_of(offsets).astype(np.int64) << 32 | terms)[terms >= 0]
    cells, counts = np.unique(cells, return_counts=True)
    sizes = np.bincount(cells >> 32, minlength=len(offsets) - 1)
    return TermCounts(offsets_of(sizes), cells.astype(np.int32), counts.astype(np.int32))
