"""The parameters that cubes and generalisation share."""

from typing import Any

from dmsql.engine import parameters as p
from dmsql.functions.cubes.lattice import MAX_COLUMNS, Dimensions
from dmsql.functions.cubes.measures import COUNT, Measure
from dmsql_udfs.errors import InputError

_DEFAULT_MEASURE = "count(*) AS count"


def as_dimensions(value: Any) -> Dimensions:
    """A list of columns, or of hierarchies of them."""
    dimensions = Dimensions(tuple(map(p.as_columns, p.as_list(value))))
    columns = p.as_columns([column.name for column in dimensions.columns])
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"{len(columns)} columns are too many; the limit is {MAX_COLUMNS}")
    return dimensions


def as_measures(value: Any) -> tuple[Measure, ...]:
    """One SQL aggregate or a list of them."""
    if value == _DEFAULT_MEASURE:
        return (COUNT,)
    from dmsql.functions.cubes._expressions import parse_measure

    return tuple(parse_measure(p.as_name(text)) for text in p.as_list(value))


DIMENSIONS = p.custom(
    "dimensions",
    "Columns, or hierarchies of columns, each coarse to fine.",
    "a list of different columns, or a list of such lists",
    as_dimensions,
    of=("source",),
)
MEASURES = p.custom(
    "measures",
    "SQL aggregates, such as `'sum(sales) AS sales'`.",
    "a SQL aggregate as text, or a list of them",
    as_measures,
    _DEFAULT_MEASURE,
)
MIN_COUNT = p.integer("min_count", "Keep only the cells with at least this many facts.", 1)
