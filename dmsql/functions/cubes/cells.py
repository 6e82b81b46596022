"""Cells: rows of dimension columns and the states of their measures."""

from collections.abc import Sequence
from typing import NamedTuple

from dmsql.engine.call import Call
from dmsql.engine.names import Column, Table
from dmsql.engine.shapes import bounded, within_max_rows
from dmsql.engine.sql import INTERNAL, commas
from dmsql.functions.cubes.lattice import Dimensions
from dmsql.functions.cubes.measures import FACTS, States

CUBOID = f"{INTERNAL}cuboid"
"""The column that holds the number of a cell's cuboid."""

_ADVICE = "raise min_count"
_UNCHECKED_HIERARCHIES = 3
"""Each hierarchy can double the cells. After these, `max_rows` is checked before the next."""


def base_cells(source: Table | str, dimensions: Dimensions, states: States) -> str:
    """The base cuboid, as a subquery."""
    columns = commas(dimensions.columns)
    return f"(SELECT {columns}, {states.starts} FROM {source} GROUP BY {columns})"


def member_number(value: object) -> str:
    """A window that numbers values from 1, equal exactly where GROUP BY finds them equal.

    `hash` won't do: 'member 1 branch2' and the 99 texts like it share 88 hashes.
    """
    return f"dense_rank() OVER (ORDER BY {value})"


class _Block(NamedTuple):
    """A CTE that holds the cells of some cuboids."""

    name: str
    query: str
    columns: list[Column]


def cascade(call: Call, base: str, dimensions: Dimensions, states: States, min_count: int) -> str:
    """The cells with `min_count` facts, each cuboid from a parent that is one level finer.

    One GROUP BY rolls a column out of all the cuboids so far, so the plan grows with the columns,
    where that of GROUP BY CUBE grows with the cuboids. The base cuboid has a GROUP BY to itself,
    since it is the largest and needs no cuboid number in its key.
    """
    whole = f"SELECT *, 0::BIGINT AS {CUBOID} FROM {base}"
    blocks = [_Block(f"{INTERNAL}base", whole, list(dimensions.columns))]
    for done, hierarchy in enumerate(dimensions.hierarchies):
        finer = _union(blocks[1:])
        if done >= _UNCHECKED_HIERARCHIES:
            finer = f"FROM ({finer}) WHERE {_is_within_limit(call, blocks, min_count)}"
        sources = [(_union(blocks[:1]), blocks[:1], []), (finer, blocks[1:], [CUBOID])]
        for cells, parents, keys in sources:
            kept = [c for c in dimensions.columns if any(c in block.columns for block in parents)]
            rolled = 0
            for column in reversed(hierarchy) if parents else ():
                kept = [other for other in kept if other != column]
                rolled += dimensions.bit(column)
                cuboid = f"{CUBOID} + {dimensions.bit(column)}" if keys else f"{rolled}::BIGINT"
                query = f"""
                    SELECT {commas([*kept, cuboid])} AS {CUBOID}, {states.merges}
                    FROM ({cells}) GROUP BY {commas([*kept, *keys]) or "() HAVING count(*) > 0"}"""
                blocks.append(_Block(f"{INTERNAL}block_{len(blocks)}", query, kept))
                cells = _union(blocks[-1:])
    return f"""
        WITH {commas(f"{block.name} AS MATERIALIZED ({block.query})" for block in blocks)}
        FROM {_large(_union(blocks), min_count)}
        WHERE {_is_within_limit(call, blocks, min_count)}"""


def grouping_sets(
    call: Call,
    source: Table | str,
    dimensions: Dimensions,
    states: States,
    min_count: int,
    max_dimensions: int | None,
) -> str:
    """The same, each cuboid straight from the base cuboid or, if holistic, from the facts."""
    rows, aggregates = source, states.starts
    if states.roll_up:
        rows, aggregates = base_cells(source, dimensions, states), states.merges
    # Grouped by a constant, the apex of no facts has no row.
    constant = f"{INTERNAL}constant"
    groupings = (dimensions.kept(cuboid) for cuboid in dimensions.cuboids(max_dimensions))
    sets = commas(f"({commas(kept) or constant})" for kept in groupings)
    columns = commas(dimensions.columns)
    cells = f"""
        SELECT {columns}, grouping({columns})::BIGINT AS {CUBOID}, {aggregates}
        FROM (SELECT *, true AS {constant} FROM {rows}) GROUP BY GROUPING SETS ({sets})"""
    return bounded(call, f"FROM {_large(cells, min_count)}", _ADVICE)


def _union(blocks: Sequence[_Block]) -> str:
    return " UNION ALL BY NAME ".join(f"FROM {block.name}" for block in blocks)


def _large(cells: str, min_count: int) -> str:
    return f"({cells})" if min_count == 1 else f"(FROM ({cells}) WHERE {FACTS} >= {min_count})"


def _is_within_limit(call: Call, blocks: Sequence[_Block], min_count: int) -> str:
    """Counting the stored blocks costs little, while numbering the rows would take one thread."""
    is_allowed = within_max_rows(call, "count(*)", _ADVICE)
    return f"(SELECT {is_allowed} FROM {_large(_union(blocks), min_count)})"
