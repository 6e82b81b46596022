"""What a function declares. Its macro, checks, help, reference and contract tests follow."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from dmsql.engine.parameters import Parameter
from dmsql.engine.result import BatchResult

Plan = TypeVar("Plan", bound=Callable[..., Any])


class Output(NamedTuple):
    """A column of the result. A name with `<` or `…` in it stands for several."""

    name: str
    type: str
    """A DuckDB type, or words such as "as `id`" that name the parameter whose type it keeps."""
    doc: str


class Sql(NamedTuple):
    """An example's argument that has no Python spelling, such as an interval."""

    text: str


class Example(NamedTuple):
    """A call that returns rows, for the help and for the contract tests, which vary it."""

    tables: Mapping[str, str]
    """The query that makes each table, in order. Later ones may call dmsql on earlier ones."""
    arguments: Mapping[str, Any]
    """By parameter name. A scalar function's per-row arguments are constants here too."""
    setup: Sequence[str] = ()
    """Statements to run first, such as a COPY that writes a file into the working folder."""
    other_paths: Sequence[str] = ()
    """Queries that reach the kernels that the example doesn't, for `dmsql warm` to compile.

    It tries each word of each choice, and each flag, without being told."""


class Function(NamedTuple):
    """A declared SQL function."""

    name: str
    plan: Callable[..., Any]
    parameters: tuple[Parameter, ...]
    output: tuple[Output, ...]
    example: Example
    citation: str
    keeps_rows: bool
    """Whether the result is the source's rows, each once and in order, and then `output`."""
    scalar: BatchResult | None = None
    """For a scalar function, what its kernel returns."""

    @property
    def area(self) -> str:
        """The package that declares it."""
        return self.plan.__module__.rsplit(".", 1)[0]

    @property
    def summary(self) -> str:
        """The first line of the plan's docstring."""
        return (self.plan.__doc__ or "").partition("\n")[0]

    @property
    def details(self) -> str:
        """The rest of the plan's docstring."""
        return textwrap.dedent((self.plan.__doc__ or "").partition("\n")[2]).strip()


REGISTRY: dict[str, Function] = {}


def table_function(
    *,
    parameters: Sequence[Parameter],
    output: Sequence[Output],
    example: Example,
    citation: str = "",
    keeps_rows: bool = False,
    name: str = "",
) -> Callable[[Plan], Plan]:
    """Declare `dmsql.<name>(…)`, named after the decorated plan and described by its docstring.

    The plan takes a `Call`, then whichever checked arguments it names, and returns one SELECT.
    It must depend on the arguments alone: it is cached, and run again when a kernel needs it.
    """

    def declare(plan: Plan) -> Plan:
        declared = tuple(parameters), tuple(output), example, citation, keeps_rows
        _add(Function(name or plan.__name__, plan, *declared))
        return plan

    return declare


def scalar_function(
    *,
    parameters: Sequence[Parameter],
    result: BatchResult,
    output: Output,
    example: Example,
    citation: str = "",
) -> Callable[[Plan], Plan]:
    """Declare a scalar function, whose `result` has the one column `value`.

    Its required parameters vary by row and reach the kernel as columns. The plan takes a `Call`
    and whichever of the other arguments it names, and returns the kernel.
    """

    def declare(plan: Plan) -> Plan:
        declared = tuple(parameters), (output,), example, citation
        _add(Function(plan.__name__, plan, *declared, keeps_rows=False, scalar=result))
        return plan

    return declare


def _add(function: Function) -> None:
    if function.name in REGISTRY:
        raise ValueError(f"dmsql.{function.name} is declared twice")
    REGISTRY[function.name] = function
