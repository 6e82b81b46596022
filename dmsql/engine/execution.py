"""Runs a step's kernel on the Arrow arrays that DuckDB hands to a UDF."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql.engine import held, pins, running, thread_state
from dmsql.engine.call import Call, Step, planned
from dmsql.engine.context import Query
from dmsql.engine.inputs import GROUP, GROUP_COUNT, MAIN, TICKETS
from dmsql.engine.result import ERROR, PLACE
from dmsql.engine.rows import Answer, Rows
from dmsql.engine.sql import folded, identifier
from dmsql_udfs.errors import GroupError, InputError, Interrupted
from dmsql_udfs.runtime.arrays import Ragged
from dmsql_udfs.runtime.arrow import plain, to_arrow, to_numpy, validity, whole
from dmsql_udfs.runtime.job import UNLIMITED, Job

_tokens = itertools.count()


@dataclass(frozen=True)
class _Stream:
    """A started Map step, kept between its batches."""

    call: Call
    kernel: Callable[[Rows], Answer]
    labels: Mapping[str, str]
    context: Mapping[str, Any]
    group_keys: pa.Array | None = None


_streams: WeakValueDictionary[int, _Stream] = WeakValueDictionary()
"""By token, for as long as their queries pin them."""


def run_collected(text: Any, number: Any, context: Any, inputs: Any) -> pa.Array:
    """Annotate and Reduce: one row of lists in, one row of lists out."""
    call, step = _step(text, number)

    def run(job: Job, query: Query) -> dict[str, Any]:
        _require_one_run(text)
        fields = _fields(inputs.chunk(0))
        group_count = _first(fields.pop(GROUP_COUNT)) if GROUP_COUNT in fields else 1
        lists = {name: _lists(struct, query) for name, struct in fields.items()}
        named = {
            name: Rows(_like(lists[MAIN], own, name), step.labels[name], job, query, group_count)
            for name, own in lists.items()
        }
        rows = named.pop(MAIN)
        rows.sides = named
        try:
            places, columns = step.kernel(rows)
        except GroupError as error:
            culprit = Ragged(np.array([error.group], np.int32), np.array([0, 1]))
            return {ERROR: [f"{call.title}: {error}"], PLACE: culprit}
        job.limit_rows(len(places))
        ends = np.array([0, len(places)])
        return {name: Ragged(values, ends) for name, values in {PLACE: places, **columns}.items()}

    return _guarded(call, _first(context), run, len(text), step.max_rows)


def start_stream(text: Any, number: Any, context: Any, sides: Any) -> pa.Array:
    """Map: prepare the side inputs, and return the token by which each batch finds them."""
    call, step = _step(text, number)
    settings = _first(context)

    def run(job: Job, query: Query) -> dict[str, Any]:
        _require_one_run(text)
        fields = _fields(sides.chunk(0)) if pa.types.is_struct(sides.type) else {}
        inputs = {name: _lists(lists, query) for name, lists in fields.items()}
        keys = next((pc.unique(side[GROUP]) for side in inputs.values() if GROUP in side), None)
        named = {
            name: _keyed_rows(columns, keys, step.labels[name], job, query)
            for name, columns in inputs.items()
        }
        token = next(_tokens)
        _streams[token] = stream = _Stream(
            call, step.kernel(named), step.labels[MAIN], settings, keys
        )
        pins.pin(query, token, stream)
        return {"token": np.array([token])}

    return _guarded(call, settings, run, len(text))


def run_batch(*arguments: Any) -> pa.Array:
    """Map and scalar functions: a batch of rows in, an answer for each out."""
    thread_state.keep()
    batch = whole(arguments[-1])
    try:
        stream = _scalar_stream(*arguments[:2]) if len(arguments) == 3 else _pinned(arguments[0])
    except InputError as error:
        return _refusal(str(error), len(batch))

    def run(job: Job, query: Query) -> dict[str, Any]:
        rows = _keyed_rows(_fields(plain(batch)), stream.group_keys, stream.labels, job, query)
        return dict(stream.kernel(rows).columns)

    # DuckDB already runs batches side by side.
    return _guarded(stream.call, {**stream.context, "threads": 1}, run, len(batch))


def _require_one_run(text: Any) -> None:
    if len(text) > 1:
        raise InputError(
            "a correlated subquery would run this call again for each outer row; move the call "
            "into a CTE at the top of the query, or join with it"
        )


def _pinned(tokens: Any) -> _Stream:
    token = _first(tokens)
    if (stream := _streams.get(token)) is None:
        raise pins.lost()
    pins.pinned(Query(*stream.context["query"]), token)
    return stream


def _scalar_stream(texts: Any, context: Any) -> _Stream:
    call = planned(_first(texts))
    if len(pc.unique(plain(whole(texts)))) > 1:
        raise InputError(f"{call.title}: its options must be the same for every row")
    labels = {parameter.name: parameter.name for parameter in call.function.parameters}
    return _Stream(call, call.plan, labels, _first(context))


def _guarded(
    call: Call,
    context: Mapping[str, Any],
    run: Callable[[Job, Query], dict[str, Any]],
    length: int,
    max_rows: int | None = None,
) -> pa.Array:
    """The columns that `run` returns as a struct, or else a struct that holds the refusal."""
    memory_limit = context["memory_limit"] or UNLIMITED
    job = Job(context["threads"], memory_limit, max_rows or UNLIMITED, call.title)
    query = Query(*context["query"])
    pins.drop(query.session, query.number)
    try:
        with running.tracked(job, query):
            columns = run(job, query)
            job.check()
            return to_arrow({ERROR: pa.nulls(length, pa.string()), **columns})
    except InputError as error:
        return _refusal(f"{call.title}: {error}", length)
    except MemoryError:
        return _refusal(f"{call.title}: out of memory; pass fewer rows or columns", length)
    except (Interrupted, KeyboardInterrupt):
        return _refusal(f"{call.title}: interrupted", length)


def _refusal(message: str, length: int) -> pa.Array:
    # DuckDB casts structs by name, and fills the missing fields with NULL.
    return to_arrow({ERROR: [message] * length})


def _keyed_rows(
    columns: dict[str, pa.Array],
    keys: pa.Array | None,
    labels: Mapping[str, str],
    job: Job,
    query: Query,
) -> Rows:
    if keys is None or GROUP not in columns:
        return Rows(columns, labels, job, query)
    found = pc.index_in(columns[GROUP], keys)
    groups = to_arrow(np.where(validity(found), to_numpy(found), np.int32(-1)))
    return Rows({**columns, GROUP: groups}, labels, job, query, len(keys))


def _like(
    main: Mapping[str, pa.Array], side: dict[str, pa.Array], side_name: str
) -> dict[str, pa.Array]:
    """The side's columns, with the main input's choice and order of features under `'*'`."""
    for name, values in side.items():
        if name in main and all(pa.types.is_struct(v.type) for v in (values, main[name])):
            wanted = main[name].type.names
            if wanted == values.type.names:
                continue
            values = whole(values)
            own = {folded(field): part for field, part in _fields(values).items()}
            if missing := [field for field in wanted if folded(field) not in own]:
                raise InputError(f"{side_name} has no column named {identifier(missing[0])}")
            side[name] = to_arrow({f: own[folded(f)] for f in wanted}, validity(values))
    return side


def _step(text: Any, number: Any) -> tuple[Call, Step]:
    call = planned(_first(text))
    return call, call.steps[_first(number)]


def _first(column: Any) -> Any:
    return column[0].as_py()


def _fields(struct: pa.Array) -> dict[str, pa.Array]:
    return {name: struct.field(index) for index, name in enumerate(struct.type.names)}


def _lists(struct: pa.Array, query: Query) -> dict[str, pa.Array]:
    columns = {name: plain(values.flatten()) for name, values in _fields(struct).items()}
    for name in [name for name in columns if name.startswith(TICKETS)]:
        if len(tickets := columns.pop(name)):
            columns[name.removeprefix(TICKETS)] = held.claimed(query, tickets)
    return columns
