"""`ptree_restore`."""

from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Column, Table
from dmsql.engine.result import BatchResult
from dmsql.engine.shapes import Kernel, stream_new
from dmsql.engine.sql import folded
from dmsql.functions.rasters.stored import BANDS, FIELD_TREES, FORMAT, PTREES, with_source_types

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

CELLS = BatchResult(x="BIGINT[]", y="BIGINT[]", values="HUGEINT[][]")

_VALUES_IN_A_RUN = 512


@table_function(
    parameters=[PTREES, BANDS],
    output=[
        Output("x", "as it was built", "The column or, without coordinates, the row's number."),
        Output("y", "as it was built", "The row or, without coordinates, 0."),
        Output("<band>", "as it was built", "Each band's value."),
    ],
    example=Example(FIELD_TREES, {"ptrees": "trees", "bands": ["red", "nir"]}),
)
def ptree_restore(call: Call, ptrees: Table, bands: tuple[Column, ...]) -> str:
    """Turn P-trees back into the cells that they were built from.

    Values, NULLs and types are as they went in. A band that is itself named `x` or `y` comes
    back as `band_x` or `band_y`.
    """
    run = max(_VALUES_IN_A_RUN // len(bands), 1)

    def start(sides: Mapping[str, "Rows"]) -> Kernel:
        return _decoder(sides["ptrees"], bands, run)

    # A row for each run of cells keeps the batches small, whatever the size of a tile. `cells`
    # is read only once the seal has vouched for it.
    runs = f"""(
        SELECT hash, unnest(range(0, cells, {run})) AS first
        FROM {ptrees} WHERE {FORMAT.is_whole(call, ptrees)})"""
    cells = stream_new(
        call,
        Input(runs, {"hash": "hash", "first": "first"}),
        start,
        CELLS,
        {name: f"unnest({answer(name)})" for name in CELLS.columns},
        sides={"ptrees": FORMAT.segments(call, ptrees)},
    )
    columns: dict[str, tuple[str, Column | str]] = {axis: (axis, axis) for axis in "xy"}
    for number, band in enumerate(bands, 1):
        name = f"band_{band.name}" if folded(band.name) in ("x", "y") else band.name
        columns[name] = f'"values"[{number}]', band
    return with_source_types(cells, ptrees, columns)


def _decoder(stored: "Rows", bands: tuple[Column, ...], run: int) -> Kernel:
    import numpy as np

    from dmsql.engine.segment_cache import segments_of
    from dmsql_udfs.rasters.integers import to_hugeints
    from dmsql_udfs.rasters.ptrees import Image, unpacked
    from dmsql_udfs.rasters.restoring import restored
    from dmsql_udfs.runtime.arrays import Ragged, offsets_of
    from dmsql_udfs.runtime.arrow import to_numpy
    from dmsql_udfs.runtime.segment import require

    segments = dict(zip(stored.column("hash").to_pylist(), segments_of(stored), strict=True))
    numbers = []
    if segments:
        image = Image(list(segments.values()))
        numbers = [image.band(band.name) for band in bands]

    def kernel(rows: "Rows") -> "Answer":
        hashes, firsts = rows.column("hash"), to_numpy(rows.column("first"))
        edges = [0, *(np.flatnonzero(np.diff(firsts) != run) + 1).tolist(), len(rows)]
        parts, sizes = [], []
        for a, b in pairwise(edges):
            tile = segments[hashes[a].as_py()].view(unpacked)
            require(firsts[b - 1] < tile.cells, "its number of cells")
            parts.append(restored(tile, numbers, firsts[a], firsts[b - 1] + run))
            sizes.append(np.minimum(tile.cells - firsts[a:b], run))
        x, y, values, known = (np.concatenate(column) for column in zip(*parts, strict=True))
        offsets = offsets_of(np.concatenate(sizes))
        flat = to_hugeints(values.ravel(), known.ravel())
        each_cell = Ragged(flat, np.arange(len(x) + 1) * len(bands))
        return rows.added(
            x=Ragged(x, offsets), y=Ragged(y, offsets), values=Ragged(each_cell, offsets)
        )

    return kernel
