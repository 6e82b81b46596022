"""The simple and extended query protocols, after login: a message in, its answers out."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

import pyarrow as pa

from dmsql.server import parameters, wire
from dmsql.server import pg_types as pg
from dmsql.server.commands import Fetch
from dmsql.server.encoding import Column
from dmsql.server.errors import (
    OVER_LIMIT,
    PROTOCOL_VIOLATION,
    SYNTAX,
    ClientError,
    client_error,
)
from dmsql.server.session import Portal, Prepared, Session
from dmsql.server.tokens import split
from dmsql.server.wire import messages
from dmsql_udfs.runtime.arrow import to_bytes

Parsed = TypeVar("Parsed")

MAX_PREPARED = 10_000
_FLUSH_BYTES = 2**16
# How pgJDBC sends a date. DuckDB reads a zone only after a time.
_DAY_AND_ZONE = re.compile(rb"(\d{4,}-\d\d-\d\d) ([+-][\d:]+)")


class Conversation:
    """Answers one client's messages through `send`."""

    def __init__(
        self, session: Session, send: Callable[[bytearray], None], max_message_bytes: int
    ) -> None:
        self._session = session
        self._send = send
        self._max_message_bytes = max_message_bytes
        self._unsent = bytearray()
        self._skipping = False
        self._extended = {
            messages.PARSE: self._parse,
            messages.BIND: self._bind,
            messages.DESCRIBE: self._describe,
            messages.EXECUTE: self._execute,
            messages.CLOSE: self._close,
        }

    def ready(self) -> None:
        """Tell the client that it may send a query."""
        for name, value in self._session.settings.unreported().items():
            self._unsent += messages.make_parameter_status(name, value)
        self._unsent += messages.make_ready_for_query(self._session.transaction.status)
        self._flush()

    def answer(self, tag: bytes, content: bytes | None) -> None:
        """Handle a message. Content that was too large to read is None."""
        ends_batch = tag in (messages.QUERY, messages.SYNC)
        if self._skipping and tag != messages.SYNC:
            return
        self._skipping = False
        try:
            self._dispatch(tag, content)
            if ends_batch and not self._session.transaction.explicit:
                with self._running():
                    self._session.commit()
        except wire.ConnectionClosed:
            raise
        except Exception as error:
            self._session.fail()
            self._unsent += wire.error_response(client_error(error))
            self._skipping = not ends_batch
        if ends_batch:
            self.ready()
        elif self._skipping or tag == messages.FLUSH or len(self._unsent) > _FLUSH_BYTES:
            self._flush()

    def _dispatch(self, tag: bytes, content: bytes | None) -> None:
        if content is None:
            limit = f"{self._max_message_bytes / 2**20:g} MB"
            raise ClientError(
                OVER_LIMIT,
                f"the message is larger than the limit of {limit}",
                "The server's --max-message-mb sets it.",
            )
        if tag == messages.QUERY:
            self._query(_parsed(messages.parse_query, content))
        elif tag in self._extended:
            with self._running():
                self._extended[tag](content)
        elif tag not in (messages.SYNC, messages.FLUSH):
            raise ClientError(PROTOCOL_VIOLATION, f"unknown message type {tag!r}")

    def _running(self) -> AbstractContextManager[None]:
        return self._session.watch.running(self._session.settings.time_limit)

    def _query(self, sql: str) -> None:
        session = self._session
        statements = split(sql)
        if not statements:
            self._unsent += messages.make_empty_query_response()
        for tokens in statements:
            with self._running():
                portal = Portal(Prepared(session.read(tokens)))
                session.add_portal("", portal)
                query = portal.prepared.query
                if query is portal.prepared.statement and query and query.returns_rows:
                    session.start(portal)
                if columns := session.columns(portal):
                    self._unsent += _row_description(columns)
                tag = session.execute(portal, None, self._send_rows)
                session.close_portal("")
                # The last tag must not promise a write whose commit then fails.
                if tokens is statements[-1] and not session.transaction.explicit:
                    session.commit()
                self._unsent += messages.make_command_complete(tag or "")

    def _parse(self, content: bytes) -> None:
        message = _parsed(messages.parse_parse, content)
        known = self._session.prepared
        if message.statement_name and message.statement_name in known:
            raise ClientError("42P05", f'prepared statement "{message.statement_name}" exists')
        known.pop(message.statement_name, None)
        if len(known) >= MAX_PREPARED:
            raise ClientError(OVER_LIMIT, f"a session can prepare {MAX_PREPARED} statements")
        statements = split(message.sql)
        if len(statements) > 1:
            raise ClientError(SYNTAX, "cannot insert multiple commands into a prepared statement")
        prepared = Prepared(self._session.read(statements[0]) if statements else None)
        prepared.declared = message.param_oids
        if query := prepared.query:
            prepared.declared = prepared.declared or list(query.fixed_types)
            prepared.declared += [0] * (query.parameter_count - len(prepared.declared))
        known[message.statement_name] = prepared
        self._unsent += messages.make_parse_complete()

    def _bind(self, content: bytes) -> None:
        message = _parsed(messages.parse_bind, content)
        prepared = self._prepared(message.statement_name)
        count, formats = len(prepared.declared), message.param_format_codes
        if len(message.params) != count or len(formats) not in (0, 1, count):
            raise ClientError(
                PROTOCOL_VIOLATION,
                f"got {len(message.params)} values and {len(formats)} formats "
                f"for {count} parameters",
            )
        binary = formats if len(formats) == count else [any(formats)] * count
        arguments = [
            self._argument(prepared, index, value, bool(binary[index]))
            for index, value in enumerate(message.params)
        ]
        portal = Portal(prepared, arguments, [code == 1 for code in message.result_format_codes])
        self._session.add_portal(message.portal_name, portal)
        self._unsent += messages.make_bind_complete()

    def _argument(
        self, prepared: Prepared, index: int, value: bytes | None, binary: bool
    ) -> parameters.Argument:
        kind = pg.BY_OID.get(prepared.declared[index])
        if not prepared.declared[index]:
            if value is None:
                kind = prepared.types[index] if prepared.columns and prepared.types else None
            elif binary or value.startswith((b"{", b"\\x")):
                # Other text reads the same in DuckDB; an array or bytes don't.
                wanted = self._session.parameter_types(prepared)[index]
                is_array = wanted.element and value.startswith(b"{")
                kind = wanted if binary or is_array or wanted is pg.BYTEA else None
            elif day := _DAY_AND_ZONE.fullmatch(value):
                wanted = self._session.parameter_types(prepared)[index]
                if wanted.category == "D":
                    value = b"%s 00:00:00%s" % day.groups()
        return parameters.decode(index + 1, value, kind, binary)

    def _describe(self, content: bytes) -> None:
        message = _parsed(messages.parse_describe, content)
        if message.kind == messages.TARGET_PORTAL:
            columns = self._session.columns(self._session.portal(message.name))
        else:
            prepared = self._prepared(message.name)
            types = self._session.parameter_types(prepared)
            columns = self._session.describe(prepared)
            if not isinstance(prepared.statement, Fetch):
                prepared.columns = columns
            oids = [oid or kind.oid for oid, kind in zip(prepared.declared, types, strict=True)]
            self._unsent += messages.make_parameter_description(oids)
        self._unsent += _row_description(columns) if columns else messages.make_no_data()

    def _execute(self, content: bytes) -> None:
        message = _parsed(messages.parse_execute, content)
        portal = self._session.portal(message.portal_name)
        if portal.prepared.statement is None:
            self._unsent += messages.make_empty_query_response()
            return
        limit = message.max_rows if message.max_rows > 0 else None
        tag = self._session.execute(portal, limit, self._send_rows)
        self._unsent += (
            messages.make_portal_suspended() if tag is None else messages.make_command_complete(tag)
        )

    def _close(self, content: bytes) -> None:
        message = _parsed(messages.parse_close, content)
        if message.kind == messages.TARGET_PORTAL:
            self._session.close_portal(message.name)
        else:
            self._session.prepared.pop(message.name, None)
        self._unsent += messages.make_close_complete()

    def _prepared(self, name: str) -> Prepared:
        if name not in self._session.prepared:
            raise ClientError("26000", f'prepared statement "{name}" does not exist')
        return self._session.prepared[name]

    def _send_rows(self, rows: pa.Array) -> None:
        content, offsets = to_bytes(rows)
        self._unsent += content[offsets[0] : offsets[-1]].data
        if len(self._unsent) > _FLUSH_BYTES:
            self._flush()

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, bytearray()
        if unsent:
            self._send(unsent)


def _parsed(parse: Callable[[bytes], Parsed], content: bytes) -> Parsed:
    try:
        return parse(content)
    except UnicodeDecodeError:
        raise ClientError("22021", "the statement is not valid UTF-8") from None
    except wire.MALFORMED:
        raise ClientError(PROTOCOL_VIOLATION, "the message is malformed") from None


def _row_description(columns: list[Column]) -> bytes:
    fields = [
        messages.FieldSpec(
            column.name.replace("\0", ""),
            column.type.oid,
            type_size=column.type.size,
            type_modifier=pg.modifier_of(column.duckdb_type),
            format_code=int(column.binary),
        )
        for column in columns
    ]
    return bytes(messages.make_row_description(fields))
