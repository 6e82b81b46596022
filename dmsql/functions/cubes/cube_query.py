"""`cube_query`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Column, Table
from dmsql.engine.sql import INTERNAL, aliased, commas, folded, identifier, literal
from dmsql.functions.cubes.arguments import DIMENSIONS, MEASURES, as_dimensions
from dmsql.functions.cubes.examples import SALES
from dmsql.functions.cubes.measures import Measure, Part, States, refuse_repeated_names
from dmsql.functions.cubes.stored_cube import CUBE, FACT_COUNT, restored_state

if TYPE_CHECKING:
    from dmsql.functions.cubes._expressions import Filter

_CHOSEN = f"{INTERNAL}chosen"


def _as_grouping(value: Any) -> tuple[Column, ...]:
    return () if value == [] else as_dimensions(value).columns


def _as_filter(value: Any) -> "Filter":
    from dmsql.functions.cubes._expressions import parse_filter

    return parse_filter(p.as_name(value))


@table_function(
    parameters=[
        CUBE.parameter("cube", "A table made by `cube_build`."),
        p.custom(
            "dimensions",
            "The columns to group by. Without any, the grand total.",
            DIMENSIONS.accepts,
            _as_grouping,
            None,
        ),
        MEASURES._replace(doc="Aggregates as given to `cube_build`, or arithmetic over them."),
        p.custom("filter", "A SQL condition on dimensions.", "a SQL condition", _as_filter, None),
    ],
    output=[
        Output("<dimensions>", "as `dimensions`", "The group's members."),
        Output("<measures>", "as in plain SQL", "The measures over the group's facts."),
    ],
    example=Example(
        {
            **SALES,
            "sales_cube": "FROM dmsql.cube_build('sales', [['region', 'country'], ['item']], "
            "['sum(units)'])",
        },
        {
            "cube": "sales_cube",
            "dimensions": ["region"],
            "measures": ["sum(units) AS units"],
            "filter": "item = 'TV'",
        },
    ),
)
def cube_query(
    call: Call,
    cube: Table,
    dimensions: tuple[Column, ...] | None,
    measures: tuple[Measure, ...],
    filter: "Filter | None",
) -> str:
    """Answer a GROUP BY from the smallest stored cuboid that has its columns.

    Fewer or coarser dimensions roll up, more drill down, and `filter` slices and dices. A holistic
    measure, such as a median or a distinct count, is never added up: it is exact where each group
    is one stored cell, and otherwise refused.
    """
    groups = dimensions or ()
    refuse_repeated_names(groups, measures)
    states = States(measures)
    read = {folded(c.name): c for c in (*groups, *(filter.columns if filter else ()))}
    columns = list(read.values())
    checked = cube.having([*columns, *(part.key for part in states.parts)])

    def merged(part: Part) -> str:
        state = states.column(part)
        if part.aggregate:
            return part.aggregate.merge.format(state)
        refusal = call.error(
            f"{part.key} can't be added up from finer cells; store this grouping with cube_build's "
            f"workload := {literal([list(read)])}, and let filter keep one cell in each group"
        )
        return f"CASE WHEN count(*) > 1 THEN {refusal} ELSE first({state}) END"

    # Only these columns are in scope, so no filter can read one that the cuboid has rolled up.
    cells = f"""
        SELECT {commas([*columns, states.each(lambda part: restored_state(part, cube))])}
        FROM {checked} WHERE grouping_id = ({_smallest_cuboid(call, cube, list(read))})"""
    return f"""
        SELECT {commas([*groups, aliased(states.values)])}
        FROM (
            SELECT {commas([*groups, states.each(merged)])}
            FROM ({cells}) WHERE ({filter.sql if filter else "true"})
            GROUP BY ALL HAVING count(*) > 0)"""


def _smallest_cuboid(call: Call, cube: Table, columns: Sequence[str]) -> str:
    """A query for the number of the smallest cuboid with these columns, checked to be whole.

    `Format.is_whole` would read every cell of the cube, which can take longer than the facts do.
    """
    foreign, broken = CUBE.refusals(call, cube)
    absent = call.error(
        f"{literal(cube.name)} has no cuboid with {commas(map(identifier, columns))}"
    )
    covers = f"list_has_all(grouped_by, {literal(list(columns))}::VARCHAR[])"
    return f"""
        WITH {_CHOSEN} AS MATERIALIZED (
            SELECT
                min_by(grouping_id, (cuboid_cells, -grouping_id)) FILTER ({covers}) AS cuboid,
                min(cuboid_cells) FILTER ({covers}) AS size,
                min(seal) AS facts,
                min(seal) = max(seal) AND count(*) FILTER (grouping_id = 0) = 1 AS is_one_build,
                max(format::VARCHAR) AS format
            FROM {cube} WHERE cuboid_cells > 0)
        SELECT CASE
            WHEN format <> {literal(CUBE.tag)} THEN {foreign}
            WHEN format IS NULL AND found_size = 0 THEN NULL
            WHEN is_one_build AND cuboid IS NULL THEN {absent}
            WHEN is_one_build AND found_size = size AND found_facts = facts THEN cuboid
            ELSE {broken} END
        FROM {_CHOSEN}, (
            SELECT count(*) AS found_size, sum({FACT_COUNT}) AS found_facts FROM {cube}
            WHERE grouping_id = (SELECT coalesce(cuboid, 0) FROM {_CHOSEN}))"""
