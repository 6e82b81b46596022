"""The start of a connection: TLS, the start-up message and the password."""

import shlex
import ssl
from typing import NamedTuple

from dmsql.server import wire
from dmsql.server.errors import PROTOCOL_VIOLATION, UNSUPPORTED, ClientError
from dmsql.server.options import USER
from dmsql.server.wire import messages


class Login(NamedTuple):
    """A client that knew the password."""

    settings: dict[str, str]


class CancelRequest(NamedTuple):
    """A connection that only asks to cancel another's statement."""

    number: int
    secret: int


async def log_in(
    stream: wire.Stream, password: str, tls: ssl.SSLContext | None
) -> Login | CancelRequest:
    """Find out what a new connection is for, or raise."""
    encrypted = False
    code, content = await stream.read_startup_packet()
    if code == messages.GSSENC_REQUEST_CODE:
        stream.write(b"N")
        code, content = await stream.read_startup_packet()
    if code == messages.SSL_REQUEST_CODE:
        if tls:
            await stream.start_tls(tls)
            encrypted = True
        else:
            stream.write(b"N")
        code, content = await stream.read_startup_packet()
    try:
        if code == messages.CANCEL_REQUEST_CODE:
            return CancelRequest(*messages.parse_cancel_request(content))
        if code >> 16 != 3:
            raise ClientError(UNSUPPORTED, "the server speaks version 3 of the protocol")
        fields = messages.parse_startup_message(content)
        settings = _settings(fields)
    except wire.MALFORMED:
        raise ClientError(PROTOCOL_VIOLATION, "the start-up message is malformed") from None
    if tls and not encrypted:
        raise ClientError("28000", "the server requires TLS; connect with sslmode=verify-full")
    extensions = [name for name in fields if name.startswith("_pq_.")]
    if code & 0xFFFF or extensions:
        stream.write(wire.negotiate_version(extensions))
    if fields.get("user") != USER:
        raise ClientError("28000", f"the only user is {USER}")
    if not await stream.knows_password(password):
        raise ClientError("28P01", f'password authentication failed for user "{USER}"')
    stream.write(messages.make_authentication_ok())
    return Login(settings)


def _settings(fields: dict[str, str]) -> dict[str, str]:
    """The fields that are settings, with those given as `options=-c name=value`."""
    settings = {}
    for option in shlex.split(fields.get("options", "")):
        name, _, value = option.removeprefix("-c").lstrip("-").partition("=")
        if name:
            settings[name.replace("-", "_")] = value
    others = ("user", "database", "options")
    return settings | {
        name: value
        for name, value in fields.items()
        if name not in others and not name.startswith("_pq_.")
    }
