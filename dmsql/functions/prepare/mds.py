"""`mds`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Features, Table
from dmsql.engine.shapes import annotate
from dmsql.functions.prepare.examples import PLANTS
from dmsql.functions.prepare.pca import COMPONENTS, COORDINATES, coordinate_columns
from dmsql.functions.similarity import metrics
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows


@table_function(
    parameters=[
        p.SOURCE,
        p.features(doc=metrics.FEATURES_DOC, of=["source"]),
        COMPONENTS,
        metrics.METRIC,
        *metrics.METRIC_OPTIONS,
        p.integer("landmarks", "The most rows to scale exactly.", 2000, low=2),
        p.SEED,
        p.PREFIX,
    ],
    output=[Output("mds_1…", "DOUBLE", "The row's coordinate in each dimension.")],
    example=Example(
        PLANTS,
        {"source": "plants", "features": ["height", "width", "leaves"], "metric": "manhattan"},
    ),
    citation="Torgerson, Multidimensional Scaling, Psychometrika 17, 1952; de Silva and "
    "Tenenbaum, Sparse Multidimensional Scaling Using Landmark Points, 2004.",
    keeps_rows=True,
)
def mds(
    call: Call, source: Table, features: Features, components: int, landmarks: int, seed: int
) -> str:
    """Give rows coordinates whose distances come close to theirs under any metric.

    This is classical scaling. Under the Euclidean metric it is exact at any size. Under the
    others, past `landmarks` rows it is approximate: that many are drawn at random, and the rest
    are placed by their distances to them. Each dimension's largest coordinate is positive.
    """
    metric = metrics.metric_of(call)
    if landmarks <= components:
        raise InputError(f"landmarks must be more than components = {components}; got {landmarks}")

    def kernel(rows: "Rows") -> "Answer":
        from dmsql_udfs.prepare.mds import scale_points, scale_space

        if metric.name == "euclidean":
            rows, points = rows.points("features")
            return rows.added(coordinates=scale_points(points, components, rows.job))
        rows, space = metric.space(rows)
        return rows.added(coordinates=scale_space(space, components, landmarks, seed, rows.job))

    points, added = Input(source, {"features": features}), coordinate_columns("mds", components)
    return annotate(call, points, kernel, COORDINATES, sides=metric.sides, added=added)
