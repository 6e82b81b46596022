"""An attribute of AOI: its SQL for columns of any type, and how a kernel reads the result."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from dmsql.engine.names import Column, Table
from dmsql.engine.sql import INTERNAL
from dmsql.engine.type_names import INSTANT, NUMBER, TIMESTAMP, has_type
from dmsql.functions.cubes.cells import member_number
from dmsql.functions.cubes.lookup import hierarchy_of
from dmsql_udfs.cubes.rungs import DAY, QUARTER, REMOVED, TOP

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows
    from dmsql_udfs.cubes import ladders

_KINDS = {"number": f"{NUMBER}|BIGNUM", "date": "DATE", "timestamp": TIMESTAMP}
"""The types that climb unasked, as patterns for their names."""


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

    def typed(self) -> dict[str, str]:
        """The coarsest column as a number and as a date, or NULL. The methods below read these."""
        top = self.columns[0]
        # Widened directly, the FLOAT 0.7 would fall just below a range that starts at 0.7.
        number = f"""CASE WHEN typeof({top}) = 'FLOAT' THEN {top}::VARCHAR::DOUBLE
            WHEN {has_type(top, _KINDS["number"])} THEN {top}::DOUBLE END"""
        date = f"CASE WHEN {has_type(top, INSTANT)} THEN {top}::DATE END"
        return {self.own("number"): number, self.own("date"): date}

    def grouping(self) -> dict[str, str]:
        """What to group the facts by: as much detail as the rung in `own('rung')` needs."""
        rung, number = self.own("rung"), self.own("number")
        branches = f"""
            WHEN {number} IS NULL THEN {self._yyyymmdd(rung)}
            WHEN {rung} <= {TOP} THEN {number} {self._coarsened()}"""
        if self.lookup:
            branches = f"WHEN {self.columns[0]} IS NOT NULL THEN coalesce({self.own('node')}, -1)"
        keys = {self.own("value"): f"CASE WHEN {rung} = {REMOVED} THEN NULL {branches} END"}
        for level, column in enumerate(self.columns):
            keys[self.own(f"key{level}")] = f"CASE WHEN {rung} <= {TOP - level} THEN {column} END"
        return keys

    def of_facts(self) -> dict[str, object]:
        """The columns from which `read` finds how the facts climb, but not their labels."""
        value = f"coalesce({self.own('number')}, {self._yyyymmdd(str(DAY))})"
        unread = range(bool(self.lookup), len(self.columns))
        texts = {self.own(f"text{level}"): "NULL::VARCHAR" for level in unread}
        # Values with equal hashes count as one, which can only lower the rung to start from.
        hashes = [f"hash({column})" for column in self.columns]
        return self._for_kernel(self.columns, hashes, value) | texts

    def member_numbers(self) -> dict[str, str]:
        """Windows over the groups that `grouping` makes."""
        levels = range(len(self.columns))
        return {self.own(f"member{n}"): member_number(self.own(f"key{n}")) for n in levels}

    def of_groups(self) -> dict[str, object]:
        """The columns from which `read` takes the groups, given their `member_numbers`."""
        keys = [Column(self.own(f"key{level}")) for level in range(len(self.columns))]
        return self._for_kernel(keys, list(self.member_numbers()), self.own("value"))

    def read(self, rows: "Rows") -> "ladders.Attribute":
        """In a kernel: the attribute in some rows."""
        import numpy as np

        from dmsql_udfs.cubes import ladders
        from dmsql_udfs.cubes.members import numbered
        from dmsql_udfs.runtime.arrow import to_numpy, validity

        columns = [
            ladders.Column(
                column.name,
                numbered(to_numpy(rows.column(self.own(f"member{level}")))),
                rows.column(self.own(f"text{level}")),
            )
            for level, column in enumerate(self.columns)
        ]
        values = rows.column(self.own("value"))
        present = validity(values)
        numbers = np.where(present, to_numpy(values), np.nan)
        type_name = (
            rows.column(self.own("type"))[0].as_py() if len(rows) and not self.lookup else ""
        )
        kind = next((kind for kind in _KINDS if re.fullmatch(_KINDS[kind], type_name)), "other")
        hierarchy = self.lookup and hierarchy_of(rows.sides[self.own("lookup")], self.lookup)
        return ladders.Attribute(columns, kind, numbers, present, hierarchy)

    def _for_kernel(
        self, columns: Sequence[Column], members: Sequence[str], value: str
    ) -> dict[str, object]:
        read: dict[str, object] = {self.own("type"): f"typeof({columns[0]})"}
        read[self.own("value")] = f"({value})::DOUBLE"
        for level, column in enumerate(columns):
            read[self.own(f"member{level}")] = members[level]
            read[self.own(f"text{level}")] = f"{column}::VARCHAR"
        return read

    def _coarsened(self) -> str:
        """CASE branches for the lower end of a number's range or, next to zero, its power of ten.

        The ranges are those of `ranges.range_numbers`, for the width `own('numerator')` over
        `own('denominator')`.
        """
        x, above, below = map(self.own, ["number", "numerator", "denominator"])
        nearest = f"floor({x} * {below} / {above} + 0.5)"
        return f"""
            WHEN abs({x}) >= {above} / {below}
                THEN ({nearest} - ({nearest} * {above} / {below} > {x})::INT) * {above} / {below}
            WHEN {x} > 0 THEN pow(10, floor(log10({x})))
            WHEN {x} < 0 THEN -least(pow(10, ceil(log10(-{x}))), {above} / {below})
            ELSE 0"""

    def _yyyymmdd(self, rung: str) -> str:
        """The date with zeros for the parts below the rung. An infinite date is infinity."""
        date = self.own("date")
        finer = f"""CASE WHEN {rung} <= {DAY} THEN month({date}) * 100 + day({date})
            WHEN {rung} <= {QUARTER} THEN month({date}) * 100 ELSE 0 END"""
        return f"coalesce(year({date}) * 10000 + {finer}, {date}::VARCHAR::DOUBLE)"
