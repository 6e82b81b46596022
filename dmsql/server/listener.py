"""Accepts connections."""

import asyncio
import contextlib
import itertools
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self

from dmsql.server import wire
from dmsql.server.client import Client
from dmsql.server.database import Database
from dmsql.server.errors import ClientError
from dmsql.server.login import CancelRequest, log_in
from dmsql.server.options import Options
from dmsql_udfs.errors import InputError

LOGIN_SECONDS = 30
MAX_LOGGING_IN = 256
_POLL_SECONDS = 0.05


class Server:
    """Serves a database from background threads, until `close` or the end of a `with` block."""

    def __init__(self, database: str | Path, options: Options) -> None:
        self._options = options
        self._tls = options.tls_context()
        self._clients: dict[int, Client] = {}
        self._logging_in: dict[wire.Stream, None] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._numbers = itertools.count(1)
        self._closing = False
        with contextlib.ExitStack() as stack:
            self._database = stack.enter_context(contextlib.closing(Database(database, options)))
            self._loop = stack.enter_context(contextlib.closing(asyncio.new_event_loop()))
            running = _started(self._loop.run_forever)
            stack.callback(running.join)
            stack.callback(self._loop.call_soon_threadsafe, self._loop.stop)
            self._stopped = threading.Event()
            stack.callback(_started(self._watch_clients).join)
            stack.callback(self._stopped.set)
            self._listener = asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
            stack.callback(
                lambda: asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
            )
            self._resources = stack.pop_all()
        self.port: int = self._listener.sockets[0].getsockname()[1]

    def close(self) -> None:
        """Stop every statement, roll back open transactions, and close the database."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def _listen(self) -> asyncio.Server:
        host, port = self._options.host, self._options.port
        try:
            return await asyncio.start_server(self._accept, host, port)
        except OSError as error:
            raise InputError(f"can't listen on {host}, port {port}: {error.strerror}") from None

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._closing:
            writer.transport.abort()
            return
        # Dropping the oldest means that idle sockets can't keep a real client out.
        if len(self._logging_in) >= MAX_LOGGING_IN:
            oldest = next(iter(self._logging_in))
            del self._logging_in[oldest]
            oldest.writer.transport.abort()
        stream = wire.Stream(reader, writer)
        self._logging_in[stream] = None
        task = asyncio.create_task(self._handle(stream))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _handle(self, stream: wire.Stream) -> None:
        try:
            try:
                async with asyncio.timeout(LOGIN_SECONDS):
                    request = await log_in(stream, self._options.password, self._tls)
            finally:
                self._logging_in.pop(stream, None)
            if isinstance(request, CancelRequest):
                client = self._clients.get(request.number)
                if client and client.watch and client.secret == request.secret:
                    client.watch.cancel()
            elif not self._closing:
                await self._serve(stream, request.settings)
        except ClientError as error:
            stream.write(wire.error_response(error, "FATAL"))
        except (wire.ConnectionClosed, OSError):
            pass
        finally:
            stream.writer.close()

    async def _serve(self, stream: wire.Stream, settings: dict[str, str]) -> None:
        if len(self._clients) >= self._options.max_connections:
            raise ClientError(
                "53300",
                f"too many connections; the limit is {self._options.max_connections}",
                "The server's --max-connections sets it.",
            )
        # So that a client whose machine has vanished is dropped in the end.
        stream.writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        client = Client(stream, self._database, next(self._numbers))
        self._clients[client.number] = client
        try:
            await client.serve(settings)
        finally:
            del self._clients[client.number]

    def _watch_clients(self) -> None:
        while not self._stopped.wait(_POLL_SECONDS):
            for client in list(self._clients.values()):
                if client.watch:
                    client.watch.poll()

    async def _shut_down(self) -> None:
        self._closing = True
        self._listener.close()
        for stream in self._logging_in:
            stream.writer.transport.abort()
        for client in self._clients.values():
            client.drop()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _started(run: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=run, name="dmsql-server", daemon=True)
    thread.start()
    return thread
