"""Opens the database, and locks it so that DuckDB itself refuses what clients may not do."""

import tempfile
import threading
from pathlib import Path

import duckdb

from dmsql.engine import registration
from dmsql.engine.sql import INTERNAL, literal
from dmsql.functions import load_functions
from dmsql.server.catalog import install_catalog
from dmsql.server.guard import checked_plan
from dmsql.server.options import Options
from dmsql_udfs.errors import InputError


class Database:
    """The served database."""

    def __init__(self, path: str | Path, options: Options) -> None:
        self.path = Path(path).resolve()
        self.options = options
        self._lock = threading.Lock()
        self._root = duckdb.connect(path, read_only=not options.write)
        self._folder = tempfile.TemporaryDirectory(prefix="dmsql-")
        try:
            if not registration.install(self._root, load_functions(), checked_plan):
                raise InputError(f"this process already has {path} open with dmsql; close it first")
            _freeze_functions(self._root, Path(self._folder.name, "functions.duckdb"))
            for name, value in _settings(options).items():
                self._root.execute(f"SET GLOBAL {name} = {literal(value)}")
        except BaseException:
            self.close()
            raise

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A connection with its own transactions and temporary tables."""
        with self._lock:
            return self._root.cursor()

    def close(self) -> None:
        """Close the database, once its sessions have ended."""
        self._root.close()
        self._folder.cleanup()


def _freeze_functions(connection: duckdb.DuckDBPyConnection, file: Path) -> None:
    """Move the `dmsql` catalog to a file, since one in memory can't be read-only."""
    attach, copy = f"ATTACH {literal(str(file))}", f"{INTERNAL}copy"
    connection.execute(f"""
        {attach} AS {copy} (READ_WRITE); COPY FROM DATABASE dmsql TO {copy};
        DETACH {copy}; DETACH dmsql; {attach} AS dmsql (READ_WRITE)""")
    install_catalog(connection)
    connection.execute(f"DETACH dmsql; {attach} AS dmsql (READ_ONLY)")


def _settings(options: Options) -> dict[str, object]:
    """In the order in which they must be set."""
    needs_files = options.write or options.allow_dirs
    return {
        **({"memory_limit": options.memory_limit} if options.memory_limit else {}),
        # DuckDB always lets SQL read its spill folder and its database file. Spilled and
        # optimistically written rows would show one session's data to another.
        "temp_directory": "",
        "enable_optimistic_write": False,
        # Otherwise a batch of long texts could pass Arrow's limit of 2 GB.
        "arrow_large_buffer_size": True,
        "python_enable_replacements": False,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "allow_persistent_secrets": False,
        "allowed_directories": [str(Path(folder).resolve()) for folder in options.allow_dirs],
        "enable_external_access": False,
        "disabled_filesystems": "" if needs_files else "LocalFileSystem",
        # So that ROLLBACK TO SAVEPOINT can recover from a mistyped statement.
        "default_transaction_invalidation_policy": "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE",
        "allowed_configs": ["TimeZone"],
        "lock_configuration": True,
    }
