"""Geometry columns as arrays of shapely objects, in which None stands for NULL and for empty."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import shapely
from shapely import GeometryType

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.arrow import is_text, validity

_UNREADABLE = (shapely.errors.ShapelyError, NotImplementedError)


def read_shapes(
    column: pa.Array,
    name_of: Callable[[int], str],
    *,
    repair: bool = False,
    geographic: bool = False,
) -> Array:
    """Valid geometries from WKB or WKT. An error calls row `i`'s geometry `name_of(i)`."""
    shapes = _parsed(column, name_of)
    shapes[shapely.is_empty(shapes)] = None
    present = ~shapely.is_missing(shapes)
    for index in np.flatnonzero(present & ~shapely.is_valid(shapes)).tolist():
        is_finite = np.isfinite(shapely.get_coordinates(shapes[index])).all()
        if not (repair and is_finite):
            reason = shapely.is_valid_reason(shapes[index])
            advice = "; mend it, or pass repair := true" * bool(is_finite)
            raise InputError(f"{name_of(index)} is not valid: {reason}{advice}")
        shapes[index] = shapely.make_valid(shapes[index], method="structure")
    if geographic:
        # The slack is for rounding: real files have a longitude of 180.00000000000014.
        beyond = np.abs(shapely.bounds(shapes)) > np.array([360, 90, 360, 90]) + 1e-6
        for index in np.flatnonzero(beyond.any(axis=1)).tolist():
            raise InputError(
                f"{name_of(index)} has bounds {shapes[index].bounds}, but geographic := true "
                "needs longitude and then latitude, in degrees"
            )
    return shapes


def simple_parts(shapes: Array) -> tuple[Array, Ints]:
    """The points, lines and polygons of the shapes, in order, and the shape that each is from."""
    parts, owners = shapes, np.arange(len(shapes))
    while (shapely.get_type_id(parts) >= GeometryType.MULTIPOINT).any():
        parts, index = shapely.get_parts(parts, return_index=True)
        owners = owners[index]
    kept = ~(shapely.is_missing(parts) | shapely.is_empty(parts))
    return parts[kept], owners[kept]


def _parsed(column: pa.Array, name_of: Callable[[int], str]) -> Array:
    values = np.full(len(column), None, object)
    present = np.flatnonzero(validity(column))
    if len(present) == 0:
        return values
    if not is_text(column.type) and column.type not in (pa.binary(), pa.large_binary()):
        raise InputError(
            f"{name_of(int(present[0]))} must be a GEOMETRY, WKB or WKT; got {column[present[0]]}"
        )
    values[:] = column.to_pylist()
    parse = shapely.from_wkt if is_text(column.type) else shapely.from_wkb
    with np.errstate(invalid="ignore", over="ignore"):
        try:
            shapes: Array = parse(values)
        except _UNREADABLE:
            for index in present.tolist():
                try:
                    parse(values[index])
                except _UNREADABLE as error:
                    raise InputError(f"{name_of(index)} can't be read: {error}".strip()) from None
            raise
    return shapes
