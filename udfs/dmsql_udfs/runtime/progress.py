"""What a person at a terminal or in a notebook sees while a call runs."""

import os
import sys
import threading
import time
from functools import cache
from typing import Any

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"


class Progress:
    """A bar on standard error that appears once a call has run for a second."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._next_draw = time.monotonic() + _QUIET_SECONDS
        self._bar: Any = None
        self._lock = threading.Lock()

    def show(self, done: int, total: int) -> None:
        """Report how much of the present stage is done."""
        if time.monotonic() < self._next_draw:
            return
        with self._lock:
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
            if not _someone_watches():
                return
            if self._bar is None:
                from tqdm import tqdm

                self._bar = tqdm(desc=self.title, total=total, leave=False, bar_format=_LAYOUT)
            self._bar.n, self._bar.total = done, total
            self._bar.refresh()

    def close(self) -> None:
        """Erase the bar."""
        if self._bar is not None:
            self._bar.close()


@cache
def announce_compiling() -> None:
    """Say, once in a process, why a first call is slow."""
    if _someone_watches():
        print("dmsql: compiling for this machine; later runs reuse the result", file=sys.stderr)


def _someone_watches() -> bool:
    if os.environ.get("DMSQL_PROGRESS") == "0" or sys.stderr is None:
        return False
    return "ipykernel" in sys.modules or sys.stderr.isatty()
