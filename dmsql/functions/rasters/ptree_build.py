"""`ptree_build`."""

from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Column, Features, Table
from dmsql.engine.result import BatchResult
from dmsql.engine.shapes import Kernel, stream_new
from dmsql.engine.sql import identifier
from dmsql.functions.rasters.stored import FIELD, FORMAT
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

SEGMENT = BatchResult(cells="BIGINT[]", data="BLOB[]")

_TILE_SIDES = [32, 64, 128, 256, 512, 1024, 2048, 4096]
_ADVICE = "check that x and y count cells, build fewer bands or part of the image"
_LAST_COORDINATE = 2**31 - 1
_INTEGERS = {
    sign + size
    for sign in ("", "U")
    for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
}


def _as_tile_side(value: Any) -> int:
    if p.as_float(value) not in _TILE_SIDES:
        raise ValueError
    return int(p.as_float(value))


@table_function(
    parameters=[
        p.SOURCE,
        p.features("bands", "Integer or BOOLEAN columns.", of=["source"]),
        p.column("x", "Each cell's column, from 0 on the left.", None),
        p.column("y", "Each cell's row, from 0 at the top.", None),
        p.custom(
            "tile",
            "The side of the squares that are built and stored one at a time.",
            "a power of two from 32 to 4096",
            _as_tile_side,
            1024,
        ),
    ],
    output=[
        Output("format", "VARCHAR", "The kind and version of the stored table."),
        Output("seal", "BIGINT", "Shows whether the table is whole."),
        Output("hash", "VARCHAR", "The SHA-256 of `data`."),
        Output("cells", "BIGINT", "The number of cells in the tile."),
        Output("types", "a STRUCT", "Always NULL. Its type keeps the source's column types."),
        Output("data", "BLOB", "The trees of one tile."),
    ],
    example=Example(FIELD, {"source": "field", "bands": ["red", "nir"], "x": "x", "y": "y"}),
    citation="Ding, Khan, Roy and Perrizo, The P-tree Algebra, ACM SAC 2002",
)
def ptree_build(
    call: Call, source: Table, bands: Features, x: Column | None, y: Column | None, tile: int
) -> str:
    """Build a Peano count tree for each bit of each band, to store as a table.

    The trees are lossless: NULLs, negative values and missing cells all come back from
    `ptree_restore`. Without `x` and `y`, the rows are laid along the Z-order curve as they come.
    """
    if (x is None) != (y is None):
        raise InputError("x and y must be given together")
    tiled = _tiled_grid(source, bands, x, y, tile) if x and y else _tiled_rows(source, bands, tile)
    coordinates = f"{x} AS x, {y} AS y" if x else "0 AS x, 0 AS y"
    described = f"(DESCRIBE SELECT {coordinates}, {bands.star} FROM {source})"

    def start(sides: Mapping[str, "Rows"]) -> Kernel:
        types = sides["types"].column("type").to_pylist()
        return _builder(types, {"x": x, "y": y} if x and y else {}, _TILE_SIDES.index(tile))

    cell = "{'x': x, 'y': y, 'bands': bands}"
    cells, data = (f"unnest({answer(name)})" for name in SEGMENT.columns)
    segments = stream_new(
        call,
        Input(tiled, {"tile": "tile", "size": "size", "cell": cell}),
        start,
        SEGMENT,
        {"cells": cells, "types": f"cast_to_type(NULL, {cell})", "data": data},
        sides={"types": Input(described, {"type": "column_type"})},
    )
    return FORMAT.sealed_segments(segments)


def _tiled_grid(source: Table, bands: Features, x: Column, y: Column, side: int) -> str:
    """The cells, each with its `tile` and that tile's `size`."""
    # A value that is no coordinate gets some tile, and then the kernel's refusal.
    column, row = (f"coalesce(TRY_CAST({c} AS INTEGER) // {side}, 0)" for c in (x, y))
    tile = f"{row}::BIGINT * {_LAST_COORDINATE} + {column}"
    # Sorting can spill to disk, and leaves the kernel only a few unfinished tiles to hold. The
    # window alone wouldn't do: DuckDB turns it into a join, which keeps the source's order.
    return f"""(
        SELECT *, count(*) OVER (PARTITION BY tile) AS size
        FROM (SELECT {x} AS x, {y} AS y, {bands} AS bands, {tile} AS tile FROM {source})
        ORDER BY tile ASC)"""


