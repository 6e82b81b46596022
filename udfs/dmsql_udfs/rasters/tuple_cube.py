"""The tuple count cube (Ding, Ding and Perrizo, PAKDD 2002): cells by their bands' intervals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dmsql_udfs.rasters import algebra
from dmsql_udfs.rasters.programs import labelling
from dmsql_udfs.rasters.ptrees import Image, Span
from dmsql_udfs.runtime.arrays import Ints
from dmsql_udfs.runtime.job import Job

ADVICE = "name fewer bands, or give fewer bits or cuts"


class Cube(NamedTuple):
    """The combinations of intervals that hold any cell, in ascending order."""

    intervals: list[list[Span]]
    """Each band's intervals, with both ends included."""
    members: Sequence[Ints]
    """For each band, the number of its interval in each combination."""
    counts: Ints


def tuple_cube(
    image: Image, bits: Mapping[str, int], cuts: Mapping[str, Sequence[int]], job: Job
) -> Cube:
    """The cube over the bands of `bits`. A band in `cuts` starts a new interval at each cut.

    A cell in which any of these bands is NULL is not counted.
    """
    edges: dict[str, Sequence[int]] = {}
    intervals = []
    for band, leading in bits.items():
        span = image.span(image.band(band))
        proposed = cuts[band] if band in cuts else leading_bit_cuts(span, leading)
        edges[band] = own = [cut for cut in proposed if span.low < cut <= span.high]
        ends = zip([span.low, *own], [*own, span.high + 1], strict=True)
        intervals.append([Span(low, above - 1) for low, above in ends])
    program = labelling(image, edges)
    labels: Ints = np.empty(0, np.int64)
    counts = labels
    # Merging a few tiles at a time keeps memory near the size of the cube.
    wave = max(job.threads, 2**23 // min(2**program.label_bits, image.tiles[0].trees.area))
    for first in range(0, len(image.tiles), wave):
        tiles = image.tiles[first : first + wave]
        found = np.concatenate(job.map(lambda tile: algebra.tally(tile, program, job), tiles))
        labels, counts = _summed(np.append(labels, found[:, 0]), np.append(counts, found[:, 1]))
        job.reserve(len(labels) * (64 + 4 * len(bits)), "the cube", ADVICE)
    members, shift = [], program.label_bits
    for each in edges.values():
        width = len(each).bit_length()
        shift -= width
        members.append((labels >> shift & (1 << width) - 1).astype(np.int32))
    return Cube(intervals, members, counts)


def leading_bit_cuts(span: Span, bits: int) -> range:
    """Where the leading bits change, among those that the band's range needs.

    A range that needs n bits lies in a block of 2^n values: the one that starts at a multiple of
    2^n if it fits there, and otherwise the one that starts at its least value.
    """
    width = (span.high - span.low).bit_length()
    aligned = span.low >> width << width
    origin = aligned if span.high < aligned + 2**width else span.low
    step = 2 ** max(width - bits, 0)
    return range(origin + step, span.high + 1, step)


def _summed(labels: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """The distinct labels in order, and the total of each one's counts."""
    distinct, owners = np.unique(labels, return_inverse=True)
    return distinct, np.bincount(owners, counts, len(distinct)).astype(np.int64)
