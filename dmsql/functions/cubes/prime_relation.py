"""The facts, grouped as coarsely as attribute-oriented induction is sure to group them.

A level that has too many members in a sample has too many in the whole table. So a sample gives
each attribute a rung from which to start, and one GROUP BY at those rungs leaves few cells. The
sample decides how long the call takes, never what it returns.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dmsql.engine.call import Call
from dmsql.engine.csv_source import is_csv
from dmsql.engine.inputs import Input
from dmsql.engine.names import Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import INTERNAL, aliased, commas, relation_name
from dmsql.functions.cubes.attributes import Attribute
from dmsql.functions.cubes.lookup import lookup_input
from dmsql_udfs.cubes.rungs import REMOVED, WIDTH_OF_ONE

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows
    from dmsql_udfs.runtime.arrays import Ints

_STARTS = Result(
    attribute="BIGINT",
    rung="BIGINT",
    numerator="DOUBLE",
    denominator="DOUBLE",
    names="VARCHAR[]",
    nodes="BIGINT[]",
)
_FIRST_ROWS = 4096
_STARTED = f"{INTERNAL}starts"
RUNGS = f"{INTERNAL}rungs"
"""A CTE of one row, with each attribute's `own('rung')`."""


def start_ctes(call: Call, source: Table, attributes: Sequence[Attribute]) -> str:
    """The CTEs that `keyed_facts` reads."""

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np
        import pyarrow as pa

        from dmsql_udfs.runtime.arrays import Ragged, offsets_of

        starts = rows.job.map(lambda attribute: _start(attribute, rows), attributes)
        rungs, numerators, denominators, names, nodes = zip(*starts, strict=True)
        offsets = offsets_of(list(map(len, nodes)))
        return rows.produced(
            attribute=np.arange(len(attributes)),
            rung=np.array(rungs),
            numerator=np.array(numerators),
            denominator=np.array(denominators),
            names=Ragged(pa.concat_arrays(names), offsets),
            nodes=Ragged(np.concatenate(nodes), offsets),
        )

    # The bare name lets the scan skip what isn't sampled. The first rows serve small tables.
    # A CSV file's empty rows are no facts, so they must not be in the sample either.
    sampled = source if is_csv(source.name) else relation_name(source.name)
    sample = f"""(
        (FROM {source} LIMIT {_FIRST_ROWS})
        UNION ALL (FROM {sampled} TABLESAMPLE 0.3 PERCENT (system, 0)))"""
    columns = {name: sql for each in attributes for name, sql in each.of_facts().items()}
    rows = Input(_typed(sample, attributes), columns, ordered=False)
    settings = {
        attribute.own(name): f"max({name}) FILTER (attribute = {attribute.number})"
        for attribute in attributes
        for name in ("rung", "numerator", "denominator")
    }
    starts = reduce(call, rows, kernel, _STARTS, sides=lookup_inputs(attributes))
    return f"""
        {_STARTED} AS MATERIALIZED ({starts}),
        {RUNGS} AS MATERIALIZED (SELECT {aliased(settings)} FROM {_STARTED})"""


def keyed_facts(source: Table, attributes: Sequence[Attribute]) -> str:
    """The facts beside their attributes' `grouping`, as a subquery."""
    joins = [f"CROSS JOIN {RUNGS}"]
    for attribute in attributes:
        if attribute.lookup:
            # Bytes are compared, since under a collation one fact could match two names.
            name, node = attribute.own("name"), attribute.own("node")
            joins.append(f"""
                LEFT JOIN (
                    SELECT encode(unnest(names)) AS {name}, unnest(nodes) AS {node}
                    FROM {_STARTED} WHERE attribute = {attribute.number}
                ) ON encode({attribute.columns[0]}::VARCHAR) = {name}""")
    keys = commas(aliased(attribute.grouping()) for attribute in attributes)
    return f"(SELECT *, {keys} FROM {_typed(source, attributes)} {' '.join(joins)})"


def lookup_inputs(attributes: Sequence[Attribute]) -> dict[str, Input]:
    """The side inputs that `Attribute.read` needs."""
    return {each.own("lookup"): lookup_input(each.lookup) for each in attributes if each.lookup}


def _typed(rows: Table | str, attributes: Sequence[Attribute]) -> str:
    return f"(SELECT *, {commas(aliased(each.typed()) for each in attributes)} FROM {rows})"


def _start(attribute: Attribute, rows: "Rows") -> tuple[Any, ...]:
    """The rung, the width to cut a number by, and a lookup table's names with their nodes."""
    import numpy as np
    import pyarrow.compute as pc

    from dmsql_udfs.cubes import ranges
    from dmsql_udfs.cubes.ladders import lowest_rung
    from dmsql_udfs.runtime.arrow import to_arrow, validity

    names = to_arrow([])
    nodes: Ints = np.empty(0, np.int64)
    sample = attribute.read(rows)
    if (hierarchy := sample.hierarchy) is not None:
        texts = sample.columns[0].texts
        present = validity(texts)
        values = np.where(present, hierarchy.find(texts), np.nan)
        sample = sample._replace(values=values, present=present)
    rung = lowest_rung(sample.distinct()[0], attribute.threshold)
    if hierarchy is not None and rung < REMOVED:
        names = pc.unique(hierarchy.names)
        nodes = hierarchy.climb(hierarchy.find(names), len(hierarchy.level_names) - 2 - rung)
    is_cut = sample.kind == "number" and 0 <= rung < REMOVED
    step = ranges.common_step(rung - WIDTH_OF_ONE) if is_cut else 0
    return rung, *ranges.fraction(step), names, nodes
