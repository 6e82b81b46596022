"""`spatial_trend`."""

import json
from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.empty import nothing
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.spatial import arguments as shared
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

OUTPUT = [
    Output("bin", "INTEGER", "The ring, from 0. One with no objects is left out."),
    Output("distance_low", "DOUBLE", "Where it starts."),
    Output("distance_high", "DOUBLE", "Where the next one starts. The last includes this."),
    Output("count", "BIGINT", "Its objects."),
    Output("mean_distance", "DOUBLE", "Their mean distance."),
    Output("mean", "DOUBLE", "Their mean value."),
    Output("slope", "DOUBLE", "The change in value for a unit of distance, over all objects."),
    Output("intercept", "DOUBLE", "That line's value at the origin."),
    Output("r2", "DOUBLE", "The share of the value's variance that the line explains."),
]
TREND = Result(**{column.name: column.type for column in OUTPUT})


def _as_wkt(value: Any) -> str:
    if not p.as_text(value).startswith("["):
        return p.as_text(value)
    x, y = map(p.as_float, json.loads(value))
    return f"POINT ({x!r} {y!r})"


@table_function(
    parameters=[
        p.SOURCE,
        shared.GEOMETRY,
        p.column("value", "A number."),
        p.custom("origin", "Where distances start.", "[x, y], a GEOMETRY or WKT", _as_wkt)._replace(
            encoded="{}::VARCHAR"
        ),
        p.integer("bins", "The number of equally wide rings.", 10, high=1_000_000),
        shared.GEOGRAPHIC,
        shared.REPAIR,
    ],
    output=OUTPUT,
    example=Example(
        {"towns": shared.TOWNS["towns"]},
        {"source": "towns", "geometry": "location", "value": "price", "origin": [0, 0], "bins": 3},
        other_paths=[
            "FROM dmsql.spatial_trend('towns', 'location', 'price', [0, 0], geographic := true)"
        ],
    ),
    citation="Ester, Frommelt, Kriegel and Sander, Algorithms for Characterization and Trend "
    "Detection in Spatial Databases, KDD 1998",
)
def spatial_trend(
    call: Call,
    source: Table,
    geometry: Column,
    value: Column,
    origin: str,
    bins: int,
    geographic: bool,
) -> str:
    """Show how a value changes with distance from a place, ring by ring and as a fitted line.

    Distance is between nearest points, so the origin may be a coast or a district. The line is
    fitted to the objects by least squares. A row with no geometry or no finite value takes no part.
    """
    shared.require_shapely()

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np
        import shapely

        from dmsql_udfs.runtime.arrow import nan_as_null, to_arrow
        from dmsql_udfs.spatial.relations import Pairs, Relations
        from dmsql_udfs.spatial.trend import distance_trend

        start = shared.shapes_of(call, to_arrow([origin]), lambda _: f"origin {p.shown(origin)}")
        if start[0] is None:
            raise InputError(f"origin {p.shown(origin)} is empty; give a place")
        shapes = shared.shapes_of(call, rows.column("geometry"), shared.in_row_of(source))

        values = rows.numbers("value")
        kept = np.flatnonzero(np.isfinite(values) & shapely.is_geometry(shapes))
        if len(kept) == 0:
            return nothing(rows, TREND)
        relations = Relations(shapes, start, None, rows.job, geographic=geographic)
        trend = distance_trend(relations.distances(Pairs(kept, 0 * kept)), values[kept], bins)
        return rows.produced(**{name: nan_as_null(own) for name, own in trend._asdict().items()})

    return reduce(call, Input(source, {"geometry": geometry, "value": value}), kernel, TREND)
