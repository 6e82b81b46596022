"""The rows to draw, and the choice of columns when none are named."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import duckdb
import numpy as np

from dmsql.engine.sql import commas, folded, identifier
from dmsql.engine.type_names import FRACTIONAL, INSTANT, WHOLE
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Floats, Ints

Names = str | Sequence[str] | None

MOST_CLASSES = 12

_WHOLE, _FRACTIONAL, _TIME = map(re.compile, (WHOLE, FRACTIONAL, INSTANT))
_TEXT = re.compile(r"VARCHAR|BOOLEAN|ENUM\(.*\)")
_NO_MEASUREMENT = re.compile(r"(?i)(.*[_ ])?(id|cluster|rank|row)")
_ANSWER = re.compile(r"(?i)(.*_)?(cluster|is_outlier|prediction)")


class Classes(NamedTuple):
    """A column as categories, in the order of their values."""

    codes: Ints
    """-1 for NULL."""
    names: list[str]


class Data:
    """A copy of the rows, so that a mining call runs once however many columns are read."""

    def __init__(self, source: Any) -> None:
        self._database = duckdb.connect(config={"python_enable_replacements": False})
        is_relation = isinstance(source, duckdb.DuckDBPyRelation)
        rows = source.to_arrow_table() if is_relation else source
        try:
            self._database.register("source", rows)
        except duckdb.InvalidInputException:
            kind = type(source).__name__
            raise InputError(f"a plot takes a relation or a data frame; got a {kind}") from None
        self._database.execute("CREATE TABLE rows AS FROM source")
        self.types: dict[str, str] = {row[0]: row[1] for row in self.query("DESCRIBE rows")}
        self.count: int = self.query("SELECT count(*) FROM rows")[0][0]
        self.notes: list[str] = []
        """What the picture must say about rows that it leaves out."""
        if not self.count:
            raise InputError("there are no rows to draw")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """The result of a query over the table `rows`."""
        return self._database.execute(sql).fetchall()

    def has(self, name: str) -> bool:
        """Whether there is such a column, in any letter case."""
        return folded(name) in map(folded, self.types)

    def column(self, name: str) -> str:
        """A column's name as the data spells it."""
        for own in self.types:
            if folded(own) == folded(name):
                return own
        there = commas(map(identifier, self.types))
        raise InputError(f"there is no column named {identifier(name)}; the columns are {there}")

    def is_numeric(self, name: str) -> bool:
        """Whether the column holds numbers."""
        return self.is_whole(name) or self._is(name, _FRACTIONAL)

    def is_whole(self, name: str) -> bool:
        """Whether the column has an integer type."""
        return self._is(name, _WHOLE)

    def is_time(self, name: str) -> bool:
        """Whether the column holds dates or timestamps."""
        return self._is(name, _TIME)

    def is_categorical(self, name: str) -> bool:
        """Whether the column names classes rather than amounts."""
        if self.is_whole(name):
            return bool(_ANSWER.fullmatch(name)) or self.distinct(name) <= MOST_CLASSES
        return not self.is_numeric(name)

    def distinct(self, name: str) -> int:
        """The number of different values."""
        return int(self.query(f"SELECT count(DISTINCT {identifier(name)}) FROM rows")[0][0])

    def features(self, named: Names, *others: str | None, least: int = 1, most: int) -> list[str]:
        """The named columns, or else the first measurements that aren't among `others`."""
        if named is not None:
            chosen = [self.column(name) for name in ([named] if isinstance(named, str) else named)]
            if not least <= len(chosen) <= most:
                raise InputError(f"this plot takes {least} to {most} columns; got {len(chosen)}")
            return chosen
        taken = {self.column(name) for name in others if name}
        numeric = [name for name in self.types if self.is_numeric(name) and name not in taken]
        measured = [name for name in numeric if not _NO_MEASUREMENT.fullmatch(name)]
        chosen = measured if len(measured) >= least else numeric
        if len(chosen) < least:
            raise InputError(f"this plot needs {least} numeric columns; found {len(chosen)}")
        if len(chosen) > most > least:
            self.notes.append(f"The first {most} of {len(chosen)} numeric columns.")
        return chosen[:most]

    def grouping(self, named: str | None) -> str | None:
        """The named column, or a mining call's answer, or a text column with few values."""
        if named is not None:
            return self.column(named) if named else None
        answers = (name for name in self.types if _ANSWER.fullmatch(name))
        texts = (name for name in self.types if self._is(name, _TEXT))
        few = (name for name in texts if 1 < self.distinct(name) <= min(8, self.count / 2))
        return next(answers, None) or next(few, None)

    def labelling(self, named: str | None, besides: str = "") -> str | None:
        """The named column, or the text column that best tells rows apart."""
        if named is not None:
            return self.column(named) if named else None
        texts = [name for name, kind in self.types.items() if kind == "VARCHAR" and name != besides]
        return max(texts, key=self.distinct, default=None)

    def keep_complete(self, names: Sequence[str]) -> None:
        """Drop the rows that have no finite value in one of these columns."""
        tests = " AND ".join(f"isfinite({self._amount(name)})" for name in names)
        self._keep(f"FROM rows WHERE {tests}", "Rows left out for missing values: {gone:,}.")

    def sample(self, size: int) -> None:
        """Keep at most `size` rows, the same ones every time."""
        chosen = f"SELECT rowid FROM rows ORDER BY hash(rowid) LIMIT {size}"
        self._keep(
            f"FROM rows WHERE rowid IN ({chosen}) ORDER BY rowid",
            "A random sample: {kept:,} of {before:,} rows.",
        )

    def head(self, size: int) -> None:
        """Keep the first `size` rows."""
        self._keep(f"FROM rows LIMIT {size}", "The first {kept:,} of {before:,} rows.")

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN for whatever isn't finite."""
        values = self._array(f"coalesce({self._amount(name)}, 'nan')")
        return np.where(np.isfinite(values), values, np.nan)

    def matrix(self, names: Sequence[str]) -> Floats:
        """Several columns as floats."""
        return np.column_stack([self.numbers(name) for name in names])

    def positions(self, name: str) -> Array:
        """A column as an axis takes it: floats or datetimes."""
        if self.is_time(name):
            return self._array(f"{identifier(name)}::TIMESTAMP")
        return self.numbers(name)

    def texts(self, name: str) -> list[str]:
        """A column as text."""
        return list(self._array(f"coalesce({identifier(self.column(name))}::VARCHAR, 'NULL')"))

    def classes(self, name: str) -> Classes:
        """A column as categories."""
        value = identifier(self.column(name))
        self._database.execute(f"""
            CREATE OR REPLACE TABLE classes AS
            SELECT value, row_number() OVER (ORDER BY value) - 1 AS code
            FROM (SELECT DISTINCT {value} AS value FROM rows) WHERE value IS NOT NULL""")
        names = [text for (text,) in self.query("SELECT value::TEXT FROM classes ORDER BY code")]
        codes = self._database.execute(f"""
            SELECT coalesce(classes.code, -1) AS code
            FROM rows LEFT JOIN classes ON rows.{value} = classes.value ORDER BY rows.rowid""")
        return Classes(np.asarray(codes.fetchnumpy()["code"]), names)

    def _is(self, name: str, kind: re.Pattern[str]) -> bool:
        return bool(kind.fullmatch(self.types[self.column(name)]))

    def _amount(self, name: str) -> str:
        quoted = identifier(self.column(name))
        if self.is_time(name):
            return f"epoch({quoted})"
        kind = self.types[self.column(name)]
        if not self.is_numeric(name) and kind != "BOOLEAN":
            raise InputError(f"column {quoted} must hold numbers, but is {kind}")
        return f"{quoted}::DOUBLE"

    def _array(self, expression: str) -> Array:
        found = self._database.execute(f"SELECT {expression} AS value FROM rows").fetchnumpy()
        return np.asarray(found["value"])

    def _keep(self, query: str, note: str) -> None:
        before = self.count
        self.count = self.query(f"CREATE OR REPLACE TABLE rows AS {query}")[0][0]
        if not self.count:
            raise InputError("every row has a missing value in the columns to draw")
        if self.count < before:
            self.notes.append(note.format(kept=self.count, before=before, gone=before - self.count))
