"""Full and partial periodic patterns (Han, Dong and Yin 1999), as frequent itemsets.

Each whole period is a basket, and each of its items is a pair of a phase and what stands there.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.patterns.baskets import baskets_of
from dmsql_udfs.patterns.itemsets import frequent_itemsets
from dmsql_udfs.patterns.thresholds import min_counts
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, owners_of
from dmsql_udfs.runtime.arrow import to_arrow
from dmsql_udfs.runtime.codes import encode
from dmsql_udfs.runtime.job import Job

_BYTES_PER_CELL = 40


class Patterns(NamedTuple):
    """Series after series; the most frequent first, then the longest."""

    cells: Array
    """A row for each pattern: the item at each phase, or -1 for any."""
    counts: Ints
    confidences: Floats
    is_full: Flags
    series: Ints


def periodic_patterns(
    items: Ints,
    offsets: Ints,
    period: int,
    min_confidence: float,
    kind: str,
    max_length: int | None,
    job: Job,
) -> Patterns:
    """The patterns in at least `min_confidence` of each series' whole periods. -1 is no item.

    Periods count from the series' first step, and a last one that is cut short is left out.
    """
    series, totals = owners_of(offsets), np.diff(offsets) // period
    cycles, phases = np.divmod(np.arange(len(items)) - offsets[series], period)
    kept = np.flatnonzero((items >= 0) & (cycles < totals[series]))
    item_count = int(items.max(initial=0)) + 1
    phases, cycles = phases[kept] * item_count + items[kept], cycles[kept]
    (codes,), examples = encode([to_arrow(phases)], job)
    pairs = phases[examples]
    found = frequent_itemsets(
        baskets_of(cycles, codes, np.searchsorted(kept, offsets)),
        min_counts(totals, min_confidence),
        job,
        kind=kind,
        max_length=max_length,
    )
    count, lengths = len(found.counts), np.diff(found.items.offsets)
    job.reserve(count * period * _BYTES_PER_CELL, "the patterns", "pass kind := 'closed'")
    cells = np.full((count, period), -1, np.int32)
    chosen = pairs[found.items.values]
    cells[owners_of(found.items.offsets), chosen // item_count] = chosen % item_count
    order = np.lexsort((-lengths, -found.counts, found.groups))
    counts, owners = found.counts[order], found.groups[order]
    return Patterns(cells[order], counts, counts / totals[owners], lengths[order] == period, owners)
