"""Decorators for kernels that allocate nothing.

numba counts references to every array that a kernel is handed. In a kernel that is called for each
element, those atomic updates can take longer than the work.
"""

from typing import Any, cast

import numba

from dmsql_udfs.runtime.compiled import Function, kernel

lean = kernel(_nrt=False)
"""As `kernel`, without counting references."""
inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For a small lean function that only kernels call."""


def widened(function: Function) -> Function:
    """As `inlined`, but the function takes every integer as an int64.

    Otherwise numba would compile it again for each constant and each width of integer.
    """
    compiled: Any = inlined(function)
    template = compiled.get_call_template

    def as_int64(kinds: Any, named: Any) -> Any:
        whole = numba.types.Integer
        return template([numba.int64 if isinstance(k, whole) else k for k in kinds], named)

    compiled.get_call_template = as_int64
    return cast(Function, compiled)
