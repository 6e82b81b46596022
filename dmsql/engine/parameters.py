"""The kinds of parameter that a function can declare, each with its check."""

import math
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from dmsql.engine.names import Column, Features, Table
from dmsql.engine.sql import commas, folded, literal
from dmsql_udfs.errors import InputError

REQUIRED: Any = object()
"""The default of a parameter that has none."""

_LARGEST_INTEGER = 2**62


class Parameter(NamedTuple):
    """One parameter. `custom` and the functions below it make these."""

    name: str
    doc: str
    accepts: str
    """Completes "must be …" in errors and help."""
    parse: Callable[[Any], Any]
    """Checks an argument that came as JSON, with decimals as `Decimal`, and returns what the
    plan gets. `ValueError` and `TypeError` give the standard message, `InputError` its own."""
    default: Any = REQUIRED
    nullable: bool = False
    """Whether NULL is a value of its own. Otherwise it means the default."""
    of: tuple[str, ...] = ()
    """The table parameters in which the columns that this one names must exist."""
    key: bool = False
    """Whether it names ids, items or nodes, which may have any type."""
    encoded: str = "{}"
    """The SQL that prepares the argument for JSON."""
    options: tuple[str | bool, ...] = ()
    """All the values that it accepts, if they are few."""

    def check(self, value: Any) -> Any:
        """The checked argument."""
        if value is None and self.default is not REQUIRED:
            if self.default is None or self.nullable:
                return None
            value = self.default
        try:
            if value is None:
                raise ValueError
            return self.parse(value)
        except InputError:
            raise
        except (ValueError, TypeError, LookupError, ArithmeticError):
            raise InputError(f"{self.name} must be {self.accepts}; got {shown(value)}") from None


def shown(value: object) -> str:
    """A value as an error message quotes it."""
    text = str(value) if isinstance(value, float | int | Decimal) else literal(value)
    return text if len(text) <= 80 else text[:77] + "..."


custom = Parameter
"""A parameter with a check of its own: `custom(name, doc, accepts, parse, default)`."""


def table(name: str, doc: str, default: Any = REQUIRED, *, having: Sequence[str] = ()) -> Parameter:
    """A table with at least the columns `having`; the plan gets a `Table`."""
    accepts = "the name of a table, view, CTE, DataFrame or file"
    return Parameter(name, doc, accepts, lambda v: Table(as_name(v)).having(having), default)


def column(
    name: str,
    doc: str,
    default: Any = REQUIRED,
    *,
    of: Sequence[str] = ("source",),
    key: bool = False,
) -> Parameter:
    """One column; the plan gets a `Column`."""
    return Parameter(name, doc, "a column name", _as_column, default, of=tuple(of), key=key)


def columns(
    name: str,
    doc: str,
    default: Any = REQUIRED,
    *,
    of: Sequence[str] = ("source",),
    key: bool = False,
) -> Parameter:
    """One column or several; the plan gets a tuple of `Column`."""
    accepts = "a column name or a list of different ones"
    return Parameter(name, doc, accepts, as_columns, default, of=tuple(of), key=key)


def features(
    name: str = "features",
    doc: str = "Numeric columns, or one LIST or ARRAY column.",
    default: Any = REQUIRED,
    *,
    of: Sequence[str] = ("source", "fit_on"),
) -> Parameter:
    """Columns, or `'*'` for all that no other argument names; the plan gets `Features`."""

    def parse(value: Any) -> Features:
        return Features(None if value in ("*", ["*"]) else as_columns(value))

    accepts = "a column name, a list of different ones, or '*'"
    return Parameter(name, doc, accepts, parse, default, of=tuple(of))


def integer(
    name: str,
    doc: str,
    default: Any = REQUIRED,
    *,
    low: int = 1,
    high: int = _LARGEST_INTEGER,
    nullable: bool = False,
) -> Parameter:
    """A whole number from `low` to `high`."""

    def parse(value: Any) -> int:
        exact = as_decimal(value)
        if not low <= exact <= high or exact != int(exact):
            raise ValueError
        return int(exact)

    limits = f"of at least {low}" if high == _LARGEST_INTEGER else f"from {low} to {high}"
    return Parameter(name, doc, f"a whole number {limits}", parse, default, nullable)


