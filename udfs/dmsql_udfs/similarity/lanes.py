"""Arithmetic on `WIDTH` doubles at once, inside kernels.

LLVM maps these onto whatever vector registers the processor has. Left to itself it doesn't
vectorise a loop as short as one leaf of a tree. Each lane rounds as a single double does.
"""

from typing import TYPE_CHECKING, Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 32

if TYPE_CHECKING:

    def load(values: Any, start: Any) -> Any: ...
    def store(values: Any, start: Any, lanes: Any) -> None: ...
    def repeat(value: Any) -> Any: ...
    def add(left: Any, right: Any) -> Any: ...
    def subtract(left: Any, right: Any) -> Any: ...
    def multiply(left: Any, right: Any) -> Any: ...
    def magnitude(lanes: Any) -> Any: ...
    def where_less(left: Any, right: Any, then: Any, otherwise: Any) -> Any: ...
    def at_most(lanes: Any, limit: Any, count: Any) -> int: ...

else:
    _VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)

    class LanesType(numba.types.Type):
        """numba's name for `WIDTH` doubles."""

    _LANES = LanesType("lanes")

    @register_model(LanesType)
    class _LanesModel(models.PrimitiveModel):
        def __init__(self, manager, kind):
            super().__init__(manager, kind, _VECTOR)

    def _address(context, builder, signature, arguments):
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())

    def _repeated(builder, value):
        first = builder.insert_element(_VECTOR(ir.Undefined), value, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, WIDTH)(None))

    @intrinsic
    def load(typing_context, values, start):
        """`values[start : start + WIDTH]`, all of which must exist."""

        def generate(context, builder, signature, arguments):
            return builder.load(_address(context, builder, signature, arguments), align=8)

        return _LANES(values, numba.int64), generate

    @intrinsic
    def store(typing_context, values, start, lanes):
        """Set `values[start : start + WIDTH]`."""

        def generate(context, builder, signature, arguments):
            builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

        return numba.void(values, numba.int64, _LANES), generate

    @intrinsic
    def repeat(typing_context, value):
        """One value in every lane."""
        return _LANES(numba.float64), lambda _, builder, __, given: _repeated(builder, *given)

    @intrinsic
    def add(typing_context, left, right):
        return _LANES(_LANES, _LANES), lambda _, builder, __, given: builder.fadd(*given)

    @intrinsic
    def subtract(typing_context, left, right):
        return _LANES(_LANES, _LANES), lambda _, builder, __, given: builder.fsub(*given)

    @intrinsic
    def multiply(typing_context, left, right):
        return _LANES(_LANES, _LANES), lambda _, builder, __, given: builder.fmul(*given)

    @intrinsic
    def magnitude(typing_context, lanes):
        def generate(context, builder, signature, arguments):
            kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.fabs.v{WIDTH}f64"
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, name), arguments
            )

        return _LANES(_LANES), generate

    @intrinsic
    def where_less(typing_context, left, right, then, otherwise):
        """In each lane, `then if left < right else otherwise`."""

        def generate(context, builder, signature, arguments):
            return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

        return _LANES(_LANES, _LANES, _LANES, _LANES), generate

    @intrinsic
    def at_most(typing_context, lanes, limit, count):
        """A bit for each of the first `count` lanes, set if its value is at most `limit`."""

        def generate(context, builder, signature, arguments):
            lanes, limit, count = arguments
            flags = builder.fcmp_ordered("<=", lanes, _repeated(builder, limit))
            bits = builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), count.type)
            return builder.and_(bits, builder.sub(builder.shl(count.type(1), count), count.type(1)))

        return numba.int64(_LANES, numba.float64, numba.int64), generate
