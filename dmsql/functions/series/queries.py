"""The series that a search looks for: a list of values, or a table of times and values."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.inputs import Input
from dmsql.engine.names import Features
from dmsql.functions.series.arguments import TIME, VALUE, series_input
from dmsql.functions.similarity.query import require_one_query
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows
    from dmsql_udfs.runtime.arrays import Floats

QUERY = p.numbers("query", "The values to look for, in order.", None)
QUERY_TIME = TIME._replace(of=("source", "query_table"))
QUERY_VALUE = VALUE._replace(of=("source", "query_table"))
K = p.integer("k", "The most matches to give; NULL for all.", 10, nullable=True)
RADIUS = p.number("radius", "The greatest distance of a match.", None, low=0)


def query_sides(call: Call) -> dict[str, Input]:
    """The side input for `query_table`, if the call gives one."""
    arguments = call.arguments
    require_one_query(arguments["query"], arguments["query_table"])
    if arguments["query"]:
        return {}
    if "time" in arguments:
        rows = series_input(arguments["query_table"], arguments["time"], arguments["value"])
    else:
        rows = Input(arguments["query_table"], {"columns": Features(None)}, ordered=False)
    return {"query_table": rows._replace(partitioned=False)}


def query_of(call: Call, rows: "Rows", names: Sequence[str] = ()) -> "Floats":
    """In a kernel: the query's values. An index gives the `names` of its time and value."""
    import numpy as np

    from dmsql.functions.series._reading import named_timeline, timeline_of
    from dmsql_udfs.series.timeline import refuse_huge

    if call.arguments["query"]:
        query = np.array(call.arguments["query"])
        refuse_huge(query, "query")
        return query
    try:
        side = rows.sides["query_table"]
        query = (named_timeline(side, *names) if names else timeline_of(call, side)).values
    except InputError as error:
        raise InputError(f"in query_table, {error}") from None
    if not len(query):
        raise InputError("query_table holds no values")
    return query
