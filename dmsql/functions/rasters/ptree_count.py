"""`ptree_count` and `ptree_nodes`."""

import re
from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.empty import nothing
from dmsql.engine.inputs import answer
from dmsql.engine.names import Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.rasters.stored import FIELD_TREES, FORMAT, PTREES, image_of

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

COUNTS = Result(predicate="VARCHAR", count="BIGINT")
NODES = Result(path="BIGINT", level="INTEGER", count="BIGINT", pure="BOOLEAN")

_CITATION = "Ding, Khan, Roy and Perrizo, The P-tree Algebra, ACM SAC 2002"
_PREDICATE = (
    "SQL over the bands: comparisons, `BETWEEN`, `IN`, `IS NULL`, `band & 128 <> 0`, sums and "
    "multiples of bands, `AND`, `OR` and `NOT`."
)


def _as_texts(value: Any) -> list[str]:
    return [p.as_text(each) for each in p.as_list(value)]


def _as_qid(value: Any) -> list[int]:
    if not re.fullmatch(r"([0-3](\.[0-3])*)?", p.as_text(value)):
        raise ValueError
    return [int(digit) for digit in value[::2]]


@table_function(
    parameters=[
        PTREES,
        p.custom("predicate", _PREDICATE, "a SQL predicate or a list of them", _as_texts),
        p.custom(
            "qid",
            "Count in this quadrant only: 0 is upper left, 1 upper right, 2 and 3 below them.",
            "digits from 0 to 3 with dots between them, such as '2.2.3'",
            _as_qid,
            "",
        ),
    ],
    output=[
        Output("predicate", "VARCHAR", "The predicate as it was given."),
        Output("count", "BIGINT", "The cells for which it is true."),
    ],
    example=Example(
        FIELD_TREES,
        {"ptrees": "trees", "predicate": ["red >= 64 AND nir < 128", "nir - red > 100"]},
    ),
    citation=_CITATION,
)
def ptree_count(call: Call, ptrees: Table, predicate: list[str], qid: list[int]) -> str:
    """Count the cells that satisfy a predicate, by P-tree algebra.

    The count is that of `count(*) … WHERE predicate` on the source. So a comparison with NULL is
    never true, under `NOT` either, and padding never counts.
    """
    from dmsql.functions.rasters._predicate import parse_predicate

    conditions = [parse_predicate(text) for text in predicate]

    def kernel(rows: "Rows") -> "Answer":
        from dmsql_udfs.rasters.quadrants import count_cells

        if not (image := image_of(rows)):
            return nothing(rows, COUNTS)
        return rows.produced(
            predicate=predicate, count=count_cells(image, conditions, qid, rows.job)
        )

    return reduce(call, FORMAT.segments(call, ptrees), kernel, COUNTS)


@table_function(
    parameters=[
        PTREES,
        p.text("predicate", _PREDICATE),
        p.integer("depth", "The lowest level to list. By default, single cells.", None, low=0),
        p.MAX_ROWS,
    ],
    output=[
        Output("qid", "VARCHAR", "The quadrant: `''` for the root, then as `'2.2.3'`."),
        Output("level", "INTEGER", "The number of digits in `qid`."),
        Output("count", "BIGINT", "Its cells for which the predicate is true."),
        Output("pure", "BOOLEAN", "Whether those are none of the square, or all of it."),
    ],
    example=Example(FIELD_TREES, {"ptrees": "trees", "predicate": "red >= 64", "depth": 2}),
    citation=_CITATION,
)
def ptree_nodes(call: Call, ptrees: Table, predicate: str, depth: int | None) -> str:
    """List the nodes of a predicate's P-tree, to see where its cells lie.

    The root is the smallest square from (0, 0) whose side is a power of two and that holds every
    cell. A mixed node is followed by its four children, and a pure one has none.
    """
    from dmsql.functions.rasters._predicate import parse_predicate

    condition = parse_predicate(predicate)

    def kernel(rows: "Rows") -> "Answer":
        from dmsql_udfs.rasters.quadrants import tree_nodes

        if not (image := image_of(rows)):
            return nothing(rows, NODES)
        paths, levels, counts, pure = tree_nodes(image, condition, depth, rows.job)
        return rows.produced(path=paths, level=levels, count=counts, pure=pure)

    places = f"range({answer('level')} - 1, -1, -1)"
    digits = f"list_transform({places}, lambda place: ({answer('path')} >> (2 * place)) & 3)"
    select = {
        "qid": f"coalesce(list_aggregate({digits}, 'string_agg', '.'), '')",
        **{name: answer(name) for name in ("level", "count", "pure")},
    }
    return reduce(call, FORMAT.segments(call, ptrees), kernel, NODES, select=select)
