"""PostgreSQL's transaction rules on a DuckDB connection."""

from typing import NamedTuple

import duckdb

from dmsql.server.errors import UNSUPPORTED, ClientError
from dmsql.server.settings import Settings


class _Savepoint(NamedTuple):
    name: str
    writes: int
    settings: tuple[dict[str, str], dict[str, str]]


class Transaction:
    """The session's present transaction.

    Without BEGIN it is implicit, and lasts for one Query message or until the next Sync. DuckDB's
    own transaction starts with the first statement that needs it.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, settings: Settings) -> None:
        self._connection = connection
        self._settings = settings
        self._reset()

    def _reset(self) -> None:
        self.explicit = self.failed = self.started = False
        self.writes = 0
        self._savepoints: list[_Savepoint] = []

    @property
    def status(self) -> bytes:
        """For ReadyForQuery."""
        return b"E" if self.failed else b"T" if self.explicit else b"I"

    def start(self) -> None:
        """Start DuckDB's transaction, unless it has started."""
        if not self.started:
            read_only = self._settings.values["transaction_read_only"] == "on"
            self._connection.execute("BEGIN READ ONLY" if read_only else "BEGIN")
            self.started = True

    def end(self, *, commit: bool) -> None:
        """Commit or roll back. A commit that fails rolls back, and raises."""
        started, committed = self.started, False
        self._reset()
        try:
            if started:
                self._connection.execute("COMMIT" if commit else "ROLLBACK")
            committed = commit
        finally:
            self._settings.end_transaction(commit=committed)

    def is_aborted(self) -> bool:
        """Whether an error made DuckDB give its transaction up. Its COMMIT would then roll back."""
        try:
            self._connection.execute("SELECT 1").fetchall()
        except duckdb.TransactionException:
            return True
        return False

    def savepoint(self, name: str) -> None:
        """DuckDB has no savepoints, but drivers set one around each statement, so note it."""
        if not self.explicit:
            raise ClientError("25P01", "SAVEPOINT can only be used after BEGIN")
        self._savepoints.append(_Savepoint(name, self.writes, self._settings.snapshot()))

    def release(self, name: str) -> None:
        """Forget a savepoint and those after it."""
        del self._savepoints[self._find(name) :]

    def roll_back_to(self, name: str) -> None:
        """Go back to a savepoint where that means undoing all of the writes or none; else raise."""
        del self._savepoints[self._find(name) + 1 :]
        savepoint = self._savepoints[-1]
        if self.writes > savepoint.writes or self.is_aborted():
            if savepoint.writes:
                raise ClientError(
                    UNSUPPORTED,
                    "DuckDB can't undo part of a transaction that has written",
                    "Use ROLLBACK, and run the transaction again.",
                )
            self._connection.execute("ROLLBACK")
            self.started, self.writes = False, 0
        self._settings.restore(savepoint.settings)
        self.failed = False

    def _find(self, name: str) -> int:
        for position in reversed(range(len(self._savepoints))):
            if self._savepoints[position].name == name:
                return position
        raise ClientError("3B001", f'savepoint "{name}" does not exist')
