"""`profile`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.names import Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.prepare.examples import PEOPLE

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_OUTPUT = [
    Output("column_name", "VARCHAR", "The column."),
    Output("type", "VARCHAR", "Its type."),
    Output("count", "BIGINT", "Its values that are not NULL."),
    Output("nulls", "BIGINT", "Its NULLs."),
    Output("distinct_count", "BIGINT", "Its different values, without NULL."),
    Output("min", "VARCHAR", "The least value."),
    Output("max", "VARCHAR", "The greatest value."),
    Output("mean", "DOUBLE", "The mean."),
    Output("midrange", "DOUBLE", "Halfway between the least and the greatest."),
    Output("median", "DOUBLE", "The median."),
    Output("mode", "VARCHAR", "The most common value; of several, the least."),
    Output("q1", "DOUBLE", "The first quartile, interpolated as `quantile_cont` does."),
    Output("q3", "DOUBLE", "The third quartile."),
    Output("variance", "DOUBLE", "The sample variance."),
    Output("stddev", "DOUBLE", "The sample standard deviation."),
]
# The kernel finds the rows that hold these, and SQL spells their values.
_FETCHED = "min", "max", "mode"
_RESULT = Result(
    **{name: "BIGINT" if name in _FETCHED else kind for name, kind, _ in _OUTPUT if name != "type"}
)


@table_function(
    parameters=[p.SOURCE, p.features("columns", "The columns to describe.", "*", of=["source"])],
    output=_OUTPUT,
    example=Example(PEOPLE, {"source": "people", "columns": "*"}),
)
def profile(call: Call, source: Table, columns: Features) -> str:
    """Describe each column: its gaps, distinct values, centre and spread.

    Every figure is exact. Those of type DOUBLE are given for numeric and BOOLEAN columns, and
    leave out NaN and infinity.
    """

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.prepare._column_summary import summarise_columns

        return summarise_columns(rows)

    name = answer("column_name")
    select = {column.name: answer(column.name) for column in _OUTPUT}
    described = f"(DESCRIBE SELECT unnest({columns}) FROM {source})"
    types = f"(SELECT map(list(column_name), list(column_type)) FROM {described})"
    select["type"] = f"{types}[{name}]"
    for figure in _FETCHED:
        select[figure] = f"(({fetch(answer(figure), 'columns')})::MAP(VARCHAR, VARCHAR))[{name}]"
    everything = Input(source, {"columns": columns}, ordered=False)
    return reduce(call, everything, kernel, _RESULT, select=select)
