"""Integers of up to 128 bits in numpy. One wider than 64 bits is a `WIDE` record."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dmsql_udfs.rasters.ptrees import Span
from dmsql_udfs.runtime.arrays import Array, Flags
from dmsql_udfs.runtime.arrow import to_arrow, to_numpy

WIDE = np.dtype([("low", "<u8"), ("high", "<i8")])


def from_arrow(column: pa.Array) -> Array:
    """The values of an integer or BOOLEAN column. What stands under a NULL is arbitrary."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column).view(np.uint8)
    if column.type.byte_width == WIDE.itemsize:
        return np.frombuffer(column.buffers()[1], WIDE, len(column), column.offset * WIDE.itemsize)
    return to_numpy(column)


def from_python(values: Sequence[int]) -> Array:
    """Python's integers as `WIDE` records."""
    return np.array([(value % 2**64, value >> 64) for value in values], WIDE)


def to_hugeints(values: Array, valid: Flags | None = None) -> pa.Array:
    """`WIDE` records as the Arrow array that DuckDB reads as HUGEINT."""
    validity = None if valid is None else to_arrow(valid).buffers()[1]
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))]
    return pa.Array.from_buffers(pa.decimal128(38, 0), len(values), buffers)


def octet(values: Array, index: int) -> Array:
    """One byte of each value, from 0 for the lowest."""
    return values.view(np.uint8).reshape(len(values), -1)[:, index]


def span_of(values: Array) -> Span | None:
    """The least and the greatest value, if there is any."""
    if len(values) == 0:
        return None
    if values.dtype != WIDE:
        return Span(int(values.min()), int(values.max()))
    ends = []
    for extreme in (np.min, np.max):
        high = extreme(values["high"])
        ends.append(int(high) << 64 | int(extreme(values["low"][values["high"] == high])))
    return Span(*ends)
