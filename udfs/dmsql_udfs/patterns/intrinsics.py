"""The machine instructions that the searches need and numba lacks."""

from typing import TYPE_CHECKING, Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
"""A bitmap is a row of a matrix, and its number of 64-bit words must be a multiple of this."""

if TYPE_CHECKING:

    def intersect(bits: Any, left: int, right: int, result: int) -> int: ...
    def spend(room: Any, index: int, amount: int) -> None: ...

else:

    @intrinsic
    def intersect(typing_context, bits, left, right, result):
        """Store the AND of two rows in a third, and return its number of set bits.

        Most rows are a few vectors long, and LLVM's own vectoriser would do those word by word.
        """

        def generate(context, builder, signature, arguments):
            matrix = context.make_array(bits)(context, builder, arguments[0])
            word = ir.IntType(64)
            vector = ir.VectorType(word, LANES)
            words = builder.extract_value(matrix.shape, 1)
            rows = [builder.gep(matrix.data, [builder.mul(row, words)]) for row in arguments[1:]]

            def call(name, returns, argument):
                kind = ir.FunctionType(returns, [vector])
                function = cgutils.get_or_insert_function(builder.module, kind, name)
                return builder.call(function, [argument])

            counts = cgutils.alloca_once_value(builder, ir.Constant(vector, [0] * LANES))
            with cgutils.for_range_slice(builder, word(0), words, word(LANES)) as (at, _):
                a, b, out = (
                    builder.bitcast(builder.gep(row, [at]), vector.as_pointer()) for row in rows
                )
                both = builder.and_(builder.load(a, align=8), builder.load(b, align=8))
                builder.store(both, out, align=8)
                ones = call(f"llvm.ctpop.v{LANES}i64", vector, both)
                builder.store(builder.add(builder.load(counts), ones), counts)
            return call(f"llvm.vector.reduce.add.v{LANES}i64", word, builder.load(counts))

        return numba.int64(bits, numba.int64, numba.int64, numba.int64), generate

    @intrinsic
    def spend(typing_context, room, index, amount):
        """Subtract from an int64 element that other threads subtract from too."""

        def generate(context, builder, signature, arguments):
            data = context.make_array(room)(context, builder, arguments[0]).data
            builder.atomic_rmw("sub", builder.gep(data, [arguments[1]]), arguments[2], "monotonic")

        return numba.void(room, numba.int64, numba.int64), generate
