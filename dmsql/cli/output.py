"""A result as a table, CSV or JSON on standard output."""

import re
import shutil
import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import duckdb

from dmsql.engine.sql import commas, identifier

FORMATS = ("table", "csv", "json")

_BATCH = 10_000
_WIDTH_WITHOUT_TERMINAL = 200
_TEXT_OR_NON_FINITE = re.compile(r'("(?:[^"\\]|\\.)*")|(-?Infinity|NaN)')
_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"[+-]?[0-9]*\.?[0-9]*"


class Style(NamedTuple):
    """How results are printed."""

    format: str = "table"
    max_rows: int = 40
    """The most rows that a table shows. CSV and JSON always hold them all."""
    verbatim: bool = False
    """Whether CSV keeps text that a spreadsheet would run as a formula."""


def print_result(result: duckdb.DuckDBPyRelation, style: Style) -> None:
    """Compute the result and print it."""
    if style.format == "csv":
        _print_csv(result if style.verbatim else _without_formulas(result))
    elif style.format == "json":
        _print_json(result)
    else:
        width = shutil.get_terminal_size((_WIDTH_WITHOUT_TERMINAL, 0)).columns
        result.show(max_rows=style.max_rows, max_width=width)


def _print_csv(result: duckdb.DuckDBPyRelation) -> None:
    # Through a file, so that a query that fails halfway prints nothing.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result.csv")
        result.write_csv(str(path), header=True)
        sys.stdout.flush()
        with path.open("rb") as content:
            shutil.copyfileobj(content, sys.stdout.buffer)


def _without_formulas(result: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    columns = []
    for place, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1):
        value = f"#{place}"
        if kind.id in ("varchar", "enum"):
            text = f"{value}::VARCHAR"
            runs = f"regexp_matches({text}, '{_FORMULA}') AND {text} NOT SIMILAR TO '{_NUMBER}'"
            value = f"CASE WHEN {runs} THEN '''' || {text} ELSE {text} END"
        header = (
            f"'{name}" if re.match(_FORMULA, name) and not re.fullmatch(_NUMBER, name) else name
        )
        columns.append(f"{value} AS {identifier(header)}")
    return result.project(commas(columns))


def _print_json(result: duckdb.DuckDBPyRelation) -> None:
    objects = result.set_alias("__dmsql_row").project("to_json(__dmsql_row)::VARCHAR")
    rows, separator = objects.iter_rows(), "["
    while batch := list(islice(rows, _BATCH)):
        text = ",\n ".join(row for (row,) in batch)
        if "NaN" in text or "Infinity" in text:
            # JSON has no such numbers, so they become text.
            text = _TEXT_OR_NON_FINITE.sub(lambda found: found[1] or f'"{found[2]}"', text)
        sys.stdout.write(separator + text)
        separator = ",\n "
    sys.stdout.write("[]\n" if separator == "[" else "]\n")
