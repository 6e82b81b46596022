"""One client's DuckDB connection, prepared statements and portals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import duckdb
import pyarrow as pa

from dmsql.connection import canceller
from dmsql.engine.sql import identifier
from dmsql.server import catalog, describing
from dmsql.server import pg_types as pg
from dmsql.server.commands import Command, Declare, Fetch, Statement, read_statement
from dmsql.server.database import Database
from dmsql.server.encoding import Column
from dmsql.server.errors import OVER_LIMIT, PROTOCOL_VIOLATION, UNSUPPORTED, ClientError
from dmsql.server.guard import names_checked
from dmsql.server.parameters import Argument, bound
from dmsql.server.query import Query, read_query
from dmsql.server.rows import Rows
from dmsql.server.settings import Settings
from dmsql.server.tokens import Tokens
from dmsql.server.transaction import Transaction
from dmsql.server.watch import Watch

MAX_PORTALS = 100


@dataclass
class Prepared:
    """A parsed statement. An empty one has None."""

    statement: Statement | None
    declared: list[int] = field(default_factory=list)
    """The OID that the client gave each parameter, or 0."""
    types: list[pg.Type] | None = None
    """The type of each parameter, once something has needed them."""
    columns: list[Column] | None = None
    """The columns that the client was told of, and so will read rows as."""

    @property
    def query(self) -> Query | None:
        """The part that DuckDB runs."""
        inner = self.statement.query if isinstance(self.statement, Declare) else self.statement
        return inner if isinstance(inner, Query) else None


@dataclass
class Portal:
    """A statement with its arguments, and as far as it has run, its result."""

    prepared: Prepared
    arguments: list[Argument] = field(default_factory=list)
    binary: Sequence[bool] = ()
    """The formats: none for text, one for all columns, or one for each."""
    hold: bool = False
    columns: list[Column] | None = None
    relation: duckdb.DuckDBPyRelation | None = None
    rows: Rows | None = None
    tag: str | None = None
    """The command tag, once a statement without rows has run."""


class Session:
    """Runs one client's statements, on one thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection = database.connect()
        self._streaming: Rows | None = None
        self.watch = Watch(canceller(self._connection))
        self.settings = Settings(self._connection, database.options)
        self.transaction = Transaction(self._connection, self.settings)
        self.prepared: dict[str, Prepared] = {}
        self.portals: dict[str, Portal] = {}
        self._held_earlier: set[str] = set()

    def read(self, tokens: Tokens) -> Statement:
        """Parse and check a statement."""
        statement = read_statement(
            tokens, lambda t: read_query(t, self._connection, self._database)
        )
        self._check_not_failed(statement)
        return statement

    def parameter_types(self, prepared: Prepared) -> list[pg.Type]:
        """The type of each parameter."""
        if prepared.types is None:
            declared = [pg.BY_OID.get(oid) for oid in prepared.declared]
            if prepared.query and not all(declared):
                connection = self._ready_for(prepared.query)
                prepared.types = describing.parameter_types(connection, prepared.query, declared)
            else:
                prepared.types = [kind or pg.TEXT for kind in declared]
        return prepared.types

    def describe(self, prepared: Prepared) -> list[Column] | None:
        """The columns that a statement will return."""
        match prepared.statement:
            case Query(returns_rows=True) as query:
                types = self.parameter_types(prepared)
                return describing.result_columns(self._ready_for(query), query, types)
            case Fetch(tag="FETCH") as fetch:
                return self.portal(fetch.cursor).columns
        return None

    def columns(self, portal: Portal) -> list[Column] | None:
        """The columns that a portal will return, in their formats. This writes nothing."""
        statement = portal.prepared.statement
        if portal.columns is None and isinstance(statement, Query) and not statement.writes:
            if statement.returns_rows:
                self._plan(portal, statement)
        elif portal.columns is None and (columns := self.describe(portal.prepared)):
            # In a simple query, FETCH has the cursor's format.
            inherits = isinstance(statement, Fetch) and not portal.binary
            portal.columns = columns if inherits else _formatted(columns, portal.binary)
        return portal.columns

    def execute(
        self, portal: Portal, limit: int | None, send: Callable[[pa.Array], None]
    ) -> str | None:
        """Run a portal for up to `limit` rows. Returns the command tag, or None if it's paused."""
        statement = portal.prepared.statement
        self._check_not_failed(statement)
        if portal.tag is not None:
            return portal.tag
        match statement:
            case Query(returns_rows=True):
                count = self._send_rows(portal, limit, send)
                return None if count == limit else statement.tag(count)
            case Query():
                counts = self._run(statement, portal.arguments).fetchall()
                portal.tag = statement.tag(counts[0][0] if counts else 0)
            case Command():
                failed = self.transaction.failed
                statement.run(self)
                portal.tag = "ROLLBACK" if failed else statement.tag
            case Declare():
                self._declare(statement, portal.arguments)
                portal.tag = "DECLARE CURSOR"
            case Fetch():
                portal.tag = f"{statement.tag} {self._fetch(statement, portal, send)}"
        return portal.tag

    def start(self, portal: Portal) -> Rows:
        """Run a query as far as its first rows."""
        if portal.rows is None:
            query = portal.prepared.query
            if not query or not query.returns_rows or query is not portal.prepared.statement:
                raise ClientError("42P11", "that portal has no rows to fetch")
            relation = self._plan(portal, query) if portal.relation is None else portal.relation
            self._free_connection()
            portal.rows = Rows(relation, portal.columns or [], self.watch.check)
            self._streaming, portal.relation = portal.rows, None
        return portal.rows

    def _send_rows(
        self, portal: Portal, limit: int | None, send: Callable[[pa.Array], None]
    ) -> int:
        rows, count = self.start(portal), 0
        for batch in rows.take(limit):
            send(batch)
            count += len(batch)
        if count != limit and rows is self._streaming:
            self._streaming = None
        return count

    def _plan(self, portal: Portal, query: Query) -> duckdb.DuckDBPyRelation:
        portal.relation = self._run(query, portal.arguments)
        columns = _formatted(describing.columns_of(portal.relation), portal.binary)
        _check_as_described(columns, portal.columns or portal.prepared.columns)
        portal.columns = columns
        return portal.relation

    def _run(self, query: Query, arguments: list[Argument]) -> duckdb.DuckDBPyRelation:
        """A query that only reads runs when its relation is read; any other runs now."""
        connection = self._ready_for(query)
        self.transaction.start()
        sql, values = bound(query.tokens, arguments, connection)
        with names_checked(connection, query.tokens):
            relation = connection.sql(sql, params=values or None)
            self.transaction.writes += query.writes
        self.watch.check()
        return relation

    def _ready_for(self, query: Query) -> duckdb.DuckDBPyConnection:
        """This starts no transaction: a statement may be described long before it runs."""
        self._check_not_failed(query)
        self._free_connection()
        self.watch.check()
        if query.reads_catalog:
            catalog.share_settings(self._connection, self.settings.values)
        return self._connection

    def _free_connection(self) -> None:
        streaming, self._streaming = self._streaming, None
        if streaming:
            streaming.spool()

    def _check_not_failed(self, statement: Statement | None) -> None:
        if self.transaction.failed and not (isinstance(statement, Command) and statement.recovers):
            raise ClientError(
                "25P02",
                "current transaction is aborted, commands ignored until end of transaction block",
            )

    # Portals and cursors

    def portal(self, name: str) -> Portal:
        """The portal or cursor of this name."""
        if name not in self.portals:
            raise ClientError("34000", f'cursor "{name}" does not exist')
        return self.portals[name]

    def add_portal(self, name: str, portal: Portal) -> None:
        """Name a portal. Only the one without a name is replaced."""
        if name and name in self.portals:
            raise ClientError("42P03", f'cursor "{name}" already exists')
        self.close_portal(name)
        if name and len(self.portals) >= MAX_PORTALS:
            raise ClientError(OVER_LIMIT, f"a session can have {MAX_PORTALS} open cursors")
        self.portals[name] = portal

    def close_portal(self, name: str) -> None:
        """Close a portal, if there is one of this name."""
        self._held_earlier.discard(name)
        if (portal := self.portals.pop(name, None)) and portal.rows:
            portal.rows.close()
            if portal.rows is self._streaming:
                self._streaming = None

    def close_cursor(self, name: str) -> None:
        """CLOSE."""
        self.portal(name)
        self.close_portal(name)

    def close_portals(self, keep: Callable[[str], bool] = lambda name: False) -> None:
        """Close all portals but those to keep."""
        for name in [name for name in self.portals if not keep(name)]:
            self.close_portal(name)

    def _declare(self, declare: Declare, arguments: list[Argument]) -> None:
        if not declare.hold and not self.transaction.explicit:
            raise ClientError("25P01", "DECLARE CURSOR needs BEGIN first, or WITH HOLD")
        cursor = Portal(Prepared(declare.query), arguments, [declare.binary], declare.hold)
        self.add_portal(declare.cursor, cursor)
        try:
            self.start(cursor)
        except Exception:
            self.close_portal(declare.cursor)
            raise

    def _fetch(self, fetch: Fetch, portal: Portal, send: Callable[[pa.Array], None]) -> int:
        cursor = self.portal(fetch.cursor)
        if fetch.tag == "MOVE":
            return self._send_rows(cursor, fetch.rows, lambda batch: None)
        self.start(cursor)
        if self.columns(portal) != cursor.columns:
            raise ClientError(UNSUPPORTED, "FETCH must ask for the format that DECLARE chose")
        return self._send_rows(cursor, fetch.rows, send)

    # Transactions and settings

    def begin(self, read_only: str | None) -> None:
        """BEGIN. Earlier statements of the same message become part of the transaction."""
        if read_only:
            self.set("transaction_read_only", read_only)
        self.transaction.explicit = True

    def commit(self) -> None:
        """COMMIT. As in PostgreSQL, a transaction that has failed is rolled back."""
        if self.transaction.failed:
            self.roll_back()
            return
        try:
            self.close_portals(keep=lambda name: self.portals[name].hold)
            self._free_connection()
            # A result that was closed early may have failed unseen, taking the writes with it.
            if self.transaction.writes and self.transaction.is_aborted():
                raise ClientError("40000", "the transaction was rolled back after an earlier error")
        except Exception:
            self.roll_back()
            raise
        with self.watch.shield:
            self.transaction.end(commit=True)
        self._held_earlier = set(self.portals)

    def roll_back(self) -> None:
        """ROLLBACK."""
        self.close_portals(keep=self._held_earlier.__contains__)
        with self.watch.shield:
            self.transaction.end(commit=False)

    def roll_back_to(self, savepoint: str) -> None:
        """ROLLBACK TO SAVEPOINT."""
        self._free_connection()
        with self.watch.shield:
            self.transaction.roll_back_to(savepoint)

    def fail(self) -> None:
        """Take note of an error."""
        if not self.transaction.explicit:
            self.roll_back()
            return
        self.transaction.failed = True
        self.close_portals(keep=self._held_earlier.__contains__)

    def set(self, name: str, value: str | None, *, local: bool = False) -> None:
        """SET or RESET."""
        is_change = value != self.settings.values.get(name)
        if name == "transaction_read_only" and is_change and self.transaction.started:
            raise ClientError("25001", "READ ONLY or READ WRITE must be set before any query")
        self._free_connection()
        self.settings.set(name, value, local=local)

    def reset_settings(self) -> None:
        """RESET ALL."""
        self._free_connection()
        self.settings.reset_all()

    def discard_all(self) -> None:
        """DISCARD ALL, which a pool sends before it lends the connection to someone else."""
        if self.transaction.explicit or self.transaction.writes:
            raise ClientError("25001", "DISCARD ALL can't run inside a transaction")
        self.close_portals()
        self.prepared.clear()
        self.reset_settings()
        for undo, name in self._connection.execute(_OWN_OBJECTS).fetchall():
            self._connection.execute(f"{undo} {identifier(name)}")

    def close(self) -> None:
        """End the session. What it hasn't committed is rolled back."""
        with self.watch.running(0):  # closing a stream waits for its kernels
            self.close_portals()
        self._connection.close()


