"""Reads a raster of any layout from the bytes of its files."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.rasters import raw_files
from dmsql_udfs.rasters.raster import Header, Pixels
from dmsql_udfs.runtime.arrays import Array
from dmsql_udfs.runtime.extras import require
from dmsql_udfs.runtime.job import Job


class Request(NamedTuple):
    """The arguments of `read_raster`."""

    layout: str
    width: int | None
    height: int | None
    bands: int | None
    dtype: str | None
    nodata: float | None
    byte_order: str

    @property
    def is_raw(self) -> bool:
        """Whether the file has no header."""
        return self.layout not in ("geotiff", "envi")


def read_header(files: Mapping[str, Array], request: Request, job: Job) -> Header:
    """The header, checked against the request, the files' sizes and the memory limit.

    `files` has 'data' and for ENVI 'header', or else the bit-sequential files by name.
    """
    if request.is_raw:
        assert request.width
        assert request.height
        header = Header(request.width, request.height, request.bands or 1, request.dtype or "uint8")
        if request.layout == "bit_sequential":
            raw_files.check_bit_files(files, header)
        else:
            raw_files.check_size(len(files["data"]), header, "the arguments give")
        return header
    require("rasterio", extra="geo")
    from dmsql_udfs.rasters.geo_files import header_of, opened

    with opened(request.layout, files) as dataset:
        header = header_of(dataset)
    for name in ("width", "height", "bands"):
        given, found = getattr(request, name), getattr(header, name)
        if given not in (None, found):
            raise InputError(f"{name} is {given}, but the file's header gives {found}")
    if not np.can_cast(header.dtype, request.dtype or "int64"):
        raise InputError(f"the file holds {header.dtype} values; pass dtype := '{header.dtype}'")
    size = header.width * header.height * header.bands * (np.dtype(header.dtype).itemsize + 2)
    job.reserve(size, f"an image of {header.width} x {header.height} cells")
    return header


def read_pixels(files: Mapping[str, Array], request: Request, job: Job) -> Pixels:
    """The values. No data is what the file marks so, the request's `nodata`, and NaN."""
    header = read_header(files, request, job)
    known = None
    if request.layout == "bit_sequential":
        values = raw_files.decode_bit_files(files, header)
    elif request.is_raw:
        layout, byte_order = request.layout, request.byte_order
        values = raw_files.decode_interleaved(files["data"], layout, header, byte_order)
    else:
        from dmsql_udfs.rasters.geo_files import opened, pixels_of

        with opened(request.layout, files) as dataset:
            values, known = pixels_of(dataset)
    masks = [] if known is None else [known]
    if request.nodata is not None:
        masks.append(values != request.nodata)
    if values.dtype.kind == "f":
        masks.append(~np.isnan(values))
    return Pixels(values, np.logical_and.reduce(masks) if masks else None)
