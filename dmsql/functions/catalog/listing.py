"""`functions` and `help`."""

import difflib
from collections.abc import Sequence

from dmsql.engine import manual
from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import REGISTRY, Example, Output, table_function
from dmsql.engine.sql import commas, identifier, literal
from dmsql_udfs.errors import InputError


@table_function(
    parameters=[],
    output=[
        Output("name", "VARCHAR", "The function's name."),
        Output("area", "VARCHAR", "Its area of data mining."),
        Output("summary", "VARCHAR", "What it does."),
        Output("signature", "VARCHAR", "Its parameters and their defaults."),
    ],
    example=Example({}, {}),
)
def functions(call: Call) -> str:
    """List the dmsql functions."""
    rows = [
        (function.name, manual.area_title(function), function.summary, manual.signature(function))
        for function in REGISTRY.values()
    ]
    return _values(call, sorted(rows, key=lambda row: (row[1], row[0])))


@table_function(
    name="help",
    parameters=[p.text("name", "A function's name.")],
    output=[
        Output(
            "section", "VARCHAR", "`usage`, `about`, `parameter`, `output`, `example` or `source`."
        ),
        Output("name", "VARCHAR", "The parameter or output column."),
        Output("type", "VARCHAR", "What the parameter accepts, or the column's type."),
        Output("description", "VARCHAR", "The text."),
    ],
    example=Example({}, {"name": "functions"}),
)
def help_on(call: Call, name: str) -> str:
    """Describe one function: its parameters, its output and an example."""
    wanted = name.lower().removeprefix("dmsql.")
    if wanted not in REGISTRY:
        close = commas(map(literal, difflib.get_close_matches(wanted, REGISTRY)))
        hint = f"did you mean {close}?" if close else "dmsql.functions() lists them"
        raise InputError(f"name {p.shown(name)} is not a dmsql function; {hint}")
    function = REGISTRY[wanted]
    example = ";\n".join([*manual.setup_sql(function.example), manual.call_sql(function)]) + ";"
    rows: list[tuple[str, str | None, str | None, str]] = [
        ("usage", None, None, manual.signature(function)),
        ("about", None, None, f"{function.summary}\n\n{function.details}".strip()),
        *(("parameter", each.name, each.accepts, each.doc) for each in function.parameters),
        *[("output", "*", None, "The source's columns.")] * function.keeps_rows,
        *(("output", *column) for column in function.output),
        ("example", None, None, example),
        *[("source", None, None, function.citation)] * bool(function.citation),
    ]
    return _values(call, rows)


def _values(call: Call, rows: Sequence[Sequence[str | None]]) -> str:
    names = commas(identifier(column.name) for column in call.function.output)
    values = commas(f"({commas(map(literal, row))})" for row in rows)
    return f"SELECT * FROM (VALUES {values}) AS listing({names})"
