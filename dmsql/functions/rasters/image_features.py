"""`image_features`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.empty import nothing
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column, Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.rasters.stored import FIELD
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows
    from dmsql_udfs.runtime.arrays import Ints

OUTPUT = [
    Output("width", "BIGINT", "From the leftmost cell to the rightmost."),
    Output("height", "BIGINT", "From the top cell to the bottom one."),
    Output("cells", "BIGINT", "The cells that take part."),
    Output("mean", "DOUBLE[]", "Each band's mean."),
    Output("histogram", "DOUBLE[]", "Each colour's share. The last band's bin changes fastest."),
    Output("contrast", "DOUBLE", "The standard deviation of grey, on a scale from 0 to 1."),
    Output("roughness", "DOUBLE", "The root mean square step in grey between cells side by side."),
    Output(
        "orientation",
        "DOUBLE",
        "The main direction of lines, in degrees anticlockwise from horizontal; NULL for none.",
    ),
    Output("directionality", "DOUBLE", "From 0 for no main direction to 1 for straight stripes."),
    Output("features", "DOUBLE[]", "Colour and texture as one vector, for Euclidean distance."),
]
FEATURES = Result(**{column.name: column.type for column in OUTPUT})


@table_function(
    parameters=[
        p.SOURCE,
        p.features("bands", "Numeric columns, or one LIST of them.", of=["source"]),
        p.column("x", "Each cell's column."),
        p.column("y", "Each cell's row, counted downwards."),
        p.integer("bins", "Bins for each band. By default 4 for three bands.", None, high=4096),
        p.number("low", "The least value that a band can have.", 0.0),
        p.number("high", "The greatest.", 255.0),
        p.PARTITION_BY,
    ],
    output=OUTPUT,
    example=Example(
        FIELD, {"source": "field", "bands": ["red", "nir"], "x": "x", "y": "y", "bins": 2}
    ),
    citation="Swain and Ballard, Color Indexing, IJCV 1991; Bigun and Granlund, Optimal "
    "Orientation Detection of Linear Symmetry, ICCV 1987",
)
def image_features(
    call: Call,
    source: Table,
    bands: Features,
    x: Column,
    y: Column,
    bins: int | None,
    low: float,
    high: float,
) -> str:
    """Describe an image by its size, colours, texture and orientation.

    With `partition_by`, each group is an image. All are measured on the scale from `low` to
    `high`, so rows from different calls compare. A cell with a NULL takes no part.
    """
    if not 0 < high - low < 1e100:
        raise InputError(f"low must be less than high, by under 1e100; got {low:g} and {high:g}")

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.rasters.image_features import image_features
        from dmsql_udfs.runtime.arrow import nan_as_null

        placed = rows.where(~np.isnan(rows.numbers("x") + rows.numbers("y")))
        cells, values = placed.points("bands")
        if not len(cells):
            return nothing(rows, FEATURES)
        across, down = _axis(cells, "x"), _axis(cells, "y")
        offsets = np.unique(cells.offsets)
        found = image_features(across, down, values, offsets, bins, (low, high), rows.job)
        columns = {**found._asdict(), "orientation": nan_as_null(found.orientation)}
        return rows.produced(np.diff(cells.offsets) > 0, **columns)

    cells = Input(source, {"bands": bands, "x": x, "y": y}, ordered=False)
    return reduce(call, cells, kernel, FEATURES)


def _axis(cells: "Rows", name: str) -> "Ints":
    numbers = cells.numbers(name)
    whole = numbers.clip(-(2**52), 2**52).astype("int64")
    if len(wrong := numbers[whole != numbers]):
        raise InputError(f"{cells.label(name)} must count cells, but holds {wrong[0]}")
    return whole
