"""What the person who starts the server decides."""

import ipaddress
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dmsql import server_defaults as defaults
from dmsql_udfs.errors import InputError

USER = "dmsql"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `dmsql serve`. Port 0 picks a free one."""

    password: str = field(repr=False)
    host: str = defaults.HOST
    port: int = defaults.PORT
    write: bool = False
    allow_dirs: Sequence[Path] = ()
    tls_cert: Path | None = None
    tls_key: Path | None = None
    max_connections: int = defaults.MAX_CONNECTIONS
    max_message_bytes: int = defaults.MAX_MESSAGE_MB * 2**20
    query_timeout: float = defaults.QUERY_TIMEOUT
    memory_limit: str | None = None

    def __post_init__(self) -> None:
        if not self.password:
            raise InputError("the password must not be empty")
        if self.tls_key and not self.tls_cert:
            raise InputError("--tls-key needs --tls-cert")
        if not self.tls_cert and not _is_loopback(self.host):
            raise InputError(
                f"host {self.host!r} can be reached from other machines, so it needs TLS; "
                "pass --tls-cert and --tls-key"
            )

    def tls_context(self) -> ssl.SSLContext | None:
        """The loaded certificate and key, if there are any."""
        if not self.tls_cert:
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(self.tls_cert, self.tls_key)
        except OSError as error:
            raise InputError(
                f"can't load {self.tls_cert} and its key as a PEM certificate and key: {error}"
            ) from None
        return context


def _is_loopback(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host or None, 0, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError) as error:
        raise InputError(f"can't look up host {host!r}: {error}") from None
    return all(ipaddress.ip_address(address[4][0]).is_loopback for address in addresses)
