"""The kernel of `profile`: from Arrow columns of any type to their figures."""

from typing import Any

import numpy as np
import pyarrow as pa

from dmsql.engine import numeric
from dmsql.engine.rows import Answer, Rows
from dmsql.engine.sql import identifier
from dmsql_udfs.errors import InputError
from dmsql_udfs.prepare.summary import Spread, spread
from dmsql_udfs.runtime.arrays import Array
from dmsql_udfs.runtime.arrow import nan_as_null, to_numpy, validity
from dmsql_udfs.runtime.job import Job

_INTEGERS = "count", "nulls", "distinct_count", "min", "max", "mode"


def summarise_columns(rows: Rows) -> Answer:
    """A row for each field of `columns`. `min`, `max` and `mode` are positions for `fetch`."""
    table = rows.column("columns")
    names = table.type.names if len(rows) else []
    summaries = rows.job.map(lambda name: _summary(table.field(name), name, rows.job), names)
    figures: dict[str, Any] = {"column_name": names}
    for name in _INTEGERS:
        figures[name] = np.array([summary[name] for summary in summaries], np.int64)
    for name in Spread._fields:
        figures[name] = nan_as_null(np.array([summary[name] for summary in summaries], float))
    return rows.produced(**figures)


def _summary(column: pa.Array, name: str, job: Job) -> dict[str, float]:
    present = np.flatnonzero(validity(column)) if column.null_count else None
    keys = _sort_keys(column, name, job)
    distinct, counts = np.unique(keys if present is None else keys[present], return_counts=True)
    summary: dict[str, float] = {
        "count": len(column) - column.null_count,
        "nulls": column.null_count,
        "distinct_count": len(distinct),
        **dict.fromkeys(["min", "max", "mode"], 0),
        **dict.fromkeys(Spread._fields, np.nan),
    }
    if len(distinct) == 0:
        return summary
    for figure, index in {"min": 0, "max": -1, "mode": int(counts.argmax())}.items():
        holds = np.isnan(keys) if np.isnan(distinct[index]) else keys == distinct[index]
        found = holds.argmax() if present is None else present[holds[present].argmax()]
        summary[figure] = int(found) + 1
    if pa.types.is_decimal(column.type):
        distinct, counts = np.unique(numeric.vector(column, present, name), return_counts=True)
    if numeric.is_numeric(column.type):
        summary |= spread(distinct.astype(float, copy=False), counts)._asdict()
    return summary


def _sort_keys(column: pa.Array, name: str, job: Job) -> Array:
    """Numbers that are equal, and ordered, as the column's values are."""
    kind = column.type
    if column.null_count == len(column):
        return np.zeros(len(column))
    if pa.types.is_decimal(kind) and kind.precision <= 15:
        return numeric.vector(column, None, name)
    if pa.types.is_primitive(kind) and kind.bit_width <= 64:
        return to_numpy(column)
    from dmsql_udfs.runtime.codes import encode

    if pa.types.is_map(kind):
        column = column.view(pa.list_(kind.field(0)))
    try:
        return encode([column], job).codes[0]
    except InputError:
        raise InputError(
            f"the values of column {identifier(name)} can't be compared; "
            "cast it to text, or name the others in columns"
        ) from None