def _tiled_rows(source: Table, bands: Features, side: int) -> str:
    """As `_tiled_grid`, but streaming. So only a tile's last row has its `size`, and others 0."""
    area = side**2
    return f"""(
        SELECT *, x // {area} AS tile,
            CASE WHEN is_last OR x % {area} = {area - 1} THEN x % {area} + 1 ELSE 0 END AS size
        FROM (
            SELECT row_number() OVER () - 1 AS x, 0::BIGINT AS y, bands,
                lead(true) OVER () IS NULL AS is_last
            FROM (SELECT {bands} AS bands FROM {source})))"""


def _builder(types: list[str], coordinates: Mapping[str, Column], depth: int) -> Kernel:
    """The kernel, which answers the row that completes a tile with that tile's segment."""
    import numpy as np

    from dmsql_udfs.rasters.building import Collector, build_tile
    from dmsql_udfs.rasters.zorder import position_of
    from dmsql_udfs.runtime.arrays import Ragged, offsets_of
    from dmsql_udfs.runtime.arrow import to_numpy

    for column, kind in zip(coordinates.values(), types, strict=False):
        if kind not in _INTEGERS - {"HUGEINT", "UHUGEINT"}:
            raise InputError(f"column {column} must hold cell numbers, but is {kind}; cast it")
    collector = Collector()

    def segment(cells: Any, rows: "Rows") -> bytes:
        names = cells.field("bands").type.names
        bands = dict(zip(names, cells.field("bands").flatten(), strict=True))
        for name, kind in zip(bands, types[2:], strict=True):
            _check_band(name, kind)
        positions = to_numpy(cells.field("x"))
        if coordinates:
            positions = position_of(*(_axis(cells.field(n), c) for n, c in coordinates.items()))
        built = build_tile(positions, bands, depth, rows.job, gridded=bool(coordinates))
        for name, kind, span in zip(bands, types[2:], built.spans, strict=True):
            if kind == "UHUGEINT" and span and span.low < 0:
                raise InputError(f"band {identifier(name)} holds a value of 2^127 or more")
        content = built.packed()
        # DuckDB holds all the trees to store them, and needs room to work beside them.
        rows.job.reserve(1.5 * collector.add_built(len(content)), "keeping the trees", _ADVICE)
        return content

    def kernel(rows: "Rows") -> "Answer":
        tiles, sizes = to_numpy(rows.column("tile")), to_numpy(rows.column("size"))
        edges = [0, *(np.flatnonzero(tiles[1:] != tiles[:-1]) + 1).tolist(), len(rows)]
        whole, completes = [], np.zeros(len(rows), np.int64)
        for first, stop in pairwise(edges):
            run, size = rows.column("cell")[first:stop], int(sizes[first:stop].max())
            if (cells := collector.add(int(tiles[first]), size, run)) is not None:
                completes[first] = 1
                whole.append(cells)
        offsets = offsets_of(completes)
        return rows.added(
            cells=Ragged(np.array([len(cells) for cells in whole], np.int64), offsets),
            data=Ragged([segment(cells, rows) for cells in whole], offsets),
        )

    return kernel


def _check_band(name: str, kind: str) -> None:
    if kind not in _INTEGERS and kind != "BOOLEAN":
        advice = "round it and cast it to an integer type"
        if kind.endswith("]"):
            advice = "give each band a column, as read_raster does with bands := 3"
        raise InputError(f"band {identifier(name)} must hold integers, but is {kind}; {advice}")


def _axis(values: Any, column: Column) -> Any:
    from dmsql_udfs.runtime.arrow import to_numpy

    numbers = to_numpy(values)
    low, high = int(numbers.min()), int(numbers.max())
    if values.null_count or low < 0 or high > _LAST_COORDINATE:
        found = "NULL" if values.null_count else low if low < 0 else high
        raise InputError(f"column {column} holds {found}; it must be from 0 to {_LAST_COORDINATE}")
    return numbers
