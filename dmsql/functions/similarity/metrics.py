"""The parameters that choose a metric, and the way from a kernel's rows to a space under it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.inputs import Input
from dmsql.engine.names import Table
from dmsql.engine.sql import literal
from dmsql.functions.cubes.lookup import LOOKUP_DOC, lookup_input
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows
    from dmsql_udfs.similarity.space import Space

NUMERIC = ("euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine")
NAMES = (*NUMERIC, "hamming", "jaccard", "levenshtein", "gower", "hierarchy", "matrix")
FEATURES_DOC = "Numeric columns, or one LIST or ARRAY column; some metrics take other types."


def metric_parameter(names: Sequence[str] = NAMES) -> p.Parameter:
    """The parameter `metric`, for a function that takes these metrics."""
    # `dmsql warm` tries each option on the example's numbers, which the other metrics refuse.
    tried = tuple(name for name in names if name in ("euclidean", "hamming", "gower"))
    return p.choice("metric", "How to measure distance.", names, "euclidean")._replace(
        options=tried
    )


METRIC = metric_parameter()
ORDER = p.number("p", "The order of metric `'minkowski'`.", None, low=1)
METRIC_OPTIONS = (
    ORDER,
    p.table("hierarchy", f"For metric `'hierarchy'`: a table with {LOOKUP_DOC}.", None),
    p.table(
        "matrix",
        "For metric `'matrix'`: a table of `a`, `b` and `distance`.",
        None,
        having=["a", "b", "distance"],
    ),
)
"""Declare `METRIC` where the signature has it, and these after the function's own parameters."""


class Metric(NamedTuple):
    """The metric of one call."""

    name: str
    p: float = 2.0
    table: Table | None = None

    @property
    def sides(self) -> dict[str, Input]:
        """The side inputs that the kernel needs."""
        if self.table is None:
            return {}
        if self.name == "hierarchy":
            return {"hierarchy": lookup_input(self.table)}
        columns = {name: name for name in ("a", "b", "distance")}
        return {"matrix": Input(self.table, columns, ordered=False, partitioned=False)}

    def space(self, rows: "Rows") -> tuple["Rows", "Space"]:
        """In a kernel: the rows that take part, and the space of their column `features`."""
        return self.spaces(rows)[0]

    def spaces(self, rows: "Rows", *queries: "Rows") -> list[tuple["Rows", "Space"]]:
        """As `space`, for the source and then for side inputs that are compared with it."""
        from dmsql.functions.similarity._spaces import spaces_of

        return spaces_of(self, [rows, *queries])


def metric_of(call: Call) -> Metric:
    """The metric that the call's arguments choose."""
    name = call.arguments["metric"]
    for option, owner in {"p": "minkowski", "hierarchy": "hierarchy", "matrix": "matrix"}.items():
        given = call.arguments.get(option) is not None
        if given and name != owner:
            raise InputError(f"{option} is for metric {literal(owner)}; got {literal(name)}")
        if not given and name == owner:
            raise InputError(f"metric {literal(name)} needs the argument {option}")
    table = call.arguments.get("hierarchy") or call.arguments.get("matrix")
    return Metric(name, call.arguments.get("p") or 2.0, table)
