"""Geometries, or points by longitude and latitude."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path

from dmsql.engine.sql import identifier
from dmsql.plot.canvas import finished, new_figure, row_labels, styled
from dmsql.plot.colours import Colouring
from dmsql.plot.data import Data
from dmsql.plot.points import draw_points, plane
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.extras import require

_COORDINATES = [("lon", "lat"), ("lng", "lat"), ("long", "lat")]
_MOST_LABELS = 60


@styled
def map(
    source: Any,
    geometry: str | None = None,
    x: str | None = None,
    y: str | None = None,
    color: str | None = None,
    label: str | None = None,
    title: str | None = None,
) -> Figure:
    """Regions, lines and points from a GEOMETRY, WKB or WKT column, or points at `x` and `y`."""
    data = Data(source)
    if not (geometry or x or y):
        geometry = _geometry_column(data)
        x, y = next((pair for pair in _COORDINATES if all(data.has(n) for n in pair)), (None, None))
    figure = new_figure(9, 5.5)
    axes = figure.add_subplot(aspect="equal")
    if geometry:
        if color is None:
            numeric = [name for name in data.types if data.is_numeric(name)]
            color = data.grouping(None) or (data.features(None, most=1)[0] if numeric else "")
        colouring = Colouring(data, data.grouping(color))
        places = _draw_shapes(axes, _shapes(data, data.column(geometry)), colouring)
    else:
        color = data.grouping(color)
        x, y = plane(data, x, y, color)
        data.keep_complete([x, y])
        colouring, places = Colouring(data, color), data.matrix([x, y])
        draw_points(axes, places[:, 0], places[:, 1], colouring)
    if label and data.count > _MOST_LABELS:
        data.notes.append(f"Only the first {_MOST_LABELS} rows are labelled.")
    for place, name in zip(
        places[:_MOST_LABELS], row_labels(data, label) if label else [], strict=False
    ):
        axes.annotate(name, place, ha="center", va="bottom", size=7.5)
    axes.autoscale_view()
    colouring.explain(figure)
    return finished(figure, data, title)


def _geometry_column(data: Data) -> str | None:
    typed = (name for name, kind in data.types.items() if kind.startswith("GEOMETRY"))
    named = (name for name in ("geometry", "geom", "wkt", "wkb") if data.has(name))
    return next(typed, None) or next(named, None)


def _shapes(data: Data, column: str) -> Any:
    require("shapely", extra="geo")
    import shapely

    is_text = data.types[column] == "VARCHAR"
    value = identifier(column)
    if data.types[column].startswith("GEOMETRY"):
        value = f"ST_AsWKB({value})"
    values = [content for (content,) in data.query(f"SELECT {value} FROM rows")]
    try:
        return (shapely.from_wkt if is_text else shapely.from_wkb)(values)
    except (shapely.errors.ShapelyError, TypeError) as error:
        raise InputError(f"column {identifier(column)} must hold geometries: {error}") from None


def _draw_shapes(axes: Axes, shapes: Any, colouring: Colouring) -> Any:
    """Draw them, and return a point on each for its label."""
    import shapely

    parts, rows = shapes, np.arange(len(shapes))
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, owners = shapely.get_parts(parts, return_index=True)
        rows = rows[owners]
    dimensions = np.where(shapely.is_empty(parts), -1, shapely.get_dimensions(parts))
    points, lines, regions = (np.flatnonzero(dimensions == dimension) for dimension in range(3))
    colours = colouring.per_row[rows]
    # A hole shows only if its ring turns the other way.
    outlines = [
        Path.make_compound_path(
            *(Path(shapely.get_coordinates(r)) for r in shapely.get_rings(each))
        )
        for each in shapely.orient_polygons(parts[regions])
    ]
    axes.add_collection(PathCollection(outlines, fc=colours[regions], ec="white", lw=0.4))
    strokes = [shapely.get_coordinates(line) for line in parts[lines]]
    axes.add_collection(LineCollection(strokes, color=colours[lines], lw=1.2))
    if len(points):
        x, y = shapely.get_coordinates(parts[points]).T
        draw_points(axes, x, y, colouring.of(rows[points]))
    inner = shapely.point_on_surface(shapes[:_MOST_LABELS])
    return shapely.bounds(inner)[:, :2]
