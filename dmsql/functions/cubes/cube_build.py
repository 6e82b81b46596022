"""`cube_build`."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import INTERNAL, aliased, commas, folded, literal
from dmsql.functions.cubes.arguments import DIMENSIONS, MEASURES
from dmsql.functions.cubes.cells import CUBOID, base_cells
from dmsql.functions.cubes.examples import SALES
from dmsql.functions.cubes.lattice import MAX_CUBOIDS, Dimensions
from dmsql.functions.cubes.measures import Measure, States, refuse_repeated_names
from dmsql.functions.cubes.stored_cube import CUBE, stored_state

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_CHOSEN = Result(cuboid="BIGINT")
_BASE = f"{INTERNAL}base"
_SAMPLED_CELLS = 1 << 16


def _as_workload(value: Any) -> tuple[tuple[Column, ...], ...]:
    return tuple(() if grouping == [] else p.as_columns(grouping) for grouping in p.as_list(value))


@table_function(
    parameters=[
        p.SOURCE,
        DIMENSIONS,
        MEASURES,
        p.integer("cuboids", "The most to store, the base cuboid included.", 8, high=MAX_CUBOIDS),
        p.custom(
            "workload",
            "The groupings that users ask for, filter columns included. A repeat adds weight.",
            "a list of groupings, each a list of dimensions",
            _as_workload,
            None,
            of=("source",),
        ),
    ],
    output=[
        Output("format", "VARCHAR", "The kind and version of this table."),
        Output("seal", "BIGINT", "The number of facts."),
        Output("grouping_id", "BIGINT", "The cell's cuboid, as in `cube`."),
        Output("<dimensions>", "as `dimensions`", "The cell's members."),
        Output("<aggregates>", "as in plain SQL", "Each aggregate's value or partial state."),
        Output("grouped_by", "VARCHAR[]", "On a cuboid's first cell, the columns that it keeps."),
        Output("cuboid_cells", "BIGINT", "On that same cell, the cuboid's size."),
    ],
    example=Example(
        SALES,
        {
            "source": "sales",
            "dimensions": [["region", "country"], ["item"]],
            "measures": ["sum(units)"],
            "cuboids": 3,
        },
    ),
    citation="Harinarayan, Rajaraman and Ullman, Implementing Data Cubes Efficiently, SIGMOD 1996",
)
def cube_build(
    call: Call,
    source: Table,
    dimensions: Dimensions,
    measures: tuple[Measure, ...],
    cuboids: int,
    workload: tuple[tuple[Column, ...], ...] | None,
) -> str:
    """Compute the base cuboid and those that save queries the most, to store for `cube_query`.

    Cuboids are chosen greedily by benefit. With a holistic measure, such as a median, a cuboid
    serves only its own grouping, so list the groupings that you need in `workload`.
    """
    states = States(measures)
    stored = {part.key: stored_state(part, states.column(part), source) for part in states.parts}
    refuse_repeated_names(dimensions.columns, ["format", "seal", *CUBE.columns[:-1]], stored)
    demands = Counter(dimensions.covering(grouping, "workload") for grouping in workload or ())
    chosen = _chosen(call, dimensions, demands, cuboids, states.roll_up)
    rows, aggregates = (_BASE, states.merges) if states.roll_up else (source, states.starts)
    base = base_cells(source, dimensions, states if states.roll_up else States([]))
    members = dimensions.masked(CUBOID)
    names = dimensions.masked(CUBOID, lambda column: literal(folded(column.name)))
    order = commas(f"{column} ASC NULLS LAST" for column in dimensions.columns)
    is_first = f"row_number() OVER (PARTITION BY {CUBOID} ORDER BY {order}) = 1"
    size = f"count(*) OVER (PARTITION BY {CUBOID})"
    description = {
        "grouped_by": f"list_filter([{commas(names.values())}], lambda name: name IS NOT NULL)",
        "cuboid_cells": size,
    }
    on_first = {name: f"CASE WHEN {is_first} THEN {sql} END" for name, sql in description.items()}
    cells = f"""
        WITH {_BASE} AS MATERIALIZED {base}
        SELECT {CUBOID} AS grouping_id, {commas(dimensions.columns)}, {aliased(stored | on_first)}
        FROM (
            SELECT {CUBOID}, {aliased(members)}, {aggregates}
            FROM {rows}, ({chosen}) GROUP BY {CUBOID}, {commas(members.values())})"""
    # In this order a query's scan can skip the other cuboids, and the base cuboid comes last.
    return f"{CUBE.sealed(cells, per=['grouping_id'])} ORDER BY grouping_id DESC, {order}"


def _chosen(
    call: Call, dimensions: Dimensions, demands: Counter[int], count: int, roll_up: bool
) -> str:
    """A query for the cuboids to store."""
    # Where there are too many to weigh, the candidates are those with the fewest dimensions.
    sizes = range(len(dimensions.hierarchies) + 1)
    widest = max(size for size in sizes if dimensions.cuboid_count(size) <= MAX_CUBOIDS)
    candidates = sorted({0, *demands, *dimensions.cuboids(widest)})
    hashes = {f"hash_{place}": f"hash({c})" for place, c in enumerate(dimensions.columns)}

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.cubes.cuboid_choice import choose_cuboids, estimate_sizes
        from dmsql_udfs.runtime.arrow import to_numpy

        cuboids = np.array(candidates)
        if not len(rows):
            return rows.produced(cuboid=cuboids[:0])
        sample = [to_numpy(rows.column(name)) for name in hashes]
        sizes = estimate_sizes(sample, rows.column("base_size")[0].as_py(), cuboids, rows.job)
        weights = np.array([demands[cuboid] for cuboid in candidates], np.float64)
        return rows.produced(
            cuboid=choose_cuboids(cuboids, sizes, weights, count, roll_up, rows.job)
        )

    # `hash` of several values only XORs the last one in, so it is hashed again to be uniform.
    shuffled = f"hash(hash({commas(dimensions.columns)})) ASC"
    sample = f"(FROM {_BASE} ORDER BY {shuffled} LIMIT {_SAMPLED_CELLS})"
    columns = {**hashes, "base_size": f"(SELECT count(*) FROM {_BASE})"}
    rows = Input(sample, columns, ordered=False)
    return reduce(call, rows, kernel, _CHOSEN, select={CUBOID: answer("cuboid")})
