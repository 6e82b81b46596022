"""Arrow columns as floating-point arrays, with errors that name the column."""

from typing import Any

import numpy as np
import pyarrow as pa

from dmsql.engine.parameters import shown
from dmsql.engine.sql import identifier
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Floats, Ints, offsets_of
from dmsql_udfs.runtime.arrow import is_list, to_numpy, to_ragged, validity
from dmsql_udfs.runtime.job import Job

_BLOCK_CELLS = 1 << 17


def is_numeric(kind: pa.DataType) -> bool:
    """Whether a type counts as a number. BOOLEAN does, as 0 and 1."""
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests)


def vector(column: pa.Array, order: Ints | None, label: str) -> Floats:
    """The column's values at `order` as a new array, with NaN for NULL."""
    values = values_of(column, label)
    return values.astype(np.float64) if order is None else values[order].astype(float, copy=False)


def matrix(features: pa.Array, order: Ints | None, label: str, dtype: Any, job: Job) -> Floats:
    """The rows at `order` as a new matrix. Each number is a column, and each list several."""
    if isinstance(features, pa.ChunkedArray):
        return _of_batches(features, order, label, dtype, job)
    if pa.types.is_struct(features.type):
        labels = [f"column {identifier(field.name)}" for field in features.type]
        parts = [_part(*part) for part in zip(features.flatten(), labels, strict=True)]
    else:
        parts = [_part(features, label)]
    count = len(features) if order is None else len(order)
    width = sum(part.shape[1] for part in parts)
    result = _new_matrix(count, width, label, dtype, job)

    def fill(start: int, stop: int) -> None:
        first = 0
        for part in parts:
            block = part[start:stop] if order is None else part.take(order[start:stop], axis=0)
            result[start:stop, first : first + part.shape[1]] = block
            first += part.shape[1]

    job.blocks(fill, count, max(_BLOCK_CELLS // max(width, 1), 2048))
    return result


def _of_batches(
    features: pa.ChunkedArray, order: Ints | None, label: str, dtype: Any, job: Job
) -> Floats:
    """As `matrix`, for one column of vectors, without first joining its batches."""
    named = f"column {identifier(features.type.names[0])}"
    parts = job.map(lambda batch: _part(batch.field(0), named), features.chunks)
    batches = zip(parts, features.chunks, strict=True)
    widths = [part.shape[1] for part, batch in batches if batch.field(0).null_count < len(batch)]
    width = one_length(widths, f"{named} holds")
    order = np.arange(len(features)) if order is None else order
    result = _new_matrix(len(order), width, label, dtype, job)
    targets = np.full(len(features), -1)
    targets[order] = np.arange(len(order))
    starts = offsets_of([len(part) for part in parts])

    def fill(index: int) -> None:
        part, own = parts[index], targets[starts[index] : starts[index + 1]]
        values = part if part.shape[1] == width else np.full((len(own), 1), np.nan)
        if own[0] >= 0 and (np.diff(own) == 1).all():
            result[own[0] : own[-1] + 1] = values
        else:
            result[own[own >= 0]] = values[own >= 0]

    job.map(fill, range(len(parts)))
    return result


def _new_matrix(count: int, width: int, label: str, dtype: Any, job: Job) -> Floats:
    job.reserve(count * width * np.dtype(dtype).itemsize, f"the matrix of {label}")
    return np.empty((count, width), dtype)


def one_length(lengths: Any, subject: str) -> int:
    """The length that vectors share, or 0 for none. `subject` starts the refusal of several."""
    width = int(np.max(lengths, initial=0))
    if np.min(lengths, initial=width) < width:
        raise InputError(
            f"{subject} vectors of lengths {np.min(lengths)} and {width}; "
            "they must all have one length"
        )
    return width


def _part(column: pa.Array, label: str) -> Array:
    if not is_list(column.type):
        return values_of(column, label)[:, np.newaxis]
    elements, offsets = to_ragged(column)
    present = validity(column)
    lengths = np.diff(offsets)[present]
    width = one_length(lengths, f"{label} holds")
    vectors = values_of(elements, label).reshape(len(lengths), width)
    if column.null_count == 0:
        return vectors
    padded = np.full((len(column), width), np.nan)
    padded[present] = vectors
    return padded


def values_of(column: pa.Array, label: str) -> Array:
    """The column's values in any numeric type, with NaN for NULL. They may be read-only."""
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    if not is_numeric(column.type):
        example = shown(str(column.drop_null()[0]))
        raise InputError(f"{label} must hold numbers, but holds {example}; cast it or leave it out")
    values = _from_decimal(column) if pa.types.is_decimal(column.type) else to_numpy(column)
    return np.where(validity(column), values, np.nan) if column.null_count else values


def _from_decimal(column: pa.Array) -> Array:
    kind = column.type
    if kind.precision > 15:
        return to_numpy(column.cast(pa.float64()))
    # One exact division gives the double that SQL's cast gives; Arrow's cast can be a bit off.
    units = column.cast(pa.decimal128(kind.precision, kind.scale))
    words = np.frombuffer(units.buffers()[1], np.int64, 2 * len(units), 16 * units.offset)
    scaled: Array = words[::2] / 10.0**kind.scale
    return scaled
