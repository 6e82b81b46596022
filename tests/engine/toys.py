"""The smallest useful function of each shape, so that the engine is tested by itself."""

import time

import numpy as np

from dmsql.engine import parameters as p
from dmsql.engine.declaration import Example, Output, scalar_function, table_function
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.result import BatchResult, Result
from dmsql.engine.shapes import annotate, extend, reduce, stream
from dmsql.engine.stored import Format

POINTS = {"points": "SELECT i AS id, i % 7 AS x, (i * i) % 11 / 2 AS y FROM range(50) t(i)"}
OFFSET = Result(offset="DOUBLE")
DEGREE = Result(node="BIGINT", degree="BIGINT")
SHARE = BatchResult(share="DOUBLE")
SEGMENT = BatchResult(data="BLOB")
TOTAL = Result(total="DOUBLE")
LENGTH = BatchResult(value="DOUBLE")
INDEX = Format("toy_index", 1)


@table_function(
    parameters=[p.SOURCE, p.column("value", "A number."), p.PREFIX],
    output=[Output("twice", "DOUBLE", "Twice the value.")],
    example=Example(POINTS, {"source": "points", "value": "x"}),
    keeps_rows=True,
)
def toy_twice(call, source, value):
    """SQL: double a column."""
    return extend(call, source, {"twice": f"2 * {value}::DOUBLE"})


@table_function(
    parameters=[p.SOURCE, p.features(), p.PARTITION_BY, p.FIT_ON, p.PREFIX],
    output=[Output("offset", "DOUBLE", "The row's sum minus its group's mean sum.")],
    example=Example(POINTS, {"source": "points", "features": ["x", "y"]}),
    keeps_rows=True,
)
def toy_center(call, source, features):
    """Annotate: centre the sum of the features."""

    def kernel(rows):
        fit, learned = rows.fit.points("features")
        totals = np.bincount(fit.groups, learned.sum(axis=1), len(fit.offsets) - 1)
        means = totals / np.maximum(np.diff(fit.offsets), 1)
        rows, points = rows.points("features")
        return rows.added(offset=points.sum(axis=1) - means[rows.groups])

    return annotate(call, Input(source, {"features": features}), kernel, OFFSET)


@table_function(
    parameters=[
        p.SOURCE,
        p.column("src", "Where an edge starts.", key=True),
        p.column("dst", "Where it ends.", key=True),
        p.PARTITION_BY,
        p.MAX_ROWS,
    ],
    output=[Output("node", "as `src`", "A node."), Output("degree", "BIGINT", "Its edges.")],
    example=Example(POINTS, {"source": "points", "src": "id", "dst": "x"}),
)
def toy_degree(call, source, src, dst):
    """Reduce: count the edges at each node."""

    def kernel(rows):
        keys = rows.keys("src", "dst")
        nodes, width = np.concatenate(keys.codes), max(len(keys.positions), 1)
        cells = (np.tile(rows.groups, 2).astype(np.int64) * width + nodes)[nodes >= 0]
        cells, degrees = np.unique(cells, return_counts=True)
        sizes = np.bincount(cells // width, minlength=len(rows.offsets) - 1)
        return rows.produced(sizes, node=keys.positions[cells % width], degree=degrees)

    edges = Input(source, {"src": src, "dst": dst}, ordered=False)
    select = {"node": fetch(answer("node"), "src", "dst"), "degree": answer("degree")}
    return reduce(call, edges, kernel, DEGREE, select=select)


@table_function(
    parameters=[
        p.SOURCE,
        p.table("totals", "The values to add up."),
        p.column("value", "A number.", of=["source", "totals"]),
        p.PARTITION_BY._replace(of=("source", "totals")),
        p.PREFIX,
    ],
    output=[Output("share", "DOUBLE", "The value over its group's total.")],
    example=Example(
        {**POINTS, "totals": "FROM points"}, {"source": "points", "totals": "totals", "value": "x"}
    ),
    keeps_rows=True,
)
def toy_share(call, source, totals, value):
    """Map: divide by a total from a side input."""

    def start(sides):
        side = sides["totals"]
        sums = np.bincount(side.groups, side.numbers("value"), len(side.offsets) - 1)
        return lambda rows: rows.added(share=rows.numbers("value") / sums[rows.groups])

    sides = {"totals": Input(totals, {"value": value})}
    return stream(call, Input(source, {"value": value}), start, SHARE, sides=sides)


@table_function(
    parameters=[p.SOURCE, p.column("value", "A number.")],
    output=[
        Output("format", "VARCHAR", "The format."),
        Output("seal", "BIGINT", "The seal."),
        Output("hash", "VARCHAR", "The hash."),
        Output("data", "BLOB", "The segment."),
    ],
    example=Example(POINTS, {"source": "points", "value": "x"}),
)
def toy_index(call, source, value):
    """Stored: a segment for each remainder of the value by 3."""
    from dmsql_udfs.runtime.segment import pack

    def kernel(rows):
        lists = rows.column("values").to_pylist()
        return rows.added(data=[pack({"values": np.array(each)}, {}) for each in lists])

    grouped = (
        f"(SELECT list_sort(list({value}::DOUBLE), 'ASC') v FROM {source} GROUP BY {value} % 3)"
    )
    segments = stream(call, Input(grouped, {"values": "v"}), lambda sides: kernel, SEGMENT)
    return INDEX.sealed_segments(f"SELECT data FROM ({segments})")


@table_function(
    parameters=[INDEX.parameter("index", "A toy index.")],
    output=[Output("total", "DOUBLE", "The sum of a segment.")],
    example=Example({**POINTS, "idx": "FROM dmsql.toy_index('points', 'x')"}, {"index": "idx"}),
)
def toy_totals(call, index):
    """Stored: add up each segment."""

    def kernel(rows):
        from dmsql.engine.segment_cache import segments_of

        totals = [segment.array("values", np.float64).sum() for segment in segments_of(rows)]
        return rows.produced(total=np.sort(totals))

    return reduce(call, INDEX.segments(call, index), kernel, TOTAL)


@table_function(
    parameters=[p.SOURCE, p.number("seconds", "How long to work.", 0.0, low=0)],
    output=[Output("total", "DOUBLE", "The number of rows.")],
    example=Example(POINTS, {"source": "points"}),
)
def toy_wait(call, source, seconds):
    """Reduce: take a while, in blocks."""

    def kernel(rows):
        rows.job.map(lambda _: time.sleep(0.02), range(int(seconds * 50 * rows.job.threads)))
        return rows.produced(total=np.array([len(rows)] if len(rows) else [], float))

    return reduce(call, Input(source, {"one": "1"}, ordered=False), kernel, TOTAL)


@scalar_function(
    parameters=[p.numbers("vector", "Numbers."), p.number("p", "The norm's order.", 2.0, low=1)],
    result=LENGTH,
    output=Output("value", "DOUBLE", "The length."),
    example=Example({}, {"vector": [3, 4]}),
)
def toy_length(call, p):
    """Scalar: a vector's length."""
    return lambda rows: rows.added(value=np.linalg.norm(rows.matrix("vector"), p, axis=1))
