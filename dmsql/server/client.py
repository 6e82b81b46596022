"""A logged-in client: the event loop reads its messages, and a thread of its own answers them.

Reading goes on during a query, which is how a dropped connection is noticed.
"""

import asyncio
import contextlib
import queue
import secrets
from concurrent.futures import ThreadPoolExecutor

from dmsql.server import wire
from dmsql.server.conversation import Conversation
from dmsql.server.database import Database
from dmsql.server.errors import SHUTTING_DOWN, ClientError, client_error
from dmsql.server.session import Session
from dmsql.server.watch import Watch
from dmsql.server.wire import messages

_MAX_BACKLOG_BYTES = 2**20
_BYTES_PER_MESSAGE = 100


class Client:
    """Carries messages between a socket and a session."""

    def __init__(self, stream: wire.Stream, database: Database, number: int) -> None:
        self.number = number
        self.secret = secrets.randbits(31)
        self.watch: Watch | None = None
        self._stream = stream
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._inbox: queue.SimpleQueue[tuple[bytes, bytes | None]] = queue.SimpleQueue()
        self._received = self._answered = 0
        self._gone = False

    async def serve(self, settings: dict[str, str]) -> None:
        """Return when the client has gone and its session has ended."""
        reading = asyncio.create_task(self._read())
        try:
            with ThreadPoolExecutor(1, f"dmsql-client-{self.number}") as thread:
                await self._loop.run_in_executor(thread, self._converse, settings)
        finally:
            reading.cancel()

    def drop(self) -> None:
        """Stop the running statement, and end the session."""
        self._gone = True
        if self.watch:
            self.watch.end(ClientError(SHUTTING_DOWN, "the connection is closing"))
        self._inbox.put((messages.TERMINATE, b""))
        self._stream.writer.transport.abort()

    async def _read(self) -> None:
        try:
            while True:
                tag, content = await self._stream.read_request(
                    self._database.options.max_message_bytes
                )
                while self._received - self._answered > _MAX_BACKLOG_BYTES:
                    await asyncio.sleep(0.005)
                self._received += _cost(content)
                self._inbox.put((tag, content))
        except ClientError as error:
            self._stream.write(wire.error_response(error, "FATAL"))
        except (wire.ConnectionClosed, OSError):
            pass
        self.drop()

    def _converse(self, settings: dict[str, str]) -> None:
        with contextlib.suppress(wire.ConnectionClosed):
            try:
                with contextlib.closing(Session(self._database)) as session:
                    self.watch = session.watch
                    session.settings.start_with(settings)
                    self._answer_all(session)
            except wire.ConnectionClosed:
                raise
            except Exception as error:
                self._send(wire.error_response(client_error(error), "FATAL"))

    def _answer_all(self, session: Session) -> None:
        conversation = Conversation(session, self._send, self._database.options.max_message_bytes)
        self._send(messages.make_backend_key_data(self.number, self.secret))
        conversation.ready()
        while True:
            tag, content = self._inbox.get()
            if tag == messages.TERMINATE or self._gone:
                return
            conversation.answer(tag, content)
            self._answered += _cost(content)

    def _send(self, data: bytes | bytearray) -> None:
        """Blocks while the client is behind, so that a result never piles up in memory."""
        asyncio.run_coroutine_threadsafe(self._write(data), self._loop).result()

    async def _write(self, data: bytes | bytearray) -> None:
        if self._gone:
            raise wire.ConnectionClosed
        try:
            self._stream.writer.write(data)
            await self._stream.drain()
        except OSError:
            raise wire.ConnectionClosed from None


def _cost(content: bytes | None) -> int:
    return _BYTES_PER_MESSAGE + len(content or b"")
