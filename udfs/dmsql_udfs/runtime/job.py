"""One running call as an algorithm sees it: its threads, its limits and its stop flag."""

import itertools
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from dmsql_udfs.errors import InputError, Interrupted
from dmsql_udfs.runtime.arrays import Ints
from dmsql_udfs.runtime.pool import run_together
from dmsql_udfs.runtime.progress import Progress

Item = TypeVar("Item")
Value = TypeVar("Value")

UNLIMITED = 2**62

_inside_map = threading.local()


class Job:
    """Runs an algorithm's blocks in parallel, and stops between them when the user says so.

    A compiled loop that can run for more than about 0.1 s takes `stop` and polls it with
    `compiled.stopped`; `map` and `check` then discard what it returned.
    """

    def __init__(
        self,
        threads: int = 1,
        memory_limit: int = UNLIMITED,
        max_rows: int = UNLIMITED,
        title: str = "dmsql",
    ) -> None:
        self.threads = threads
        self.memory_limit = memory_limit
        self.max_rows = max_rows
        self.stop = np.zeros(1, np.uint8)
        self.progress = Progress(title)

    def cancel(self) -> None:
        """Ask the algorithm to stop. Safe from any thread and from a signal handler."""
        self.stop[0] = 1

    def check(self) -> None:
        """Raise `Interrupted` if the job was cancelled."""
        if self.stop[0]:
            raise Interrupted

    def reserve(self, size: float, purpose: str, advice: str = "") -> None:
        """Refuse work that would take `size` bytes, if that is past DuckDB's `memory_limit`."""
        if size > self.memory_limit:
            raise InputError(
                f"{purpose} needs about {size / 2**20:,.0f} MiB, and memory_limit is "
                f"{self.memory_limit / 2**20:,.0f} MiB; {_either(advice)}raise memory_limit"
            )

    def limit_rows(self, count: float, advice: str = "") -> None:
        """Refuse a result that is known to have at least `count` rows, if that is too many."""
        if count > self.max_rows:
            raise InputError(
                f"the result has more than max_rows = {self.max_rows} rows; "
                f"{_either(advice)}raise max_rows"
            )

    def map(self, task: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
        """`task` of each item, in order. A `map` inside another runs on its own thread alone."""
        self.check()
        if len(items) <= 1 or getattr(_inside_map, "active", False):
            return [self._checked(task, item) for item in items]
        results: dict[int, Value] = {}
        failures: dict[int, Exception] = {}
        claims = itertools.count()

        def work() -> None:
            _inside_map.active = True
            try:
                while not failures and (index := next(claims)) < len(items):
                    try:
                        results[index] = self._checked(task, items[index])
                    except Exception as error:
                        failures[index] = error
                    self.progress.show(len(results), len(items))
            finally:
                _inside_map.active = False

        run_together(work, min(self.threads, len(items)), abort=self.cancel)
        if failures:
            raise failures[min(failures)]
        return [results[index] for index in range(len(items))]

    def blocks(self, task: Callable[[int, int], Value], count: int, size: int) -> list[Value]:
        """`task(start, stop)` for consecutive blocks of `size` out of `count` elements."""
        return self.map(lambda start: task(start, min(start + size, count)), range(0, count, size))

    def group_blocks(
        self, task: Callable[[int, int], Value], offsets: Ints, size: int
    ) -> list[Value]:
        """`task(first_group, stop_group)` for runs of whole groups with about `size` rows.

        This is the way to many small groups: the task is a kernel that loops over its run.
        """
        cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
        edges = sorted({0, len(offsets) - 1, *cuts.tolist()})
        return self.map(lambda run: task(*run), list(itertools.pairwise(edges)))

    def each_group(self, task: Callable[[int], Value], offsets: Ints) -> list[Value]:
        """`task(group)` for every group: small ones side by side, large ones with all threads."""
        large = np.diff(offsets) * 2 * self.threads > offsets[-1]
        small = np.flatnonzero(~large).tolist()
        results = dict(zip(small, self.map(task, small), strict=True))
        for group in np.flatnonzero(large).tolist():
            results[group] = self._checked(task, group)
        return [results[group] for group in range(len(large))]

    def _checked(self, task: Callable[[Item], Value], item: Item) -> Value:
        value = task(item)
        self.check()
        return value


def _either(advice: str) -> str:
    return f"{advice}, or " if advice else ""
