"""`dmsql.write_raster`."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from dmsql.engine.sql import commas, folded, identifier
from dmsql.functions.rasters.layouts import DTYPES, LAYOUTS, RAW_LAYOUTS, envi_headers, layout_of
from dmsql_udfs.errors import InputError
from dmsql_udfs.rasters import raw_files
from dmsql_udfs.rasters.gridding import fitted_transform, gridded
from dmsql_udfs.rasters.raster import Header
from dmsql_udfs.runtime.arrays import Array, Flags
from dmsql_udfs.runtime.arrow import plain, to_numpy, to_ragged, validity
from dmsql_udfs.runtime.extras import require

_PLACE = ("x", "y", "map_x", "map_y")


def write_raster(
    relation: duckdb.DuckDBPyRelation,
    path: str | os.PathLike[str],
    layout: str | None = None,
    *,
    dtype: str | None = None,
    nodata: float | None = None,
    crs: str | None = None,
    transform: Sequence[float] | None = None,
) -> Header:
    """Write cells to a raster file, and return its width, height, bands and dtype.

    `relation` has `x` and `y`, and then a column for each band or one list of them, as from
    `read_raster`. `layout` is as there, and for 'bit_sequential' `path` is a folder. `dtype` is by
    default the smallest that holds every value, and a value that it would change is refused.

    NULLs and missing cells become `nodata`. GeoTIFF and ENVI record it, and get a spare value by
    default. They also record `crs`, such as 'EPSG:32618', and an affine `transform` in rasterio's
    order, which by default follows from columns `map_x` and `map_y` if there are any.

    What was at `path` is replaced only once the whole raster is written.
    """
    layout = (layout or layout_of(os.fspath(path))).lower()
    try:
        for name, value, options in (("layout", layout, LAYOUTS), ("dtype", dtype, DTYPES)):
            if value and value not in options:
                raise InputError(f"{name} must be one of {commas(options)}; got {value!r}")
        if layout in RAW_LAYOUTS and (crs or transform):
            raise InputError(f"layout '{layout}' has no header to keep crs and transform in")
        place, values, known = _cells(relation)
        grid, filler = gridded(place["x"], place["y"], values, known, dtype, nodata)
        if layout in RAW_LAYOUTS and filler is not None and nodata is None:
            raise InputError(
                f"layout '{layout}' can't mark the cells that are NULL or missing; pass nodata"
            )
        if transform is None and layout not in RAW_LAYOUTS and {"map_x", "map_y"} <= set(place):
            centres = np.column_stack([place["map_x"], place["map_y"]])
            transform = fitted_transform(place["x"], place["y"], centres)
        affine = tuple(transform)[:6] if transform else None
        _write(Path(path), layout, grid, nodata=filler, crs=crs, transform=affine)
    except InputError as error:
        raise duckdb.InvalidInputException(f"dmsql.write_raster: {error}") from None
    except OSError as error:
        raise duckdb.IOException(
            f"dmsql.write_raster: can't write '{path}': {error.strerror or error}"
        ) from None
    return Header(grid.shape[2], grid.shape[1], grid.shape[0], grid.dtype.name, affine)


def _cells(relation: duckdb.DuckDBPyRelation) -> tuple[dict[str, Array], Array, Flags]:
    """The columns that place the cells, and matrices of their values and of which are known."""
    if not isinstance(relation, duckdb.DuckDBPyRelation):
        raise InputError(f"relation must come from con.sql(…); got a {type(relation).__name__}")
    types = dict(zip(map(folded, relation.columns), map(str, relation.types), strict=True))
    bands = {name: kind for name, kind in types.items() if name not in _PLACE}
    if not (bands and "INT" in types.get("x", "") and "INT" in types.get("y", "")):
        raise InputError(f"relation needs integer columns x and y, and a band; it has {types}")
    if len(types) < len(relation.columns):
        raise InputError(f"relation has two columns of one name: {relation.columns}")
    widest = _widest_type(bands)
    listed = commas(
        f"{identifier(name)}::{widest}[]"
        if kind.endswith("]")
        else f"[{identifier(name)}::{widest}]"
        for name, kind in bands.items()
    )
    place = [f"{c}::{'DOUBLE' if 'map' in c else 'BIGINT'} AS {c}" for c in _PLACE if c in types]
    table = relation.project(commas([*place, f"flatten([{listed}]) AS bands"])).to_arrow_table()
    columns = {name: plain(table[name].combine_chunks()) for name in table.column_names}
    elements, offsets = to_ragged(columns.pop("bands"))
    lengths = np.diff(offsets)
    if len(elements) == 0:
        raise InputError("relation has no cells")
    if lengths.min() != lengths.max():
        raise InputError(f"one cell has {lengths.min()} bands, and another {lengths.max()}")
    for name, column in columns.items():
        if column.null_count:
            raise InputError(f"column {name} holds NULL")
    values, known = (read(elements).reshape(len(lengths), -1) for read in (to_numpy, validity))
    return {name: to_numpy(column) for name, column in columns.items()}, values, known


def _widest_type(bands: dict[str, str]) -> str:
    kinds = set()
    for name, kind in bands.items():
        if not (match := re.fullmatch(r"(\w*INT(?:EGER)?|BOOLEAN|FLOAT|DOUBLE|DECIMAL).*", kind)):
            raise InputError(f"band {identifier(name)} must hold numbers, but is {kind}")
        kinds.add(match[1])
    if kinds & {"FLOAT", "DOUBLE", "DECIMAL"}:
        return "DOUBLE"
    return "UBIGINT" if kinds == {"UBIGINT"} else "BIGINT"


def _write(path: Path, layout: str, grid: Array, **profile: Any) -> None:
    """Write into a folder beside `path`, and then rename."""
    with tempfile.TemporaryDirectory(prefix=".dmsql-", dir=path.absolute().parent) as folder:
        draft = Path(folder) / "raster"
        if layout == "bit_sequential":
            draft.mkdir()
            for name, content in raw_files.encode_bit_files(grid):
                (draft / name).write_bytes(content.data)
            _move_bit_files(path, Path(folder) / "old")
        elif layout in RAW_LAYOUTS:
            draft.write_bytes(raw_files.encode_interleaved(grid, layout).data)
        else:
            require("rasterio", extra="geo")
            from dmsql_udfs.rasters import geo_files

            geo_files.write(draft, layout, grid, **profile)
        if layout == "envi":
            _replace_envi(draft, path)
        else:
            draft.replace(path)


def _move_bit_files(path: Path, aside: Path) -> None:
    """Make way for a new folder of bit files, unless the old one holds anything else."""
    if path.is_dir():
        if set(path.iterdir()) != set(path.glob("band_*_bit_*.bin")):
            raise InputError(f"the folder '{path}' holds other files; name a new one")
        path.replace(aside)


def _replace_envi(draft: Path, path: Path) -> None:
    if path.suffix.lower() == ".hdr" or path.is_dir():
        raise InputError(f"'{path}' can't name the data file; give a name such as 'scene.img'")
    first, second = map(Path, envi_headers(str(path)))
    header, new = first if first.exists() else second, draft.with_suffix(".hdr")
    # GDAL describes the file by its path, which is the draft's.
    new.write_bytes(new.read_bytes().replace(os.fsencode(draft), b""))
    # The old header goes first, so that it can never describe the new data.
    header.unlink(missing_ok=True)
    draft.replace(path)
    new.replace(header)