def number(
    name: str,
    doc: str,
    default: Any = REQUIRED,
    *,
    low: float | None = None,
    above: float | None = None,
    high: float | None = None,
    below: float | None = None,
    exact: bool = False,
) -> Parameter:
    """A finite number; the plan gets a float or, with `exact`, the `Fraction` as it was written."""
    bounds = {"at least": low, "above": above, "at most": high, "below": below}

    def parse(value: Any) -> float | Fraction:
        near = as_float(value)
        if (low is not None and near < low) or (above is not None and near <= above):
            raise ValueError
        if (high is not None and near > high) or (below is not None and near >= below):
            raise ValueError
        if not exact:
            return near
        return Fraction(as_decimal(value)) if near else Fraction(0)

    limits = " and ".join(f"{word} {bound}" for word, bound in bounds.items() if bound is not None)
    return Parameter(
        name, doc, f"a number that is {limits}" if limits else "a number", parse, default
    )


def numbers(name: str, doc: str, default: Any = REQUIRED) -> Parameter:
    """Finite numbers; the plan gets a tuple of floats."""

    def parse(value: Any) -> tuple[float, ...]:
        return tuple(map(as_float, as_list(value)))

    return Parameter(name, doc, "a list of finite numbers", parse, default)


def choice(name: str, doc: str, options: Iterable[str], default: Any = REQUIRED) -> Parameter:
    """One of some lower-case words, given in any letter case."""
    words = tuple(options)

    def parse(value: Any) -> str:
        return words[words.index(as_text(value).lower())]

    accepts = f"one of {commas(map(literal, words))}"
    return Parameter(name, doc, accepts, parse, default, options=words)


def flag(name: str, doc: str, default: bool) -> Parameter:
    """True or false."""

    def parse(value: Any) -> bool:
        return bool(("false", "true").index(str(value).lower()))

    return Parameter(name, doc, "true or false", parse, default, options=(False, True))


def text(name: str, doc: str, default: Any = REQUIRED) -> Parameter:
    """Any text. It enters SQL only through `sql.literal`."""
    return Parameter(name, doc, "text", as_text, default)


def constant(name: str, doc: str, default: Any = None) -> Parameter:
    """A value of any type; the plan gets SQL that gives that value in that type."""

    def parse(value: Any) -> str:
        # The macro writes the type's name with `typeof`, so it is DuckDB's text, not the user's.
        return f"CAST({literal(as_text(value['text']))} AS {value['type']})"

    encoded = "CASE WHEN {0} IS NOT NULL THEN {{'text': {0}::VARCHAR, 'type': typeof({0})}} END"
    return Parameter(name, doc, "a constant", parse, default, encoded=encoded)


def as_text(value: Any) -> str:
    """The argument, if it is text."""
    if not isinstance(value, str):
        raise TypeError
    return value


def as_name(value: Any) -> str:
    """The argument, if it can name something."""
    if not as_text(value) or "\0" in value:
        raise ValueError
    return as_text(value)


def as_list(value: Any) -> list[Any]:
    """A list with something in it. A single value counts as a list of one."""
    values = list(value) if isinstance(value, list | tuple) else [value]
    if not values:
        raise ValueError
    return values


def as_columns(value: Any) -> tuple[Column, ...]:
    """One column name or a list of different ones."""
    named = tuple(map(_as_column, as_list(value)))
    if len({folded(column.name) for column in named}) < len(named):
        raise ValueError
    return named


def as_decimal(value: Any) -> Decimal:
    """A number, exactly as written. Text counts, since some drivers send every parameter so."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | str):
        raise TypeError
    return Decimal(str(value))


def as_float(value: Any) -> float:
    """A finite number."""
    near = float(as_decimal(value))
    if not math.isfinite(near):
        raise ValueError
    return near


def _as_column(value: Any) -> Column:
    return Column(as_name(value))


SOURCE = table("source", "The rows to work on.")
PARTITION_BY = columns(
    "partition_by", "Run once for each group of these columns.", None, of=("source", "fit_on")
)
FIT_ON = table("fit_on", "Learn from this table, and apply the result to `source`.", None)
PREFIX = text("prefix", "Put before the name of each added column.", "")
MAX_ROWS = integer("max_rows", "Refuse a result with more rows than this.", 50_000_000)
SEED = integer("seed", "Starts the random choices.", 0, low=0, high=2**32 - 1)
