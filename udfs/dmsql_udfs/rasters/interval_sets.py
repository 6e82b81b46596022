"""Frequent sets of band intervals, counted by rolling the tuple count cube up.

As in Apriori, a set is extended only while it is frequent, and only by a band that it lacks.
"""

from collections.abc import Sequence

import numpy as np

from dmsql_udfs.patterns.itemsets import Itemsets
from dmsql_udfs.rasters.tuple_cube import Cube
from dmsql_udfs.runtime.arrays import Ints, Ragged, offsets_of
from dmsql_udfs.runtime.job import Job

_ADVICE = "raise min_support or min_count, set max_length"
_BYTES_PER_ITEM = 32


def frequent_sets(
    cube: Cube, codes: Sequence[Ints], min_count: int, max_length: int | None, job: Job
) -> Itemsets:
    """The sets with at least `min_count` cells. `codes[band][interval]` is an item's code."""
    found: list[tuple[Ints, Ints]] = []
    size = 0

    def extend(sets: Ints, rows: Ints, owners: Ints, first_band: int) -> None:
        """`sets` are over the same bands, and row `rows[i]` of the cube is in set `owners[i]`."""
        nonlocal size
        for band in range(first_band, len(codes)):
            job.check()
            choices = len(codes[band])
            keys, places = np.unique(
                owners * choices + cube.members[band][rows], return_inverse=True
            )
            counts = np.bincount(places, cube.counts[rows], len(keys)).astype(np.int64)
            frequent = counts >= min_count
            keys = keys[frequent]
            longer = np.column_stack([sets[keys // choices], codes[band][keys % choices]])
            found.append((np.sort(longer, axis=1), counts[frequent]))
            size += longer.size
            job.reserve(size * _BYTES_PER_ITEM, "keeping the frequent sets", _ADVICE)
            if len(keys) and longer.shape[1] != max_length:
                kept = frequent[places]
                extend(longer, rows[kept], (np.cumsum(frequent) - 1)[places[kept]], band + 1)

    everything = np.arange(len(cube.counts))
    extend(np.empty((1, 0), np.int32), everything, np.zeros_like(everything), 0)
    items = np.concatenate([sets.ravel() for sets, _ in found]).astype(np.int32)
    lengths = np.concatenate([np.full(len(sets), sets.shape[1]) for sets, _ in found])
    counts = np.concatenate([own for _, own in found])
    return Itemsets(Ragged(items, offsets_of(lengths)), counts, np.zeros(len(counts), np.int32))
