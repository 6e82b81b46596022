"""Dense integer codes for ids, items and categories of any type."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Ints, offsets_of
from dmsql_udfs.runtime.arrow import is_list, to_arrow, to_numpy, to_ragged, validity
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.strings import number_strings

_BLOCK = 1 << 18


class Codes(NamedTuple):
    """Equal values share a code, and codes ascend with the values, from 0."""

    codes: list[Ints]
    """One int32 array for each encoded column; -1 stands for NULL."""
    examples: Ints
    """For each code, an index of its value in the columns laid end to end."""


def encode(columns: Sequence[pa.Array], job: Job) -> Codes:
    """Number the distinct values of several columns together. Text is compared by its bytes."""
    columns = _of_one_type(columns)
    starts = offsets_of([len(column) for column in columns])
    codes = np.empty(starts[-1], np.int32)
    blocks = [
        (column.slice(first, _BLOCK), start + first)
        for column, start in zip(columns, starts.tolist(), strict=False)
        for first in range(0, len(column), _BLOCK)
    ]
    span = _dense_span(blocks, len(codes), job)
    if span is None:
        examples = _encode_by_hashing(columns, codes, job)
    else:
        examples = _encode_by_table(blocks, span, codes, job)
    if any(column.null_count for column in columns):
        codes[~np.concatenate([validity(column) for column in columns])] = -1
    return Codes(list(np.split(codes, starts[1:-1])), examples)


def _of_one_type(columns: Sequence[pa.Array]) -> list[pa.Array]:
    if len({column.type for column in columns}) > 1 or _has_mixed_dictionaries(columns):
        columns = [_without_dictionary(column) for column in columns]
        schemas = [pa.schema([("value", column.type)]) for column in columns]
        try:
            kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            columns = [column.cast(kind) for column in columns]
        except (pa.ArrowTypeError, pa.ArrowInvalid):
            types = " and ".join(dict.fromkeys(str(column.type) for column in columns))
            raise InputError(f"can't match values of types {types}; cast them to one") from None
    if pa.types.is_nested(columns[0].type):
        return _ranked_nested(columns)
    return [_hashable(column) for column in columns]


def _has_mixed_dictionaries(columns: Sequence[pa.Array]) -> bool:
    first = columns[0]
    if not pa.types.is_dictionary(first.type):
        return False
    return any(not column.dictionary.equals(first.dictionary) for column in columns[1:])


def _without_dictionary(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _hashable(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return column.indices
    if pa.types.is_floating(kind):
        # SQL has one zero and one NaN, whatever their bits.
        values = to_numpy(column) + 0.0
        return to_arrow(np.where(np.isnan(values), np.nan, values), validity(column))
    if pa.types.is_interval(kind):
        months, days, nanoseconds = (np.array(part) for part in _interval_parts(column))
        return to_arrow(
            (months * 30 + days) * 86_400 * 10**6 + nanoseconds // 1000, validity(column)
        )
    return column


def _interval_parts(column: pa.Array) -> list[list[int]]:
    values = [value or (0, 0, 0) for value in column.to_pylist()]
    return [[value[part] for value in values] for part in range(3)]


def _ranked_nested(columns: Sequence[pa.Array]) -> list[pa.Array]:
    """Structs and lists as bytes that sort as they do: the big-endian codes of their parts."""
    whole = pa.concat_arrays(columns)
    if is_list(whole.type):
        values, offsets = to_ragged(whole)
        parts = encode([values], Job()).codes[0]
    elif pa.types.is_struct(whole.type):
        parts = np.column_stack([encode([field], Job()).codes[0] for field in whole.flatten()])
        offsets = np.arange(len(whole) + 1) * whole.type.num_fields
    else:
        raise InputError(f"values of type {whole.type} can't be ids or items; cast them to text")
    buffers = [None, pa.py_buffer(offsets * 4), pa.py_buffer(parts.astype(">u4").tobytes())]
    keys = to_arrow(pa.Array.from_buffers(pa.large_binary(), len(whole), buffers), validity(whole))
    starts = offsets_of([len(column) for column in columns]).tolist()
    return [keys.slice(start, len(column)) for column, start in zip(columns, starts, strict=False)]


def _dense_span(blocks: list[tuple[pa.Array, int]], count: int, job: Job) -> range | None:
    """The range of integers that a look-up table would cover, if it is small enough."""
    if not blocks or blocks[0][0].type == pa.uint64() or not pa.types.is_integer(blocks[0][0].type):
        return None
    if any(block.null_count for block, _ in blocks):
        return None
    ends = job.map(lambda block: (to_numpy(block[0]).min(), to_numpy(block[0]).max()), blocks)
    low, high = int(min(low for low, _ in ends)), int(max(high for _, high in ends))
    return range(low, high + 1) if high - low <= 2 * count + 1024 else None


def _encode_by_table(
    blocks: list[tuple[pa.Array, int]], span: range, codes: Ints, job: Job
) -> Ints:
    seen = np.zeros(len(span), np.bool_)

    def mark(block: tuple[pa.Array, int]) -> None:
        values, start = block
        slots = codes[start : start + len(values)]
        np.subtract(to_numpy(values), span.start, out=slots, dtype=np.int64, casting="unsafe")
        _mark(slots, seen)

    job.map(mark, blocks)
    ranks = np.cumsum(seen, dtype=np.int32) - np.int32(1)
    return _renumbered(codes, ranks, int(ranks[-1]) + 1, job)


def _encode_by_hashing(columns: list[pa.Array], codes: Ints, job: Job) -> Ints:
    if all(column.null_count == len(column) for column in columns):
        return np.empty(0, np.int64)
    if len(codes) > _BLOCK and columns[0].type in (pa.string(), pa.large_string()):
        ranks = number_strings(columns, codes, job)
        return _renumbered(codes, ranks, len(ranks), job)
    encoded = pc.dictionary_encode(pa.chunked_array(columns))
    start = 0
    for chunk in encoded.chunks:
        slots = codes[start : start + len(chunk)]
        slots[:] = to_numpy(chunk.indices)
        if chunk.null_count:
            slots[~validity(chunk.indices)] = -1
        start += len(chunk)
    order = to_numpy(pc.sort_indices(encoded.chunks[-1].dictionary))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return _renumbered(codes, ranks, len(order), job)


def _renumbered(codes: Ints, ranks: Ints, count: int, job: Job) -> Ints:
    examples = np.empty(count, np.int64)
    seen = np.zeros(count, np.bool_)
    job.blocks(lambda a, b: _renumber(codes, a, b, ranks, seen, examples), len(codes), _BLOCK)
    return examples


@kernel
def _mark(slots: Ints, seen: Array) -> None:
    for slot in slots:
        # Reading first keeps threads from fighting over cache lines.
        if not seen[slot]:
            seen[slot] = True


@kernel
def _renumber(codes: Ints, start: int, stop: int, ranks: Ints, seen: Array, examples: Ints) -> None:
    for index in range(start, stop):
        if codes[index] >= 0:
            code = ranks[codes[index]]
            codes[index] = code
            if not seen[code]:
                seen[code] = True
                examples[code] = index
