"""The ways of reading memory that numba lacks. Neither checks bounds."""

from typing import TYPE_CHECKING, Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

if TYPE_CHECKING:

    def word_at(content: Any, at: int) -> int: ...
    def prefetch(array: Any, index: int) -> None: ...

else:

    def _address(context, builder, signature, arguments, pointer):
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.bitcast(builder.gep(data, [arguments[1]]), pointer)

    @intrinsic
    def word_at(typing_context, content, at):
        """Eight bytes from any place, the first of them lowest."""

        def generate(context, builder, *call):
            word = ir.IntType(64).as_pointer()
            return builder.load(_address(context, builder, *call, word), align=1)

        return numba.int64(content, numba.int64), generate

    @intrinsic
    def prefetch(typing_context, array, index):
        """Start to load an element that will soon be read. One past the end does no harm."""

        def generate(context, builder, *call):
            hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # read, keep close, data
            given = [_address(context, builder, *call, cgutils.voidptr_t), *hints]
            kind = ir.FunctionType(ir.VoidType(), [each.type for each in given])
            builder.call(
                cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given
            )

        return numba.void(array, numba.int64), generate