_OWN_OBJECTS = """
    SELECT 'DROP VIEW temp.', view_name FROM duckdb_views() WHERE temporary AND NOT internal
    UNION ALL SELECT 'DROP TABLE temp.', table_name FROM duckdb_tables() WHERE temporary
    UNION ALL SELECT 'DROP SEQUENCE temp.', sequence_name FROM duckdb_sequences() WHERE temporary
    UNION ALL SELECT DISTINCT 'DROP ' || if(function_type = 'macro', 'MACRO', 'MACRO TABLE')
        || ' temp.', function_name FROM duckdb_functions() WHERE database_name = 'temp'
    UNION ALL SELECT 'RESET VARIABLE', name FROM duckdb_variables()"""


def _formatted(columns: list[Column], binary: Sequence[bool]) -> list[Column]:
    if len(binary) <= 1:
        binary = [any(binary)] * len(columns)
    if len(binary) != len(columns):
        raise ClientError(
            PROTOCOL_VIOLATION, f"got {len(binary)} result formats for {len(columns)} columns"
        )
    return [column._replace(binary=flag) for column, flag in zip(columns, binary, strict=True)]


def _check_as_described(columns: list[Column], described: list[Column] | None) -> None:
    if described and [c.type for c in columns] != [c.type for c in described]:
        # Drivers know this wording, and prepare the statement again.
        raise ClientError(
            UNSUPPORTED,
            "cached plan must not change result type",
            "The table has changed, or the columns depend on a parameter.",
        )
