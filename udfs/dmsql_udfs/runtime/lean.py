"""Decorators for kernels that allocate nothing.

numba counts references to every array that a kernel is handed. In a kernel that is called for each
element, those atomic updates can take longer than the work.
"""

from dmsql_udfs.runtime.compiled import kernel

lean = kernel(_nrt=False)
"""As `kernel`, without counting references."""
inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For a small lean function that only kernels call."""
