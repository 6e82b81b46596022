"""`bin`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.fitted import as_double
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate
from dmsql.functions.prepare.examples import PEOPLE

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

BINS = p.integer("bins", "How many bins to make.", 10, high=1_000_000)

_RESULT = Result(bin="INTEGER", bin_low="DOUBLE", bin_high="DOUBLE")


@table_function(
    name="bin",
    parameters=[
        p.SOURCE,
        p.column("value", "The numeric column to bin.", of=["source", "fit_on"]),
        BINS,
        p.choice(
            "method",
            "`'width'` makes equally wide bins; `'depth'` makes equally full ones.",
            ["width", "depth"],
            "width",
        ),
        p.PARTITION_BY,
        p.FIT_ON,
        p.PREFIX,
    ],
    output=[
        Output("bin", "INTEGER", "The row's bin, from 0."),
        Output("bin_low", "DOUBLE", "Where the bin starts, inclusive."),
        Output("bin_high", "DOUBLE", "Where it ends; only the last bin includes this value."),
    ],
    example=Example(PEOPLE, {"source": "people", "value": "age", "bins": 4}),
    keeps_rows=True,
)
def bin_values(call: Call, source: Table, value: Column, bins: int, method: str) -> str:
    """Sort a numeric column's values into bins of equal width or equal depth.

    Equal values share a bin, so `'depth'` can give fewer bins than asked for: each cut moves to
    the nearest place between two different values. A value outside the range of `fit_on` goes to
    the first or last bin. NULL, NaN and infinity get NULL.
    """

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.engine.fit_points import fit_points
        from dmsql_udfs.prepare import binning

        fit, learned, rows, values = fit_points(rows, "value")
        find_edges = binning.equal_width if method == "width" else binning.equal_depth
        edges = find_edges(learned[:, 0], fit.offsets, bins, rows.job)
        number, low, high = binning.assign(values[:, 0], rows.offsets, edges, rows.job)
        return rows.added(bin=number, bin_low=low, bin_high=high)

    return annotate(call, Input(source, {"value": as_double(call, value)}), kernel, _RESULT)
