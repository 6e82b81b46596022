"""GeoTIFF and ENVI, through rasterio.

GDAL reads only bytes that it is handed, in a private in-memory folder and with one driver, so a
file can't make it open another.
"""

import threading
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import MemoryFile

from dmsql_udfs.errors import InputError
from dmsql_udfs.rasters.raster import Header, Pixels
from dmsql_udfs.rasters.raw_files import check_size
from dmsql_udfs.runtime.arrays import Array

_DRIVERS = {"geotiff": "GTiff", "envi": "ENVI"}
# Left to itself, GDAL takes the fourth band of four for transparency.
_OPTIONS = {"geotiff": {"photometric": "MINISBLACK", "compress": "deflate"}, "envi": {}}

_warning_filters = threading.Lock()


@contextmanager
def opened(layout: str, files: Mapping[str, Array]) -> Iterator[Any]:
    """A rasterio dataset on the bytes of 'data' and, for ENVI, of 'header'."""
    folder, content = uuid.uuid4().hex, files["data"].tobytes()
    if not content:
        raise InputError("the file is empty")
    with ExitStack() as stack:
        # GDAL's own check of an ENVI file's size is loose, and doesn't give the numbers.
        stack.enter_context(rasterio.Env(GDAL_PAM_ENABLED=False, RAW_CHECK_FILE_SIZE=False))
        file = stack.enter_context(MemoryFile(content, dirname=folder, filename="raster.img"))
        if layout == "envi":
            # GDAL would silently ignore a pasted field that has a no-break space.
            header = files["header"].tobytes().replace("\u00a0".encode(), b" ")
            stack.enter_context(MemoryFile(header, dirname=folder, filename="raster.hdr"))
        try:
            dataset = stack.enter_context(_open(file.name, "r", layout))
            _check(dataset, len(content))
            yield dataset
        except (RasterioError, UnicodeError) as error:
            reason = str(error.__cause__ or error).replace(file.name, "the file")
            raise InputError(f"the file can't be read as {layout}: {reason}") from None


def header_of(dataset: Any) -> Header:
    """An open dataset's header."""
    transform = None if dataset.transform.is_identity else tuple(dataset.transform)[:6]
    return Header(dataset.width, dataset.height, dataset.count, dataset.dtypes[0], transform)


def pixels_of(dataset: Any) -> Pixels:
    """An open dataset's values, less those under its no-data value, mask or alpha band."""
    values = dataset.read()
    if any(flags != [MaskFlags.all_valid] for flags in dataset.mask_flag_enums):
        return Pixels(values, dataset.read_masks() > 0)
    # GDAL makes no mask from the no-data value of a 64-bit ENVI file.
    return Pixels(values, None if dataset.nodata is None else values != dataset.nodata)


def write(path: Path, layout: str, values: Array, **profile: Any) -> None:
    """Write a file. `profile` may give rasterio's `nodata`, `crs` and `transform`."""
    count, height, width = values.shape
    profile |= {"width": width, "height": height, "count": count, "dtype": values.dtype}
    if profile.get("transform"):
        profile["transform"] = rasterio.Affine(*profile["transform"])
    try:
        with (
            rasterio.Env(GDAL_PAM_ENABLED=False),
            _open(path, "w", layout, **profile, **_OPTIONS[layout]) as dataset,
        ):
            dataset.write(values)
    except (RasterioError, CRSError) as error:
        raise InputError(f"the raster can't be written as {layout}: {error}") from None


def _open(path: Path | str, mode: str, layout: str, **profile: Any) -> Any:
    """Open without rasterio's warning, since an image needs no place on a map."""
    quietly = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
    with _warning_filters, quietly:
        return rasterio.open(path, mode, _DRIVERS[layout], **profile)


def _check(dataset: Any, size: int) -> None:
    # Asking for a mask would make GDAL open the file that this names.
    if dataset.tags(ns="OVERVIEWS"):
        raise InputError("the file refers to another for its overviews; save it without them")
    header = header_of(dataset)
    if header.dtype.startswith("complex"):
        raise InputError(f"the file holds {header.dtype} values, and only real ones can be read")
    if dataset.driver == "ENVI":
        fields = {name.lower(): value for name, value in dataset.tags(ns="ENVI").items()}
        offset = fields.get("header_offset", "0")
        if fields.get("file_compression", "0") != "0":
            raise InputError("the header says that the file is compressed; decompress it")
        if not offset.isdecimal():
            raise InputError(f"the header's offset must be a number of bytes; got {offset!r}")
        check_size(size, header, "its header gives", int(offset))
