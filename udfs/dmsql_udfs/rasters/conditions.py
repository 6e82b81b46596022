"""Conditions on bands. NOT is pushed down into the tests, which a NULL always fails."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

ALL_BITS = -1


class Term(NamedTuple):
    """`factor * (band & mask)`."""

    band: str
    mask: int
    factor: int


class Test(NamedTuple):
    """Whether a sum of terms lies in a set of intervals."""

    terms: tuple[Term, ...]
    starts_true: bool
    """The answer for a sum below the first cut."""
    cuts: tuple[int, ...]
    """The answer flips at each of these ascending values."""

    def negated(self) -> "Test":
        """The test for the other sums."""
        return self._replace(starts_true=not self.starts_true)


class Known(NamedTuple):
    """`band IS NOT NULL`, or with `wanted` false, `band IS NULL`."""

    band: str
    wanted: bool


class Junction(NamedTuple):
    """The AND of its parts, or with `every` false, their OR."""

    every: bool
    parts: tuple["Condition", ...]


Condition: TypeAlias = Test | Known | Junction

NEVER = Junction(False, ())


def joined(parts: Iterable[Condition], *, every: bool) -> Junction:
    """AND or OR. Tests of one sum become one test, which reads each of its trees once."""
    tests: dict[tuple[Term, ...], list[Test]] = defaultdict(list)
    others: list[Condition] = []
    for part in parts:
        if isinstance(part, Test):
            tests[part.terms].append(part)
        else:
            others.append(part)
    return Junction(every, (*(_merged(same, every) for same in tests.values()), *others))


def _merged(tests: list[Test], every: bool) -> Test:
    needed = len(tests) if every else 1
    changes: Counter[int] = Counter()
    for test in tests:
        for index, cut in enumerate(test.cuts):
            changes[cut] += -1 if test.starts_true == (index % 2 == 0) else 1
    passing = sum(test.starts_true for test in tests)
    starts_true, cuts = passing >= needed, []
    for cut, change in sorted(changes.items()):
        if (passing >= needed) != (passing + change >= needed):
            cuts.append(cut)
        passing += change
    return Test(tests[0].terms, starts_true, tuple(cuts))
