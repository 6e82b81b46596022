"""Equal-width and equal-depth bins for groups of finite values.

A group's edges ascend: bin `i` runs from edge `i` up to edge `i + 1`, which only the last bin
includes. An empty group has no edges.
"""

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints, Ragged, offsets_of
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.sorting import count_below

_BLOCK = 1 << 17
_TILE = 512
_SURE_DIGITS = 14


def equal_width(values: Floats, offsets: Ints, bins: int, job: Job) -> Ragged:
    """Edges that divide each group's range evenly. Equal values get one bin."""
    filled = np.diff(offsets) > 0
    job.reserve(40 * (bins + 1) * len(filled), "the bins' edges", "ask for fewer bins")
    low = np.minimum.reduceat(values, offsets[:-1][filled])[:, np.newaxis]
    high = np.maximum.reduceat(values, offsets[:-1][filled])[:, np.newaxis]
    share = np.arange(bins + 1) / bins
    edges = _as_decimals(low * (1 - share) + high * share, low, high)
    edges = np.maximum.accumulate(np.clip(edges, low, high), axis=1)
    edges[:, :1], edges[:, -1:] = low, high
    kept = (low < high) | (np.arange(bins + 1) < 2)
    sizes = np.zeros(len(filled), np.int64)
    sizes[filled] = kept.sum(axis=1)
    return Ragged(edges[kept], offsets_of(sizes))


def equal_depth(values: Floats, offsets: Ints, bins: int, job: Job) -> Ragged:
    """Edges that divide each group's rows as evenly as keeping equal values together allows.

    Each cut goes to the nearest place between two different values, the later of two as near.
    """
    ordered = values.copy()
    job.each_group(lambda group: ordered[offsets[group] : offsets[group + 1]].sort(), offsets)
    return Ragged(*depth_edges(ordered, offsets, bins))


def assign(values: Floats, offsets: Ints, edges: Ragged, job: Job) -> tuple[Ints, Floats, Floats]:
    """Each value's bin and that bin's two edges. A value past an end gets the bin there."""
    values = np.ascontiguousarray(values)
    bins, low, high = np.empty(len(values), np.int32), np.empty(len(values)), np.empty(len(values))

    def fill(start: int, stop: int) -> None:
        group = int(np.searchsorted(offsets, start, "right")) - 1
        _assign(values, offsets, group, start, stop, edges.values, edges.offsets, bins, low, high)

    job.blocks(fill, len(values), _BLOCK)
    return bins, low, high


def _as_decimals(edges: Floats, low: Floats, high: Floats) -> Floats:
    """Edges without rounding noise, so that the value 0.3 meets the edge 0.1 + 0.2."""
    with np.errstate(all="ignore"):
        places = _SURE_DIGITS - np.ceil(np.log10(np.maximum(np.abs(low), np.abs(high))))
        # Powers of ten are exact up to 1e22, and rounding must not move an edge noticeably.
        scale = 10.0**places
        is_safe = (places >= 0) & (places <= 22) & ((high - low) * scale > 1000 * edges.shape[1])
        return np.where(is_safe, np.round(edges * scale) / scale, edges)


@kernel
def depth_edges(ordered: Floats, offsets: Ints, bins: int) -> tuple[Floats, Ints]:
    """The edges of `equal_depth` and their offsets, for values sorted within each group."""
    groups = len(offsets) - 1
    edges = np.empty(min(len(ordered), groups * bins) + groups, np.float64)
    starts = np.zeros(groups + 1, np.int64)
    count = 0
    for group in range(groups):
        first, size = offsets[group], offsets[group + 1] - offsets[group]
        if size:
            edges[count] = ordered[first]
            count += 1
            parts, before, after, last_cut = min(bins, size), 0, 0, 0
            for part in range(1, parts):
                # Positions are scaled by `parts`, so that the ideal cut is a whole number.
                ideal = part * size
                while after * parts <= ideal:
                    before = after
                    while after < size and ordered[first + after] == ordered[first + before]:
                        after += 1
                is_nearer = ideal - before * parts < after * parts - ideal
                cut = before if after == size or (before > 0 and is_nearer) else after
                if cut > last_cut:
                    edges[count] = ordered[first + cut]
                    count += 1
                    last_cut = cut
            edges[count] = ordered[first + size - 1]
            count += 1
        starts[group + 1] = count
    return edges[:count], starts


@kernel
def _assign(
    values: Floats,
    offsets: Ints,
    group: int,
    start: int,
    stop: int,
    edges: Floats,
    starts: Ints,
    bins: Ints,
    low: Floats,
    high: Floats,
) -> None:
    while start < stop:
        end = min(stop, offsets[group + 1], start + _TILE)
        own, found = values[start:end], bins[start:end]
        cuts = edges[starts[group] : starts[group + 1]]
        count_below(cuts[1:-1], own, True, found)
        for row in range(len(own)):
            low[start + row], high[start + row] = cuts[found[row]], cuts[found[row] + 1]
        start = end
        group += end == offsets[group + 1]
