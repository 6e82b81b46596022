"""Attribute-oriented induction: how far each attribute climbs.

Han, Cai and Cercone, "Knowledge Discovery in Databases: An Attribute-Oriented Approach" (1992).
Each attribute first climbs until it meets its own threshold. Then attributes climb, one at a time,
until the relation meets its threshold. In a tie the attribute that is listed last climbs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmsql_udfs.cubes.ladders import Attribute, Level, ladder
from dmsql_udfs.cubes.members import combined, count_of, examples_of, mutual_information
from dmsql_udfs.cubes.rungs import REMOVED, TOP
from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.job import Job


class Outcome(NamedTuple):
    """What became of one attribute."""

    action: str
    level: Level
    members: Ints
    """Each cell's member of that level."""
    reason: str


class _Climber:
    """An attribute on its way up."""

    def __init__(self, attribute: Attribute, weights: Floats, threshold: int, lowest: int) -> None:
        self.name = attribute.columns[-1].name
        self.bottom = TOP + 1 - len(attribute.columns)
        distinct, self.kinds = attribute.distinct()
        totals = np.bincount(self.kinds, weights).astype(np.float64)
        self.levels = ladder(distinct, totals, threshold, lowest)
        """The present level, then those above it."""
        self.worths = np.zeros(len(self.levels))
        self.reason = f"it has at most {threshold} values"
        if self.level.rung != self.bottom:
            self.reason = f"it has more than {threshold} values"
        if self.level.rung == REMOVED:
            self.reason += ", and no higher level has so few"

    @property
    def level(self) -> Level:
        return self.levels[0]

    @property
    def action(self) -> str:
        return {self.bottom: "kept", REMOVED: "removed"}.get(self.level.rung, "generalised")

    def members(self, cells: Ints, steps: int = 0) -> Ints:
        return self.levels[steps].members[self.kinds[cells]]

    def climb(self, steps: int, reason: str) -> None:
        self.levels, self.worths, self.reason = self.levels[steps:], self.worths[steps:], reason


class Rules(NamedTuple):
    """Each but `relation_threshold` has an entry for every attribute."""

    thresholds: Sequence[int]
    lowest_rungs: Sequence[int]
    relation_threshold: int
    priorities: Sequence[int] | None
    """Of the attributes with the lowest priority, the one with the most members climbs. None
    takes the step that loses the least information for the rows that it saves."""


def induce(
    attributes: Sequence[Attribute], weights: Floats, classes: Ints, rules: Rules, job: Job
) -> list[Outcome]:
    """Generalise some cells, each of which stands for `weights` facts of one class."""
    starts = list(zip(attributes, rules.thresholds, rules.lowest_rungs, strict=True))
    climbers = job.map(lambda start: _Climber(start[0], weights, *start[1:]), starts)
    every_cell = np.arange(len(weights))
    _remove_covered(climbers, every_cell)
    cells = _merged(climbers, every_cell)
    if rules.priorities is None and len(cells) > rules.relation_threshold:
        _weigh_levels(climbers, weights, classes, job)
    while len(cells) > rules.relation_threshold:
        job.check()
        step = None if rules.priorities else _least_loss(climbers, cells, rules.relation_threshold)
        climber, steps = step or (_largest(climbers, rules.priorities or [0] * len(climbers)), 1)
        climber.climb(steps, f"the relation had more than {rules.relation_threshold} rows")
        _remove_covered(climbers, cells)
        cells = _merged(climbers, cells)
    return [Outcome(c.action, c.level, c.members(every_cell), c.reason) for c in climbers]


def _merged(climbers: Sequence[_Climber], cells: Ints) -> Ints:
    """One cell of each row. Levels are nested, so cells that have merged never part again."""
    return cells[examples_of(combined((c.members(cells) for c in climbers), len(cells)))]


def _largest(climbers: Sequence[_Climber], priorities: Sequence[int]) -> _Climber:
    movable = [index for index, climber in enumerate(climbers) if climber.level.size > 1]
    return climbers[max(movable, key=lambda i: (-priorities[i], climbers[i].level.size, i))]


def _weigh_levels(climbers: Sequence[_Climber], weights: Floats, classes: Ints, job: Job) -> None:
    """A level's worth is its mutual information with each attribute, its own included.

    The class counts as much as all the attributes together. Joint entropy would be simpler, but it
    favours attributes that have nothing to do with each other, which make the dullest summary.
    """
    starts = [climber.level.members[climber.kinds] for climber in climbers]
    targets = [*((start, 1) for start in starts), (classes, len(climbers))]

    def weigh(index: int) -> None:
        climber = climbers[index]
        for target, importance in targets:
            pairs = combined([starts[index], target], len(weights))
            cells, totals = examples_of(pairs), np.bincount(pairs, weights).astype(np.float64)
            for steps in range(len(climber.levels)):
                shared = mutual_information(climber.members(cells, steps), target[cells], totals)
                climber.worths[steps] += importance * shared

    job.map(weigh, range(len(climbers)))


def _least_loss(
    climbers: Sequence[_Climber], cells: Ints, threshold: int
) -> tuple[_Climber, int] | None:
    """The climb with the least worth lost per halving of the rows; None if none merges any."""
    movable = [climber for climber in climbers if climber.level.size > 1]
    members = [climber.members(cells) for climber in movable]
    options = []
    for index, climber in enumerate(movable):
        others = combined(members[:index] + members[index + 1 :], len(cells))
        for steps in range(1, len(climber.levels)):
            rows = count_of(combined([others, climber.members(cells, steps)], len(cells)))
            if saved := math.log(len(cells) / max(rows, threshold)):
                loss = climber.worths[0] - climber.worths[steps]
                options.append((round(loss / saved, 9), -index, steps))
    if not options:
        return None
    _, negated_index, steps = min(options)
    return movable[-negated_index], steps


def _remove_covered(climbers: Sequence[_Climber], cells: Ints) -> None:
    """Remove each generalised attribute that only repeats a level of another."""
    for climber in reversed(climbers):
        for other in climbers:
            is_open = other is not climber and climber.action == "generalised"
            if is_open and climber.level.size > 1 and _repeats(climber, other, cells):
                reason = f"{other.name} already covers its level {climber.level.name}"
                climber.climb(len(climber.levels) - 1, reason)


def _repeats(climber: _Climber, other: _Climber, cells: Ints) -> bool:
    own = climber.level
    for steps, level in enumerate(other.levels):
        # Two numbers that fall in the same ranges are still two things.
        is_alike = level.size == own.size and not (own.is_range and level.is_range)
        if is_alike and set(level.labels) == set(own.labels):
            pairs = np.unique(climber.members(cells) * own.size + other.members(cells, steps))
            if all(own.labels[pair // own.size] == level.labels[pair % own.size] for pair in pairs):
                return True
    return False
