"""Distances from one query in plain SQL, for the usual calls. They are quicker than a kernel."""

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.names import Column
from dmsql.engine.shapes import prefixed, without_clashes
from dmsql.engine.sql import INTERNAL, aliased, commas, literal
from dmsql.engine.type_names import NUMBER, has_type
from dmsql.functions.similarity.query import unequal_widths

_NUMBER = f"(BOOLEAN|{NUMBER})"
_NUMBERS = rf"{_NUMBER}\[\d*\]"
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
    distance = f"CASE WHEN isfinite({_RAW}) THEN {_RAW} {_unless_overflowing(call, values)} END"
    return f"CASE {guards} ELSE {raw} END", distance


def _of_list(call: Call, metric: str, column: Column, point: list[float]) -> tuple[str, str]:
    count, values = len(point), f"{column}::DOUBLE[]"
    if metric == "cosine":
        largest = max(map(abs, point))
        point = [value / largest for value in point]
    text, function = literal(f"[{commas(point)}]"), _FUNCTIONS[metric]  # text binds quickly
    # Both fail on a NULL element or another length. The one for lists is the quicker on lists, but
    # a single NULL fails every row of its batch.
    as_list = f"try(list_{function}({values}, {text}::DOUBLE[]))"
    as_array = f"try(array_{function}({column}::DOUBLE[{count}], {text}::DOUBLE[{count}]))"
    raw = f"""
        CASE {_unless_typed(call, column, _NUMBERS, f"lists of {count} numbers")}
        WHEN ends_with(typeof({column}), '[]') THEN coalesce({as_list}, {as_array})
        ELSE {as_array} END"""
    unequal = call.error(unequal_widths(count, "{}"), f"len({values})")
    if metric == "euclidean":
        usual, odd = f"isfinite({_RAW}) THEN {_RAW}", _unless_overflowing(call, values)
    else:
        # DuckDB gives 0, 1, 2 or NaN for a vector that is zero, not finite, huge or tiny.
        usual = f"{_RAW} > 0 AND {_RAW} < 2 AND {_RAW} <> 1 THEN round({_RAW}, 14)"
        odd = f"ELSE dmsql.main.distance({values}, {text}::DOUBLE[], 'cosine')"
    return raw, f"CASE WHEN {usual} WHEN len({values}) <> {count} THEN {unequal} {odd} END"


def _unless_overflowing(call: Call, values: str) -> str:
    """A branch of a CASE that refuses finite values whose distance is not."""
    refusal = call.error("features are too large: a distance overflows")
    finite = f"NOT list_has_any({values}, '[inf, -inf]'::DOUBLE[])"
    return f"WHEN isinf({_RAW}) AND {finite} THEN {refusal}"


def _unless_typed(call: Call, column: Column, pattern: str, wanted: str) -> str:
    """A branch of a CASE that refuses a column of another type. It is folded while planning."""
    message = f"column {column} must hold {wanted}".replace("{}", "{ }")
    refusal = call.error(f"{message}, but is {{}}", f"typeof({column})")
    return f"WHEN NOT {has_type(column, pattern)} THEN {refusal}"
