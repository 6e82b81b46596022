"""A kernel's rows as a `Timeline`, and its answers as result columns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from dmsql.engine import numeric
from dmsql.engine.call import Call
from dmsql.engine.rows import Answer, Rows
from dmsql.engine.sql import folded, identifier
from dmsql_udfs.errors import GroupError, InputError
from dmsql_udfs.runtime.arrays import Floats, Ints, offsets_of
from dmsql_udfs.runtime.arrow import nan_as_null, to_numpy
from dmsql_udfs.series.steps import Step
from dmsql_udfs.series.timeline import Observations, Timeline, arrange


def timeline_of(call: Call, rows: Rows, values: Floats | None = None) -> Timeline:
    """A series for each group of a `series_input`."""
    values = rows.numbers("value") if values is None else values
    return _arranged(call, rows, values, rows.groups, len(rows.offsets) - 1)


def keyed_timeline(call: Call, rows: Rows) -> tuple[Timeline, Ints]:
    """A series for each value of the column `series`, ascending, and where `fetch` finds each."""
    keys = rows.keys("series")
    with naming_series(rows, keys.positions):
        series = keys.codes[0], len(keys.positions)
        return _arranged(call, rows, rows.numbers("value"), *series), keys.positions


def named_timeline(rows: Rows, time: str, value: str) -> Timeline:
    """One series, from two fields of the struct `columns`, which only the kernel could name."""
    struct = rows.column("columns")
    fields = dict(zip(map(folded, struct.type.names), struct.flatten(), strict=True))
    labels = [f"column {identifier(name)}" for name in (time, value)]
    for name, label in zip((time, value), labels, strict=True):
        if folded(name) not in fields:
            raise InputError(f"there is no {label}")
    values = numeric.vector(fields[folded(value)], None, labels[1])
    observed = Observations(fields[folded(time)], None, values, rows.groups, 1, *labels)
    return arrange(observed, None, None, rows.job)


@contextmanager
def naming_series(rows: Rows, positions: Ints) -> Iterator[None]:
    """Make a `GroupError` name its series."""
    try:
        yield
    except GroupError as error:
        name = str(rows.column("series")[positions[error.group] - 1])[:200]
        raise InputError(f"{error} (in series {name})") from None


def added(rows: Rows, timeline: Timeline, **columns: Floats) -> Answer:
    """Answers for each step as columns of the source's rows, with NULL for NaN."""
    arrays = rows.job.map(lambda own: nan_as_null(timeline.by_row(own)), list(columns.values()))
    return rows.added(**dict(zip(columns, arrays, strict=True)))


def window_times(timeline: Timeline, starts: Ints, width: int, prefix: str = "") -> dict[str, Any]:
    """The columns `start_time` and `end_time` of some windows."""
    return {
        f"{prefix}start_time": timeline.texts_at(starts),
        f"{prefix}end_time": timeline.texts_at(starts + width - 1),
    }


def ranks(sizes: Any) -> Ints:
    """1, 2, 3… within each group."""
    offsets = offsets_of(sizes)
    numbers: Ints = np.arange(offsets[-1]) - np.repeat(offsets[:-1], sizes) + 1
    return numbers


def require_length(timeline: Timeline, least: int, reason: str) -> None:
    """Refuse a call in which there are values, but no series is long enough to give an answer."""
    longest = int(np.diff(timeline.offsets).max(initial=0))
    if 0 < longest < least:
        raise InputError(f"{reason} needs {least} steps, but the longest series has {longest}")


def require_positive(rows: Rows, timeline: Timeline) -> None:
    """Refuse values that a multiplicative model can't take."""
    if len(places := np.flatnonzero(timeline.values <= 0)[:1]):
        raise GroupError(
            f"model := 'multiplicative' needs values above 0, but {rows.label('value')} is "
            f"{timeline.values[places[0]]:g} at {timeline.texts_at(places)[0]}; use 'additive'",
            int(np.searchsorted(timeline.offsets, places[0], side="right")) - 1,
        )


def _arranged(call: Call, rows: Rows, values: Floats, series: Ints, count: int) -> Timeline:
    times, step = rows.column("time"), call.arguments["step"]
    zoned = pa.types.is_timestamp(times.type) and times.type.tz
    utc_minutes = to_numpy(rows.column("utc_minutes")) if zoned else None
    labels = rows.label("time"), rows.label("value")
    observed = Observations(times, utc_minutes, values, series, count, *labels)
    return arrange(observed, step and Step(*step), call.arguments["fill"], rows.job)
