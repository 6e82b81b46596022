"""The plan shapes. Each returns one SELECT, which in brackets can be the source of another.

| Shape    | Function                | The kernel                                     |
|----------|-------------------------|------------------------------------------------|
| SQL      | `extend`, `bounded`     | There is none                                  |
| Map      | `stream`, `stream_new`  | Sees a batch at a time, and a side input once  |
| Annotate | `annotate`              | Sees all rows, and answers for each            |
| Reduce   | `reduce`                | Sees all rows, and returns new ones            |

A kernel is a closure of the plan. It imports its algorithm inside its body, so that connecting
imports and compiles nothing.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from dmsql.engine.call import Call, Step
from dmsql.engine.context import CONTEXT
from dmsql.engine.inputs import GROUP, MAIN, NUMBERED, ROW, Input, answer, gather, group_columns
from dmsql.engine.names import Column
from dmsql.engine.result import ERROR, PLACE, BatchResult, Result
from dmsql.engine.sql import INTERNAL, aliased, commas, folded, identifier, literal, struct
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

Kernel: TypeAlias = Callable[["Rows"], "Answer"]
Start: TypeAlias = Callable[[Mapping[str, "Rows"]], Kernel]
"""Takes a Map plan's side inputs, once in a query, and returns the kernel for its batches."""

START_UDF = f"{INTERNAL}start"
_RESULT = f"{INTERNAL}result"
_STARTED = f"{INTERNAL}started"
_NO_ERROR = f"CASE WHEN {_RESULT}.{ERROR} IS NULL THEN true ELSE error({_RESULT}.{ERROR}) END"


def extend(call: Call, source: object, added: Mapping[str, object]) -> str:
    """The source's rows with columns added, under the call's `prefix`."""
    columns = prefixed(call, added)
    return f"SELECT *, {aliased(columns)} FROM {without_clashes(call, source, columns)}"


def bounded(call: Call, query: str, advice: str = "") -> str:
    """The query's rows, or a refusal if there are more than `max_rows`."""
    is_allowed = within_max_rows(call, "row_number() OVER ()", advice)
    return f"SELECT * FROM ({query}) QUALIFY {is_allowed}"


def within_max_rows(call: Call, count: str, advice: str = "") -> str:
    """A SQL condition that is true, or else refuses a `count` above `max_rows`."""
    limit = call.arguments["max_rows"]
    remedy = f"{advice}, or raise max_rows" if advice else "raise max_rows"
    refusal = call.error(f"the result has more than max_rows = {limit} rows; {remedy}")
    return f"CASE WHEN {count} > {limit} THEN {refusal} ELSE true END"


def annotate(
    call: Call,
    rows: Input,
    kernel: Kernel,
    result: Result,
    *,
    sides: Mapping[str, Input] = {},
    added: Mapping[str, object] | None = None,
    replaced: Mapping[str, object] = {},
) -> str:
    """The source's rows, in order, each with the kernel's `rows.added(…)`.

    `added` and `replaced` give output columns as SQL over the source's columns and `answer(…)`;
    by default the result's columns are added as they are. With `fit_on`, the same columns of
    that table reach the kernel as `rows.fit`.
    """
    columns = prefixed(call, _answers(result) if added is None else added)
    if fit_on := call.arguments.get("fit_on"):
        sides = {**sides, "fit_on": rows._replace(source=fit_on)}
    rows = rows._replace(source=without_clashes(call, rows.source, columns), ordered=True)
    ctes, answers = _run(call, {MAIN: rows, **sides}, kernel, result, keep_main=True)
    # `list()` shuffles rows, so the kernel scatters its answers by row number. The guard makes
    # any disagreement between the two sides an error rather than a wrong label.
    in_order = NUMBERED
    if not call.insertion_order_is_kept:
        in_order = f"(SELECT * FROM {NUMBERED} ORDER BY {ROW} ASC)"
    misplaced = call.error("rows changed order while the call ran; prepare the statement again")
    own = commas(map(answer, [PLACE, *result.columns]))
    return f"""
        {ctes}
        SELECT {_source_then(f"{ROW}, {own}", replaced, columns)}
        FROM {in_order} POSITIONAL JOIN (SELECT {own} FROM {answers})
        WHERE CASE WHEN {ROW} = {answer(PLACE)} THEN true ELSE {misplaced} END"""


