"""`infer_hierarchy`."""

from fractions import Fraction
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import INTERNAL
from dmsql.functions.cubes.cells import member_number
from dmsql.functions.cubes.examples import SALES

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_LEVELS = Result(
    hierarchy="BIGINT", level="BIGINT", attribute="VARCHAR", members="BIGINT", strength="DOUBLE"
)
_FACTS = f"{INTERNAL}facts"


@table_function(
    parameters=[
        p.SOURCE,
        p.features("columns", "The columns to arrange, or `'*'` for all.", "*", of=["source"]),
        p.number(
            "min_strength",
            "How well a level must determine the one above. 1 allows no exception.",
            0.8,
            above=0,
            high=1,
            exact=True,
        ),
    ],
    output=[
        Output("hierarchy", "BIGINT", "Numbers the hierarchies, from 1."),
        Output("level", "BIGINT", "From 1 for the coarsest."),
        Output("attribute", "VARCHAR", "The column on that level."),
        Output("members", "BIGINT", "Its distinct values, NULL included."),
        Output("strength", "DOUBLE", "How well it determines the level above; NULL at the top."),
    ],
    example=Example(SALES, {"source": "sales", "columns": ["country", "item", "region"]}),
    citation="Han and Fu, Dynamic Generation and Refinement of Concept Hierarchies for Knowledge "
    "Discovery in Databases, KDD Workshop 1994",
)
def infer_hierarchy(call: Call, source: Table, columns: Features, min_strength: Fraction) -> str:
    """Arrange columns into hierarchies, by distinct counts and functional dependencies.

    A column lies below another if it has at least as many values and nearly determines it, so a
    few Springfields don't part city from state. Each column is in one hierarchy, perhaps alone.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.cubes.dependencies import find_hierarchies
        from dmsql_udfs.cubes.members import count_of
        from dmsql_udfs.runtime.arrow import nan_as_null, to_numpy

        table = rows.column("members")
        members = [to_numpy(column) - 1 for column in table.flatten()]
        weights = rows.numbers("facts")
        chains = find_hierarchies(members, weights, min_strength, rows.job) if len(rows) else []
        places = [(n, k) for n, chain in enumerate(chains, 1) for k in range(1, len(chain) + 1)]
        links = [link for chain in chains for link in chain]
        return rows.produced(
            hierarchy=np.array([number for number, _ in places], np.int64),
            level=np.array([level for _, level in places], np.int64),
            attribute=[table.type.names[link.column] for link in links],
            members=np.array([count_of(members[link.column]) for link in links], np.int64),
            strength=nan_as_null(np.array([link.strength or np.nan for link in links], float)),
        )

    cells = f"(SELECT {columns.star}, count(*) AS {_FACTS} FROM {source} GROUP BY ALL)"
    ranked = f"(SELECT {member_number(columns.star)}, {_FACTS} FROM {cells})"
    rows = Input(ranked, {"members": columns, "facts": _FACTS}, ordered=False)
    return reduce(call, rows, kernel, _LEVELS)
