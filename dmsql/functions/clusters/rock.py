"""`rock`."""

from fractions import Fraction
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Features, Table
from dmsql.engine.shapes import annotate
from dmsql.functions.clusters.declared import CLUSTER, LABELS, K, check_sample_size
from dmsql.functions.clusters.examples import ANIMALS

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows


@table_function(
    parameters=[
        p.SOURCE,
        p.features(doc="Categorical columns, or one LIST of items.", of=["source"]),
        K,
        p.number(
            "theta",
            "The Jaccard similarity at which two rows are neighbours.",
            0.5,
            above=0,
            below=1,
            exact=True,
        ),
        p.integer("sample_size", "The most rows to merge.", 10_000),
        p.SEED,
        p.PARTITION_BY,
        p.PREFIX,
    ],
    output=[CLUSTER._replace(doc=f"{CLUSTER.doc} Noise is -1.")],
    example=Example(
        ANIMALS,
        {"source": "animals", "features": ["cover", "home", "young", "diet"], "k": 2},
        other_paths=["FROM dmsql.rock('animals', ['cover', 'home'], 2, sample_size := 6)"],
    ),
    citation="Guha, Rastogi and Shim, ROCK: A Robust Clustering Algorithm for Categorical "
    "Attributes, ICDE 1999.",
    keeps_rows=True,
)
def rock(
    call: Call,
    source: Table,
    features: Features,
    k: int,
    theta: Fraction,
    sample_size: int,
    seed: int,
) -> str:
    """Cluster categorical rows or baskets by the neighbours that they share.

    A row is the set of its `column=value` items, and NULL gives no item. A row that shares no
    neighbour with another is noise. More than `k` clusters remain when links run out. Past
    `sample_size` rows the result is approximate: a random sample is merged, and each row joins
    the cluster in which it has the most neighbours for that cluster's size.
    """
    check_sample_size(sample_size, k)

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.clusters._item_sets import item_sets
        from dmsql_udfs.clusters.rock import rock

        sets = item_sets(rows.column("features"), rows.job)
        return rows.added(cluster=rock(sets, rows.offsets, k, theta, sample_size, seed, rows.job))

    return annotate(call, Input(source, {"features": features}), kernel, LABELS)
