"""The decorator that compiles a kernel, and the primitives that numba lacks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numba
from numba.core import event
from numba.extending import intrinsic

from dmsql_udfs.runtime.code_cache import CodeCache
from dmsql_udfs.runtime.progress import announce_compiling

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile with numba, cached on disk and without the GIL, so that `Job.map` runs it at once.

    Never pass `parallel=True`: numba's own pool can abort the process under concurrent queries.
    """
    if function is None:
        return lambda decorated: kernel(decorated, **options)
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = CodeCache(function)
    return compiled


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("dmsql_udfs"):
            announce_compiling()

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())

if TYPE_CHECKING:

    def stopped(flag: Any) -> bool: ...
    def popcount(word: Any) -> int: ...
    def trailing_zeros(word: Any) -> int: ...

else:

    @intrinsic
    def stopped(typing_context, flag):
        """Whether `Job.stop` is set. A plain read could be hoisted out of the loop that polls."""

        def generate(context, builder, signature, arguments):
            array = context.make_array(flag)(context, builder, arguments[0])
            value = builder.load_atomic(array.data, "monotonic", 1)
            return builder.icmp_unsigned("!=", value, value.type(0))

        return numba.boolean(flag), generate

    @intrinsic
    def popcount(typing_context, word):
        """The number of set bits in a 64-bit word."""

        def generate(context, builder, signature, arguments):
            return builder.ctpop(arguments[0])

        return numba.int64(numba.uint64), generate

    @intrinsic
    def trailing_zeros(typing_context, word):
        """The position of the lowest set bit in a 64-bit word, or 64 if there is none."""

        def generate(context, builder, signature, arguments):
            return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

        return numba.int64(numba.uint64), generate
