"""The plan of an iceberg cube: a kernel finds the large cells, and SQL aggregates only those."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dmsql.engine.call import Call
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Table
from dmsql.engine.result import BatchResult, Result
from dmsql.engine.shapes import Kernel, reduce, stream
from dmsql.engine.sql import INTERNAL, aliased, commas
from dmsql.functions.cubes.cells import CUBOID, base_cells, cascade
from dmsql.functions.cubes.lattice import Dimensions
from dmsql.functions.cubes.measures import FACTS, States

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows
    from dmsql_udfs.cubes.buc import Iceberg

_CELLS = Result(cell="BIGINT", count="BIGINT")
_CELLS_OF_ROW = BatchResult(cells="BIGINT[]")

_DENSE_CELLS_PER_BASE_CELL = 64

_BASE = f"{INTERNAL}whole_base"
_DENSITY = f"{INTERNAL}density"
_UNITS = f"{INTERNAL}units"
_UNIT = f"{INTERNAL}unit"
_CELL = f"{INTERNAL}cell"


def iceberg_cells(
    call: Call,
    source: Table | str,
    dimensions: Dimensions,
    states: States,
    min_count: int,
    max_dimensions: int | None,
) -> str:
    """The cells with at least `min_count` facts.

    A dense cube is little larger than its base cuboid, so there is nothing to prune, and rolling
    up is quicker than searching. The query holds both plans, and gives the base cells to one.
    """
    if not states.roll_up:
        facts = f"(SELECT *, 1::BIGINT AS {FACTS} FROM {source})"
        return _searched(call, facts, dimensions, states, min_count, max_dimensions)
    base = base_cells(source, dimensions, states)
    if dimensions.cuboid_count(max_dimensions) < dimensions.cuboid_count():
        return _searched(call, base, dimensions, states, min_count, max_dimensions)
    dense, sparse = (f"(FROM {_BASE} WHERE {no} (FROM {_DENSITY}))" for no in ("", "NOT"))
    return f"""
        WITH {_BASE} AS MATERIALIZED {base},
        {_DENSITY} AS MATERIALIZED (
            SELECT {_most_cells(dimensions)} <= {_DENSE_CELLS_PER_BASE_CELL} * count(*)
            FROM {_BASE})
        FROM ({cascade(call, dense, dimensions, states, min_count)})
        UNION ALL BY NAME
        FROM ({_searched(call, sparse, dimensions, states, min_count, None)})"""


def _most_cells(dimensions: Dimensions) -> str:
    """An aggregate for about how many cells the cube would have if all members met."""
    sizes = []
    for hierarchy in dimensions.hierarchies:
        paths = (commas(hierarchy[: level + 1]) for level in range(len(hierarchy)))
        members = " + ".join(f"approx_count_distinct(hash({path}))" for path in paths)
        sizes.append(f"(1::DOUBLE + {members})")
    return " * ".join(sizes)


def _searched(
    call: Call,
    units: str,
    dimensions: Dimensions,
    states: States,
    min_count: int,
    max_dimensions: int | None,
) -> str:
    """The large cells of some units: base cells or, for holistic measures, facts.

    The search names a cell by its cuboid and one of its units, from which SQL takes the members
    in their own types.
    """
    coded = _coded(dimensions, min_count)

    def search(rows: "Rows") -> "Iceberg":
        from dmsql_udfs.cubes.buc import find_iceberg
        from dmsql_udfs.runtime.arrow import to_numpy

        rows.job.max_rows = call.arguments["max_rows"]
        units, weights, *codes = (to_numpy(rows.column(name)) for name in coded.columns)
        heights = [len(hierarchy) for hierarchy in dimensions.hierarchies]
        return find_iceberg(units, weights, codes, heights, min_count, max_dimensions, rows.job)

    def count(rows: "Rows") -> "Answer":
        if not len(rows):
            return rows.produced(cell=rows.column("unit"), count=rows.column("unit"))
        iceberg = search(rows)
        return rows.produced(cell=iceberg.names, count=iceberg.counts)

    def start(sides: Mapping[str, "Rows"]) -> Kernel:
        if not len(sides["units"]):
            return lambda rows: rows.added()
        from dmsql_udfs.cubes.cell_finder import CellFinder
        from dmsql_udfs.runtime.arrow import to_numpy

        finder = CellFinder(search(sides["units"]))
        return lambda rows: rows.added(cells=finder.cells_of(to_numpy(rows.column("unit"))))

    if len(states.parts) == 1:
        counted = reduce(call, coded, count, _CELLS)
        cells = f"SELECT cell AS {_CELL}, count AS {FACTS} FROM ({counted})"
    else:
        rows = Input(_UNITS, {"unit": _UNIT})
        added = {_CELL: f"unnest({answer('cells')})"}
        pairs = stream(call, rows, start, _CELLS_OF_ROW, sides={"units": coded}, added=added)
        aggregates = states.merges if states.roll_up else states.starts
        cells = f"SELECT {_CELL}, {aggregates} FROM ({pairs}) GROUP BY {_CELL}"
    cuboid = f"({_CELL} & {dimensions.apex})"
    members = aliased({**dimensions.masked(cuboid), CUBOID: cuboid})
    return f"""
        WITH {_UNITS} AS MATERIALIZED (SELECT *, row_number() OVER () - 1 AS {_UNIT} FROM {units})
        SELECT {members}, {commas(f"cells.{states.column(part)}" for part in states.parts)}
        FROM ({cells}) AS cells JOIN {_UNITS} ON {_UNIT} = {_CELL} >> {len(dimensions.columns)}"""


def _coded(dimensions: Dimensions, min_count: int) -> Input:
    """The units with each member as a number, or -1 if it is too rare to be in any cell.

    SQL does the numbering, so that members are equal exactly where GROUP BY finds them so.
    """
    columns, joins = {"unit": _UNIT, "weight": FACTS}, []
    for index, column in enumerate(dimensions.columns):
        member, code = f"{INTERNAL}member_{index}", f"{INTERNAL}code_{index}"
        columns[code] = f"coalesce({code}, -1)"
        joins.append(f"""
            LEFT JOIN (
                SELECT {column} AS {member}, (row_number() OVER () - 1)::INTEGER AS {code}
                FROM {_UNITS} GROUP BY {column} HAVING sum({FACTS}) >= {min_count}
            ) ON {column} IS NOT DISTINCT FROM {member}""")
    return Input(f"(FROM {_UNITS} {''.join(joins)})", columns, ordered=False)
