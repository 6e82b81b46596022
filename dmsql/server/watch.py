"""Stops a session's statement on a cancel request, at its time limit, or when the client goes."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import duckdb

from dmsql.server.errors import CANCELLED, ClientError


class Watch:
    """The session's thread runs statements inside `running`; another thread calls `poll`."""

    def __init__(self, interrupt: Callable[[], None]) -> None:
        self._interrupt = interrupt
        self.shield = threading.Lock()
        """Held to keep interrupts away, as from a COMMIT."""
        self._limit = 0.0
        self._deadline: float | None = None
        self._reason: ClientError | None = None
        self._final_reason: ClientError | None = None

    @contextmanager
    def running(self, seconds: float) -> Iterator[None]:
        """Let the block be stopped. The error that this causes is replaced by the reason."""
        self._reason = None
        self._limit, self._deadline = seconds, time.monotonic() + seconds
        try:
            yield
        except Exception:
            self.check()
            raise
        finally:
            with self.shield:
                self._deadline = self._reason = None

    def check(self) -> None:
        """Raise if the statement must stop."""
        if reason := self._final_reason or self._reason:
            raise reason

    def cancel(self) -> None:
        """Stop the statement that is running now, if there is one."""
        self._reason = ClientError(CANCELLED, "canceling statement due to user request")

    def end(self, reason: ClientError) -> None:
        """Stop this statement and every later one."""
        self._final_reason = reason

    def poll(self) -> None:
        """Interrupt a statement that must stop.

        DuckDB forgets an interrupt that comes just before a query starts, so it is sent at every
        poll until the statement has ended.
        """
        if not self.shield.acquire(blocking=False):
            return
        try:
            if self._deadline is None:
                return
            if not self._reason and time.monotonic() > self._deadline:
                self._reason = ClientError(
                    CANCELLED,
                    f"canceling statement due to statement timeout ({self._limit:g} s)",
                    "The server's --query-timeout and the session's statement_timeout set it.",
                )
            if self._reason or self._final_reason:
                # A failure here must not end the thread that watches every session.
                with suppress(duckdb.Error):
                    self._interrupt()
        finally:
            self.shield.release()
