"""Conversion between Arrow and numpy.

`pa.array`, `pa.scalar` and `Array.to_numpy` import pandas wherever it is installed, which costs
more than most calls do. These functions work on the buffers instead.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Flags, Ints, Ragged, offsets_of

_OFFSETS: dict[pa.DataType, np.dtype[Any]] = {
    **dict.fromkeys([pa.string(), pa.binary()], np.dtype(np.int32)),
    **dict.fromkeys([pa.large_string(), pa.large_binary()], np.dtype(np.int64)),
}


def to_numpy(array: pa.Array) -> Array:
    """The values of a fixed-width array, read-only. What stands under a NULL is arbitrary."""
    dtype, count = _dtype_of(array.type), len(array)
    if dtype == np.bool_:
        return _unpack_bits(array.buffers()[1], array.offset, count)
    if count == 0:
        return np.empty(0, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, count, array.offset * dtype.itemsize)
    # numba compiles once per writability, and Arrow's buffers come in both kinds.
    values.flags.writeable = False
    return values


def validity(array: pa.Array) -> Flags:
    """True where the array is not NULL."""
    if array.null_count in (0, len(array)):
        return np.full(len(array), array.null_count == 0)
    return _unpack_bits(array.buffers()[0], array.offset, len(array))


def is_list(kind: pa.DataType) -> bool:
    """Whether a type is DuckDB's LIST or ARRAY, in any of Arrow's layouts."""
    layouts = pa.ListType, pa.LargeListType, pa.FixedSizeListType
    return isinstance(kind, (*layouts, pa.ListViewType, pa.LargeListViewType))


def is_text(kind: pa.DataType) -> bool:
    """Whether a type is DuckDB's VARCHAR or ENUM."""
    return pa.types.is_dictionary(kind) or kind in (pa.string(), pa.large_string())


def to_ragged(array: pa.Array) -> Ragged:
    """The Arrow values and numpy offsets of a list array. A NULL list is empty."""
    lengths = array.value_lengths()
    return Ragged(array.flatten(), offsets_of(np.where(validity(lengths), to_numpy(lengths), 0)))


def to_bytes(array: pa.Array) -> Ragged:
    """The UTF-8 or binary content of each value, as bytes and offsets into them."""
    content, starts = bytes_in_place(array)
    return Ragged(content, starts.astype(np.int64, copy=False))


def bytes_in_place(array: pa.Array) -> Ragged:
    """As `to_bytes`, with offsets of the width that Arrow has."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if array.type not in _OFFSETS:
        array = array.cast(pa.large_binary())
    dtype, (_, offsets, content) = _OFFSETS[array.type], array.buffers()
    starts = np.frombuffer(offsets, dtype, len(array) + 1, array.offset * dtype.itemsize)
    return Ragged(np.frombuffer(content or b"", np.uint8), starts)


def to_arrow(values: Any, valid: Flags | None = None) -> pa.Array:
    """An Arrow array, NULL where `valid` is false.

    Takes an Arrow array, a numpy array (a matrix gives a list per row), a `Ragged`, a dict of
    these (a struct), or a list of `str` or `bytes` in which `None` is NULL.
    """
    if isinstance(values, pa.Array):
        return values if valid is None else values.take(to_arrow(np.arange(len(valid)), valid))
    if isinstance(values, dict):
        fields = [to_arrow(field) for field in values.values()]
        return to_arrow(pa.StructArray.from_arrays(fields, list(values)), valid)
    if isinstance(values, Ragged):
        child = to_arrow(values.values)
        buffers = [_pack_bits(valid), _buffer(values.offsets.astype(np.int64, copy=False))]
        rows = len(values.offsets) - 1
        return pa.Array.from_buffers(pa.large_list(child.type), rows, buffers, children=[child])
    if not isinstance(values, np.ndarray):
        return to_arrow(_from_strings(values), valid)
    if values.ndim == 2:
        offsets = np.arange(len(values) + 1) * values.shape[1]
        return to_arrow(Ragged(values.reshape(-1), offsets), valid)
    content = _pack_bits(values) if values.dtype == np.bool_ else _buffer(values)
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [_pack_bits(valid), content])


def nan_as_null(values: Array) -> pa.Array:
    """An Arrow array that is NULL where the floats are NaN."""
    return to_arrow(values, ~np.isnan(values))


def take(array: pa.Array, indices: Ints) -> pa.Array:
    """The values at `indices`, and NULL where an index is negative."""
    present = indices >= 0
    return array.take(to_arrow(indices, None if present.all() else present))


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one array."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    try:
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowCapacityError):
        raise InputError("a column holds over 2 GB of text or 2 billion list elements") from None


def plain(array: pa.Array) -> pa.Array:
    """The same values without the view and extension layouts that DuckDB's settings can choose."""
    kind = array.type
    if _is_plain(kind):
        return array
    if isinstance(kind, pa.BaseExtensionType):
        storage = plain(array.storage)
        return storage.cast(pa.bool_()) if kind.extension_name == "arrow.bool8" else storage
    if pa.types.is_struct(kind):
        fields = {field.name: plain(v) for field, v in zip(kind, array.flatten(), strict=True)}
        return to_arrow(fields, validity(array))
    if is_list(kind):
        values, offsets = to_ragged(array)
        return to_arrow(Ragged(plain(values), offsets), validity(array))
    return array.cast(pa.large_string() if kind == pa.string_view() else pa.large_binary())


@lru_cache(maxsize=256)
def _is_plain(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType | pa.ListViewType | pa.LargeListViewType):
        return False
    if kind in (pa.string_view(), pa.binary_view()):
        return False
    return all(_is_plain(kind.field(index).type) for index in range(kind.num_fields))


@lru_cache(maxsize=256)
def _dtype_of(kind: pa.DataType) -> np.dtype[Any]:
    if pa.types.is_boolean(kind):
        return np.dtype(np.bool_)
    is_unsigned = pa.types.is_unsigned_integer(kind)
    letter = "f" if pa.types.is_floating(kind) else "u" if is_unsigned else "i"
    return np.dtype(f"{letter}{kind.byte_width}")


def _from_strings(values: Sequence[str | bytes | None]) -> pa.Array:
    binary = any(isinstance(value, bytes) for value in values)
    parts = [value.encode() if isinstance(value, str) else value or b"" for value in values]
    buffers = [
        _pack_bits(np.array([value is not None for value in values], np.bool_)),
        _buffer(offsets_of([len(part) for part in parts])),
        pa.py_buffer(b"".join(parts)),
    ]
    kind = pa.large_binary() if binary else pa.large_string()
    return pa.Array.from_buffers(kind, len(parts), buffers)


def _buffer(values: Array) -> pa.Buffer:
    return pa.py_buffer(np.ascontiguousarray(values))


def _pack_bits(flags: Flags | None) -> pa.Buffer | None:
    return None if flags is None else _buffer(np.packbits(flags, bitorder="little"))


def _unpack_bits(buffer: pa.Buffer | None, offset: int, count: int) -> Flags:
    packed = np.frombuffer(buffer or b"", np.uint8)[offset // 8 :]
    bits = np.unpackbits(packed, count=offset % 8 + count, bitorder="little")
    return bits[offset % 8 :].view(np.bool_)
