"""Turns conditions and intervals into programs over the basic trees.

A program is a decision diagram through which sets of cells flow. A step ANDs the cells that reach
it with one basic tree and with that tree's complement, and ORs each part into a later step. So
the path that spells a value's bits is its value tree, paths that meet make an interval tree, and
a path through several bands is a tuple tree. Leading bits come first, which settles most
quadrants before the noisy low bits are read.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.rasters.conditions import ALL_BITS, Condition, Known, Term, Test
from dmsql_udfs.rasters.ptrees import EXISTS, VALUE_BITS, Image, bit_tree, known_tree
from dmsql_udfs.runtime.arrays import Ints

DROP = 0
ACCEPT = 1
MARK = -1
"""In place of a step's tree: the step sets bits of its cells' label, and passes them on."""

MAX_STEPS = 500_000
MAX_LABEL_BITS = 62


class Program(NamedTuple):
    """Steps that lead only to lower numbers, from the last one down to `DROP` and `ACCEPT`."""

    trees: Ints
    """The basic trees that it reads."""
    steps: Ints
    """A row each: an index into `trees`, and the next step for a 1 and for a 0. Or else `MARK`,
    the next step, and the bits to set."""
    label_bits: int


def selecting(image: Image, condition: Condition) -> Program:
    """The program that accepts the cells for which a condition is true."""
    builder = _Builder(image)
    return builder.finished(builder.condition(condition, ACCEPT, DROP), 0)


def labelling(image: Image, cuts: dict[str, Sequence[int]]) -> Program:
    """The program that labels each cell with its interval in each band, and drops NULLs.

    Each band takes `len(its cuts).bit_length()` bits of the label, the first band the highest.
    """
    if sum(len(own).bit_length() for own in cuts.values()) > MAX_LABEL_BITS:
        raise InputError(
            f"the bands' intervals make more than 2^{MAX_LABEL_BITS} combinations; "
            "name fewer bands, or give fewer bits or cuts"
        )
    builder, entry, shift = _Builder(image), ACCEPT, 0
    for band, own in reversed(cuts.items()):
        marks = [builder.mark(interval << shift, entry) for interval in range(len(own) + 1)]
        entry = builder.intervals([Term(band, ALL_BITS, 1)], own, marks, DROP)
        shift += len(own).bit_length()
    return builder.finished(entry, shift)


class _Builder:
    """Each method adds the steps for something, and returns the one to enter by."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self.span = cache(image.span)
        self.steps = {(MARK, DROP, DROP): DROP, (MARK, ACCEPT, 0): ACCEPT}
        self.effort = 0

    def finished(self, entry: int, label_bits: int) -> Program:
        steps = np.array([*self.steps, (EXISTS, entry, DROP)], np.int64)
        reads = steps[:, 0] != MARK
        trees, steps[reads, 0] = np.unique(steps[reads, 0], return_inverse=True)
        return Program(trees, steps, label_bits)

    def branch(self, tree: int, if_one: int, if_zero: int) -> int:
        if if_one == if_zero:
            return if_one
        return self.steps.setdefault((tree, if_one, if_zero), len(self.steps))

    def mark(self, bits: int, then: int) -> int:
        return self.steps.setdefault((MARK, then, bits), len(self.steps)) if bits else then

    def condition(self, condition: Condition, if_true: int, otherwise: int) -> int:
        if isinstance(condition, Known):
            targets = (if_true, otherwise) if condition.wanted else (otherwise, if_true)
            return self.branch(known_tree(self.image.band(condition.band)), *targets)
        if isinstance(condition, Test):
            turns = [if_true, otherwise] if condition.starts_true else [otherwise, if_true]
            alternating = turns * (len(condition.cuts) // 2 + 1)
            return self.intervals(condition.terms, condition.cuts, alternating, otherwise)
        for part in reversed(condition.parts):
            if condition.every:
                if_true = self.condition(part, if_true, otherwise)
            else:
                otherwise = self.condition(part, if_true, otherwise)
        return if_true if condition.every else otherwise

    def intervals(
        self, terms: Sequence[Term], cuts: Sequence[int], targets: Sequence[int], if_null: int
    ) -> int:
        """Send each cell to the target for the interval in which its sum of terms lies."""
        bits = self._weighted_bits(terms)
        least, most = [0] * (len(bits) + 1), [0] * (len(bits) + 1)
        for index, (_, weight) in reversed(list(enumerate(bits))):
            least[index] = least[index + 1] + min(weight, 0)
            most[index] = most[index + 1] + max(weight, 0)

        @cache
        def decide(index: int, total: int) -> int:
            """The entry for cells whose first `index` bits add up to `total`."""
            self._spend()
            interval = bisect_right(cuts, total + least[index])
            if interval == len(cuts) or total + most[index] < cuts[interval]:
                return targets[interval]
            tree, weight = bits[index]
            return self.branch(tree, decide(index + 1, total + weight), decide(index + 1, total))

        try:
            entry = decide(0, 0)
        except RecursionError:
            raise InputError("a comparison adds up too many bands; build the sum as one") from None
        for term in terms:
            entry = self.branch(known_tree(self.image.band(term.band)), entry, if_null)
        return entry

    def _weighted_bits(self, terms: Sequence[Term]) -> list[tuple[int, int]]:
        """Each tree with what its bit adds to the sum, the weightiest first."""
        weights: Counter[int] = Counter()
        for name, mask, factor in terms:
            band = self.image.band(name)
            span = self.span(band)
            for bit in range(span.width):
                weights[bit_tree(band, bit)] += factor * (mask & 1 << bit)
            if span.low < 0:
                weights[bit_tree(band, VALUE_BITS - 1)] += factor * (mask & -1 << span.width)
        return sorted((bit for bit in weights.items() if bit[1]), key=lambda bit: -abs(bit[1]))

    def _spend(self) -> None:
        self.effort += 1
        if self.effort > MAX_STEPS:
            raise InputError(
                f"this takes more than {MAX_STEPS:,} tree operations; use fewer values or "
                "intervals, or build a sum with large factors as a band of its own"
            )
