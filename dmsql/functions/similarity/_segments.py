"""The kernels of `vector_index` and `vector_search`."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql.engine import numeric
from dmsql.engine.rows import Answer, Rows
from dmsql.engine.segment_cache import segments_of
from dmsql.functions.similarity import _query_rows
from dmsql.functions.similarity.metrics import Metric
from dmsql.functions.similarity.query import Query, unequal_widths, unusable_query
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Floats
from dmsql_udfs.runtime.arrow import is_list, to_arrow, to_numpy, to_ragged
from dmsql_udfs.runtime.job import UNLIMITED
from dmsql_udfs.similarity import page_segments
from dmsql_udfs.similarity.page_segments import Settings
from dmsql_udfs.similarity.vectors import usable, vectors

SEGMENT_CELLS = 1 << 24
"""About how many coordinates go into one segment."""


def built(rows: Rows, metric: Metric) -> Answer:
    """The segments of an index of these rows."""
    features, ids, keys = (rows.column(name) for name in ("features", "id", "key"))
    order = to_numpy(pc.sort_indices(keys)).astype(np.int64)
    cells = sum(len(to_ragged(f).values if is_list(f.type) else f) for f in features.flatten())
    rows.job.reserve(10 * cells + 20 * len(rows), "the index", "build it in parts")
    widths: set[int] = set()

    def segment(start: int, stop: int) -> tuple[bytes, int] | None:
        own = features.take(to_arrow(order[start:stop]))
        points = numeric.matrix(own, None, "features", np.float64, rows.job)
        kept = np.flatnonzero(usable(points, metric.name))
        if not len(kept):
            return None
        widths.add(points.shape[1])
        settings = Settings(metric.name, metric.p, tuple(features.type.names), points.shape[1])
        points = points if len(kept) == len(points) else points[kept]
        chosen = to_arrow(order[start + kept])
        named = ids.take(chosen), keys.take(chosen)
        return page_segments.build_segment(points, *named, settings, rows.job), len(kept)

    size = max(SEGMENT_CELLS * len(rows) // max(cells, 16 * len(rows), 1), 1)
    made = [each for each in rows.job.blocks(segment, len(rows), size) if each]
    numeric.one_length(list(widths), "features hold")
    entries = np.array([count for _, count in made], np.int64)
    return rows.produced(data=[data for data, _ in made], entries=entries)


def searched(
    rows: Rows, query: Query | None, k: int | None, radius: float | None, skip: int
) -> Answer:
    """The k nearest rows after the first `skip`, in the index whose segments these are."""
    segments = [segment.view(page_segments.decode) for segment in segments_of(rows)]
    if not segments:
        return rows.produced(id=[], distance=np.empty(0), rank=np.empty(0, np.int64))
    settings = page_segments.settings_of(segments)
    point = _point(rows, query, settings)
    if not usable(point, settings.metric).all():
        raise InputError(unusable_query(settings.metric))
    if point.shape[1] != settings.width:
        raise InputError(unequal_widths(point.shape[1], settings.width))
    asking = vectors(point, settings.metric, settings.p)
    reach = math.inf if radius is None else radius
    count = min(k + skip, UNLIMITED) if k else UNLIMITED
    ids, distances = page_segments.search_segments(segments, asking, count, reach, rows.job)
    ranks = np.arange(1, len(ids) + 1)
    return rows.produced(id=ids[skip:], distance=distances[skip:], rank=ranks[skip:])


def _point(rows: Rows, query: Query | None, settings: Settings) -> Floats:
    if query is None:
        named = _query_rows.from_table(rows.sides["query_table"])
        parts = _query_rows.in_order(named, settings.features)
        features = pa.StructArray.from_arrays(parts, settings.features)
        return numeric.matrix(features, None, "query_table", np.float64, rows.job)
    values = _query_rows.in_order(query, settings.features) if isinstance(query, dict) else query
    flat = [part for value in values for part in (value if isinstance(value, list) else [value])]
    try:
        return np.array([flat], np.float64)
    except (ValueError, OverflowError):
        raise InputError("query must hold numbers") from None
