"""Arguments that name tables and columns. Each prints as safe SQL, so f-strings may hold it."""

from collections.abc import Sequence
from typing import NamedTuple

from dmsql.engine import csv_source
from dmsql.engine.sql import INTERNAL, commas, identifier, literal, relation_name


class Column(NamedTuple):
    """One column."""

    name: str

    def __str__(self) -> str:
        return identifier(self.name)


class Features(NamedTuple):
    """Several columns, or one LIST column. Prints as a struct with a field for each."""

    columns: tuple[Column, ...] | None
    """None stands for `'*'`."""
    excluded: tuple[Column, ...] = ()
    """What `'*'` leaves out: the columns that other arguments name."""

    @property
    def unpacked(self) -> str:
        """The columns as the arguments of a function or the elements of a list."""
        return f"*{self.star}" if self.columns is None else commas(self.columns)

    @property
    def star(self) -> str:
        """A `COLUMNS(…)` expression, which repeats what surrounds it for each column."""
        if self.columns is not None:
            return f"COLUMNS({literal([column.name for column in self.columns])})"
        tests = [f"NOT starts_with(name, '{INTERNAL}')"]
        tests += [f"lower(name) <> lower({literal(column.name)})" for column in self.excluded]
        return f"COLUMNS(lambda name: {' AND '.join(tests)})"

    def __str__(self) -> str:
        return f"struct_pack({self.unpacked})"


class Table(NamedTuple):
    """A table, view, CTE, DataFrame or file. Prints as a subquery."""

    name: str
    label: str = ""
    """What DuckDB calls the table when it lacks one of `columns`."""
    columns: tuple[Column, ...] = ()

    def having(self, columns: Sequence[Column | str]) -> "Table":
        """The same table, refused at bind time unless it also has these columns."""
        more = (Column(column) if isinstance(column, str) else column for column in columns)
        return self._replace(columns=(*self.columns, *more))

    def __str__(self) -> str:
        rows, hint = relation_name(self.name), ""
        if csv_source.is_csv(self.name):
            rows, hint = csv_source.checked_rows(self.name), csv_source.HEADER_HINT
        alias = identifier((self.label or self.name) + hint)
        # The optimiser drops this filter, but only after the binder has looked each column up.
        tests = "".join(f" OR {alias}.{column} IS NULL" for column in self.columns)
        return f"(SELECT * FROM {rows} AS {alias} WHERE true{tests})"
