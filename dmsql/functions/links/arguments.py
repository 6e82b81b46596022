"""The parameters and inputs that the functions on graphs share."""

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Output
from dmsql.engine.inputs import Input

LINKS = {
    "links": """
        FROM (VALUES (1, 3), (1, 4), (2, 3), (2, 4), (2, 5), (3, 4), (5, 1)) t(page, target)"""
}
"""The examples' edges."""

EDGES = p.table("edges", "A row for each link. One with a NULL end takes no part.")
SRC = p.column("src", "The node that a link leaves.", of=["edges"], key=True)
DST = p.column("dst", "The node that it points to.", of=["edges"], key=True)
WEIGHT = p.column(
    "weight", "A link's strength; those of a repeated link are added.", None, of=["edges"]
)
PARTITION_BY = p.PARTITION_BY._replace(of=("edges",))
MAX_IN_LINKS = p.integer(
    "max_in_links", "The most nodes that join the base set by linking to one root.", 50, low=0
)
HOSTS = p.table(
    "hosts",
    "Each `node`'s `host`. Links within a site are dropped, and a site's links share one vote.",
    None,
    having=["node", "host"],
)
MAX_ITERATIONS = p.integer("max_iterations", "Refuse if the scores need more steps.", 10_000)

NODE = Output("node", "as `src`", "A node.")
HUB = Output("hub", "DOUBLE", "How well it points to good authorities.")
AUTHORITY = Output("authority", "DOUBLE", "How much good hubs point to it.")


def edge_input(call: Call) -> Input:
    """The call's edges, for `Network`."""
    given = {name: call.arguments.get(name) for name in ("src", "dst", "weight")}
    columns = {name: column for name, column in given.items() if column}
    return Input(call.arguments["edges"], columns, ordered=False)


def node_input(table: object, *columns: str) -> Input:
    """A table about nodes, which all groups share."""
    read = {name: name for name in ("node", *columns)}
    return Input(table, read, ordered=False, partitioned=False)
