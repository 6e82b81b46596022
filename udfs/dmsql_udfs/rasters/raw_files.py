"""Rasters with no header: BSQ, BIL, BIP and bit-sequential (Perrizo et al., 2001).

Bit-sequential has a file for each band and bit. Bit 1 is the highest, and a file holds the cells
in row order, eight to a byte from its highest bit down, with zeros after the last.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.rasters.raster import Header
from dmsql_udfs.runtime.arrays import Array

# The order in which a file nests band (0), row (1) and column (2).
_AXES = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}


def decode_interleaved(content: Array, layout: str, header: Header, byte_order: str) -> Array:
    """The values in the bytes of a BSQ, BIL or BIP file."""
    shape = header.bands, header.height, header.width
    values = content.view(np.dtype(header.dtype).newbyteorder(">" if byte_order == "big" else "<"))
    axes = _AXES[layout]
    return values.reshape([shape[axis] for axis in axes]).transpose(np.argsort(axes))


def encode_interleaved(values: Array, layout: str) -> Array:
    """The little-endian content of a BSQ, BIL or BIP file."""
    return np.ascontiguousarray(values.transpose(_AXES[layout]), values.dtype.newbyteorder("<"))


def check_size(size: int, header: Header, origin: str, offset: int = 0) -> None:
    """Refuse a file that doesn't hold exactly the header's values."""
    expected = (
        offset + header.width * header.height * header.bands * np.dtype(header.dtype).itemsize
    )
    if size != expected:
        raise InputError(
            f"the file has {size} bytes, but {origin} {expected}: {header.width} x "
            f"{header.height} cells with {header.bands} band(s) of {header.dtype}"
        )


def check_bit_files(files: Mapping[str, Array], header: Header) -> None:
    """Refuse bit-sequential files, given by name, that don't hold exactly the header's values."""
    cells, dtype = header.width * header.height, np.dtype(header.dtype)
    bits, size = 8 * dtype.itemsize, -(-cells // 8)
    if len(files) != header.bands * bits:
        raise InputError(
            f"the folder has {len(files)} bit files, but {header.bands} band(s) of {dtype} "
            f"take {header.bands * bits}"
        )
    for name in (_bit_file(band, bit) for band in range(header.bands) for bit in range(bits)):
        if name not in files:
            raise InputError(f"the folder has no file {name}")
        if len(files[name]) != size:
            raise InputError(
                f"{name} has {len(files[name])} bytes, but {header.width} x {header.height} "
                f"cells take {size}"
            )


def decode_bit_files(files: Mapping[str, Array], header: Header) -> Array:
    """The values in the bytes of bit-sequential files."""
    cells, dtype = header.width * header.height, np.dtype(header.dtype)
    words = np.zeros((header.bands, cells), f"u{dtype.itemsize}")
    for band, own in enumerate(words):
        for bit in range(8 * dtype.itemsize):
            own += own + np.unpackbits(files[_bit_file(band, bit)], count=cells)
    return words.view(dtype).reshape(header.bands, header.height, header.width)


def encode_bit_files(values: Array) -> Iterator[tuple[str, Array]]:
    """The name and content of each bit-sequential file."""
    bits = 8 * values.itemsize
    for band, words in enumerate(values.view(f"u{values.itemsize}")):
        for bit in range(bits):
            yield _bit_file(band, bit), np.packbits(words & 1 << bits - 1 - bit != 0)


def _bit_file(band: int, bit: int) -> str:
    return f"band_{band + 1}_bit_{bit + 1}.bin"
