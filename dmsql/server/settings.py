"""PostgreSQL's run-time settings: the ones that drivers set or show, and that are safe to."""

import re
from typing import Any

import duckdb

from dmsql.engine.sql import commas, folded, identifier, literal
from dmsql.server.errors import BAD_VALUE, FORBIDDEN, UNSUPPORTED, ClientError
from dmsql.server.options import USER, Options

FIXED = {
    "default_table_access_method": "heap",
    "default_transaction_isolation": "repeatable read",
    "integer_datetimes": "on",
    "is_superuser": "off",
    "lc_collate": "C",
    "lc_ctype": "C",
    "max_identifier_length": "255",
    "max_index_keys": "32",
    "server_encoding": "UTF8",
    "server_version": "14.0 (dmsql)",
    "server_version_num": "140000",
    "session_authorization": USER,
    "transaction_isolation": "repeatable read",
}
_ONE_CHOICE = {
    # The value, and the ways to ask for it.
    "bytea_output": ("hex", "hex"),
    "client_encoding": ("UTF8", "'?(utf-?8|unicode|sql_ascii)'?"),
    "datestyle": ("ISO, MDY", r"iso(,\s*\w+)?"),
    "intervalstyle": ("postgres", "postgres"),
    "standard_conforming_strings": ("on", "on|true"),
}
_WITHOUT_EFFECT = {
    "application_name": "",
    "client_min_messages": "notice",
    "extra_float_digits": "1",
    "geqo": "on",
    "idle_in_transaction_session_timeout": "0",
    "jit": "off",
    "lock_timeout": "0",
}
_READ_ONLY = ("default_transaction_read_only", "transaction_read_only")
NAMES = {
    *FIXED,
    *_ONE_CHOICE,
    *_WITHOUT_EFFECT,
    *_READ_ONLY,
    *("search_path", "statement_timeout", "timezone"),
}
_REPORTED = (
    *("DateStyle", "IntervalStyle", "TimeZone", "application_name", "client_encoding"),
    *("default_transaction_read_only", "integer_datetimes", "is_superuser", "server_encoding"),
    *("server_version", "session_authorization", "standard_conforming_strings"),
)
_SECONDS = {"": 0.001, "us": 1e-6, "ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}


class Settings:
    """One session's values. As in PostgreSQL, a rollback undoes a change."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, options: Options) -> None:
        self._connection = connection
        self._options = options
        self.values = {
            **FIXED,
            **{name: value for name, (value, _) in _ONE_CHOICE.items()},
            **_WITHOUT_EFFECT,
            **dict.fromkeys(_READ_ONLY, "off" if options.write else "on"),
            "search_path": "main",
            "statement_timeout": "0",
            "timezone": self._ask("SELECT current_setting('TimeZone')")[0],
        }
        self._on_commit, self._on_rollback = dict(self.values), dict(self.values)
        self._defaults = dict(self.values)
        self._reported: dict[str, str] = {}

    @property
    def time_limit(self) -> float:
        """The seconds that a statement may take. A client can shorten this but not lengthen it."""
        asked = _seconds(self.values["statement_timeout"]) or self._options.query_timeout
        return min(asked, self._options.query_timeout)

    def start_with(self, values: dict[str, str]) -> None:
        """Take the client's start-up values as the session's defaults."""
        for name, value in values.items():
            self.set(name, value)
        self.end_transaction(commit=True)
        self._defaults = dict(self.values)

    def set(self, name: str, value: str | None, *, local: bool = False) -> None:
        """Change a value, or with None restore its default. `local` lasts for the transaction."""
        name = folded(name)
        if name not in NAMES or name in FIXED:
            raise ClientError(FORBIDDEN, f"{name} can't be set through the server")
        changes = {name: self._defaults[name] if value is None else self._checked(name, value)}
        if name == "default_transaction_read_only":
            self._on_commit["transaction_read_only"] = changes[name]
        self._apply(changes)
        if not local and name != "transaction_read_only":
            self._on_commit |= changes

    def reset_all(self) -> None:
        """Restore every default."""
        self._apply(self._defaults)
        self._on_commit = dict(self._defaults)

    def end_transaction(self, *, commit: bool) -> None:
        """Keep or undo the transaction's changes."""
        kept = self._on_commit if commit else self._on_rollback
        self._on_commit, self._on_rollback = dict(kept), dict(kept)
        self._apply(kept)

    def snapshot(self) -> tuple[dict[str, str], dict[str, str]]:
        """What `restore` needs to undo later changes."""
        return dict(self.values), dict(self._on_commit)

    def restore(self, snapshot: tuple[dict[str, str], dict[str, str]]) -> None:
        """Go back to a savepoint."""
        self._apply(snapshot[0])
        self._on_commit = dict(snapshot[1])

    def unreported(self) -> dict[str, str]:
        """The values that drivers keep track of, where they have changed since the last call."""
        now = {name: self.values[name.lower()] for name in _REPORTED}
        changed = {name: value for name, value in now.items() if self._reported.get(name) != value}
        self._reported = now
        return changed

    def _checked(self, name: str, value: str) -> str:
        if name in _ONE_CHOICE:
            only, spellings = _ONE_CHOICE[name]
            if not re.fullmatch(spellings, value, re.IGNORECASE):
                raise ClientError(UNSUPPORTED, f"{name} can only be {only}; got {literal(value)}")
            return only
        if name in _READ_ONLY:
            if folded(value) not in ("on", "off", "true", "false"):
                raise ClientError(BAD_VALUE, f"{name} must be on or off; got {literal(value)}")
            return "on" if folded(value) in ("on", "true") or not self._options.write else "off"
        if name == "statement_timeout":
            _seconds(value)
        return value

    def _apply(self, values: dict[str, str]) -> None:
        for name, value in values.items():
            if value == self.values[name]:
                continue
            if name == "timezone":
                self._set_time_zone(value)
            elif name == "search_path":
                self._set_search_path(value)
            self.values[name] = value

    def _set_time_zone(self, value: str) -> None:
        # GMT+1 is west of Greenwich to PostgreSQL, and so to pgJDBC, but east of it to DuckDB.
        is_offset = re.fullmatch(r"(GMT|UTC)[+-][0-9:]+", value, re.IGNORECASE)
        zone = value.translate(str.maketrans("+-", "-+")) if is_offset else value
        try:
            self._connection.execute(f"SET SESSION TimeZone = {literal(zone)}")
        except duckdb.NotImplementedException:
            raise ClientError(BAD_VALUE, f"unknown time zone {literal(value)}") from None

    def _set_search_path(self, value: str) -> None:
        """Like PostgreSQL, skip schemas that don't exist. Tools often name `public`."""
        schemas = self._ask("""
            SELECT lower(schema_name) FROM duckdb_schemas()
            WHERE database_name = current_database()""")
        named = [part.strip().strip('"') for part in value.split(",")]
        path = commas(identifier(name) for name in named if folded(name) in schemas) or "main"
        self._connection.execute(f"SET search_path = {literal(path.replace(', ', ','))}")

    def _ask(self, sql: str) -> list[Any]:
        return [value for (value,) in self._connection.execute(sql).fetchall()]


def _seconds(duration: str) -> float:
    match = re.fullmatch(r"\s*([0-9]+(?:\.[0-9]+)?)\s*(|us|ms|s|min|h|d)\s*", duration)
    if not match:
        raise ClientError(
            BAD_VALUE, f"statement_timeout must be like 500 or '30s'; got {literal(duration)}"
        )
    return float(match[1]) * _SECONDS[match[2]]
