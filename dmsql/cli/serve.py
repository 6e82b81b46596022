"""`dmsql serve`."""

import os
import secrets
import signal
import threading
from pathlib import Path
from typing import Any

import click

from dmsql import server_defaults as defaults
from dmsql.cli.session import plain_errors
from dmsql_udfs.runtime.extras import require

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("database", type=click.Path(dir_okay=False))
@click.option(
    "--host", default=defaults.HOST, help="Where to listen. Off loopback, TLS is required."
)
@click.option(
    "--port", default=defaults.PORT, type=click.IntRange(0, 65535), help="0 picks a free port."
)
@click.option("--write", is_flag=True, help="Let clients change the database.")
@click.option(
    "--allow-dir",
    "allow_dirs",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Let SQL read files in this folder, and with --write, write them. May be repeated.",
)
@click.option("--tls-cert", type=_FILE, help="A PEM certificate. Clients must then use TLS.")
@click.option("--tls-key", type=_FILE, help="Its private key, unless the same file holds it.")
@click.option(
    "--max-connections",
    default=defaults.MAX_CONNECTIONS,
    type=click.IntRange(1),
    help="Clients at a time.",
)
@click.option(
    "--max-message-mb",
    default=defaults.MAX_MESSAGE_MB,
    type=click.IntRange(1, 1024),
    help="The size of a message, such as a statement's parameters.",
)
@click.option(
    "--query-timeout",
    default=defaults.QUERY_TIMEOUT,
    type=click.FloatRange(0, min_open=True),
    help="The seconds that a statement may take.",
)
@click.option("--memory-limit", help="For all queries together, such as 4GB. Default: 80% of RAM.")
def serve(database: str, max_message_mb: int, **options: Any) -> None:
    """Serve DATABASE to BI tools and other PostgreSQL clients.

    The user is dmsql. The password comes from DMSQL_PASSWORD, or is made up and printed once.

    \b
    Example:
      dmsql serve shop.duckdb --port 5433
      psql -h 127.0.0.1 -p 5433 -U dmsql
    """
    given = os.environ.get("DMSQL_PASSWORD")
    password = given or secrets.token_urlsafe(18)
    with plain_errors():
        require("pg_mimic", extra="server")
        from dmsql.server import Options, Server

        chosen = Options(password=password, max_message_bytes=max_message_mb * 2**20, **options)
        server = Server(database, chosen)
    with server:
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        if not given:
            click.echo(f"Password: {password}")
        access = "read and write" if chosen.write else "read-only"
        click.echo(f"Serving {database} ({access}) to user dmsql on {chosen.host}:{server.port}")
        # On Windows, a wait without a timeout doesn't see Ctrl-C.
        while not stop.wait(1):
            pass
