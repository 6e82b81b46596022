"""Trails and their times as the segments of a stored index."""

import itertools
from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import GroupError, InputError
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, owners_of
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.segment import Segment, pack, require
from dmsql_udfs.series.clock import UNITS, Clock
from dmsql_udfs.series.timeline import Timeline
from dmsql_udfs.series.trails import FEATURES, Trails, build_trails, search_trails

_SEGMENT_STEPS = 1 << 20
_LONGEST_SERIES = 100_000_000
"""A segment is one BLOB, of at most 4 GB."""
_BYTES_PER_STEP = 100


class Indexed(NamedTuple):
    """One segment: some whole series."""

    trails: Trails
    clock: Clock
    stamps: Ints
    local: Flags
    """For each value, its time, as `Timeline.stamps_at` gives it."""
    columns: list[str]
    """The names of the time and the value in the source."""


class Found(NamedTuple):
    """Matches. Segments, and the series in each, count from 1."""

    segment: Ints
    series: Ints
    start_time: list[str]
    end_time: list[str]
    distance: Floats


def build_segments(
    timeline: Timeline, width: int, normalize: bool, columns: tuple[str, str], job: Job
) -> tuple[Ints, list[bytes]]:
    """The first series of each segment followed by the end of the last, and their bytes."""
    values, offsets = timeline.series
    lengths = np.diff(offsets)
    if not len(values):
        return np.zeros(1, np.int64), []
    if lengths.max() > _LONGEST_SERIES:
        message = f"a series has more than {_LONGEST_SERIES:,} steps; split it into several"
        raise GroupError(message, int(lengths.argmax()))
    job.reserve(len(values) * _BYTES_PER_STEP, "the index", "index fewer series at a time")
    filled = np.flatnonzero(lengths)
    firsts = filled[np.unique(offsets[filled] // _SEGMENT_STEPS, return_index=True)[1]]
    edges = np.concatenate([[0], firsts[1:], [len(lengths)]])
    meta = {"width": width, "normalize": normalize, "columns": columns}

    def build(segment: int) -> bytes:
        own = offsets[edges[segment] : edges[segment + 1] + 1]
        trails = build_trails(values[own[0] : own[-1]], own - own[0], width, normalize, job)
        arrays = {name: a for name, a in trails._asdict().items() if isinstance(a, np.ndarray)}
        arrays["stamps"], arrays["local"] = timeline.stamps_at(np.arange(own[0], own[-1]))
        return pack(arrays, meta | timeline.times.clock._asdict())

    return edges, job.each_group(build, offsets[edges])


def search_segments(segments: list[Indexed], query: Floats, radius: float, job: Job) -> Found:
    """The matches in every segment."""
    if len({segment.trails.normalize for segment in segments}) > 1:
        raise InputError("the index mixes builds with and without normalize; build it again")
    width = max((segment.trails.width for segment in segments), default=0)
    if len(query) < width:
        raise InputError(
            f"the query has {len(query)} values, and the index answers those of {width} or more; "
            "use subsequence_search, or build it with a smaller width"
        )

    def search(number: int) -> Found:
        trails, clock, stamps, local, _ = segments[number]
        (starts, offsets), distances = search_trails(trails, query, radius, job)
        last = starts + len(query) - 1
        times = clock.texts(stamps[starts], local[starts]), clock.texts(stamps[last], local[last])
        series = owners_of(offsets).astype(np.int64) + 1
        return Found(np.full(len(starts), number + 1), series, *times, distances)

    none = Found(np.empty(0, np.int64), np.empty(0, np.int64), [], [], np.empty(0))
    numbers, series, starts, ends, distances = zip(
        none, *job.map(search, range(len(segments))), strict=True
    )
    times = list(itertools.chain(*starts)), list(itertools.chain(*ends))
    return Found(np.concatenate(numbers), np.concatenate(series), *times, np.concatenate(distances))


def decode(segment: Segment) -> Indexed:
    """A segment, checked so that no kernel can index outside it."""
    meta = segment.meta
    width, normalize = meta.get("width", 0), meta.get("normalize", 0)
    require(
        type(width) is int and 0 < width <= _LONGEST_SERIES and type(normalize) is bool, "its width"
    )
    clock = Clock(meta.get("unit", ""), meta.get("decimals", 0), bool(meta.get("zoned")))
    sane_decimals = type(clock.decimals) is int and abs(clock.decimals) < 300
    require(clock.unit in UNITS and sane_decimals, "its clock")
    columns = meta.get("columns", [])
    require(isinstance(columns, list) and list(map(type, columns)) == [str, str], "its columns")

    def own(name: str, dtype: type[np.generic], ndim: int = 1) -> Array:
        # A read-only array would compile every kernel a second time.
        return segment.array(name, dtype, ndim).copy()

    values, corners = own("values", np.float64), own("corners", np.float64, 2)
    offsets, starts, stops = (own(name, np.int64) for name in ("offsets", "starts", "stops"))
    stamps, local = segment.array("stamps", np.int64), segment.array("local", np.bool_)
    require(len(stamps) == len(local) == len(values), "its times")
    require(len(offsets) > 1 and offsets[0] == 0 and offsets[-1] == len(values), "offsets")
    require((offsets[1:] >= offsets[:-1]).all(), "offsets")
    require(len(starts) == len(stops) and corners.shape == (len(starts), 2 * FEATURES), "boxes")
    edges = np.concatenate([[0], np.column_stack([starts, stops]).ravel(), [len(values)]])
    require((edges[1:] >= edges[:-1]).all() and (starts < stops).all(), "boxes")
    trails = Trails(values, offsets, width, normalize, starts, stops, corners)
    return Indexed(trails, clock, stamps, local, columns)
