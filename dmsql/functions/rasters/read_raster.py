"""`read_raster`."""

import glob
import os.path
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.result import BatchResult, Result
from dmsql.engine.shapes import Kernel, reduce, stream_new
from dmsql.engine.sql import aliased, literal
from dmsql.functions.rasters.layouts import DTYPES, LAYOUTS, RAW_LAYOUTS, envi_headers, layout_of
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows
    from dmsql_udfs.rasters.reading import Request
    from dmsql_udfs.runtime.arrays import Array

GRID = Result(width="BIGINT", cells="BIGINT", run="BIGINT", transform="DOUBLE[]")
VALUES = {
    dtype: BatchResult(values=f"{DTYPES[dtype]}[][]") for dtype in ("int64", "uint64", "float64")
}

_MAX_SIDE = 2**31 - 1
_MAX_FILE_BYTES = 2**31 - 1
_VALUES_IN_A_RUN = 512


@table_function(
    parameters=[
        p.custom("path", "The file or, for 'bit_sequential', the folder.", "a path", p.as_name),
        p.choice("layout", "By default 'geotiff' for .tif and .tiff, else 'envi'.", LAYOUTS, None),
        p.integer("width", "Cells in a row. A raw layout needs it.", None, high=_MAX_SIDE),
        p.integer("height", "The number of rows. A raw layout needs it.", None, high=_MAX_SIDE),
        p.integer("bands", "How many there are, to give each a column.", None, high=4096),
        p.choice(
            "dtype",
            "The type of the values. By default raw values are 'uint8', and the result is BIGINT.",
            DTYPES,
            None,
        ),
        p.number("nodata", "A value to read as NULL, beside what the file marks.", None),
        p.flag("coordinates", "Add the map coordinates of each cell's centre.", False),
        p.choice("byte_order", "Of a 'bsq', 'bil' or 'bip' file.", ["little", "big"], "little"),
    ],
    output=[
        Output("x", "BIGINT", "The column, from 0 on the left."),
        Output("y", "BIGINT", "The row, from 0 at the top."),
        Output("map_x", "DOUBLE", "With `coordinates`: easting or longitude."),
        Output("map_y", "DOUBLE", "With `coordinates`: northing or latitude."),
        Output("bands", "a list", "With `bands` left out: the cell's values."),
        Output("band_1…", "BIGINT, or as `dtype`", "With `bands`: one value each."),
    ],
    example=Example(
        {},
        {"path": "tiny.bil", "layout": "bil", "width": 2, "height": 2, "bands": 2},
        setup=["COPY (SELECT unhex('FE7F25F00EC1C813')) TO 'tiny.bil' (FORMAT blob)"],
    ),
)
def read_raster(
    call: Call,
    path: str,
    layout: str | None,
    bands: int | None,
    dtype: str | None,
    coordinates: bool,
) -> str:
    """Read an image file as a row for each cell.

    It reads GeoTIFF and ENVI, which need the `geo` extra, and files with no header. No data is
    NULL. DuckDB opens the file, so its access settings apply, and no other file is opened but an
    ENVI header beside it.
    """
    layout = layout or layout_of(path)
    if layout in RAW_LAYOUTS and not (call.arguments["width"] and call.arguments["height"]):
        raise InputError(f"layout '{layout}' has no header, so it needs width and height")
    if layout == "envi" and path.lower().endswith(".hdr"):
        raise InputError(f"path {literal(path)} is a header; name the data file beside it")
    columns = {name: name for name in ("name", "content", "rank")}
    files = Input(_files(call, path, layout), columns, ordered=False)
    widest = next(each for each in VALUES if each[0] == (dtype or "i")[0])

    def request() -> "Request":
        from dmsql_udfs.rasters.reading import Request

        return Request(*({**call.arguments, "layout": layout}[name] for name in Request._fields))

    def measure(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.rasters.reading import read_header

        header = read_header(_contents(rows, path, layout), request(), rows.job)
        if coordinates and not header.transform:
            raise InputError(f"{literal(path)} has no map coordinates; leave out coordinates")
        return rows.produced(
            width=np.array([header.width]),
            cells=np.array([header.width * header.height]),
            run=np.array([_run_length(header.bands)]),
            transform=np.array([header.transform or ()], np.float64),
        )

    def start(sides: Mapping[str, "Rows"]) -> Kernel:
        side = sides["files"]
        return _runs_of(_contents(side, path, layout), request(), widest, side)

    # The header says how many runs of cells to ask for. So only one batch of them is ever widened.
    grid = reduce(call, files, measure, GRID)
    runs = f"(SELECT *, unnest(range(0, cells, run)) AS first FROM ({grid}))"
    select = {
        "width": "width",
        "transform": "transform",
        "cell": "unnest(range(first, least(first + run, cells)))",
        "values": f"unnest({answer('values')})",
    }
    each_run = Input(runs, {"first": "first", "cells": "cells"})
    cells = stream_new(call, each_run, start, VALUES[widest], select, sides={"files": files})
    return (
        f"SELECT {aliased(_columns(bands, DTYPES[dtype or 'int64'], coordinates))} FROM ({cells})"
    )


def _columns(bands: int | None, kind: str, coordinates: bool) -> dict[str, str]:
    x, y = "(cell % width)", "(cell // width)"
    columns = {"x": x, "y": y}
    if coordinates:
        for name, at in (("map_x", 1), ("map_y", 4)):
            a, b, c = (f"transform[{at + step}]" for step in range(3))
            columns[name] = f"{a} * ({x} + 0.5::DOUBLE) + {b} * ({y} + 0.5::DOUBLE) + {c}"
    if bands is None:
        return {**columns, "bands": f'"values"::{kind}[]'}
    return columns | {f"band_{n}": f'"values"[{n}]::{kind}' for n in range(1, bands + 1)}


def _files(call: Call, path: str, layout: str) -> str:
    """The `name` and `content` of those of the raster's files that exist."""
    sources = [("'data'", _pattern(path))]
    if layout == "envi":
        sources += [("'header'", _pattern(header)) for header in envi_headers(path)]
    elif layout == "bit_sequential":
        sources = [("parse_filename(filename)", os.path.join(_pattern(path), "band_*_bit_*.bin"))]
    too_large = call.error(f"the file has {{}} bytes, and the limit is {_MAX_FILE_BYTES}", "size")
    reads = (
        f"""SELECT {name} AS name, content, {rank} AS rank FROM read_blob({literal(pattern)})
            WHERE CASE WHEN size > {_MAX_FILE_BYTES} THEN {too_large} ELSE true END"""
        for rank, (name, pattern) in enumerate(sources)
    )
    return f"({' UNION ALL '.join(reads)})"


def _pattern(path: str) -> str:
    """What makes `read_blob` read just this path."""
    return path if "://" in path else glob.escape(path)


def _contents(rows: "Rows", path: str, layout: str) -> dict[str, "Array"]:
    from dmsql_udfs.runtime.arrow import to_bytes

    content, offsets = to_bytes(rows.column("content"))
    names, ranks = rows.column("name").to_pylist(), rows.column("rank").to_pylist()
    preferred_last = sorted(range(len(names)), key=lambda index: -ranks[index])
    files = {names[index]: content[offsets[index] : offsets[index + 1]] for index in preferred_last}
    if layout == "bit_sequential" and not files:
        raise InputError(f"{literal(path)} is no folder with files such as band_1_bit_1.bin")
    if layout != "bit_sequential" and "data" not in files:
        raise InputError(f"there is no file {literal(path)}")
    if layout == "envi" and "header" not in files:
        raise InputError(
            f"there is no ENVI header {literal(envi_headers(path)[1])}; for another kind of file "
            "give layout: 'geotiff', or 'bsq', 'bil' or 'bip' with width and height"
        )
    return files


def _run_length(bands: int) -> int:
    return max(_VALUES_IN_A_RUN // bands, 1)


def _runs_of(files: Mapping[str, "Array"], request: "Request", dtype: str, side: "Rows") -> Kernel:
    """The kernel that gives the values of the run of cells that starts at `first`."""
    import numpy as np

    from dmsql_udfs.rasters.reading import read_pixels
    from dmsql_udfs.runtime.arrays import Ragged
    from dmsql_udfs.runtime.arrow import to_arrow, to_numpy

    values, known = read_pixels(files, request, side.job)
    bands, height, width = values.shape
    run, total = _run_length(bands), width * height

    def kernel(rows: "Rows") -> "Answer":
        firsts = to_numpy(rows.column("first"))
        if to_numpy(rows.column("cells"))[0] != total:
            raise InputError("the file changed while it was read; run the query again")
        start, stop = int(firsts[0]), min(int(firsts[-1]) + run, total)
        assert (np.diff(firsts) == run).all()
        top, bottom = start // width, -(-stop // width)

        def of_cells(array: Any, kind: Any) -> Any:
            by_cell = array[:, top:bottom].transpose(1, 2, 0).reshape(-1, bands)
            return by_cell[start - top * width : stop - top * width].astype(kind).ravel()

        flat = to_arrow(of_cells(values, dtype), None if known is None else of_cells(known, bool))
        each_cell = Ragged(flat, np.arange(stop - start + 1) * bands)
        return rows.added(values=Ragged(each_cell, np.append(firsts, stop) - start))

    return kernel
