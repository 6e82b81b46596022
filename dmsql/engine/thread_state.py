"""Lets DuckDB's worker threads keep their Python thread state between batches.

Python makes a state each time such a thread calls in, and frees it on return. That takes longer
than a small kernel does.
"""

import ctypes
import itertools
import threading

_MOST_THREADS = 1024
"""A kept state, of about 20 kB, outlives its thread."""

_claims = itertools.count()
_own = threading.local()


def keep() -> None:
    """Hold this thread's state from now on."""
    if not hasattr(_own, "is_kept") and next(_claims) < _MOST_THREADS:
        ctypes.pythonapi.PyGILState_Ensure()
        _own.is_kept = True
