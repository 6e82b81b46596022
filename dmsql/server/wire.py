"""Everything that comes from pg-mimic: framing, messages, SCRAM and parameter codecs.

Its server and session classes are not used, since they accept any password, answer BEGIN and SET
themselves, and hold a whole result in memory.
"""

import contextlib
import decimal
import logging
import math
import ssl
import struct
from typing import Any

from pg_mimic import arrays, auth, messages, stream, types
from pg_mimic.errors import PgError
from pg_mimic.stream import ConnectionClosed
from scramp import ScramException
from scramp.core import saslprep

from dmsql.server.errors import PROTOCOL_VIOLATION, ClientError

__all__ = ["ConnectionClosed", "messages"]

MALFORMED = (ValueError, LookupError, ArithmeticError, RecursionError, struct.error)
"""What pg-mimic's parsers raise on bad bytes."""

_MAX_BYTES_BEFORE_LOGIN = 10_000
_MAX_DIMENSIONS = 6

# It logs a traceback for every wrong password.
logging.getLogger(auth.__name__).setLevel(logging.ERROR)


class Stream(stream.PgStream):  # type: ignore[misc]
    """Messages on a socket. Until the client has logged in, only small ones are read."""

    async def _read_exactly(self, n: int) -> bytes:
        if n > _MAX_BYTES_BEFORE_LOGIN:
            raise ClientError(PROTOCOL_VIOLATION, "this is not a PostgreSQL start-up message")
        return bytes(await super()._read_exactly(n))

    async def read_request(self, max_bytes: int) -> tuple[bytes, bytes | None]:
        """A message's tag and content. Content past `max_bytes` is skipped, and given as None."""
        read = super()._read_exactly
        tag, length = struct.unpack("!cI", await read(5))
        if length < 4:
            raise ClientError(PROTOCOL_VIOLATION, f"a message can't have length {length}")
        if length - 4 <= max_bytes:
            return tag, await read(length - 4)
        for start in range(4, length, 2**20):
            await read(min(2**20, length - start))
        return tag, None

    async def start_tls(self, context: ssl.SSLContext) -> None:
        """Accept a request for TLS."""
        # Bytes that came in the clear would later be read as if they had been encrypted.
        if self.reader._buffer:
            raise ClientError(PROTOCOL_VIOLATION, "unencrypted data came after the request for TLS")
        self.write(b"S")
        await self.writer.start_tls(context)

    async def knows_password(self, password: str) -> bool:
        """Run SCRAM-SHA-256."""
        with contextlib.suppress(ScramException):  # clients then use it unprepared too
            password = saslprep(password)
        identities = auth.SimpleIdentityProvider({"": password})
        try:
            return bool(await auth.ScramSha256AuthPlugin().authenticate(self, "", identities))
        except (PgError, *MALFORMED):
            return False


def error_response(error: ClientError, severity: str = "ERROR") -> bytes:
    """The message for an error. After a FATAL one the connection closes."""
    fields = {"S": severity, "V": severity, "C": error.code, "M": str(error), "H": error.hint}
    given = {key: text.replace("\0", "\\0") for key, text in fields.items() if text}
    return bytes(messages.make_error_response(given))


def negotiate_version(unknown_options: list[str]) -> bytes:
    """The message that tells a newer client to speak protocol 3.0."""
    content = struct.pack("!ii", 3 << 16, len(unknown_options))
    content += b"".join(name.encode() + b"\0" for name in unknown_options)
    return b"v" + struct.pack("!i", len(content) + 4) + content


def parse_array(text: str) -> list[Any]:
    """An array literal as nested lists of text."""
    return list(arrays.parse_array_literal(text))


def binary_as_text(oid: int, content: bytes) -> Any:
    """A binary parameter as text, or an array as nested lists of text."""
    if arrays.is_array_oid(oid):
        _check_array_header(oid, content)
    # With Python's default precision, a numeric would be rounded to 28 digits.
    with decimal.localcontext(prec=decimal.MAX_PREC):
        return types.decode_binary_param(oid, content)


def _check_array_header(oid: int, content: bytes) -> None:
    """pg-mimic trusts the sizes, and would loop for as long as they say."""
    dimensions, _, element = struct.unpack_from("!iiI", content)
    if not 0 <= dimensions <= _MAX_DIMENSIONS or element != arrays.element_oid_of(oid):
        raise ValueError("its array header is wrong")
    sizes = struct.unpack_from(f"!{2 * dimensions}I", content, 12)[::2]
    if 4 * math.prod(sizes) > len(content):
        raise ValueError("the array is shorter than its header says")


def numeric_as_binary(text: str) -> bytes:
    """One number in the binary format of `numeric`."""
    return bytes(types.encode_value_binary(types.NUMERIC, text))
