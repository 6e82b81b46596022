"""Completes function names, their options, tables, columns and keywords at the prompt."""

import re
from collections.abc import Iterable, Iterator

import duckdb
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from dmsql.engine.declaration import Function
from dmsql.engine.sql import identifier
from dmsql.functions import load_functions

_TOKEN = re.compile(r"""--.*|'[^']*'?|"[^"]*"?|(?:dmsql\.(\w+)\s*)?\(|\)""", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"[^\W\d]\w*")


class SqlCompleter(Completer):
    """Offers what fits at the cursor. `refresh` reads the names that the database has now."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, commands: Iterable[str]) -> None:
        self._connection = connection
        self._commands = list(commands)
        self._functions = load_functions()
        self._columns: dict[str, list[str]] = {}
        words = connection.execute("SELECT keyword_name, keyword_category FROM duckdb_keywords()")
        self._keywords = dict(words.fetchall())

    def refresh(self) -> None:
        """Keeps the old names inside a failed transaction, which answers nothing."""
        try:
            self._columns = dict(
                self._connection.execute("""
                    SELECT table_name, list(column_name ORDER BY column_index ASC)
                    FROM duckdb_columns() WHERE NOT internal GROUP BY ALL""").fetchall()
            )
        except duckdb.Error:
            return

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        """The candidates that start with the word before the cursor."""
        before = document.text_before_cursor
        quoted, function = self._context(before)
        word = quoted if quoted is not None else re.findall(r"\w*$", before[-200:])[0]
        lead = before.removesuffix(word).lower()
        if lead.strip() == ".":
            candidates = [(command, command, "command") for command in self._commands]
        elif lead.endswith("dmsql.") or lead.strip() == ".help":
            candidates = [(name, name, f.summary) for name, f in sorted(self._functions.items())]
        elif quoted is not None:
            names = self._choices(function, lead) or self._names(document.text)
            candidates = [(name, name.replace(lead[-1], lead[-1] * 2), of) for name, of in names]
        else:
            candidates = self._bare_words(function, document.text)
        for name, spelling, description in dict.fromkeys(candidates):
            if name.lower().startswith(word.lower()):
                yield Completion(spelling, -len(word), display_meta=description)

    def _context(self, before: str) -> tuple[str | None, Function | None]:
        """The text of the open quotation, and the innermost open dmsql call."""
        calls: list[str] = []
        quoted = None
        for token in _TOKEN.finditer(before):
            text = token[0]
            if text[0] in "'\"":
                quoted = text[1:] if text.count(text[0]) == 1 else None
            elif text == ")":
                calls = calls[:-1]
            elif not text.startswith("--"):
                calls.append((token[1] or "").lower())
        return quoted, self._functions.get(calls[-1]) if calls else None

    def _choices(self, function: Function | None, lead: str) -> list[tuple[str, str]]:
        return [
            (str(option), parameter.name)
            for parameter in (function.parameters if function else ())
            if re.search(rf"\b{parameter.name}\s*:=\s*'$", lead)
            for option in parameter.options
        ]

    def _names(self, statement: str) -> list[tuple[str, str]]:
        """Tables, and the columns of those that the statement mentions, or else of all."""
        tables = sorted(self._columns)
        mentioned = [t for t in tables if re.search(rf"(?i)(?<!\w){re.escape(t)}(?!\w)", statement)]
        columns = [(name, table) for table in mentioned or tables for name in self._columns[table]]
        return [*((table, "table") for table in tables), *columns]

    def _bare_words(self, function: Function | None, statement: str) -> list[tuple[str, str, str]]:
        if function:
            return [(p.name, f"{p.name} := ", p.doc) for p in function.parameters]
        names = [(name, self._spelled(name), of) for name, of in self._names(statement)]
        keywords = [(word, word.upper(), "keyword") for word in self._keywords]
        return [*names, ("dmsql", "dmsql.", "mining functions"), *keywords]

    def _spelled(self, name: str) -> str:
        is_free = self._keywords.get(name.lower(), "unreserved") == "unreserved"
        return name if is_free and _PLAIN_NAME.fullmatch(name) else identifier(name)
