"""Hierarchies among columns, from their distinct counts and their functional dependencies.

Ordering levels by distinct counts is from Han and Fu, "Dynamic Generation and Refinement of Concept
Hierarchies for Knowledge Discovery in Databases" (1994). Counts alone would put weekday above
month above year, so each link must also be a dependency, or nearly one.
"""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from dmsql_udfs.cubes.members import combined, count_of, examples_of
from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.job import Job


class Link(NamedTuple):
    """A column's place in a hierarchy."""

    column: int
    strength: Fraction | None
    """How well it determines the column above, if there is one."""


def find_hierarchies(
    columns: Sequence[Ints], weights: Floats, min_strength: Fraction, job: Job
) -> list[list[Link]]:
    """Chains, coarse to fine, that hold each column once. Rows stand for `weights` facts.

    The links between the nearest distinct counts are made first. Of two columns with equal counts
    the one listed first is above. Every column determines a constant one, so that goes on top of
    the hierarchy of the column listed next to it.
    """
    sizes = list(map(count_of, columns))
    varied = sorted((i for i, size in enumerate(sizes) if size > 1), key=sizes.__getitem__)
    pairs = sorted(
        itertools.combinations(varied, 2), key=lambda pair: sizes[pair[1]] / sizes[pair[0]]
    )
    strengths = job.map(lambda pair: strength(columns[pair[1]], columns[pair[0]], weights), pairs)
    chains = {column: [Link(column, None)] for column in range(len(columns))}

    def join(upper: int, lower: int, how_well: Fraction) -> None:
        chain = [*chains[upper], Link(lower, how_well), *chains[lower][1:]]
        chains.update({link.column: chain for link in chain})

    for (upper, lower), found in zip(pairs, strengths, strict=True):
        are_ends = chains[upper][-1].column == upper and chains[lower][0].column == lower
        if are_ends and found >= min_strength:
            join(upper, lower, found)
    for column in sorted(set(chains) - set(varied), reverse=True) if varied else ():
        neighbour = min(varied, key=lambda other: (abs(other - column), -other))
        join(column, chains[neighbour][0].column, Fraction(1))
    return list({chain[0].column: chain for chain in chains.values()}.values())


def strength(lower: Ints, upper: Ints, weights: Floats) -> Fraction:
    """1 if `lower` determines `upper`, and about 0 or less if it says nothing of it.

    This is Goodman and Kruskal's lambda: the share of errors saved by guessing each member's
    commonest parent. A member's first fact can't be an error, so it isn't counted as a guess.
    """
    pairs = combined([lower, upper], len(weights))
    commonest = np.zeros(count_of(lower))
    np.maximum.at(commonest, lower[examples_of(pairs)], np.bincount(pairs, weights))
    total = int(weights.sum())
    if not (errors := total - int(commonest.sum())):
        return Fraction(1)
    blind_errors = total - int(np.bincount(upper, weights).max())
    return 1 - Fraction(errors, total - len(commonest)) / Fraction(blind_errors, total - 1)
