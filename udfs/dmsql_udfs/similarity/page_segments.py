"""The segments of a stored vector index: pages, with the ids of their rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints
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
    id_bytes: Array
    id_offsets: Ints
    has_id: Flags

    def id_of(self, row: int) -> str | None:
        """A row's id as text."""
        content = self.id_bytes[self.id_offsets[row] : self.id_offsets[row + 1]].tobytes()
        return content.decode(errors="replace") if self.has_id[row] else None


def build_segment(points: Floats, ids: pa.Array, settings: Settings, job: Job) -> bytes:
    """One segment of points that ascend by id. The ids are text."""
    pages = build_pages(points, vectors(points, settings.metric, settings.p), job)
    content, offsets = to_bytes(ids)
    named = {"id_bytes": content[: offsets[-1]], "id_offsets": offsets, "has_id": validity(ids)}
    return pack(pages._asdict() | named, settings._asdict())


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
    offsets, has_id = segment.array("id_offsets", np.int64), segment.array("has_id", np.bool_)
    require(len(offsets) - 1 == len(has_id) == count, "its ids")
    return Stored(settings, pages, segment.array("id_bytes", np.uint8), offsets, has_id)


def settings_of(segments: Sequence[Stored]) -> Settings:
    """The settings of an index that has a segment."""
    if len({segment.settings for segment in segments}) > 1:
        raise InputError("the index mixes builds with different features or metrics")
    return segments[0].settings


def search_segments(
    segments: Sequence[Stored], query: Vectors, k: int, radius: float, job: Job
) -> tuple[list[str | None], Floats]:
    """The ids and distances of the k nearest rows within `radius`, and perhaps of some that tie."""
    bound, point = np.array([radius]), query.points[0]
    found = job.map(lambda own: search_pages(own.pages, query.rule, point, k, bound), segments)
    distances = np.concatenate([near for _, near in found])
    limit = np.partition(distances, k - 1)[k - 1] if len(distances) > k else math.inf
    ids = [
        segment.id_of(row)
        for segment, (rows, near) in zip(segments, found, strict=True)
        for row in rows[near <= limit].tolist()
    ]
    return ids, distances[distances <= limit]
