"""A kernel's reading of the rows of `event_log.event_input`."""

import math
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from dmsql.engine.call import Call
from dmsql.engine.rows import Rows
from dmsql_udfs.errors import InputError
from dmsql_udfs.patterns.events import Events, events_of
from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.arrow import to_numpy

if TYPE_CHECKING:
    from dmsql.functions.patterns.sequential_patterns import Gap

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def events_in(call: Call, rows: Rows, item: Ints) -> Events:
    """The rows as events, given each one's item code. In `order_by`, NULL comes last."""
    ties = [
        rows.keys(f"order_{index}").codes[0].view(np.uint32)
        for index in range(len(call.arguments["order_by"] or ()))
    ]
    return events_of(rows.keys("sequence").codes[0], _ticks(rows), ties, item, rows.offsets)


def gap_in_ticks(rows: Rows, gap: "Gap") -> float:
    """A gap in the unit of `Events.times`."""
    kind = rows.type("time")
    if gap.is_interval and not pa.types.is_temporal(kind):
        raise InputError(f"max_gap must be a number, since {rows.label('time')} holds numbers")
    if pa.types.is_timestamp(kind) and not gap.is_interval:
        raise InputError(
            f"max_gap must be an interval, such as INTERVAL 7 DAY, since {rows.label('time')} "
            "holds timestamps"
        )
    if pa.types.is_floating(kind):
        return float(gap.size)
    ticks = Fraction(1)
    if pa.types.is_timestamp(kind):
        ticks *= _TICKS_PER_SECOND[kind.unit]
    elif pa.types.is_decimal(kind):
        ticks *= 10 ** min(kind.scale, 18)
    elif gap.is_interval:
        ticks /= 86_400
    return min(math.floor(gap.size * ticks), 2**63 - 1)


def _ticks(rows: Rows) -> Array:
    if not len(rows):
        return np.empty(0, np.int64)
    times = rows.column("time")
    if pa.types.is_floating(times.type):
        return rows.numbers("time")
    if pa.types.is_decimal(times.type):
        try:
            times = times.cast(pa.decimal64(18, min(times.type.scale, 18)))
        except pa.ArrowInvalid:
            raise InputError(
                f"{rows.label('time')} has more than 18 digits; cast it to BIGINT or DOUBLE"
            ) from None
    ticks = to_numpy(times)
    return (ticks ^ np.uint64(2**63) if ticks.dtype == np.uint64 else ticks).astype(np.int64)