def reduce(
    call: Call,
    rows: Input,
    kernel: Kernel,
    result: Result,
    *,
    sides: Mapping[str, Input] = {},
    select: Mapping[str, object] | None = None,
) -> str:
    """The kernel's `rows.produced(…)`, after the columns of `partition_by`.

    `select` gives the output columns as SQL over `answer(…)` and `fetch(…)`; by default they
    are the result's.
    """
    columns = _answers(result) if select is None else select
    keys = call.partition_by if rows.partitioned else ()
    refuse_clashing_keys(keys, columns)
    ctes, answers = _run(call, {MAIN: rows, **sides}, kernel, result, keep_main=False)
    return (
        f"{ctes} SELECT {aliased({**group_columns(keys, answer(PLACE)), **columns})} FROM {answers}"
    )


def stream(
    call: Call,
    rows: Input,
    start: Start,
    result: BatchResult,
    *,
    sides: Mapping[str, Input] = {},
    added: Mapping[str, object] | None = None,
) -> str:
    """The source's rows, batch by batch, each with the kernel's `rows.added(…)`.

    Under `partition_by` the first side input decides the groups, and a row of any other group
    gets NULL.
    """
    columns = prefixed(call, _answers(result) if added is None else added)
    rows = rows._replace(source=without_clashes(call, rows.source, columns))
    own = commas(map(answer, result.columns))
    return f"SELECT {_source_then(own, {}, columns)} FROM {_map(call, rows, start, result, sides)}"


def stream_new(
    call: Call,
    rows: Input,
    start: Start,
    result: BatchResult,
    select: Mapping[str, object],
    *,
    sides: Mapping[str, Input] = {},
) -> str:
    """As `stream`, but only the columns of `select`, which may `unnest` the answers."""
    return f"SELECT {aliased(select)} FROM {_map(call, rows, start, result, sides)}"


def prefixed(call: Call, columns: Mapping[str, object]) -> dict[str, object]:
    """Added columns under the names that the call's `prefix` gives them."""
    return {call.arguments.get("prefix", "") + name: value for name, value in columns.items()}


def refuse_clashing_keys(keys: Iterable[Column], names: Iterable[str]) -> None:
    """Refuse a column of `partition_by` that is named as one of the result's own."""
    taken = set(map(folded, names))
    for key in keys:
        if folded(key.name) in taken:
            raise InputError(f"partition_by column {key} has a result column's name; rename it")


def without_clashes(call: Call, source: object, added: Iterable[str]) -> str:
    """The source, refused if it has a column with one of these names."""
    probe, names = f"{INTERNAL}probe", list(added)
    if not names:
        return str(source)
    # The probe always matches. `typeof` is folded while planning, so rows pay nothing.
    pattern = f"(?i)^({'|'.join(map(_as_pattern, [*names, probe]))})$"
    matches = f"struct_pack(*COLUMNS({literal(pattern)}))"
    refusal = call.error(
        'the source already has a column named "{}"; '
        "pass a prefix for the added columns, such as prefix := 'new_'",
        f"lower(list_extract(struct_keys({matches}), 1))",
    )
    is_alone = f"typeof({matches}) = typeof(struct_pack({probe}))"
    return f"""(
        SELECT * EXCLUDE ({probe}) FROM (SELECT *, true AS {probe} FROM {source})
        WHERE CASE WHEN {is_alone} THEN true ELSE {refusal} END)"""


