"""A raster in memory, whatever file it came from."""

from typing import NamedTuple

from dmsql_udfs.runtime.arrays import Array, Flags


class Header(NamedTuple):
    """What is known of a raster before its values are read."""

    width: int
    height: int
    bands: int
    dtype: str
    transform: tuple[float, ...] | None = None
    """`a` to `f`: the corner of cell (x, y) is at map coordinates (ax + by + c, dx + ey + f)."""


class Pixels(NamedTuple):
    """Arrays indexed by band, row and column."""

    values: Array
    known: Flags | None = None
    """False for no data. None if there is data everywhere."""
