"""The process's one pool of worker threads.

`ThreadPoolExecutor` won't do: it refuses work once the main thread has ended, and its exit hook
waits for kernels before ours can tell them to stop.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

_tasks: SimpleQueue[tuple[Future[None], Callable[[], None]]] = SimpleQueue()
_threads: list[threading.Thread] = []
_growing = threading.Lock()


def run_together(task: Callable[[], None], threads: int, abort: Callable[[], None]) -> None:
    """Run `task` here and on up to `threads - 1` idle workers, and wait for all that started.

    `abort` must make the other runs end soon. It is called if this thread's run or wait fails.
    """
    _grow(threads - 1)
    futures: list[Future[None]] = [Future() for _ in range(threads - 1)]
    for future in futures:
        _tasks.put((future, task))
    try:
        task()
        _join(futures)
    except BaseException:
        abort()
        _join(futures)
        raise


def _join(futures: list[Future[None]]) -> None:
    for future in futures:
        if not future.cancel():
            future.result()


def _grow(size: int) -> None:
    with _growing:
        while len(_threads) < size:
            _threads.append(threading.Thread(target=_serve, name="dmsql-worker", daemon=True))
            _threads[-1].start()


def _serve() -> None:
    while True:
        _run(*_tasks.get())


def _run(future: Future[None], task: Callable[[], None]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            task()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(None)
