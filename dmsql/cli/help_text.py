"""The rows of `dmsql.functions()` and `dmsql.help()` as text for a terminal."""

import textwrap
from itertools import groupby

import click
import duckdb

_HEADINGS = {"parameter": "Parameters", "output": "Output", "example": "Example"}


def help_text(connection: duckdb.DuckDBPyConnection, name: str | None) -> str:
    """One function's help or, without a name, the list of functions."""
    page = click.HelpFormatter(max_width=110)
    if name is None:
        listed = connection.execute("SELECT area, name, summary FROM dmsql.functions()").fetchall()
        for area, functions in groupby(listed, lambda row: row[0]):
            with page.section(area):
                page.write_dl([row[1:] for row in functions])
        return page.getvalue()
    rows = connection.execute("FROM dmsql.help(?)", [name]).fetchall()
    for section, entries in groupby(rows, lambda row: row[0]):
        _write_section(page, section, [entry[1:] for entry in entries])
    return page.getvalue()


def _write_section(page: click.HelpFormatter, section: str, entries: list[tuple[str, ...]]) -> None:
    text = entries[0][2]
    if section not in _HEADINGS:
        page.write("\n" if page.buffer else "")
        page.write(text + "\n" if section == "about" else click.wrap_text(text, page.width) + "\n")
        return
    with page.section(_HEADINGS[section]):
        if section == "example":
            page.write(textwrap.indent(text, "  ") + "\n")
        else:
            page.write_dl(
                [(name, f"{doc} [{kind}]" if kind else doc) for name, kind, doc in entries]
            )