def _as_pattern(name: str) -> str:
    return re.sub(r"\W", lambda sign: f"\\x{{{ord(sign[0]):x}}}", name)


def _run(
    call: Call, inputs: Mapping[str, Input], kernel: Kernel, result: Result, *, keep_main: bool
) -> tuple[str, str]:
    """The CTEs, and a relation with a row for each answer beside the gathered lists."""
    max_rows = None if keep_main else call.arguments.get("max_rows")
    step = call.add_step(Step(kernel, _labels(inputs), max_rows))
    ctes, relation, argument = gather(call, inputs, keep_main=keep_main)
    unnested = commas(
        f"unnest({_RESULT}.{identifier(name)}) AS {answer(name)}"
        for name in [PLACE, *result.columns]
    )
    return (
        ctes,
        f"""(
        SELECT * EXCLUDE ({_RESULT}), {unnested}
        FROM (SELECT *, {result.udf}({step}, {CONTEXT}, {argument}) AS {_RESULT} FROM {relation})
        WHERE {_no_error_in_group(call, inputs[MAIN])})""",
    )


def _no_error_in_group(call: Call, rows: Input) -> str:
    """As `_NO_ERROR`, naming the group of a `GroupError`."""
    if not (call.partition_by and rows.partitioned):
        return _NO_ERROR
    group = f"{_RESULT}.{PLACE}[1]"
    keys = group_columns(call.partition_by, group)
    where = f"CASE WHEN {group} IS NOT NULL THEN ' (in group ' || {struct(keys)}::TEXT || ')' END"
    message = f"{_RESULT}.{ERROR}"
    return f"CASE WHEN {message} IS NULL THEN true ELSE error(concat({message}, {where})) END"


def _map(
    call: Call, rows: Input, start: Start, result: BatchResult, sides: Mapping[str, Input]
) -> str:
    """The source with the kernel's answers beside it."""
    columns = dict(rows.columns)
    if call.partition_by and rows.partitioned and sides:
        # A join would reorder the rows, so groups meet by the text of their keys instead.
        key = {GROUP: f"to_json([{commas(f'{key}::VARCHAR' for key in call.partition_by)}])::TEXT"}
        columns |= key
        sides = {
            name: side._replace(columns={**side.columns, **key}) if side.partitioned else side
            for name, side in sides.items()
        }
    step = call.add_step(Step(start, _labels({MAIN: rows, **sides})))
    shared = {name: side._replace(partitioned=False) for name, side in sides.items()}
    ctes, relation, argument = gather(call, shared) if sides else ("", "(SELECT 1)", "NULL")
    started = f"{START_UDF}({step}, {CONTEXT}, {argument})"
    batch = f"{result.udf}((FROM {_STARTED}), {struct(columns)})"
    # The caller's filter on an answer may run before ours, so each answer checks for itself.
    fields = commas(
        f"CASE WHEN {_NO_ERROR} THEN {_RESULT}.{identifier(name)} END AS {answer(name)}"
        for name in result.columns
    )
    return f"""(
        WITH {_STARTED} AS (
            SELECT {_RESULT}.token FROM ({ctes} SELECT {started} AS {_RESULT} FROM {relation})
            WHERE {_NO_ERROR})
        SELECT * EXCLUDE ({_RESULT}), {fields}
        FROM (SELECT *, {batch} AS {_RESULT} FROM {rows.source})
        WHERE {_NO_ERROR})"""


def _answers(result: Result | BatchResult) -> dict[str, object]:
    return {name: answer(name) for name in result.columns}


def _labels(inputs: Mapping[str, Input]) -> dict[str, dict[str, str]]:
    return {name: rows.labels for name, rows in inputs.items()}


def _source_then(own: str, replaced: Mapping[str, object], added: Mapping[str, object]) -> str:
    star = f"* EXCLUDE ({own})" + (f" REPLACE ({aliased(replaced)})" if replaced else "")
    return f"{star}, {aliased(added)}" if added else star
