"""The periods of a series: its spectral lines, with each harmonic counted to its fundamental."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.spectral_lines import FEWEST_CYCLES, SHORTEST, find_lines

_BLOCK = 1 << 17
_BYTES_PER_STEP = 96
_SAME_PEAK = 1.12
"""An irregular cycle shows as several lines within this ratio of frequencies."""
_MISMATCH = 0.35
"""The most, in cycles over the series, by which a harmonic may miss its multiple."""
_WANDER = 0.03
"""Over many cycles a season's timing wanders, so the miss may be this share of them, up to one."""
_LEAST_INNER_CYCLES = 5
"""A season with two to four peaks, as in a year of quarters, is still one shape."""
_SHORTEST_INNER = 2.5


class Period(NamedTuple):
    """One period of a series."""

    strength: float
    """Its share, harmonics included, of the variance around the linear trend."""
    steps: float


class _Line(NamedTuple):
    cycles: float
    share: float


class _Family(NamedTuple):
    cycles: float
    shares: dict[int, float]
    """By the order of each harmonic that is present."""


def find_periods(values: Floats, offsets: Ints, job: Job) -> list[list[Period]]:
    """Each series' periods, strongest first."""
    lengths = np.diff(offsets)
    job.reserve(int(lengths.max(initial=0)) * _BYTES_PER_STEP, "the spectrum")
    found: list[list[Period]] = [[] for _ in lengths]

    def analyse(batch: Ints) -> None:
        length = int(lengths[batch[0]])
        spectra = find_lines(values[offsets[batch, np.newaxis] + np.arange(length)], job)
        for series, cycles, shares in zip(batch.tolist(), *spectra, strict=True):
            size = np.count_nonzero(shares)
            # Just below the highest frequency, a line can't be told from its mirror image.
            told = np.where(cycles[:size] > length / 2 - 1, length / 2, cycles[:size])
            lines = sorted(map(_Line, told.tolist(), shares[:size].tolist()))
            found[series] = _periods(lines, length)

    batches = []
    for length in np.unique(lengths[lengths >= SHORTEST]).tolist():
        alike, size = np.flatnonzero(lengths == length), _BLOCK // length + 1
        batches += [alike[first : first + size] for first in range(0, len(alike), size)]
    job.map(analyse, batches)
    return found


def _periods(lines: list[_Line], length: int) -> list[Period]:
    families = _families(lines)
    if len(families) >= 2:
        families = _with_silent_fundamental(lines, families)
    periods = [
        Period(min(sum(family.shares.values()), 1.0), _steps(family.cycles, length))
        for whole in families
        for family in _split(whole, length)
    ]
    return sorted(periods, reverse=True)


def _families(lines: list[_Line]) -> list[_Family]:
    """From the slowest line up, each that is left starts a family and takes its harmonics."""
    families = []
    while lines:
        peak = [line for line in lines if line.cycles <= lines[0].cycles * _SAME_PEAK]
        root = max(peak, key=lambda line: line.share)
        family, lines = _harmonics(root.cycles, lines)
        families.append(family)
    return families


def _harmonics(cycles: float, lines: list[_Line]) -> tuple[_Family, list[_Line]]:
    """The family on a fundamental, which each harmonic pins down further; and the other lines."""
    shares: dict[int, float] = {}
    misfits, evidence = [], 0.0
    for line in lines:
        order = max(round(line.cycles / cycles), 1)
        slack = max(_MISMATCH, min(_WANDER * cycles, 1.0)) if order > 1 else _MISMATCH
        if _is_in_reach(order, shares) and abs(line.cycles - order * cycles) <= slack:
            weight = line.share * order**2
            evidence += weight
            cycles += (line.cycles / order - cycles) * weight / evidence
            shares[order] = shares.get(order, 0.0) + line.share
        else:
            misfits.append(line)
    others = []
    for line in misfits:
        order = max(round(line.cycles / cycles), 1)
        if _is_in_reach(order, shares) and _is_sideband(line, order, cycles, shares):
            shares[order] = shares.get(order, 0.0) + line.share
        else:
            others.append(line)
    return _Family(cycles, shares), others


def _is_in_reach(order: int, shares: dict[int, float]) -> bool:
    """Far enough up, any line is near some multiple."""
    return order <= 2 * max(shares, default=2) + 8


def _is_sideband(line: _Line, order: int, cycles: float, shares: dict[int, float]) -> bool:
    """Whether a line is what a harmonic leaves when its size or timing changes."""
    miss = abs(line.cycles - order * cycles)
    if order == 1:
        return miss <= max((_SAME_PEAK - 1) * 1.01 * cycles, min(1.5, cycles / 4))
    weak = line.share < max(shares.values(), default=0.0) / 2
    return weak and miss <= min(max(0.02 * line.cycles, 1.5), cycles / 4)


def _with_silent_fundamental(lines: list[_Line], families: list[_Family]) -> list[_Family]:
    """Periods of 6, 4 and 2.4 are one of 12, though nothing shows at 12 itself."""
    for order in range(2, min(int(families[0].cycles / FEWEST_CYCLES), 12) + 1):
        family, others = _harmonics(families[0].cycles / order, lines)
        rest = _families(others)
        joined, count = len(families) - len(rest), len(family.shares)
        # The fewer families it joins, the fewer of its harmonics may be missing.
        if joined >= 2 and count >= 3 and (4 if joined > 2 else 2) * count >= max(family.shares):
            return [family, *rest]
    return families


def _split(family: _Family, length: int) -> list[_Family]:
    """A harmonic far too strong for the family's shape is a period too, as a day is in a week.

    The harmonics of a shape with jumps fade as 1 / order, and those of a spike stay level.
    """
    cycles, shares = family
    for order, share in sorted(shares.items())[1:]:
        if order < _LEAST_INNER_CYCLES or length / (cycles * order) < _SHORTEST_INNER:
            continue
        rest = {other: own for other, own in shares.items() if other % order}
        slower = [own * other**2 for other, own in rest.items() if other < order]
        nearby = [own for other, own in rest.items() if 2 * other >= order]
        if slower and share * order**2 > 6 * max(slower) and share > 4 * max(nearby, default=0):
            inner = {other // order: own for other, own in shares.items() if other % order == 0}
            parts = _Family(cycles, rest), _Family(cycles * order, inner)
            return [each for part in parts for each in _split(part, length)]
    return [family]


def _steps(cycles: float, length: int) -> float:
    """A whole number of steps, unless that would slip by a third of a cycle over the series."""
    whole = round(length / cycles)
    return float(whole) if abs(length / whole - cycles) < 1 / 3 else round(length / cycles, 2)
