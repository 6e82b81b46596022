"""The step that every series function starts with: order the rows, find the step, mend gaps."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmsql_udfs.errors import GroupError, InputError
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.grouping import counting_order
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.clock import Clock, read_times
from dmsql_udfs.series.steps import (
    ELAPSED,
    MONTHS,
    UNKNOWN,
    Step,
    Steps,
    count_steps,
    described,
    in_ticks,
)

LARGEST_VALUE = 1e100
"""Sums of squares must not overflow."""

_BYTES_PER_STEP = 64
_BLOCK = 1 << 17

_DAY, _MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")


class Observations(NamedTuple):
    """The rows of some series, in any order."""

    times: pa.Array
    utc_minutes: Ints | None
    """For TIMESTAMPTZ, how far each row's wall clock is ahead of UTC."""
    values: Floats
    """NaN where there is none."""
    series: Ints
    """Each row's series, from 0."""
    series_count: int
    time_label: str
    value_label: str


class Times(NamedTuple):
    """The ordered times of each series: `offsets` says where each one starts."""

    clock: Clock
    stamps: Ints
    wall: Ints
    offsets: Ints
    steps: Steps
    counts: Ints
    """The number of steps from the series' first time."""

    def after(self, rows: Ints, ahead: Ints) -> tuple[Ints, Flags]:
        """The stamps of the times `ahead` steps after these rows, and which are local times."""
        series = _series_at(self.offsets, rows)
        kinds, spans = self.steps.kinds[series], ahead * self.steps.sizes[series]
        local = (kinds != ELAPSED) & (ahead != 0)
        ticks = np.where(local, self.wall[rows], self.clock.ticks(self.stamps[rows]))
        monthly = local & (kinds == MONTHS)
        if monthly.any():
            spans[monthly] = self._month_spans(rows[monthly], spans[monthly])
        if (np.abs(ticks + spans) >= 2.0**63).any():
            raise InputError("the times ahead are past the range of their type")
        moved = self.clock.stamps(ticks + np.rint(spans).astype(np.int64))
        return np.where(ahead == 0, self.stamps[rows], moved), local

    def text(self, row: int, ahead: int = 0) -> str:
        """One time, for a message."""
        return self.clock.texts(*self.after(np.array([row]), np.array([ahead])))[0]

    def step_text(self, series: int) -> str:
        """One series' step, for a message."""
        return described(self.steps.kinds[series], self.steps.sizes[series], self.clock)

    def _month_spans(self, rows: Ints, months: Floats) -> Ints:
        """Ticks to the same day of a later month. After 31 January and 28 February comes 31."""
        dates = (self.wall // self.clock.ticks_per_day).view("M8[D]")
        own_months = dates.astype("M8[M]")
        days = (dates - own_months).astype(np.int64)
        series = owners_of(self.offsets)
        latest = np.zeros(len(self.offsets) - 1, np.int64)
        np.maximum.at(latest, series, days)
        ends_month = (dates[rows] + _DAY).astype("M8[M]") != own_months[rows]
        wanted = np.where(ends_month, latest[series[rows]], days[rows])
        month = own_months[rows] + months.astype(np.int64) * _MONTH
        last = (month + _MONTH).astype("M8[D]") - _DAY
        later = np.minimum(month.astype("M8[D]") + wanted * _DAY, last)
        spans: Ints = (later - dates[rows]).astype(np.int64) * self.clock.ticks_per_day
        return spans


class Timeline(NamedTuple):
    """Series with a value at every step: series `s` is `values[offsets[s]:offsets[s + 1]]`."""

    values: Floats
    offsets: Ints
    times: Times
    rows: Ints
    """The observation behind each of `times`."""
    places: Ints
    """Where in `values` each of `times` is."""
    row_count: int
    is_as_given: bool = False
    """Whether `values` are just the observations, in their own order."""

    @property
    def series(self) -> tuple[Floats, Ints]:
        """The values and offsets, as algorithms take them."""
        return self.values, self.offsets

    def by_row(self, answers: Floats) -> Floats:
        """Answers for each step as answers for each observation, with NaN for those left out."""
        if self.is_as_given:
            return answers
        result = np.full(self.row_count, np.nan)
        result[self.rows] = answers if len(answers) == len(self.rows) else answers[self.places]
        return result

    def stamps_at(self, places: Ints, ahead: Ints | int = 0) -> tuple[Ints, Flags]:
        """As `Times.after`, for places in `values`."""
        rows = np.searchsorted(self.places, places, side="right") - 1
        return self.times.after(rows, places - self.places[rows] + ahead)

    def texts_at(self, places: Ints, ahead: Ints | int = 0) -> list[str]:
        """The times of these places, or of so many steps later, as SQL writes them."""
        return self.times.clock.texts(*self.stamps_at(places, ahead))


def arrange(observed: Observations, step: Step | None, fill: str | None, job: Job) -> Timeline:
    """Put each series in order on its grid of steps.

    A row with no finite time takes no part, and nor do those before a series' first value or after
    its last. Between them, a step with no value is an error unless `fill` is 'zero', 'interpolate'
    or 'skip', which closes the gap. A repeated time is always an error.
    """
    rows, times = _ordered_times(observed, step, fill, job)
    values = observed.values[rows]
    known = np.isfinite(values)
    if not known.all():
        kept = np.flatnonzero(known if fill == "skip" else _between_ends(known, times.offsets))
        rows, values, known = rows[kept], values[kept], known[kept]
        times = times._replace(
            stamps=times.stamps[kept],
            wall=times.wall[kept],
            counts=times.counts[kept],
            offsets=np.searchsorted(kept, times.offsets),
        )
    refuse_huge(values if known.all() else values[known], observed.value_label)
    sizes = np.diff(times.offsets)
    firsts, lasts = times.offsets[:-1][sizes > 0], times.offsets[1:][sizes > 0] - 1
    lengths = np.zeros(len(sizes), np.int64)
    lengths[sizes > 0] = times.counts[lasts] - times.counts[firsts] + 1
    if fill in ("zero", "interpolate") and step is None:
        _refuse_mixed_steps(times)
    if fill == "skip" or (known.all() and (lengths == sizes).all()):
        places: Ints = np.arange(len(rows))
        is_as_given = len(rows) == len(observed.values) and np.array_equal(rows, places)
        return Timeline(
            values, times.offsets, times, rows, places, len(observed.values), is_as_given
        )
    if fill is None:
        raise _gap_error(times, known, observed)
    advice = f"give a step longer than {times.step_text(int(lengths.argmax()))}"
    job.reserve(lengths.sum(dtype=np.float64) * _BYTES_PER_STEP, "filling every step", advice)
    offsets = offsets_of(lengths)
    shifts = offsets[:-1][sizes > 0] - times.counts[firsts]
    places = times.counts + np.repeat(shifts, sizes[sizes > 0])
    if fill == "zero":
        filled = np.zeros(offsets[-1])
    else:
        filled = np.interp(np.arange(offsets[-1]), places[known], values[known])
    filled[places[known]] = values[known]
    return Timeline(filled, offsets, times, rows, places, len(observed.values))


def refuse_huge(values: Floats, label: str) -> None:
    """Refuse finite values past `LARGEST_VALUE`."""
    if max(values.max(initial=0), -values.min(initial=0)) > LARGEST_VALUE:
        raise InputError(f"{label} holds numbers beyond {LARGEST_VALUE:g}; scale them down")


def _ordered_times(
    observed: Observations, step: Step | None, fill: str | None, job: Job
) -> tuple[Ints, Times]:
    label = observed.time_label
    clock, stamps, present = read_times(observed.times, label)
    rows, offsets = _order(clock, stamps, present, observed)
    stamps = stamps[rows]
    wall = ticks = clock.ticks(stamps)
    if observed.utc_minutes is not None:
        wall = ticks + observed.utc_minutes[rows].astype(np.int64) * (clock.ticks_per_day // 1440)
    kind, size = in_ticks(step, clock, label) if step and len(rows) else (UNKNOWN, 0.0)
    steps = Steps(np.full(observed.series_count, kind), np.full(observed.series_count, size))
    times = Times(clock, stamps, wall, offsets, steps, np.zeros(len(rows), np.int64))
    if len(rows) and int(ticks.max()) - int(ticks.min()) >= 2**63:
        raise InputError(f"the times in {label} are too far apart; cast them to a coarser type")
    if (row := _first_within(ticks[1:] == ticks[:-1], offsets)) is not None:
        message = f"{label} holds {times.text(row)} twice; aggregate those rows, or separate series"
        raise _error_at(row, times, f"{message} with partition_by")

    def count(first: int, stop: int) -> int:
        own = Steps(steps.kinds[first:stop], steps.sizes[first:stop])
        ends = offsets[first : stop + 1]
        return count_steps(ticks, wall, ends, clock.ticks_per_day, own, times.counts)

    row = next((row for row in job.group_blocks(count, offsets, _BLOCK) if row >= 0), -1)
    if row >= 0 and fill != "skip":
        raise _error_at(
            row,
            times,
            f"{label} holds {times.text(row)} after {times.text(row - 1)}, which doesn't fit a "
            f"step of {times.step_text(int(_series_at(offsets, row)))}; "
            "aggregate the rows with time_bucket, or give another step",
        )
    return rows, times


def _order(clock: Clock, stamps: Ints, present: Flags, observed: Observations) -> tuple[Ints, Ints]:
    """The rows that have a time, by series and then by time, and where each series starts."""
    keys = stamps.view(np.float64) if clock.unit == "float" else stamps
    series = observed.series if present.all() else np.where(present, observed.series, np.int32(-1))
    rows, offsets = counting_order(series, observed.series_count)
    in_series = keys[rows]
    descents = np.flatnonzero(in_series[1:] < in_series[:-1]) + 1
    if _are_starts(descents, offsets).all():
        return rows, offsets
    # The stable sort merges long runs quickly; the other is several times faster on shuffled rows.
    by_time = np.argsort(keys, kind="stable" if len(descents) * 100 < len(keys) else "quicksort")
    return by_time[counting_order(series[by_time], observed.series_count)[0]], offsets


def _series_at(offsets: Ints, rows: Array | int) -> Array:
    return np.asarray(np.searchsorted(offsets, rows, side="right") - 1)


def _are_starts(rows: Ints, offsets: Ints) -> Flags:
    is_start = np.zeros(offsets[-1] + 1, np.bool_)
    is_start[offsets] = True
    return is_start.take(rows)


def _first_within(pairs: Flags, offsets: Ints) -> int | None:
    """The first row that is flagged together with the next row of its own series."""
    rows = np.flatnonzero(pairs)
    rows = rows[~_are_starts(rows + 1, offsets)]
    return int(rows[0]) if len(rows) else None


def _between_ends(known: Flags, offsets: Ints) -> Flags:
    """The rows from each series' first known value to its last."""
    seen, series = offsets_of(known), owners_of(offsets)
    return (seen[1:] > seen[offsets[series]]) & (seen[:-1] < seen[offsets[series + 1]])


def _error_at(row: int, times: Times, message: str) -> GroupError:
    return GroupError(message, int(_series_at(times.offsets, row)))


def _gap_error(times: Times, known: Flags, observed: Observations) -> GroupError:
    remedy = "pass fill := 'zero', 'interpolate' or 'skip'"
    row = _first_within(np.diff(times.counts) > 1, times.offsets)
    if row is None:
        row = int(known.argmin())
        message = f"{observed.value_label} has no finite value at {times.text(row)}; {remedy}"
        return _error_at(row, times, message)
    step = times.step_text(int(_series_at(times.offsets, row)))
    message = f"{observed.time_label} goes in steps of {step} but lacks {times.text(row, 1)}"
    return _error_at(row, times, f"{message}; {remedy}, or give another step")


def _refuse_mixed_steps(times: Times) -> None:
    """Sparse series that seem to have different steps would be filled wrongly in silence."""
    kinds, sizes = times.steps
    series = np.flatnonzero(kinds != UNKNOWN)
    if len(series):
        months = kinds[series] == MONTHS
        differs = (months != months[0]) | ~np.isclose(sizes[series], sizes[series[0]], rtol=0.05)
        if differs.any():
            odd = int(series[differs.argmax()])
            raise GroupError(
                f"fill needs step, since one series seems to go in steps of "
                f"{times.step_text(int(series[0]))} and this one in steps of "
                f"{times.step_text(odd)}",
                odd,
            )
