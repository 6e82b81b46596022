"""A leaf's bitmap as one value inside a kernel, so that each operation on it is a vector one.

Written as loops over 16 words, these are unrolled into scalar code, which is several times slower.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from dmsql_udfs.rasters.ptrees import LEAF_WORDS

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LEAF_WORDS)


class _BitmapType(types.Type):  # type: ignore[misc]
    pass


register_model(_BitmapType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_BITMAP = _BitmapType("LeafBitmap")


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    defined: Callable[..., Any] = intrinsic(define)
    return defined


@_operation
def load(typing_context: Any, rows: Any, row: Any) -> Any:
    """One row of a matrix of leaves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, rows, *arguments), align=8)

    return _BITMAP(rows, types.intp), generate


@_operation
def store(typing_context: Any, rows: Any, row: Any, bitmap: Any) -> Any:
    """Overwrite one row of a matrix of leaves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, rows, *arguments[:2]), align=8)

    return types.void(rows, types.intp, _BITMAP), generate


@_operation
def prefetch(typing_context: Any, rows: Any, row: Any) -> Any:
    """Start to fetch a row into the cache. It does no harm if the row is past the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = context.make_array(rows)(context, builder, arguments[0]).data
        start = builder.mul(arguments[1], _WORD(LEAF_WORDS))
        kind = ir.FunctionType(ir.VoidType(), [words.type, *[ir.IntType(32)] * 3])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        reading_data = [ir.IntType(32)(flag) for flag in (0, 2, 1)]
        for line in range(0, LEAF_WORDS, 8):
            word = builder.gep(words, [builder.add(start, _WORD(line))])
            builder.call(fetch, [word, *reading_data])

    return types.void(rows, types.intp), generate


@_operation
def filled(typing_context: Any, bit: Any) -> Any:
    """All ones or all zeros."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(arguments[0], _VECTOR([-1] * LEAF_WORDS), _VECTOR(None))

    return _BITMAP(types.boolean), generate


@_operation
def both(typing_context: Any, a: Any, b: Any) -> Any:
    """a AND b."""
    return _BITMAP(a, b), lambda context, builder, signature, pair: builder.and_(*pair)


@_operation
def either(typing_context: Any, a: Any, b: Any) -> Any:
    """a OR b."""
    return _BITMAP(a, b), lambda context, builder, signature, pair: builder.or_(*pair)


@_operation
def differing(typing_context: Any, a: Any, b: Any) -> Any:
    """a XOR b."""
    return _BITMAP(a, b), lambda context, builder, signature, pair: builder.xor(*pair)


@_operation
def without(typing_context: Any, a: Any, b: Any) -> Any:
    """a AND NOT b."""

    def generate(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        return builder.and_(pair[0], builder.not_(pair[1]))

    return _BITMAP(a, b), generate


@_operation
def has_any(typing_context: Any, bitmap: Any) -> Any:
    """Whether some bit is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        merged = _call(builder, "vector.reduce.or", _WORD, arguments[0])
        return builder.icmp_unsigned("!=", merged, _WORD(0))

    return types.boolean(bitmap), generate


@_operation
def ones(typing_context: Any, bitmap: Any) -> Any:
    """The number of set bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counts = _call(builder, "ctpop", _VECTOR, arguments[0])
        return _call(builder, "vector.reduce.add", _WORD, counts)

    return types.int64(bitmap), generate


def _address(context: Any, builder: Any, kind: Any, rows: Any, row: Any) -> Any:
    array = context.make_array(kind)(context, builder, rows)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
    word = builder.gep(array.data, [builder.mul(row, row.type(LEAF_WORDS))])
    return builder.bitcast(word, _VECTOR.as_pointer())


def _call(builder: Any, name: str, returns: Any, vector: Any) -> Any:
    kind = ir.FunctionType(returns, [_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LEAF_WORDS}i64")
    return builder.call(function, [vector])
