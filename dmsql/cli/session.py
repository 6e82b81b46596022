"""What the commands that run SQL share: the database, the statements and their errors."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, TypeVar

import click
import duckdb

import dmsql
from dmsql.cli.output import Style, print_result
from dmsql_udfs.errors import InputError

Value = TypeVar("Value")

IN_MEMORY = ":memory:"

database_option = click.option(
    "--db", "database", default=IN_MEMORY, metavar="FILE", help="A DuckDB file, made if absent."
)
read_only_option = click.option("--read-only", is_flag=True, help="Refuse to change the database.")


@contextmanager
def plain_errors(place: str = "") -> Iterator[None]:
    """Turn a user's error into one message."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (duckdb.Error, InputError, OSError, UnicodeError) as error:
        raise click.ClickException(place + str(error).strip()) from None


@contextmanager
def opened(database: str = IN_MEMORY, read_only: bool = False) -> Iterator["Session"]:
    """A session on the database."""
    with plain_errors(), dmsql.connect(database, read_only=read_only) as connection:
        # Otherwise a misspelt table name could find a variable of this program.
        connection.execute("SET python_enable_replacements = false")
        connection.execute(f"SET enable_progress_bar = {sys.stdout.isatty()}")
        yield Session(connection)


class Session:
    """A connection whose work Ctrl-C stops."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self._cancel = dmsql.canceller(connection)

    def stoppable(self, work: Callable[..., Value], *arguments: Any) -> Value:
        """Run on another thread, since some of DuckDB's methods never look for a signal."""
        with ThreadPoolExecutor(1) as pool:
            outcome = pool.submit(work, *arguments)
            try:
                return outcome.result()
            except KeyboardInterrupt:
                while not outcome.done():
                    self._cancel()
                    wait([outcome], timeout=0.1)
                raise

    def run_script(self, script: str, style: Style, name: str = "") -> None:
        """Run each statement and print its rows. Nothing runs if any statement fails to parse."""
        with plain_errors(f"{name}: " if name else ""):
            statements = self.connection.extract_statements(script)
        position = 0
        for statement in statements:
            text = statement.query.strip()
            position = max(script.find(text, position), position)
            comments = _leading_comments(text) if name else []
            line = script.count("\n", 0, position) + len(comments) + 1
            with plain_errors(f"{name}, line {line}: " if name else ""):
                self.stoppable(self._run, statement, style, comments)
            position += len(text)

    def _run(self, statement: duckdb.Statement, style: Style, comments: list[str]) -> None:
        result = self.connection.sql(statement)
        is_query = statement.type == duckdb.StatementType.SELECT
        if result is None or (not is_query and result.columns in (["Count"], ["Success"])):
            return
        if style.format == "table":
            # In a script, the comment above a query is its caption.
            for comment in filter(None, comments):
                click.echo(comment)
            if statement.type == duckdb.StatementType.EXPLAIN:
                click.echo("\n".join(plan for _, plan in result.fetchall()))
                return
        print_result(result, style)


def _leading_comments(statement: str) -> list[str]:
    lines = (line.strip() for line in statement.splitlines())
    return list(takewhile(lambda line: not line or line.startswith("--"), lines))
