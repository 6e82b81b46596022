"""The columns of a text index's segment, compressed, and checked when they are read back.

Whole numbers are split into planes of bytes, of which only the low ones are kept, and Zstandard
codes each plane close to its entropy.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dmsql_udfs.runtime.arrays import Array, Ints, offsets_of
from dmsql_udfs.runtime.arrow import to_bytes, to_numpy
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.segment import Segment, pack, require

Stored: TypeAlias = dict[str, Any]
"""By name: Arrow strings, signed integers from 0 to 2**31, or other arrays to keep as they are."""

_INT32_LIMIT = 2**31


def packed(columns: Stored, meta: Mapping[str, Any], job: Job) -> bytes:
    """One segment."""
    parts = job.map(lambda column: _arrays_of(*column), list(columns.items()))
    return pack({name: array for part in parts for name, array in part.items()}, meta)


class Reader:
    """Reads what `packed` wrote, and refuses whatever it can't have written."""

    require = staticmethod(require)

    def __init__(self, segment: Segment, job: Job) -> None:
        self.segment = segment
        self._job = job

    def numbers(
        self, name: str, count: int | None = None, *, low: int = 0, below: int = _INT32_LIMIT
    ) -> Ints:
        """`count` integers within bounds, as int32."""
        planes = self._decompressed(name)
        require(count in (None, planes.shape[1]), name)
        values: NDArray[np.int32] = planes[0].astype(np.int32)
        for index, plane in enumerate(planes[1:], 1):
            values |= plane.astype(np.int32) << 8 * index
        require(len(values) == 0 or low <= values.min() <= int(values.max()) < below, name)
        return values

    def runs(self, name: str, count: int, total: int) -> Ints:
        """The offsets of `count` runs whose sizes add up to `total`."""
        offsets = offsets_of(self.numbers(name, count))
        require(offsets[-1] == total, name)
        return offsets

    def binary(self, name: str, count: int | None = None) -> pa.Array:
        """`count` strings of bytes."""
        content = self._decompressed(name)[0]
        offsets = offsets_of(self.numbers(f"{name}.lengths", count))
        require(offsets[-1] == len(content), name)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content)]
        return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)

    def strings(self, name: str) -> pa.Array:
        """Valid text."""
        try:
            text = self.binary(name).cast(pa.large_string())
        except pa.ArrowInvalid:
            text = None
        require(text is not None, name)
        return text

    def terms(self) -> pa.Array:
        """The segment's terms, which are distinct and in order."""
        terms = self.strings("terms")
        require(to_numpy(pc.less(terms[:-1], terms[1:])).all(), "terms")
        return terms

    def count(self, name: str) -> int:
        """How many numbers a column holds."""
        return self._shape(name)[1]

    def _shape(self, name: str) -> list[int]:
        shape: list[int] = self.segment.array(f"{name}.shape", np.int64).tolist()
        require(len(shape) == 2 and 1 <= shape[0] <= 4 and 0 <= shape[1] < _INT32_LIMIT, name)
        return shape

    def _decompressed(self, name: str) -> Array:
        shape = self._shape(name)
        size = shape[0] * shape[1]
        self._job.reserve(size, "a segment of the index")
        try:
            content = pa.decompress(self.segment.array(name, np.uint8), size, "zstd")
        except OSError:
            content = b""
        require(len(content) == size, name)
        return np.frombuffer(content, np.uint8).reshape(shape)


def _arrays_of(name: str, values: Any) -> dict[str, Array]:
    if isinstance(values, pa.Array):
        content, bounds = to_bytes(values)
        lengths = _compressed(f"{name}.lengths", _planes(np.diff(bounds)))
        return _compressed(name, content[np.newaxis, bounds[0] : bounds[-1]]) | lengths
    return _compressed(name, _planes(values)) if values.dtype.kind == "i" else {name: values}


def _planes(values: Ints) -> Array:
    width = max(1, -(-int(values.max(initial=0)).bit_length() // 8))
    planes = np.empty((width, len(values)), np.uint8)
    for index, plane in enumerate(planes):
        np.right_shift(values, 8 * index, out=plane, casting="unsafe")
    return planes


def _compressed(name: str, planes: Array) -> dict[str, Array]:
    content = pa.Codec("zstd", 1).compress(planes.reshape(-1))
    return {name: np.frombuffer(content, np.uint8), f"{name}.shape": np.array(planes.shape)}
