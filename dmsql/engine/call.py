"""One call of a function: its checked arguments, and the plan made from them."""

import json
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from dmsql.engine.declaration import REGISTRY, Function
from dmsql.engine.names import Column, Features, Table
from dmsql.engine.parameters import REQUIRED
from dmsql.engine.sql import literal
from dmsql_udfs.errors import InputError


class Step(NamedTuple):
    """A kernel of a plan."""

    kernel: Callable[..., Any]
    labels: Mapping[str, Mapping[str, str]]
    """For each input and each of its columns, the name that the user knows it by."""
    max_rows: int | None = None
    """The most rows that it may return."""


class Call:
    """Built from the JSON that a macro sends: `{name, arguments, ordered}`.

    A kernel's UDF gets that same text and the number of its step. So SQL can't name Python code,
    and no kernel runs with arguments that weren't checked.
    """

    def __init__(self, text: str) -> None:
        message = json.loads(text, parse_float=Decimal)
        self.text = text
        self.function: Function = REGISTRY[message["name"]]
        self.title = f"dmsql.{self.function.name}"
        self.insertion_order_is_kept: bool = message.get("ordered", True)
        self.steps: list[Step] = []
        try:
            self.arguments = self._checked(message["arguments"])
            code = self.function.plan.__code__
            wanted = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
            self.plan = self.function.plan(self, **{name: self.arguments[name] for name in wanted})
        except InputError as error:
            raise InputError(f"{self.title}: {error}") from None

    @property
    def partition_by(self) -> tuple[Column, ...]:
        """The columns of `partition_by`, if the function takes it and the call gives it."""
        return self.arguments.get("partition_by") or ()

    def add_step(self, step: Step) -> str:
        """Keep a kernel, and return the UDF arguments that find it again."""
        self.steps.append(step)
        return f"{literal(self.text)}, {len(self.steps) - 1}"

    def error(self, message: str, *values: str) -> str:
        """SQL that fails with `message`, in which each `{}` shows one SQL expression's value."""
        pieces = f"{self.title}: {message}".split("{}", len(values))
        parts = [literal(pieces[0])]
        for value, piece in zip(values, pieces[1:], strict=True):
            parts += [f"coalesce(left(({value})::VARCHAR, 200), 'NULL')", literal(piece)]
        return f"error(concat({', '.join(parts)}))"

    def _checked(self, given: Mapping[str, Any]) -> dict[str, Any]:
        parameters = self.function.parameters
        if self.function.scalar:
            parameters = tuple(p for p in parameters if p.default is not REQUIRED)
        arguments = {p.name: p.check(given.get(p.name)) for p in parameters}
        named = [(p.of, column) for p in parameters for column in _columns_in(arguments[p.name])]
        for parameter in parameters:
            name, value = parameter.name, arguments[parameter.name]
            if isinstance(value, Table):
                label = f"{self.title}({name} := {literal(value.name)}){value.label}"
                columns = [column for tables, column in named if name in tables]
                arguments[name] = value._replace(label=label).having(columns)
            elif isinstance(value, Features) and value.columns is None:
                others = (column for tables, column in named if set(tables) & set(parameter.of))
                arguments[name] = value._replace(excluded=tuple(others))
        return arguments


@lru_cache(maxsize=256)
def planned(text: str) -> Call:
    """The call that `text` describes."""
    return Call(text)


def _columns_in(value: object) -> Iterator[Column]:
    if isinstance(value, Column):
        yield value
    elif isinstance(value, tuple | list) and not isinstance(value, Table):
        for part in value:
            yield from _columns_in(part)
