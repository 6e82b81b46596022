"""`spatial_rollup`, and the merged regions that any cube can have as a measure."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, scalar_function, table_function
from dmsql.engine.names import Column, Table
from dmsql.engine.result import BatchResult
from dmsql.engine.shapes import Kernel
from dmsql.engine.sql import INTERNAL
from dmsql.functions.cubes.aggregates import AGGREGATES, Aggregate
from dmsql.functions.cubes.arguments import DIMENSIONS, MEASURES, MIN_COUNT, as_measures
from dmsql.functions.cubes.cube import rollup
from dmsql.functions.cubes.lattice import Dimensions
from dmsql.functions.cubes.measures import Measure
from dmsql.functions.spatial import arguments as shared
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

REGION = BatchResult(value="GEOMETRY")
APPROXIMATE = p.flag("approximate", "Give the convex hull, which is quicker and smaller.", False)

_CITATION = (
    "Han, Stefanovic and Koperski, Selective Materialization: An Efficient Method for Spatial "
    "Data Cube Construction, PAKDD 1998"
)
_NUMBERED = f"{INTERNAL}shape"


def _aggregate(approximate: bool, repair: bool) -> Aggregate:
    def merged(geometries: str, options: str) -> str:
        return f"dmsql.merge_regions({geometries}, approximate := {approximate}{options})"

    return Aggregate(
        merged("list({arguments}){filter}", f", repair := {repair}, partial := true"),
        merged("list({0})", ", partial := true"),
        merged("[{0}]", ""),
    )


_MEASURES = {
    (False, False): "merge_regions",
    (True, False): "approximate_regions",
    (False, True): "merge_repaired_regions",
    (True, True): "approximate_repaired_regions",
}
AGGREGATES.update({name: _aggregate(*options) for options, name in _MEASURES.items()})


@scalar_function(
    parameters=[
        p.custom("geometries", "A list of GEOMETRY, WKB or WKT.", "a list of geometries", list),
        APPROXIMATE,
        shared.REPAIR,
        p.flag("partial", "Keep the points' hull as its corners, to merge further.", False),
    ],
    result=REGION,
    output=Output("value", "GEOMETRY", "The region, or NULL if there is no geometry."),
    example=Example({}, {"geometries": ["POINT (0 0)", "POINT (4 0)", "POINT (0 3)"]}),
    citation=_CITATION,
)
def merge_regions(call: Call, approximate: bool, partial: bool) -> Kernel:
    """Merge geometries into one region: the union of areas and lines, and the hull of points.

    As a measure of any cube, write `'merge_regions(geom) AS region'` or
    `'approximate_regions(geom) AS region'`. A coarse cell is then merged from its finer cells.
    """
    shared.require_shapely()

    def kernel(rows: "Rows") -> "Answer":
        import pyarrow as pa
        import shapely

        from dmsql_udfs.runtime.arrays import owners_of
        from dmsql_udfs.runtime.arrow import is_list, to_arrow, to_ragged
        from dmsql_udfs.spatial.merging import merged_regions

        lists = rows.column("geometries")
        if lists.null_count == len(lists):
            return rows.added(value=pa.nulls(len(lists), pa.large_binary()))
        if not is_list(lists.type):
            raise InputError("geometries must be a list; in a GROUP BY, pass list(geometry)")
        members, offsets = to_ragged(lists)
        numbers = None
        if pa.types.is_struct(members.type) and members.type.names == ["row", "geometry"]:
            numbers, members = members.flatten()

        def name_of(index: int) -> str:
            return "a geometry" if numbers is None else f"the geometry in row {numbers[index]}"

        shapes = shared.shapes_of(call, members, name_of)
        regions = merged_regions(
            shapes,
            owners_of(offsets),
            len(rows),
            rows.job,
            approximate=approximate,
            partial=partial,
        )
        return rows.added(value=to_arrow(shapely.to_wkb(regions).tolist()).cast(pa.large_binary()))

    return kernel


@table_function(
    parameters=[
        p.SOURCE,
        shared.GEOMETRY,
        DIMENSIONS,
        MEASURES,
        APPROXIMATE,
        MIN_COUNT,
        shared.REPAIR,
        p.MAX_ROWS,
    ],
    output=[
        Output("<dimension>", "as in the source", "NULL where it is rolled up."),
        Output("<measure>", "as SQL gives it", "Each measure."),
        Output("geometry", "GEOMETRY", "The cell's merged region."),
        Output("grouping_id", "BIGINT", "As in `rollup`."),
    ],
    example=Example(
        {"towns": shared.TOWNS["towns"]},
        {"source": "towns", "geometry": "location", "dimensions": ["size"]},
    ),
    citation=_CITATION,
)
def spatial_rollup(
    call: Call,
    source: Table,
    geometry: Column,
    dimensions: Dimensions,
    measures: tuple[Measure, ...],
    approximate: bool,
    min_count: int,
    repair: bool,
) -> str:
    """Roll up as `rollup` does, and merge the geometries of each cell into a region.

    Areas and lines give their union, and points their convex hull. Each level is merged from the
    regions of the level below it.
    """
    shared.require_shapely()
    shape = f"{{'row': row_number() OVER (), 'geometry': {geometry}}}"
    numbered = f"(SELECT *, {shape} AS {_NUMBERED} FROM {source})"
    region = as_measures(f"{_MEASURES[approximate, repair]}({_NUMBERED}) AS geometry")
    return rollup(call, numbered, dimensions, (*measures, *region), min_count)
