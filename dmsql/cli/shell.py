"""The interactive prompt."""

import os
import sys
import time
from pathlib import Path

import click
import duckdb
from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from dmsql.cli.completion import SqlCompleter
from dmsql.cli.help_text import help_text
from dmsql.cli.output import FORMATS, Style
from dmsql.cli.session import Session, plain_errors

COMMANDS = {
    "help": "[NAME]   List the mining functions, or describe one",
    "tables": "       List the tables and views",
    "format": "FORMAT Print results as " + ", ".join(FORMATS),
    "rows": "N        Show up to N rows of a table",
    "read": "FILE     Run a script",
    "quit": "         Leave, as Ctrl-D does",
}


class Shell:
    """Reads statements and dot commands until the user leaves."""

    def __init__(self, session: Session, style: Style) -> None:
        self._session = session
        self._style = style

    def run(self) -> None:
        """Prompt, or without a terminal run standard input as a script."""
        if not sys.stdin.isatty():
            self._session.run_script(sys.stdin.read(), self._style)
            return
        completer = SqlCompleter(self._session.connection, COMMANDS)
        prompt: PromptSession[str] = PromptSession(
            "dmsql> ",
            multiline=True,
            prompt_continuation="   ... ",
            history=_history(),
            completer=completer,
            complete_while_typing=False,
            key_bindings=_enter_runs_a_whole_statement(),
        )
        click.echo(
            "End a statement with a semicolon. Tab completes; .help explains; Ctrl-D leaves."
        )
        while True:
            try:
                completer.refresh()
                self._answer(prompt.prompt().strip())
            except KeyboardInterrupt:
                continue
            except EOFError:
                return

    def _answer(self, text: str) -> None:
        started = time.perf_counter()
        try:
            with plain_errors():
                if text.startswith("."):
                    command, _, argument = text[1:].rstrip(";").partition(" ")
                    self._obey(command.lower(), argument.strip())
                elif text:
                    self._session.run_script(text, self._style)
                    click.echo(f"{time.perf_counter() - started:.3f} s", err=True)
        except click.ClickException as error:
            error.show()
        except KeyboardInterrupt:
            click.echo("\nStopped.", err=True)

    def _obey(self, command: str, argument: str) -> None:
        match command:
            case "help":
                click.echo(help_text(self._session.connection, argument or None))
                if not argument:
                    click.echo("\n".join(f".{name} {usage}" for name, usage in COMMANDS.items()))
            case "tables":
                self._session.run_script("SHOW TABLES", self._style)
            case "format":
                self._style = self._style._replace(format=click.Choice(FORMATS, False)(argument))
            case "rows":
                self._style = self._style._replace(max_rows=click.IntRange(1, 10_000)(argument))
            case "read":
                script = Path(argument).expanduser().read_text("utf-8-sig")
                self._session.run_script(script, self._style, argument)
            case "quit" | "exit":
                raise EOFError
            case _:
                raise click.ClickException(f".{command} is not a command; .help lists them")


def is_complete(text: str) -> bool:
    """Whether the text is a dot command, or ends with a semicolon outside quotes and comments."""
    if text.lstrip().startswith("."):
        return True
    # A word after the text is a token of its own only if no quotation or comment is left open.
    content = f"{text}\nend".encode()
    tokens = duckdb.tokenize(content.decode())
    starts = [start for start, kind in tokens if kind.name != "comment"]
    if not starts or starts[-1] != len(content) - len("end"):
        return False
    return len(starts) == 1 or content[starts[-2] :].startswith(b";")


def _enter_runs_a_whole_statement() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif is_complete(buffer.text):
            buffer.validate_and_handle()
        else:
            buffer.newline()

    return keys


def _history() -> History:
    path = Path(os.environ.get("DMSQL_HISTORY") or Path.home() / ".dmsql_history")
    try:
        # Statements can hold passwords and keys.
        path.touch(mode=0o600)
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)
