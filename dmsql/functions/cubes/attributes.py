"""An attribute of AOI: its SQL for columns of any type, and how a kernel reads the result."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from dmsql.engine.names import Column, Table
from dmsql.engine.sql import INTERNAL
from dmsql.functions.cubes.lookup import hierarchy_of
from dmsql_udfs.cubes.rungs import DAY, QUARTER, REMOVED, TOP

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows
    from dmsql_udfs.cubes import ladders

_NUMBER_TYPES = r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|BIGNUM|DECIMAL\(.*\)"


class Attribute(NamedTuple):
    """Columns, coarse to fine. The coarsest climbs on by its lookup table or by its type.

    A plan can't see types, so the SQL has a branch for each, and `typeof` folds all but one away.
    """

    number: int
    columns: tuple[Column, ...]
    threshold: int
    lookup: Table | None

    @property
    def name(self) -> str:
        """The name of its output column."""
        return self.columns[-1].name

    def own(self, what: str) -> str:
        """The name of one of the plan's columns for this attribute."""
        return f"{INTERNAL}{what}_{self.number}"

    def grouping(self) -> dict[str, str]:
        """What to group the facts by: as much detail as the rung in `own('rung')` needs."""
        rung, top = self.own("rung"), self.columns[0]
        if self.lookup:
            value = f"CASE WHEN {top} IS NOT NULL THEN coalesce({self.own('node')}, -1) END"
        else:
            number = f"CASE WHEN {rung} <= {TOP} THEN {_number(top)} ELSE {self._coarsened()} END"
            value = _by_kind(top, number, _date(top, rung))
        keys = {self.own("value"): f"CASE WHEN {rung} < {REMOVED} THEN {value} END"}
        for level, column in enumerate(self.columns):
            keys[self.own(f"key{level}")] = f"CASE WHEN {rung} <= {TOP - level} THEN {column} END"
        return keys

    def of_facts(self) -> dict[str, object]:
        """The columns from which `read` finds how the facts climb, but not their labels."""
        top = self.columns[0]
        columns = self._for_kernel(self.columns, _by_kind(top, _number(top), _date(top, str(DAY))))
        unread = range(bool(self.lookup), len(self.columns))
        return columns | {self.own(f"text{level}"): "NULL::VARCHAR" for level in unread}

    def of_groups(self) -> dict[str, object]:
        """The columns from which `read` takes the groups that `grouping` makes."""
        keys = [Column(self.own(f"key{level}")) for level in range(len(self.columns))]
        return self._for_kernel(keys, self.own("value"))

    def read(self, rows: "Rows") -> "ladders.Attribute":
        """In a kernel: the attribute in some rows."""
        import numpy as np

        from dmsql_udfs.cubes import ladders
        from dmsql_udfs.cubes.members import numbered
        from dmsql_udfs.runtime.arrow import to_numpy, validity

        columns = [
            ladders.Column(
                column.name,
                numbered(to_numpy(rows.column(self.own(f"hash{level}")))),
                rows.column(self.own(f"text{level}")),
            )
            for level, column in enumerate(self.columns)
        ]
        values = rows.column(self.own("value"))
        present = validity(values)
        numbers = np.where(present, to_numpy(values), np.nan)
        kind = (
            rows.column(self.own("kind"))[0].as_py() if len(rows) and not self.lookup else "other"
        )
        hierarchy = self.lookup and hierarchy_of(rows.sides[self.own("lookup")], self.lookup)
        return ladders.Attribute(columns, kind, numbers, present, hierarchy)

    def _for_kernel(self, columns: Sequence[Column], value: str) -> dict[str, object]:
        read: dict[str, object] = {self.own("kind"): _kind(columns[0])}
        read[self.own("value")] = f"({value})::DOUBLE"
        for level, column in enumerate(columns):
            # Unlike the text, the hash is equal wherever GROUP BY finds the values equal.
            read[self.own(f"hash{level}")] = f"hash({column})"
            read[self.own(f"text{level}")] = f"{column}::VARCHAR"
        return read

    def _coarsened(self) -> str:
        """The lower end of the number's range or, next to zero, of its power of ten.

        The ranges are those of `ranges.range_numbers`, for the width `own('numerator')` over
        `own('denominator')`.
        """
        x, above, below = _number(self.columns[0]), self.own("numerator"), self.own("denominator")
        nearest = f"floor({x} * {below} / {above} + 0.5)"
        return f"""CASE
            WHEN {x} >= {above} / {below} OR {x} < -{above} / {below}
                THEN ({nearest} - ({nearest} * {above} / {below} > {x})::DOUBLE) * {above} / {below}
            WHEN {x} > 0 THEN pow(10, floor(log10({x})))
            WHEN {x} < 0 THEN -least(pow(10, ceil(log10(-{x}))), {above} / {below})
            ELSE {x} END"""


def _kind(column: Column) -> str:
    return f"""CASE
        WHEN regexp_full_match(typeof({column}), '{_NUMBER_TYPES}') THEN 'number'
        WHEN typeof({column}) = 'DATE' THEN 'date'
        WHEN regexp_full_match(typeof({column}), 'TIMESTAMP[A-Z_ ]*') THEN 'timestamp'
        ELSE 'other' END"""


def _by_kind(column: Column, number: str, date: str) -> str:
    kind = _kind(column)
    return f"CASE WHEN {kind} = 'number' THEN {number} WHEN {kind} <> 'other' THEN {date} END"


def _number(column: Column) -> str:
    # Widened directly, the FLOAT 0.7 would fall just below a range that starts at 0.7.
    as_written = f"{column}::VARCHAR::DOUBLE"
    return f"(CASE WHEN typeof({column}) = 'FLOAT' THEN {as_written} ELSE {column}::DOUBLE END)"


def _date(column: Column, rung: str) -> str:
    """As yyyymmdd, with zeros for the parts below the rung. An infinite date is infinity."""
    year, month, day = (f"{part}({column}::DATE)" for part in ("year", "month", "day"))
    return f"""coalesce(
        CASE WHEN {rung} <= {DAY} THEN {year} * 10000 + {month} * 100 + {day}
             WHEN {rung} <= {QUARTER} THEN {year} * 10000 + {month} * 100
             ELSE {year} * 10000 END,
        {column}::VARCHAR::DOUBLE)"""
