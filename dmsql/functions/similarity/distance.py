"""The scalar function `distance`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, scalar_function
from dmsql.engine.result import BatchResult
from dmsql.engine.shapes import Kernel
from dmsql.functions.similarity.metrics import NUMERIC, ORDER, metric_of, metric_parameter

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_DISTANCE = BatchResult(value="DOUBLE")


@scalar_function(
    parameters=[
        p.custom("a", "One value.", "a list, a number or text", lambda value: value),
        p.custom("b", "The other.", "a list, a number or text", lambda value: value),
        metric_parameter((*NUMERIC, "hamming", "jaccard", "levenshtein")),
        ORDER,
    ],
    result=_DISTANCE,
    output=Output("value", "DOUBLE", "NULL if either value would take no part in a search."),
    example=Example({}, {"a": [0, 0], "b": [3, 4]}),
)
def distance(call: Call) -> Kernel:
    """The distance between two values, as the searches measure it."""
    metric = metric_of(call)

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.similarity._pairs import distances

        return rows.added(value=distances(rows, metric))

    return kernel
