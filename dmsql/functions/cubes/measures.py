"""Parsed measures, and the SQL that computes them by way of partial states."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from dmsql.engine.names import Column
from dmsql.engine.sql import INTERNAL, aliased, folded, identifier
from dmsql.functions.cubes.aggregates import AGGREGATES, Aggregate
from dmsql_udfs.errors import InputError


class Part(NamedTuple):
    """One aggregate call of a measure, or the whole of a holistic measure."""

    key: str
    """Its text in one spelling, so that equal calls share a state."""
    start: str
    """SQL for its state, over facts."""
    aggregate: Aggregate | None = None
    """How it rolls up. None if it is holistic."""
    name: str = ""
    arguments: tuple[str, ...] = ()

    def final(self, state: str) -> str:
        """SQL for its value."""
        return self.aggregate.final.format(state) if self.aggregate else state


class Measure(NamedTuple):
    """An output column."""

    name: str
    pieces: tuple[str | Part, ...]
    """Its SQL as the user wrote it, cut at the aggregate calls."""

    def sql(self, state_of: Callable[[Part], str]) -> str:
        """SQL for its value, given SQL for each part's state."""
        return "".join(
            piece if isinstance(piece, str) else f"({piece.final(state_of(piece))})"
            for piece in self.pieces
        )


ROW_COUNT = Part("count(*)", "count(*)", AGGREGATES["count"], "count", ("*",))
COUNT = Measure("count", (ROW_COUNT,))
FACTS = identifier(f"{INTERNAL}state_0")
"""How many facts a cell stands for, where its `States` are `counted`."""


class States:
    """The states that some measures need, as columns of cells."""

    def __init__(self, measures: Sequence[Measure], *, counted: bool = True) -> None:
        self.measures = measures
        needed = [COUNT, *measures] if counted else measures
        pieces = (piece for measure in needed for piece in measure.pieces)
        parts = {part.key: part for part in pieces if isinstance(part, Part)}
        self.parts = list(parts.values())
        self._names = {key: f"{INTERNAL}state_{index}" for index, key in enumerate(parts)}
        self.roll_up = all(part.aggregate for part in self.parts)
        """Whether coarse cells follow from finer ones. Otherwise each needs its facts."""

    def column(self, part: Part) -> str:
        """The column that holds a part's state."""
        return identifier(self._names[part.key])

    def each(self, state_of: Callable[[Part], str]) -> str:
        """A select list that gives every state."""
        return aliased({self._names[part.key]: state_of(part) for part in self.parts})

    @property
    def starts(self) -> str:
        """A select list that aggregates facts."""
        return self.each(lambda part: part.start)

    @property
    def merges(self) -> str:
        """A select list that aggregates finer cells."""
        return self.each(self._merge)

    @property
    def values(self) -> dict[str, str]:
        """The measures by name, as SQL over the states."""
        return {measure.name: measure.sql(self.column) for measure in self.measures}

    def _merge(self, part: Part) -> str:
        assert part.aggregate
        return part.aggregate.merge.format(self.column(part))


def refuse_repeated_names(*outputs: Iterable[Column | Measure | str]) -> None:
    """Refuse a result in which two columns would have one name."""
    seen = set()
    for output in (output for group in outputs for output in group):
        name = output if isinstance(output, str) else output.name
        if folded(name) in seen:
            raise InputError(
                f"the result would have two columns named {identifier(name)}; "
                "give the measure another name with AS, or rename the column"
            )
        seen.add(folded(name))
