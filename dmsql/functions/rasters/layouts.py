"""What reading and writing rasters agree on."""

import os.path

RAW_LAYOUTS = ("bsq", "bil", "bip", "bit_sequential")
LAYOUTS = ("geotiff", "envi", *RAW_LAYOUTS)

DTYPES = {
    "uint8": "UTINYINT",
    "int8": "TINYINT",
    "uint16": "USMALLINT",
    "int16": "SMALLINT",
    "uint32": "UINTEGER",
    "int32": "INTEGER",
    "uint64": "UBIGINT",
    "int64": "BIGINT",
    "float32": "FLOAT",
    "float64": "DOUBLE",
}
"""The SQL type for each type of value."""


def layout_of(path: str) -> str:
    """The layout that a path has when none is given."""
    return "geotiff" if path.lower().endswith((".tif", ".tiff")) else "envi"


def envi_headers(path: str) -> tuple[str, str]:
    """The two names that an ENVI file's header may have. The first wins, as it does in GDAL."""
    return f"{path}.hdr", f"{os.path.splitext(path)[0]}.hdr"
