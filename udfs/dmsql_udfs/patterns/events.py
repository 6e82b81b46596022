"""Rows in the order of their sequences and times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmsql_udfs.patterns.baskets import number_within_groups
from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.compiled import kernel


class Events(NamedTuple):
    """Sequences of events, group after group. An event is the rows of one sequence and time."""

    item: Ints
    """For each row, a code or -1; ascending within its event."""
    event: Ints
    """For each row, its event's number."""
    offsets: Ints
    """Where each group's rows start."""
    sequences: Ints
    """For each event, its sequence's number."""
    times: Array
    totals: Ints
    """How many sequences each group has."""

    def reach(self, max_gap: float | None, max_steps: int | None) -> Ints:
        """For each event, the last one that may follow it in a pattern, or else itself."""
        last = (np.cumsum(np.bincount(self.sequences)) - 1)[self.sequences]
        if max_steps is not None:
            last = np.minimum(last, np.arange(len(last)) + min(max_steps, len(last)))
        if max_gap is not None:
            _limit_by_time(self.times, self.times.dtype.type(max_gap), last)
        return last.astype(np.int32)


def events_of(
    sequence: Ints, time: Array, ties: Sequence[Ints], item: Ints, offsets: Ints
) -> Events:
    """Order rows by sequence and time. Codes in `ties` split the rows of one time further."""
    numbered = number_within_groups(sequence, offsets)
    moments: Ints = numbered.numbers.astype(np.int64)
    for key in [time, *ties]:
        moments = _refined(moments, key)
    sequence = numbered.numbers
    if (moments[1:] <= moments[:-1]).any():
        order = np.argsort(_refined(moments, item))
        moments, sequence, time, item = moments[order], sequence[order], time[order], item[order]
    is_first = np.ones(len(moments), np.bool_)
    is_first[1:] = moments[1:] != moments[:-1]
    event = np.cumsum(is_first, dtype=np.int32) - np.int32(1)
    totals = np.diff(numbered.offsets)
    return Events(item, event, offsets, sequence[is_first], time[is_first], totals)


def _refined(first: Ints, second: Array) -> Ints:
    """One key, from 0, that sorts as the two do together."""
    if not len(first):
        return first

    def overflows() -> bool:
        return (int(first.max()) + 1) * (int(second.max()) - int(second.min()) + 1) >= 2**63

    if second.dtype.kind == "f" or overflows():
        second = np.unique(second, return_inverse=True)[1]
    if overflows():
        first = np.unique(first, return_inverse=True)[1]
    low = int(second.min())
    key: Ints = first * (int(second.max()) - low + 1) + (second - low)
    return key


@kernel
def _limit_by_time(times: Array, max_gap: float, last: Ints) -> None:
    later = 0
    for event in range(len(last)):
        later = max(later, event)
        # A difference is negative only where it overflows.
        while later < last[event] and 0 <= times[later + 1] - times[event] <= max_gap:
            later += 1
        last[event] = later
