"""The SQL shape that learns statistics from one table and applies them to the source's rows."""

from collections.abc import Mapping

from dmsql.engine.call import Call
from dmsql.engine.inputs import NUMBERED, ROW
from dmsql.engine.names import Column
from dmsql.engine.sql import INTERNAL, aliased, commas, identifier, literal

_SUMMARY = f"{INTERNAL}summary"


def fitted(
    call: Call, source: object, statistics: Mapping[str, object], replaced: Mapping[str, object]
) -> str:
    """The source's rows, in order, with columns replaced by SQL over `statistic(…)`.

    `statistics` are aggregates over `fit_on`, or else the source, for each group of
    `partition_by`. They are NULL for a group that `fit_on` lacks.
    """
    fit_on, keys = call.arguments.get("fit_on"), call.partition_by
    rows = f"(SELECT *, row_number() OVER () AS {ROW} FROM {source})" if keys else source
    # A source that is read twice must give the same rows twice.
    ctes = [] if fit_on else [f"{NUMBERED} AS MATERIALIZED {rows}"]
    rows = rows if fit_on else NUMBERED
    learned = {statistic(name): value for name, value in statistics.items()}
    copies = {f"{INTERNAL}key_{index}": key for index, key in enumerate(keys)}
    columns = commas(f"{value} AS {name}" for name, value in {**learned, **copies}.items())
    groups = commas(copies) or "()"
    ctes.append(f"{_SUMMARY} AS (SELECT {columns} FROM {fit_on or rows} GROUP BY {groups})")
    if not keys:
        return f"""
            WITH {commas(ctes)}
            SELECT * EXCLUDE ({commas(learned)}) REPLACE ({aliased(replaced)})
            FROM {rows}, {_SUMMARY}"""
    matches = " AND ".join(f"{key} IS NOT DISTINCT FROM {copy}" for copy, key in copies.items())
    return f"""
        WITH {commas(ctes)}
        SELECT * EXCLUDE ({commas([ROW, *learned, *copies])}) REPLACE ({aliased(replaced)})
        FROM {rows} LEFT JOIN {_SUMMARY} ON {matches}
        ORDER BY {ROW} ASC"""


def statistic(name: str) -> str:
    """One of the `statistics` of `fitted`, for use in its output expressions."""
    return identifier(f"{INTERNAL}statistic_{name}")


def as_double(call: Call, column: Column) -> str:
    """A numeric column as a DOUBLE. Any other is refused in the words that kernels use."""
    refusal = call.error(
        "column {} must hold numbers, but holds '{}'; cast it or leave it out",
        literal(str(column)),
        str(column),
    )
    return f"""
        CASE WHEN can_cast_implicitly({column}, NULL::DOUBLE) OR typeof({column}) = 'BOOLEAN'
             THEN TRY_CAST({column} AS DOUBLE)
             WHEN {column} IS NOT NULL THEN {refusal} END"""


def finite(number: str) -> str:
    """A DOUBLE, with NULL for NaN and infinity."""
    return f"CASE WHEN isfinite({number}) THEN {number} END"
