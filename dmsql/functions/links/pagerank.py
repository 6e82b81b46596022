"""`pagerank`: where a random surfer spends its time."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer, fetch
from dmsql.engine.key_column import key_column
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.links import arguments as a

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_SCORES = Result(node="BIGINT", score="DOUBLE")


@table_function(
    parameters=[
        a.EDGES,
        a.SRC,
        a.DST,
        a.WEIGHT,
        p.number("damping", "The chance of following a link, not jumping.", 0.85, low=0, below=1),
        p.table(
            "personalize",
            "Jump only to the nodes in this table's column `node`, or else its first, in "
            "proportion to its column `weight` if it has one.",
            None,
        ),
        a.MAX_ITERATIONS,
        a.PARTITION_BY,
        p.MAX_ROWS,
    ],
    output=[a.NODE, Output("score", "DOUBLE", "Its share of the surfer's time.")],
    example=Example(a.LINKS, {"edges": "links", "src": "page", "dst": "target"}),
    citation="L. Page, S. Brin, R. Motwani and T. Winograd, The PageRank citation ranking: "
    "bringing order to the web, Stanford InfoLab, 1999.",
)
def pagerank(
    call: Call,
    weight: Column | None,
    damping: float,
    personalize: Table | None,
    max_iterations: int,
) -> str:
    """Score each node by how often a random surfer visits it.

    The scores sum to 1. From a node with no links the surfer always jumps. Without `weight`, a
    repeated link counts once.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.links._network import Network
        from dmsql_udfs.links.pagerank import pagerank

        network = Network(rows, weighted=weight is not None)
        preferences = network.weights("personalize")
        scores = pagerank(network.edges, damping, preferences, max_iterations, rows.job)
        sizes = np.diff(network.edges.node_offsets)
        return rows.produced(sizes, node=network.positions, score=scores)

    sides = {}
    if personalize:
        preferred = key_column(personalize, "node", weight="1")
        sides["personalize"] = a.node_input(preferred, "weight")
    select = {"node": fetch(answer("node"), "src", "dst"), "score": answer("score")}
    return reduce(call, a.edge_input(call), kernel, _SCORES, sides=sides, select=select)
