"""The kernels that are running now, and the three things that stop them: cancel, Ctrl-C, exit.

A UDF often runs on one of DuckDB's threads, which neither a signal nor `interrupt()` reaches.
"""

import atexit
import signal
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TYPE_CHECKING, Any

from dmsql.engine import pins
from dmsql.engine.context import Query

if TYPE_CHECKING:
    from dmsql_udfs.runtime.job import Job

_REMEMBERED_CANCELS = 4096
_SETTLE_SECONDS = 0.2

_jobs: dict[object, tuple["Job", Query]] = {}
_cancelled_before: OrderedDict[tuple[int, int], int] = OrderedDict()
_exiting = threading.Event()
_last_finish = [float("-inf")]


@contextmanager
def tracked(job: "Job", query: Query) -> Iterator[None]:
    """Let the job be stopped while the block runs."""
    entry = object()
    _jobs[entry] = job, query
    try:
        if _exiting.is_set() or query.number < _cancelled_before.get(query.session, 0):
            job.cancel()
        job.check()
        yield
    finally:
        job.progress.close()
        _last_finish[0] = time.monotonic()
        del _jobs[entry]


def cancel(session: tuple[int, int], before_query: int) -> None:
    """Stop the kernels of one connection's queries with ids below `before_query`."""
    _cancelled_before[session] = before_query
    _cancelled_before.move_to_end(session)
    if len(_cancelled_before) > _REMEMBERED_CANCELS:
        _cancelled_before.popitem(last=False)
    pins.drop(session, before_query)
    for job, query in list(_jobs.values()):
        if query.session == session and query.number < before_query:
            job.cancel()


def watch_for_ctrl_c() -> None:
    """Stop kernels on SIGINT, then do what the program did before.

    Called for every plan, since notebooks put their own handler back before each cell.
    """
    if threading.current_thread() is threading.main_thread():
        handler = signal.getsignal(signal.SIGINT)
        if callable(handler) and not isinstance(handler, _StopKernels):
            signal.signal(signal.SIGINT, _StopKernels(handler))


class _StopKernels:
    def __init__(self, previous: Callable[[int, FrameType | None], Any]) -> None:
        self.previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        _cancel_all()
        self.previous(number, frame)


def _cancel_all() -> None:
    for job, _ in list(_jobs.values()):
        job.cancel()


@atexit.register
def _stop_before_exit() -> None:
    """Python crashes if it shuts down while another thread is inside a UDF."""
    _exiting.set()
    _cancel_all()
    others = threading.active_count() > 1 or _jobs
    # A stopped query still has to hand its error back through Python.
    while others and (_jobs or time.monotonic() - _last_finish[0] < _SETTLE_SECONDS):
        time.sleep(0.01)
