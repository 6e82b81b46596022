"""The segments of a stored vector index: pages, with the ids of their rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints, Ragged
from dmsql_udfs.runtime.arrow import to_bytes, validity
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.segment import Segment, pack, require
from dmsql_udfs.similarity.pages import PAGE, PER_WORD, Pages, build_pages, search_pages
from dmsql_udfs.similarity.vectors import Vectors, vectors

_METRICS = ("euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine")


class Settings(NamedTuple):
    """What all the segments of an index share."""

    metric: str
    p: float
    features: tuple[str, ...]
    width: int


class Stored(NamedTuple):
    """A decoded segment. Its rows ascend by id."""

    settings: Settings
    pages: Pages
    ids: Ragged
    """As text."""
    keys: Ragged
    """Bytes that sort as the ids do."""
    has_id: Flags


def build_segment(
    points: Floats, ids: pa.Array, keys: pa.Array, settings: Settings, job: Job
) -> bytes:
    """One segment, from points that ascend by key."""
    arrays = build_pages(points, vectors(points, settings.metric, settings.p), job)._asdict()
    for name, (content, offsets) in {"id": to_bytes(ids), "key": to_bytes(keys)}.items():
        arrays |= {f"{name}_bytes": content[: offsets[-1]], f"{name}_offsets": offsets}
    return pack(arrays | {"has_id": validity(ids)}, settings._asdict())


def decode(segment: Segment) -> Stored:
    """A segment, once every size and position in it is known to be safe."""
    metric, p, features, width = (segment.meta.get(name) for name in Settings._fields)
    require(metric in _METRICS, "its metric")
    require(isinstance(p, float) and 1 <= p < math.inf, "its metric")
    require(isinstance(features, list) and all(isinstance(n, str) for n in features), "features")
    require(isinstance(width, int) and width > 0, "its width")
    settings = Settings(metric, p, tuple(features), width)  # type: ignore[arg-type]
    is_single = getattr(segment.arrays.get("points"), "dtype", None) == np.float32
    pages = Pages(
        segment.array("points", np.float32 if is_single else np.float64, 2),
        segment.array("divisors", np.float64, 2),
        segment.array("rows", np.int32),
        segment.array("boxes", np.float64, 3),
        segment.array("codes", np.int32, 3),
        segment.array("errors", np.float64),
    )
    count, axes = len(pages.rows), 3 if metric == "haversine" else settings.width
    size = -(-count // PAGE)
    shapes = [(count, axes), (count * (metric == "cosine"), 2), (count,)]
    shapes += [(size, 2, axes), (size, -(-axes // PER_WORD), PAGE), (size,)]
    require([array.shape for array in pages] == shapes, "a shape")
    require(((pages.rows >= 0) & (pages.rows < count)).all(), "rows")
    ids, keys = (
        Ragged(
            segment.array(f"{name}_bytes", np.uint8).data,
            segment.array(f"{name}_offsets", np.int64),
        )
        for name in ("id", "key")
    )
    has_id = segment.array("has_id", np.bool_)
    require(len(ids.offsets) - 1 == len(keys.offsets) - 1 == len(has_id) == count, "an id")
    return Stored(settings, pages, ids, keys, has_id)


def settings_of(segments: Sequence[Stored]) -> Settings:
    """The settings of an index that has a segment."""
    if len({segment.settings for segment in segments}) > 1:
        raise InputError("the index mixes builds with different features or metrics")
    return segments[0].settings


def search_segments(
    segments: Sequence[Stored], query: Vectors, k: int, radius: float, job: Job
) -> tuple[list[str | None], Floats]:
    """The ids and distances of the k nearest rows within `radius`, with ties by id."""
    bound, point = np.array([radius]), query.points[0]
    found = job.map(lambda own: search_pages(own.pages, query.rule, point, k, bound), segments)
    matches: list[tuple[float, bytes, bytes, bool]] = []
    for segment, (rows, distances) in zip(segments, found, strict=True):
        near = distances <= bound[0]
        rows, distances = rows[near], distances[near]
        keys, ids = _at(segment.keys, rows), _at(segment.ids, rows)
        matches += zip(distances.tolist(), keys, ids, segment.has_id[rows].tolist(), strict=True)
    best = sorted(matches)[:k]
    names = [name.decode(errors="replace") if has_id else None for _, _, name, has_id in best]
    return names, np.array([match[0] for match in best], np.float64)


def _at(strings: Ragged, rows: Ints) -> list[bytes]:
    spans = zip(strings.offsets[rows].tolist(), strings.offsets[rows + 1].tolist(), strict=True)
    return [bytes(strings.values[start:stop]) for start, stop in spans]
