"""The `dmsql` command."""

import functools
from collections.abc import Callable
from typing import Any

import click

from dmsql.cli.help_text import help_text
from dmsql.cli.output import FORMATS, Style
from dmsql.cli.plot import plot
from dmsql.cli.serve import serve
from dmsql.cli.session import (
    IN_MEMORY,
    database_option,
    opened,
    plain_errors,
    read_only_option,
)
from dmsql.engine import warming
from dmsql.functions import load_functions


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="dmsql")
def main() -> None:
    """Data mining as SQL table functions inside DuckDB."""


def _style_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a `style`."""
    usual = Style()

    @click.option("-f", "--format", type=click.Choice(FORMATS, False), default=usual.format)
    @click.option(
        "--max-rows",
        type=click.IntRange(1, 10_000),
        default=usual.max_rows,
        help="The most rows that a table shows. CSV and JSON hold them all.",
    )
    @click.option(
        "--verbatim",
        is_flag=True,
        help="In CSV, put no apostrophe before text that a spreadsheet would run as a formula.",
    )
    @functools.wraps(command)
    def styled(format: str, max_rows: int, verbatim: bool, **others: Any) -> None:
        command(style=Style(format, max_rows, verbatim), **others)

    return styled


@main.command()
@click.argument("sql")
@database_option
@read_only_option
@_style_options
def query(sql: str, database: str, read_only: bool, style: Style) -> None:
    """Run SQL and print its rows.

    \b
    dmsql query "FROM dmsql.dbscan('points.csv', ['x', 'y'], 0.5)" -f csv
    """
    with opened(database, read_only) as session:
        session.run_script(sql, style)


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@database_option
@read_only_option
@_style_options
def run(file: str, database: str, read_only: bool, style: Style) -> None:
    """Run a SQL script, or standard input for -, and print the rows of each query.

    \b
    dmsql run sql/tour.sql
    """
    with plain_errors(f"{file} can't be read as UTF-8 text: "):
        script = click.open_file(file, encoding="utf-8-sig").read()
    with opened(database, read_only) as session:
        session.run_script(script, style, file)


@main.command()
@click.argument("database", default=IN_MEMORY)
@read_only_option
@_style_options
def shell(database: str, read_only: bool, style: Style) -> None:
    """Type SQL at a prompt, with history and completion."""
    from dmsql.cli.shell import Shell

    with opened(database, read_only) as session:
        Shell(session, style).run()


@main.command("help")
@click.argument("name", required=False)
def help_on(name: str | None) -> None:
    """List the SQL functions, or describe one."""
    with opened() as session:
        click.echo(help_text(session.connection, name), nl=False)


@main.command()
@click.argument("names", nargs=-1)
def warm(names: tuple[str, ...]) -> None:
    """Compile the named functions, or all of them, so that no first call has to."""
    functions = load_functions()
    if unknown := set(names) - set(functions):
        raise click.ClickException(f"{min(unknown)} is not a dmsql function; dmsql help lists them")
    for name in names or sorted(functions):
        try:
            with opened() as session:
                session.stoppable(warming.warm, session.connection, functions[name])
        except click.ClickException as error:
            if "pip install" not in error.message:
                raise
            click.echo(f"{name}: skipped, since its extra is not installed")
        else:
            click.echo(f"{name}: ready")


main.add_command(plot)
main.add_command(serve)
