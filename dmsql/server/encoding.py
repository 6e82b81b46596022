"""Rows as DataRow messages, a whole column at a time.

DuckDB does most of the work, on its own threads: `projection` turns each value into its text, or
into the integers of its binary form. `data_rows` then puts the bytes together with Arrow.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql.engine.sql import commas
from dmsql.server import pg_types as pg
from dmsql.server import wire
from dmsql_udfs.runtime.arrays import Array, Ragged, offsets_of
from dmsql_udfs.runtime.arrow import to_arrow, to_bytes, to_numpy, to_ragged, validity


class Column(NamedTuple):
    """A column of a result."""

    name: str
    duckdb_type: str
    binary: bool = False

    @property
    def type(self) -> pg.Type:
        """What it is sent as."""
        return pg.sent_as(self.duckdb_type)


# In these templates, @ is the value.
_FLOAT_TEXT = """CASE WHEN isfinite(@) THEN @::VARCHAR WHEN isnan(@) THEN 'NaN'
    WHEN @ > 0 THEN 'Infinity' WHEN @ < 0 THEN '-Infinity' END"""
_DATED_TEXT = """CASE WHEN @ < DATE '0001-01-02' AND contains(@::VARCHAR, '(BC)')
    THEN replace(@::VARCHAR, ' (BC)', '') || ' BC' ELSE @::VARCHAR END"""
_TEXT = {
    pg.BOOL: "CASE WHEN @ THEN 't' WHEN NOT @ THEN 'f' END",
    pg.BYTEA: r"'\x' || lower(hex(@))",
    pg.FLOAT4: _FLOAT_TEXT,
    pg.FLOAT8: _FLOAT_TEXT,
    pg.JSON: "to_json(@)::VARCHAR",
    pg.DATE: _DATED_TEXT,
    pg.TIME: "@::TIME::VARCHAR",
    pg.TIMESTAMP: _DATED_TEXT.replace("@", "@::TIMESTAMP"),
    pg.TIMESTAMPTZ: _DATED_TEXT.replace("@", "@::TIMESTAMPTZ"),
    pg.INTERVAL: "replace(@::VARCHAR, 'month', 'mon')",
}
_ELEMENT_TEXT = r"""CASE WHEN @ IS NULL THEN 'NULL'
    WHEN regexp_matches(@, '^$|^(?i:null)$|[{},"\\\s\v]')
    THEN '"' || replace(replace(@, '\', '\\'), '"', '\"') || '"' ELSE @ END"""

_MICROS_BINARY = """CASE WHEN isfinite(@) THEN epoch_us(@) - 946684800000000
    WHEN @ = 'infinity' THEN 9223372036854775807
    WHEN @ = '-infinity' THEN -9223372036854775808 END::BIGINT"""
_CLOCK = "hour(@) * 3600000000 + minute(@) * 60000000 + microsecond(@)"
_BINARY = {
    pg.BOOL: "@::TINYINT",
    pg.BYTEA: "@",
    pg.INT2: "@::SMALLINT",
    pg.INT4: "@::INTEGER",
    pg.INT8: "@::BIGINT",
    pg.FLOAT4: "@",
    pg.FLOAT8: "@",
    pg.UUID: "@::BLOB",
    pg.DATE: """CASE WHEN isfinite(@) THEN @ - DATE '2000-01-01'
        WHEN @ = 'infinity' THEN 2147483647 WHEN @ = '-infinity' THEN -2147483648 END::INTEGER""",
    pg.TIME: _CLOCK.replace("@", "@::TIME"),
    pg.TIMETZ: f"{{'micros': {_CLOCK}, 'west': -timezone(@)::INTEGER}}",
    pg.TIMESTAMP: _MICROS_BINARY.replace("@", "@::TIMESTAMP"),
    pg.TIMESTAMPTZ: _MICROS_BINARY.replace("@", "@::TIMESTAMPTZ"),
    pg.INTERVAL: f"""{{'micros': {_CLOCK}, 'days': day(@)::INTEGER,
        'months': (year(@) * 12 + month(@))::INTEGER}}""",
}

_NOTHING = to_arrow([b""])[0]
_NEGATIVE = 0x4000


def projection(columns: Sequence[Column]) -> str:
    """The select list whose result `data_rows` takes."""
    return commas(
        f"{_prepared(column.type, column.binary, f'#{number}')} AS c{number}"
        for number, column in enumerate(columns, 1)
    )


def _prepared(kind: pg.Type, binary: bool, value: str) -> str:
    if kind.element:
        each = f"list_transform({value}, lambda e: {_prepared(kind.element, binary, 'e')})"
        if binary:
            return each
        quoted = f"list_transform({each}, lambda t: {_ELEMENT_TEXT.replace('@', 't')})"
        return f"'{{' || array_to_string({quoted}, ',') || '}}'"
    template = _BINARY[kind] if binary and kind in _BINARY else _TEXT.get(kind, "@::VARCHAR")
    return template.replace("@", value)


def data_rows(batch: pa.RecordBatch, columns: Sequence[Column]) -> pa.Array:
    """A DataRow message for each row."""
    count = len(batch)
    lengths = np.full(count, 6 + 4 * len(columns), ">i4")
    parts: list[Array | pa.Array] = [np.full(count, b"D"), lengths]
    parts.append(np.full(count, len(columns), ">i2"))
    for array, column in zip(batch.columns, columns, strict=True):
        if pa.types.is_primitive(array.type) and not array.null_count:
            values = to_numpy(array).byteswap()
            sizes = np.full(count, values.itemsize)
        else:
            values = _encoded(array, column.type, column) if column.binary else _as_bytes(array)
            sizes = _sizes(values)
        lengths += np.maximum(sizes, 0)
        parts += [sizes.astype(">i4"), values]
    # Joining costs by the piece, so neighbours of a fixed size become one piece first.
    pieces = []
    for is_fixed, run in itertools.groupby(parts, lambda part: isinstance(part, np.ndarray)):
        neighbours = list(run)
        pieces += [_packed(np.rec.fromarrays(neighbours))] if is_fixed else neighbours
    return _concatenated(pieces, nulls="replace")


def _encoded(array: pa.Array, kind: pg.Type, column: Column) -> pa.Array:
    if kind.element:
        elements, offsets = to_ragged(array)
        values = _encoded(elements, kind.element, column)
        return to_arrow(_arrays(values, offsets, kind.element), validity(array))
    if kind is pg.NUMERIC:
        if column.duckdb_type.startswith("BIGNUM"):  # of any length, so unfit for a matrix
            texts = array.to_pylist()
            return _as_bytes(to_arrow([text and wire.numeric_as_binary(text) for text in texts]))
        return _numerics(array, *pg.digits_of(column.duckdb_type))
    return _big_endian(array)


def _big_endian(array: pa.Array) -> pa.Array:
    if pa.types.is_struct(array.type):
        return _concatenated([_big_endian(field) for field in array.flatten()], nulls="emit_null")
    if pa.types.is_primitive(array.type):
        return _packed(to_numpy(array).byteswap(), like=array)
    return _as_bytes(array)


def _arrays(values: pa.Array, offsets: Array, element: pg.Type) -> pa.Array:
    """A header of dimensions, flags and element type; size and lower bound; then the elements."""
    items = _concatenated([_packed(_sizes(values).astype(">i4")), values], nulls="replace")
    counts = np.diff(offsets)
    header = np.ones((len(counts), 5), ">i4")
    header[:, 0] = counts > 0
    header[:, 1] = np.diff(offsets_of(~validity(values))[offsets]) > 0
    header[:, 2], header[:, 3] = element.oid, counts
    keep = (np.arange(5) < 3) | (counts > 0)[:, None]
    body = pc.binary_join(to_arrow(Ragged(items, offsets)), _NOTHING)
    return _concatenated([_kept(header, keep), body], nulls="replace")


def _numerics(texts: pa.Array, precision: int, scale: int) -> pa.Array:
    """A header of digit count, weight, sign and scale; then base-10000 digits, less outer zeros."""
    count, whole_groups = len(texts), max(1, -(-(precision - scale) // 4))
    groups = whole_groups + -(-scale // 4)
    content, offsets = to_bytes(texts)
    content = np.append(content, np.uint8(0))  # so that a NULL at the end has a byte to point at
    is_negative = content[offsets[:-1]] == ord("-")
    first, point = offsets[:-1] + is_negative, offsets[1:] - scale - (scale > 0)
    digits = np.zeros((groups, count), np.int16)
    for place in range(scale - precision, scale):  # -1 is the units, and 0 the tenths
        at = point + place + (place >= 0)
        figures = (content.take(at, mode="clip") - ord("0")) * (at >= first)
        digits[whole_groups + place // 4] += figures * np.int16(10 ** (3 - place % 4))
    started, goes_on = digits > 0, digits > 0
    for group in range(1, groups):
        started[group] |= started[group - 1]
        goes_on[-group - 1] |= goes_on[-group]
    significant = started & goes_on
    fields = np.empty((count, 4 + groups), ">i2")
    fields[:, 0] = sizes = significant.sum(axis=0)
    fields[:, 1] = (started.sum(axis=0) + whole_groups - groups - 1) * started[-1]
    fields[:, 2], fields[:, 3], fields[:, 4:] = is_negative * _NEGATIVE, scale, digits.T
    keep = np.ones(fields.shape, bool)
    keep[:, 4:] = significant.T
    return to_arrow(_binary(fields[keep], offsets_of(8 + 2 * sizes)), validity(texts))


def _sizes(values: pa.Array) -> Array:
    """The bytes in each value, and -1 for NULL."""
    sizes = np.diff(to_bytes(values).offsets)
    return np.where(validity(values), sizes, -1) if values.null_count else sizes


def _as_bytes(array: pa.Array) -> pa.Array:
    return array.cast(pa.large_binary())


def _packed(values: Array, like: pa.Array | None = None) -> pa.Array:
    """The bytes of each element, NULL where `like` is."""
    packed = _binary(values, np.arange(len(values) + 1) * values.itemsize)
    return to_arrow(packed, validity(like)) if like is not None and like.null_count else packed


def _kept(matrix: Array, keep: Array) -> pa.Array:
    """The bytes of the chosen cells of each row."""
    return _binary(matrix[keep], offsets_of(keep.sum(axis=1)) * matrix.itemsize)


def _binary(content: Array, offsets: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content.view(np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def _concatenated(parts: Sequence[pa.Array], *, nulls: str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _NOTHING, null_handling=nulls)
