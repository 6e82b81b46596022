"""`impute`."""

from collections.abc import Sequence

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.fitted import as_double, finite, fitted, statistic
from dmsql.engine.names import Column, Table
from dmsql.engine.sql import aliased, literal
from dmsql.functions.prepare.examples import PEOPLE
from dmsql_udfs.errors import InputError

_AVERAGES = {"mean": "favg", "median": "median"}


@table_function(
    parameters=[
        p.SOURCE,
        p.columns("columns", "The columns to fill.", of=["source", "fit_on"]),
        p.choice(
            "method",
            "What to fill with. The default is `'mean'`, or `'constant'` if `value` is given.",
            ["mean", "median", "mode", "constant"],
            None,
        )._replace(options=()),
        p.constant("value", "What `'constant'` fills with."),
        p.PARTITION_BY,
        p.FIT_ON,
    ],
    output=[
        Output(
            "<column>",
            "DOUBLE for the mean and median, else as it was",
            "Each of `columns`, in its place, with its gaps filled.",
        )
    ],
    example=Example(PEOPLE, {"source": "people", "columns": ["age", "income"]}),
    keeps_rows=True,
)
def impute(
    call: Call, source: Table, columns: Sequence[Column], method: str | None, value: str | None
) -> str:
    """Fill missing values with the column's mean, median or mode, or with a constant.

    NULL and NaN are missing. An infinity stays, and takes no part in a mean or median. Of equally
    common values the mode is the least. With nothing to learn from, a gap stays NULL.
    """
    method = method or ("mean" if value is None else "constant")
    if method == "constant":
        if value is None:
            raise InputError("method 'constant' needs a value to fill with, such as value := 0")
        filled = {c.name: f"coalesce({_present(c)}, {_in_type(call, value, c)})" for c in columns}
        return f"SELECT * REPLACE ({aliased(filled)}) FROM {source}"
    if value is not None:
        raise InputError(f"value goes with method 'constant', not {literal(method)}")
    statistics, filled = {}, {}
    for column in columns:
        if method == "mode":
            present = _present(column)
            statistics[column.name] = _least_mode(present)
        else:
            number = as_double(call, column)
            present = f"nullif({number}, 'nan'::DOUBLE)"
            statistics[column.name] = f"{_AVERAGES[method]}({finite(number)})"
        filled[column.name] = f"coalesce({present}, {statistic(column.name)})"
    return fitted(call, source, statistics, filled)


def _present(column: Column) -> str:
    """The column in its own type, with NULL for NaN."""
    is_nan = f"typeof({column}) IN ('FLOAT', 'DOUBLE') AND isnan(TRY_CAST({column} AS DOUBLE))"
    return f"CASE WHEN {is_nan} THEN NULL ELSE {column} END"


def _least_mode(values: str) -> str:
    # SQL's `mode` breaks ties by row order, while a histogram's keys ascend.
    counts = f"map_values(histogram({values}))"
    return f"map_keys(histogram({values}))[list_position({counts}, list_max({counts}))]"


def _in_type(call: Call, value: str, column: Column) -> str:
    """The constant in the column's type, refused if it doesn't fit, as 2.5 in an INTEGER."""
    cast = f"TRY(cast_to_type({value}, {column}))"
    rounded = f"TRY_CAST({cast} AS FLOAT) <> TRY_CAST({value} AS FLOAT)"
    refusal = call.error(
        "value {} doesn't fit column {} of type {}; cast the column or pass another value",
        value,
        literal(str(column)),
        f"typeof({column})",
    )
    return f"CASE WHEN {cast} IS NULL OR {rounded} THEN {refusal} ELSE {cast} END"
