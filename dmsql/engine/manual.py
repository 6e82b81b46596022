"""A declaration in words: the pieces that SQL's help, the command line and the docs share."""

import sys
from typing import Any

from dmsql.engine.declaration import Example, Function, Sql
from dmsql.engine.parameters import REQUIRED, Parameter
from dmsql.engine.sql import commas, identifier, literal, struct


def area_title(function: Function) -> str:
    """The first line of the docstring of the function's package."""
    return (sys.modules[function.area].__doc__ or "").partition("\n")[0].rstrip(".")


def signature(function: Function) -> str:
    """The call with its parameters and defaults."""
    return f"dmsql.{function.name}({commas(map(_with_default, function.parameters))})"


def setup_sql(example: Example) -> list[str]:
    """The statements that make an example's files and tables."""
    return list(example.setup) + [
        f"CREATE TABLE {name} AS\n  " + "\n  ".join(map(str.strip, query.strip().splitlines()))
        for name, query in example.tables.items()
    ]


def call_sql(function: Function, arguments: dict[str, Any] | None = None) -> str:
    """The query that calls the function, by default with its example's arguments."""
    given = function.example.arguments if arguments is None else arguments
    parts, positional = [], True
    for parameter in function.parameters:
        positional = positional and parameter.default is REQUIRED
        if parameter.name in given:
            value = spelled(given[parameter.name])
            parts.append(value if positional else f"{parameter.name} := {value}")
    call = f"dmsql.{function.name}({commas(parts)})"
    return f"SELECT {call} AS {identifier(function.name)}" if function.scalar else f"FROM {call}"


def spelled(value: Any) -> str:
    """A value as a person would write it in SQL."""
    match value:
        case Sql():
            return value.text
        case bool():
            return literal(value)
        case float() | int():
            return repr(value)
        case list() | tuple():
            return f"[{commas(map(spelled, value))}]"
        case dict():
            return struct({name: spelled(field) for name, field in value.items()})
    return literal(value)


def _with_default(parameter: Parameter) -> str:
    if parameter.default is REQUIRED:
        return parameter.name
    return f"{parameter.name} := {spelled(parameter.default)}"
