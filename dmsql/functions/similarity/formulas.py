"""Distances from one query in plain SQL, for the usual calls. They are quicker than a kernel."""

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.names import Column
from dmsql.engine.shapes import prefixed, without_clashes
from dmsql.engine.sql import INTERNAL, aliased, commas, literal
from dmsql.functions.similarity.query import unequal_widths

_NUMBER = r"(BOOLEAN|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))"
_RAW = f"{INTERNAL}raw"
_FUNCTIONS = {"euclidean": "distance", "cosine": "cosine_distance"}
_MOST_TERMS = 200
"""DuckDB limits the depth of an expression."""
_LARGEST_VALUE = 1e100


def measured_in_sql(call: Call, metric: str) -> str | None:
    """The source's rows and `distance`, if this call has a formula."""
    columns, point = call.arguments["features"].columns, _point(call.arguments["query"])
    if not (columns and point):
        return None
    if len(columns) == 1 and (metric == "euclidean" or (metric == "cosine" and any(point))):
        raw, distance = _of_list(call, metric, columns[0], point)
    elif len(columns) == len(point) <= _MOST_TERMS and metric in ("euclidean", "manhattan"):
        raw, distance = _of_columns(call, metric, columns, point)
    else:
        return None
    added = prefixed(call, {"distance": distance})
    source = without_clashes(call, call.arguments["source"], added)
    rows = f"(SELECT *, {raw} AS {_RAW} FROM {source})"
    return f"SELECT * EXCLUDE ({_RAW}), {aliased(added)} FROM {rows}"


def _point(query: object) -> list[float] | None:
    """The query, if it is several ordinary numbers. One number could be a value or a list."""
    try:
        point = [p.as_float(value) for value in query] if isinstance(query, tuple) else []
    except (TypeError, ValueError, ArithmeticError):
        return None
    return point if len(point) > 1 and max(map(abs, point)) <= _LARGEST_VALUE else None


def _of_columns(
    call: Call, metric: str, columns: tuple[Column, ...], point: list[float]
) -> tuple[str, str]:
    gaps = [f"({c}::DOUBLE - {literal(value)})" for c, value in zip(columns, point, strict=True)]
    if metric == "euclidean":
        raw = f"sqrt({' + '.join(f'{gap} * {gap}' for gap in gaps)})"
    else:
        raw = " + ".join(f"abs{gap}" for gap in gaps)
    guards = " ".join(_unless_typed(call, column, _NUMBER, "numbers") for column in columns)
    values = f"[{commas(f'{column}::DOUBLE' for column in columns)}]"
    return f"CASE {guards} ELSE {raw} END", _unless_overflowing(call, values)


def _of_list(call: Call, metric: str, column: Column, point: list[float]) -> tuple[str, str]:
    count, values = len(point), f"{column}::DOUBLE[]"
    guard = _unless_typed(call, column, rf"{_NUMBER}\[\d*\]", f"lists of {count} numbers")
    unequal = call.error(unequal_widths(count, "{}"), f"len({values})")
    if metric == "cosine":
        largest = max(map(abs, point))
        point = [value / largest for value in point]
    # As text, a long list binds quickly.
    text, function = literal(f"[{commas(point)}]"), _FUNCTIONS[metric]
    asked = f"{text}::DOUBLE[]"
    # Either function fails on a NULL element or another length. The one for lists is quicker on
    # them, but one NULL fails every row of its batch, so the one for arrays has the last word.
    raw = f"""CASE {guard} ELSE coalesce(
        CASE WHEN ends_with(typeof({column}), '[]')
            THEN try(list_{function}({values}, {asked})) END,
        try(array_{function}({column}::DOUBLE[{count}], {text}::DOUBLE[{count}])),
        CASE WHEN len({values}) <> {count} THEN {unequal} END) END"""
    if metric == "euclidean":
        return raw, _unless_overflowing(call, values)
    # DuckDB also gives 0, 1 or 2 for a vector that is zero, not finite, huge or tiny.
    return (
        raw,
        f"""CASE WHEN {_RAW} IN (0, 1, 2) THEN dmsql.main.distance({values}, {asked}, 'cosine')
            ELSE round({_RAW}, 14) END""",
    )


def _unless_overflowing(call: Call, values: str) -> str:
    refusal = call.error("features are too large: a distance overflows")
    return f"""CASE WHEN {_RAW} IS DISTINCT FROM 'inf'::DOUBLE THEN {_RAW}
        WHEN NOT list_has_any({values}, '[inf, -inf]'::DOUBLE[]) THEN {refusal} END"""


def _unless_typed(call: Call, column: Column, pattern: str, wanted: str) -> str:
    """A branch of a CASE that refuses a column of another type. It is folded while planning."""
    message = f"column {column} must hold {wanted}".replace("{}", "{ }")
    refusal = call.error(f"{message}, but is {{}}", f"typeof({column})")
    return f"WHEN NOT regexp_full_match(typeof({column}), {literal(pattern)}) THEN {refusal}"
