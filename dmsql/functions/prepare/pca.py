"""`pca` and `pca_loadings`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate, reduce
from dmsql.functions.prepare.examples import PLANTS

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

COMPONENTS = p.integer("components", "How many dimensions to keep.", 2, high=1000)
COORDINATES = Result(coordinates="DOUBLE[]")

_LOADINGS = Result(
    component="INTEGER",
    feature="VARCHAR",
    loading="DOUBLE",
    variance="DOUBLE",
    variance_explained="DOUBLE",
)
_PARAMETERS = [
    p.SOURCE,
    p.features(),
    COMPONENTS,
    p.flag("scale", "Divide each feature by its standard deviation first.", False),
    p.PARTITION_BY,
    p.FIT_ON,
]
_EXAMPLE = Example(PLANTS, {"source": "plants", "features": ["height", "width", "leaves"]})
_CITATION = (
    "Hotelling, Analysis of a Complex of Statistical Variables into Principal Components, "
    "Journal of Educational Psychology 24, 1933."
)


def coordinate_columns(stem: str, components: int) -> dict[str, str]:
    """`COORDINATES` as a column for each component."""
    return {f"{stem}_{n}": f"{answer('coordinates')}[{n}]" for n in range(1, components + 1)}


@table_function(
    parameters=[*_PARAMETERS, p.PREFIX],
    output=[Output("pc_1…", "DOUBLE", "The row's score on each component.")],
    example=_EXAMPLE,
    citation=_CITATION,
    keeps_rows=True,
)
def pca(call: Call, source: Table, features: Features, components: int, scale: bool) -> str:
    """Project rows onto the directions in which they vary most.

    Each component's largest loading is positive. A component with no variance scores 0.
    """

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.engine.fit_points import fit_points
        from dmsql_udfs.prepare.pca import principal_components, project

        fit, learned, rows, points = fit_points(rows, "features")
        found = principal_components(learned, fit.offsets, components, scale, rows.job)
        return rows.added(coordinates=project(points, rows.offsets, found, rows.job))

    added = coordinate_columns("pc", components)
    return annotate(call, Input(source, {"features": features}), kernel, COORDINATES, added=added)


@table_function(
    parameters=_PARAMETERS,
    output=[
        Output("component", "INTEGER", "The component, from 1."),
        Output("feature", "VARCHAR", "The feature."),
        Output("loading", "DOUBLE", "The feature's weight in the component's unit vector."),
        Output("variance", "DOUBLE", "The sample variance of the component's scores."),
        Output("variance_explained", "DOUBLE", "That variance as a share of all features'."),
    ],
    example=_EXAMPLE,
    citation=_CITATION,
)
def pca_loadings(
    call: Call,
    source: Table,
    features: Features,
    components: int,
    scale: bool,
    fit_on: Table | None,
) -> str:
    """Show what the components of `pca` are made of, and how much variance each explains.

    A component with no variance has loadings of 0.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.prepare._features import element_names
        from dmsql_udfs.prepare.pca import principal_components
        from dmsql_udfs.runtime.arrow import take, to_arrow

        table = rows.column("features")
        names = [n for name in table.type.names for n in element_names(name, table.field(name))]
        rows, points = rows.points("features")
        found = principal_components(points, rows.offsets, components, scale, rows.job)
        filled = np.diff(rows.offsets) > 0
        loadings = found.axes[filled]
        group, component, feature = np.indices(loadings.shape, np.int32).reshape(3, -1)
        return rows.produced(
            filled * components * len(names),
            component=component + 1,
            feature=take(to_arrow(names), feature),
            loading=loadings.ravel(),
            variance=found.variances[filled][group, component],
            variance_explained=found.shares[filled][group, component],
        )

    learned = Input(fit_on or source, {"features": features}, ordered=False)
    return reduce(call, learned, kernel, _LOADINGS)
