"""Baskets as the miners take them."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Ints
from dmsql_udfs.runtime.compiled import kernel


class Baskets(NamedTuple):
    """A row for each basket and item, group after group. A repeated row counts once."""

    basket: Ints
    """Numbered from 0, group after group, and -1 for none."""
    item: Ints
    """Codes from 0, and -1 for none, as in every row with no basket."""
    offsets: Ints
    """Where each group's rows start."""
    totals: Ints
    """How many baskets each group has, empty ones included."""


def baskets_of(basket: Ints, item: Ints, offsets: Ints | None = None) -> Baskets:
    """Baskets from the codes of each row's basket and item, where -1 stands for NULL.

    Group `g` is rows `offsets[g]` to `offsets[g + 1]`, and groups never share a basket.
    """
    if offsets is None:
        offsets = np.array([0, len(basket)])
    numbered = number_within_groups(basket, offsets)
    if numbered.row_counts.sum() < len(basket):
        item = np.where(basket < 0, -1, item)
    return Baskets(numbered.numbers, item, offsets, np.diff(numbered.offsets))


class Numbered(NamedTuple):
    """A number for each pair of a group and a code that occurs in it."""

    numbers: Ints
    """Each row's number, or -1."""
    codes: Ints
    """Each number's code."""
    row_counts: Ints
    offsets: Ints
    """Where each group's numbers start."""


def number_within_groups(codes: Ints, offsets: Ints) -> Numbered:
    """Number each group's distinct codes as they first appear, one group after another."""
    codes, offsets = (
        np.require(codes, np.int32, ["C", "W"]),
        np.require(offsets, np.int64, ["C", "W"]),
    )
    latest = np.full(codes.max(initial=0) + 1, -1, np.int32)
    most = min(len(codes), len(latest) * (len(offsets) - 1))
    numbers, firsts = np.empty_like(codes), np.zeros_like(offsets)
    originals, row_counts = np.empty(most, np.int32), np.zeros(most, np.int64)
    _number(codes, offsets, latest, numbers, originals, row_counts, firsts)
    return Numbered(numbers, originals[: firsts[-1]], row_counts[: firsts[-1]], firsts)


@kernel
def _number(
    codes: Ints,
    offsets: Ints,
    latest: Ints,
    numbers: Ints,
    originals: Ints,
    row_counts: Ints,
    firsts: Ints,
) -> None:
    used = 0
    for group in range(len(offsets) - 1):
        first = used
        for row in range(offsets[group], offsets[group + 1]):
            code = codes[row]
            if code < 0:
                numbers[row] = -1
                continue
            number = latest[np.uint32(code)]
            if number < first:
                number = latest[code] = used
                originals[used] = code
                used += 1
            numbers[np.uint64(row)] = number
            row_counts[np.uint32(number)] += 1
        firsts[group + 1] = used
