"""The parameters that say which patterns are wanted, for every function that mines some."""

from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql_udfs.runtime.arrays import Ints


def _as_support(value: Any) -> float:
    support = p.as_float(value)
    if support > 1:
        whole = f"min_count := {support:.0f}" if support.is_integer() else "min_count"
        percent = f"; for {support:g}%, write {support / 100:g}" if support <= 100 else ""
        raise InputError(
            f"min_support must be a fraction above 0 and at most 1; got {p.shown(value)}. "
            f"For a number of occurrences, use {whole}{percent}"
        )
    if support <= 0:
        raise ValueError
    return support


def _as_names(value: Any) -> tuple[str, ...]:
    names = p.as_list(value)
    if any(name is None or isinstance(name, list | dict) for name in names):
        raise TypeError
    return tuple(str(name).lower() if isinstance(name, bool) else str(name) for name in names)


MIN_SUPPORT = p.custom(
    "min_support",
    "The least support: a fraction, so that 0.01 means 1%.",
    "a fraction above 0 and at most 1",
    _as_support,
    None,
)
MIN_COUNT = p.integer("min_count", "The least count: the alternative to `min_support`.", None)
MAX_LENGTH = p.integer("max_length", "The most items in a pattern.", None)
MIN_CONFIDENCE = p.number("min_confidence", "The least confidence.", 0.5, low=0, high=1)
MIN_LIFT = p.number("min_lift", "The least lift.", None, low=0)
MAX_CONSEQUENT = p.integer("max_consequent", "The most items on the right of a rule.", 1)
MAX_ANTECEDENT = p.integer("max_antecedent", "The most items on the left of a rule.", None)
CONSEQUENT = p.custom(
    "consequent",
    "The items, or whole columns, that may stand on the right of a rule.",
    "an item or column name, or a list of them",
    _as_names,
    None,
)
ANTECEDENT = CONSEQUENT._replace(
    name="antecedent", doc="The items, or whole columns, that may stand on the left of a rule."
)


def require_threshold(call: Call) -> None:
    """In a plan: refuse a call that gives neither `min_support` nor `min_count`."""
    if call.arguments["min_support"] is None and call.arguments["min_count"] is None:
        raise InputError("give min_support, a fraction such as 0.01, or min_count")


def least_counts(call: Call, totals: "Ints") -> "Ints":
    """In a kernel: for each total, the least count that meets the call's thresholds."""
    from dmsql_udfs.patterns.thresholds import min_counts

    return min_counts(totals, call.arguments["min_support"], call.arguments["min_count"])
