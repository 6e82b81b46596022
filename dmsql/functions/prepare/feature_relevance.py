"""`feature_relevance`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column, Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.prepare.bin import BINS
from dmsql.functions.prepare.examples import PEOPLE

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_RESULT = Result(feature="VARCHAR", information_gain="DOUBLE", gain_ratio="DOUBLE")


@table_function(
    parameters=[
        p.SOURCE,
        p.features(doc="Columns of any type, or one LIST or ARRAY of numbers.", of=["source"]),
        p.column("target", "The class to explain."),
        BINS._replace(doc="Numbers and dates with more values than this go into equal-depth bins."),
    ],
    output=[
        Output("feature", "VARCHAR", "The feature; the most informative comes first."),
        Output("information_gain", "DOUBLE", "The bits of the target's entropy that it removes."),
        Output("gain_ratio", "DOUBLE", "That gain over the feature's own entropy."),
    ],
    example=Example(
        PEOPLE, {"source": "people", "features": ["region", "age"], "target": "owner", "bins": 2}
    ),
    citation="Quinlan, Induction of Decision Trees, Machine Learning 1, 1986.",
)
def feature_relevance(
    call: Call, source: Table, features: Features, target: Column, bins: int
) -> str:
    """Rank features by how much each tells about a target.

    A missing feature is a category of its own, and a row with a missing target takes no part.
    The target is binned as the features are, except that integers are always classes.
    """

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.prepare._relevance import rank_features

        return rank_features(rows, bins)

    columns = {"features": features, "target": target}
    labelled = f"(SELECT * FROM {source} WHERE {target} IS NOT NULL)"
    return reduce(call, Input(labelled, columns, ordered=False), kernel, _RESULT)
