"""Dimensions, and the cuboids that they span."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from dmsql.engine.names import Column
from dmsql.engine.sql import commas, folded
from dmsql_udfs.errors import InputError

MAX_COLUMNS = 32
MAX_CUBOIDS = 4096


class Dimensions(NamedTuple):
    """Hierarchies of columns, each coarse to fine.

    A cuboid keeps a prefix of each hierarchy. Its number is SQL's `GROUPING` over all the
    columns: a bit for each, the first column's highest, set where the column is rolled up.
    """

    hierarchies: tuple[tuple[Column, ...], ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        """Every level of every hierarchy, in order."""
        return tuple(column for hierarchy in self.hierarchies for column in hierarchy)

    @property
    def apex(self) -> int:
        """The cuboid that keeps no column."""
        return (1 << len(self.columns)) - 1

    def bit(self, column: Column) -> int:
        """The column's bit in a cuboid's number."""
        return 1 << self.columns[::-1].index(column)

    def kept(self, cuboid: int) -> list[Column]:
        """The columns that a cuboid groups by."""
        return [column for column in self.columns if not cuboid & self.bit(column)]

    def masked(self, cuboid: str, value: Callable[[Column], str] = str) -> dict[str, str]:
        """By name, SQL for each column's value, or NULL where the SQL `cuboid` rolls it up."""
        return {
            column.name: f"CASE WHEN {cuboid} & {self.bit(column)} = 0 THEN {value(column)} END"
            for column in self.columns
        }

    def cuboid_count(self, max_dimensions: int | None = None) -> int:
        """How many cuboids keep at most `max_dimensions` hierarchies."""
        by_size = [1]
        for hierarchy in self.hierarchies:
            pairs = zip([*by_size, 0], [0, *by_size], strict=True)
            by_size = [without + len(hierarchy) * with_it for without, with_it in pairs]
        return sum(by_size if max_dimensions is None else by_size[: max_dimensions + 1])

    def cuboids(self, max_dimensions: int | None = None) -> list[int]:
        """Those cuboids, in ascending order."""
        sizes = {self.apex: 0}
        for hierarchy in self.hierarchies:
            for cuboid, size in list(sizes.items()):
                for column in hierarchy if size != max_dimensions else ():
                    cuboid -= self.bit(column)
                    sizes[cuboid] = size + 1
        return sorted(sizes)

    def covering(self, columns: Iterable[Column], argument: str) -> int:
        """The coarsest cuboid that keeps these columns."""
        cuboids = {}
        for hierarchy in self.hierarchies:
            cuboid = self.apex
            for column in hierarchy:
                cuboid = cuboids[folded(column.name)] = cuboid - self.bit(column)
        cuboid = self.apex
        for column in columns:
            if folded(column.name) not in cuboids:
                raise InputError(
                    f"{argument} names {column}, which is none of the dimensions "
                    f"{commas(self.columns)}"
                )
            cuboid &= cuboids[folded(column.name)]
        return cuboid
