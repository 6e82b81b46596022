"""The binary layout of one segment of a stored index: a JSON header, then raw arrays.

The header starts with its own length in four little-endian bytes, and each array starts at a
multiple of 64 bytes. Decoding runs no code and copies nothing.
"""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array

View = TypeVar("View")

_ALIGNMENT = 64
_DTYPES = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"}


def pack(arrays: Mapping[str, Array], meta: Mapping[str, Any]) -> bytes:
    """One segment, from numeric arrays and a little JSON."""
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    header = json.dumps({"meta": meta, "arrays": layout}).encode()
    parts = [len(header).to_bytes(4, "little") + header]
    parts += [array.tobytes() for array in arrays.values()]
    return b"".join(piece for part in parts for piece in (part, bytes(-len(part) % _ALIGNMENT)))


class Segment:
    """A decoded segment. Its arrays are read-only, and nothing yet vouches for their values."""

    def __init__(self, content: bytes) -> None:
        self.size = len(content)
        self.arrays: dict[str, Array] = {}
        self._views: dict[object, object] = {}
        try:
            position = 4 + int.from_bytes(content[:4], "little")
            header = json.loads(content[4:position])
            self.meta: dict[str, Any] = dict(header["meta"])
            for name, (dtype, shape) in header["arrays"].items():
                position += -position % _ALIGNMENT
                require(dtype in _DTYPES and min(shape, default=0) >= 0, "an array's type")
                array = np.frombuffer(content, dtype, math.prod(shape), position)
                self.arrays[name] = array.reshape(shape)
                position += array.nbytes
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            raise _damaged("its header") from None

    def array(self, name: str, dtype: type[np.generic], ndim: int = 1) -> Array:
        """The named array, which must have this type and number of dimensions."""
        array = self.arrays.get(name)
        if array is None or array.dtype != dtype or array.ndim != ndim:
            raise _damaged(name)
        return array

    def view(self, decode: Callable[["Segment"], View]) -> View:
        """`decode(self)`, worked out once. It must check every value that a kernel indexes by."""
        if decode not in self._views:
            self._views[decode] = decode(self)
        return cast(View, self._views[decode])


def require(condition: Any, part: str) -> None:
    """Refuse a segment unless `condition` holds for the named part of it."""
    if not condition:
        raise _damaged(part)


def _damaged(part: str) -> InputError:
    return InputError(f"a stored segment is damaged ({part} is not valid); build the index again")
