"""`normalize`."""

from collections.abc import Sequence

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.fitted import as_double, finite, fitted, statistic
from dmsql.engine.names import Column, Table
from dmsql.functions.prepare.examples import PEOPLE


@table_function(
    parameters=[
        p.SOURCE,
        p.columns("columns", "The numeric columns to scale.", of=["source", "fit_on"]),
        p.choice(
            "method",
            "`'zscore'` gives mean 0 and standard deviation 1; `'minmax'` gives 0 to 1.",
            ["zscore", "minmax"],
            "zscore",
        ),
        p.PARTITION_BY,
        p.FIT_ON,
    ],
    output=[Output("<column>", "DOUBLE", "Each of `columns`, in its place, scaled.")],
    example=Example(PEOPLE, {"source": "people", "columns": ["age", "income"]}),
    keeps_rows=True,
)
def normalize(
    call: Call, source: Table, columns: Sequence[Column], method: str, fit_on: Table | None
) -> str:
    """Put numeric columns on one scale.

    The standard deviation is the population's. A constant column is shifted to 0 and not scaled.
    NULL, NaN and infinity take no part and give NULL. Values outside the range of `fit_on` are
    not clipped.
    """
    statistics, scaled = {}, {}
    for column in columns:
        number = finite(f"TRY_CAST({column} AS DOUBLE)")
        low, high = f"min({number})", f"max({number})"
        origin, unit = low, f"{high} - {low}"
        if method == "zscore":
            origin, unit = f"favg({number})", f"stddev_pop({number})"
        # The check of the type is slow to bind, so not every aggregate repeats it.
        checked = as_double(call, column)
        is_constant = f"{low} = {high}"
        names = f"origin {column.name}", f"unit {column.name}"
        # Rounding leaves the mean of equal values a little off, and their deviation above 0.
        statistics[names[0]] = f"""CASE WHEN count({checked}) > 0 AND {is_constant} THEN {low}
            ELSE {origin} END"""
        statistics[names[1]] = f"CASE WHEN {is_constant} THEN 1 ELSE {unit} END"
        value = finite(checked) if fit_on else number
        scaled[column.name] = f"({value} - {statistic(names[0])}) / {statistic(names[1])}"
    return fitted(call, source, statistics, scaled)
