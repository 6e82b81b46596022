"""`hits`: hubs and authorities."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, table_function
from dmsql.engine.inputs import answer, fetch
from dmsql.engine.key_column import key_column
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.links import arguments as a

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_SCORES = Result(node="BIGINT", hub="DOUBLE", authority="DOUBLE")


@table_function(
    parameters=[
        a.EDGES,
        a.SRC,
        a.DST,
        a.WEIGHT,
        p.table(
            "root",
            "Grow the base set from the nodes in this table's column `node`, or else its first.",
            None,
        ),
        a.MAX_IN_LINKS,
        a.HOSTS,
        p.table(
            "node_weights",
            "Each `node`'s `weight`, by which it passes its score on; 0 if it isn't listed.",
            None,
            having=["node", "weight"],
        ),
        a.MAX_ITERATIONS,
        a.PARTITION_BY,
        p.MAX_ROWS,
    ],
    output=[a.NODE, a.HUB, a.AUTHORITY],
    example=Example(
        a.LINKS,
        {"edges": "links", "src": "page", "dst": "target"},
        other_paths=["FROM dmsql.hits('links', 'page', 'target', root := 'links')"],
    ),
    citation="J. Kleinberg, Authoritative sources in a hyperlinked environment, JACM 46(5), 1999; "
    "K. Bharat and M. Henzinger, Improved algorithms for topic distillation in a hyperlinked "
    "environment, SIGIR 1998.",
)
def hits(
    call: Call,
    weight: Column | None,
    root: Table | None,
    max_in_links: int,
    hosts: Table | None,
    node_weights: Table | None,
    max_iterations: int,
) -> str:
    """Score each node as a hub and as an authority.

    The scores are the limit from equal hub scores, also where the graph falls into parts. They are
    never negative, and each kind sums to 1, or to 0 if no link counts. Without `weight`, a repeated
    link counts once. Of the nodes that link to a root, the smallest join the base set.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.links._network import Network
        from dmsql_udfs.links.hits import hits

        network = Network(rows, weighted=weight is not None)
        if root:
            network.grow(network.members("root"), max_in_links)
        weights = network.weights("node_weights")
        hub, authority = hits(network.edges, network.hosts(), weights, max_iterations, rows.job).T
        sizes = np.diff(network.edges.node_offsets)
        return rows.produced(sizes, node=network.positions, hub=hub, authority=authority)

    given = {
        "root": root and a.node_input(key_column(root, "node")),
        "hosts": hosts and a.node_input(hosts, "host"),
        "node_weights": node_weights and a.node_input(node_weights, "weight"),
    }
    sides = {name: side for name, side in given.items() if side}
    select = {name: answer(name) for name in _SCORES.columns}
    select["node"] = fetch(answer("node"), "src", "dst")
    return reduce(call, a.edge_input(call), kernel, _SCORES, sides=sides, select=select)
