"""Finds the step of each series, and counts the steps from its first row to each other."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.series.clock import Clock

UNKNOWN = 0
ELAPSED = 1
"""A number of ticks."""
WALL = 2
"""A number of ticks on the wall clock, where a day is a day even when it has 23 hours."""
MONTHS = 3

DAYS_PER_MONTH = 365.2425 / 12

_MONTH_SLACK_DAYS = 5.0
"""Lets the first or last working day of each month count as monthly."""
_JITTER = 0.1
_GIVEN_SLACK = 0.2


class Step(NamedTuple):
    """A step as the user gives it."""

    size: Fraction
    unit: str
    """'month', 'day', 'second', or 'number' for times that are numbers."""


class Steps(NamedTuple):
    """The step of each series."""

    kinds: Ints
    sizes: Floats
    """In months or in ticks."""


def in_ticks(step: Step, clock: Clock, label: str) -> tuple[int, float]:
    """The kind and size of a given step."""
    if (step.unit == "number") != (clock.ticks_per_day == 0):
        wanted = "an INTERVAL" if clock.ticks_per_day else "a number"
        held = "dates or timestamps" if clock.ticks_per_day else "numbers"
        raise InputError(f"step must be {wanted}, since {label} holds {held}")
    if step.unit == "month":
        return MONTHS, float(step.size)
    day = Fraction(clock.ticks_per_day)
    tick = {"number": Fraction(10) ** clock.decimals, "day": day, "second": day / 86_400}
    size = step.size * tick[step.unit]
    if not 1 <= size < 2**63:
        raise InputError(f"step is too small or too large for the type of {label}")
    return WALL if step.unit == "day" else ELAPSED, float(size)


def described(kind: int, size: float, clock: Clock) -> str:
    """A step in words."""
    if not clock.ticks_per_day:
        return f"{size / 10.0**clock.decimals:.9g}"
    count, unit = size, "month"
    if kind != MONTHS:
        seconds = size * 86_400 / clock.ticks_per_day
        units = {"day": 86_400, "hour": 3600, "minute": 60}
        unit = next((name for name, length in units.items() if seconds % length == 0), "second")
        count = seconds / units.get(unit, 1)
    return f"{count:.9g} {unit}{'' if count == 1 else 's'}"


@kernel
def count_steps(
    ticks: Ints, wall: Ints, offsets: Ints, ticks_per_day: int, steps: Steps, counts: Ints
) -> int:
    """Fill in the `UNKNOWN` steps and `counts`. Returns a row that is on no step of its own, or -1.

    Each series' ticks ascend strictly.
    """
    misfit = -1
    for series in range(len(offsets) - 1):
        first, stop = offsets[series], offsets[series + 1]
        given = steps.kinds[series] != UNKNOWN
        if not given and stop - first > 1:
            kind, size = _infer(ticks[first:stop], wall[first:stop], ticks_per_day)
            steps.kinds[series], steps.sizes[series] = kind, size
        kind, size = steps.kinds[series], steps.sizes[series]
        times = ticks if kind == ELAPSED else wall
        rate = 1 / (size * DAYS_PER_MONTH * ticks_per_day if kind == MONTHS else size)
        for row in range(first + 1, stop):
            # An inferred step may wander, as a logger's does. A given one may not.
            origin = first if given else row - 1
            exact = (times[row] - times[origin]) * rate
            whole = np.rint(exact)
            counts[row] = counts[origin] + int(whole)
            if misfit < 0 and (abs(exact - whole) > _GIVEN_SLACK or counts[row] <= counts[row - 1]):
                misfit = row
    return misfit


@kernel
def _infer(ticks: Ints, wall: Ints, ticks_per_day: int) -> tuple[int, float]:
    smallest, divisor = _spacing(ticks)
    wall_smallest, wall_divisor = _spacing(wall) if ticks_per_day else (smallest, divisor)
    if ticks_per_day and smallest >= 24 * ticks_per_day:
        # Every 30 days looks monthly for a while, but drifts through the month.
        drifts = wall_smallest == wall_divisor and not _same_day(
            wall[0] // ticks_per_day, wall[-1] // ticks_per_day
        )
        months = 0 if drifts else _months(wall, ticks_per_day)
        if months:
            return MONTHS, float(months)
    whole_days = ticks_per_day > 0 and wall_divisor % ticks_per_day == 0
    if wall_smallest > 0 and (whole_days or wall_divisor > divisor):
        return WALL, float(wall_divisor)
    if divisor * 20 <= smallest:
        typical = _jittery_step(ticks, smallest)
        if typical:
            return ELAPSED, typical
    return ELAPSED, float(divisor)


@kernel
def _spacing(ticks: Ints) -> tuple[int, int]:
    """The smallest difference between neighbours, and the greatest divisor of all of them."""
    smallest = divisor = ticks[1] - ticks[0]
    for row in range(2, len(ticks)):
        difference = ticks[row] - ticks[row - 1]
        smallest = min(smallest, difference)
        if divisor != 1 and difference != divisor:
            divisor = math.gcd(divisor, difference)
    return smallest, divisor


@kernel
def _months(wall: Ints, ticks_per_day: int) -> int:
    """The step in months, or 0 if the times aren't whole months apart."""
    divisor, rate = 0, 1 / (ticks_per_day * DAYS_PER_MONTH)
    for tick in wall:
        exact = (tick - wall[0]) * rate
        months = np.rint(exact)
        if abs(exact - months) > _MONTH_SLACK_DAYS / DAYS_PER_MONTH:
            return 0
        if divisor != 1:
            divisor = math.gcd(divisor, int(months))
    return divisor


@kernel
def _same_day(first: int, last: int) -> bool:
    """Whether two dates have one day of the month, or both end a month."""
    same = _day_of_month(first) == _day_of_month(last)
    return same or _day_of_month(first + 1) + _day_of_month(last + 1) == 0


@kernel
def _day_of_month(date: int) -> int:
    """From 0. Counts in 400-year cycles of years that start in March, so leap days come last."""
    day = (date + 719_468) % 146_097
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day -= 365 * year + year // 4 - year // 100
    return day - (153 * ((5 * day + 2) // 153) + 2) // 5


@kernel
def _jittery_step(ticks: Ints, smallest: int) -> float:
    """The mean step of times that are evenly spaced but for rounding or jitter; otherwise 0."""
    total, single = 0.0, 0
    for row in range(1, len(ticks)):
        difference = ticks[row] - ticks[row - 1]
        if difference < 1.5 * smallest:
            total += difference
            single += 1
    step = total / single
    for row in range(1, len(ticks)):
        exact = (ticks[row] - ticks[row - 1]) / step
        if abs(exact - np.rint(exact)) > _JITTER:
            return 0.0
    return step if 2 * single >= len(ticks) - 1 else 0.0
