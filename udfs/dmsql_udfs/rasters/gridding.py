"""Lays rows of cells out as the arrays of a raster file."""

import math

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints

MAX_VALUES = 2**31

# ENVI has no int8.
_INTEGER_TYPES = ("uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
_EXACT_IN_A_HEADER = 2**53


def gridded(
    x: Ints, y: Ints, values: Array, known: Flags, dtype: str | None, nodata: float | None
) -> tuple[Array, float | None]:
    """The values by band, row and column, and the no-data value, which is chosen if one is needed.

    `values` and `known` have a row for each cell and a column for each band. The default type is
    the smallest that holds every value exactly.
    """
    width, height, bands = int(x.max()) + 1, int(y.max()) + 1, values.shape[1]
    if min(x.min(), y.min()) < 0:
        raise InputError(f"x and y count cells from 0, but one is {min(x.min(), y.min())}")
    if width * height * bands > MAX_VALUES:
        raise InputError(
            f"{width} x {height} cells with {bands} band(s) are more than {MAX_VALUES} values; "
            "x and y must count cells from 0"
        )
    _check_distinct(y * width + x, width, height)
    has_gaps = len(x) < width * height or not known.all()
    kind, nodata = _fitting(values[known], dtype, nodata, has_gaps)
    filler = np.array(nodata or 0).astype(kind)
    grid = np.full((bands, height, width), filler)
    for band, own in enumerate(grid):
        own[y[known[:, band]], x[known[:, band]]] = values[known[:, band], band]
    return grid, nodata


def fitted_transform(x: Ints, y: Ints, centres: Floats) -> tuple[float, ...]:
    """The affine transform that gives the cells' centres these map coordinates."""
    places = np.column_stack([x - x[0], y - y[0]]).astype(np.float64)
    offsets = centres - centres[0]
    if np.isfinite(centres).all():
        steps, _, rank, _ = np.linalg.lstsq(places, offsets)
        if rank == 2 and np.abs(places @ steps - offsets).max() <= np.abs(steps).max() / 1000:
            corner = centres[0] - np.array([x[0] + 0.5, y[0] + 0.5]) @ steps
            # Rounding noise must not pass for a rotation.
            steps[np.abs(steps) < np.abs(steps).max() * 1e-9] = 0
            return tuple(np.vstack([steps, corner]).T.ravel().tolist())
    raise InputError("map_x and map_y don't fix a regular grid; pass transform, or leave them out")


def _check_distinct(cells: Ints, width: int, height: int) -> None:
    seen = np.zeros(width * height, np.bool_)
    seen[cells] = True
    if np.count_nonzero(seen) < len(cells):
        distinct, counts = np.unique(cells, return_counts=True)
        row, column = divmod(distinct[counts > 1][0], width)
        raise InputError(f"two rows have x = {column} and y = {row}; a cell may come only once")


def _fitting(
    values: Array, dtype: str | None, nodata: float | None, has_gaps: bool
) -> tuple[str, float | None]:
    """A type that holds the values and a no-data value, and that value."""
    if nodata is not None and (values == nodata).any():
        raise InputError(f"nodata is {nodata}, and so is a value that isn't NULL; choose another")
    defaults = ("float32", "float64") if values.dtype.kind == "f" else _INTEGER_TYPES
    for kind in [dtype] if dtype else defaults:
        if not _holds(kind, values) or (nodata is not None and not _holds(kind, np.array(nodata))):
            continue
        if nodata is not None or not has_gaps:
            return kind, nodata
        if kind.startswith("float"):
            return kind, math.nan
        limits = np.iinfo(kind)
        for spare in (min(limits.max, _EXACT_IN_A_HEADER), max(limits.min, -_EXACT_IN_A_HEADER)):
            if not (values == spare).any():
                return kind, spare
    extent = f", from {values.min()} to {values.max()}," if len(values) else ""
    raise InputError(
        f"{dtype or 'one type'} can't hold every value{extent} exactly"
        + (", and one more for no data" if has_gaps or nodata is not None else "")
        + "; pass another dtype, or cast the bands"
    )


def _holds(kind: str, values: Array) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        stored = values.astype(kind)
        same = (stored.astype(values.dtype) == values) & ((stored < 0) == (values < 0))
        return bool((same | (np.isnan(stored) & np.isnan(values))).all())
