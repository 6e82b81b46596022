"""Errors as a PostgreSQL client gets them: a SQLSTATE code and a message."""

import logging
import re

import duckdb

UNSUPPORTED = "0A000"
PROTOCOL_VIOLATION = "08P01"
BAD_VALUE = "22023"
FORBIDDEN = "42501"
SYNTAX = "42601"
OVER_LIMIT = "54000"
CANCELLED = "57014"
SHUTTING_DOWN = "57P01"
INTERNAL = "XX000"

# The first pattern that matches the start of DuckDB's message decides.
_CODES = [
    (r".*(attached|launched) in read-only mode", "25006"),
    (r".*(configuration has been locked|disabled by configuration)", FORBIDDEN),
    (r"Parser|Syntax", SYNTAX),
    (r"Catalog.*already exists", "42P07"),
    (r"Catalog Error: (Table|View) with name", "42P01"),
    (r"Catalog Error: Schema with name", "3F000"),
    (r"Catalog Error: \w* ?(Function|Macro) with name|Binder Error: No function", "42883"),
    (r"Catalog", "42704"),
    (r"Binder.*(Referenced column|does not have a column)", "42703"),
    (r"Binder.*Ambiguous reference", "42702"),
    (r"Binder.*must appear in the GROUP BY", "42803"),
    (r"Binder|Mismatch Type|Invalid type", "42000"),
    (r".*(Duplicate key|duplicate key)", "23505"),
    (r"Constraint.*NOT NULL", "23502"),
    (r"Constraint.*CHECK", "23514"),
    (r"Constraint.*foreign key", "23503"),
    (r"Constraint", "23000"),
    (r"TransactionContext.*[Cc]onflict", "40001"),
    (r"TransactionContext", "25000"),
    (r"Dependency", "2BP01"),
    (r".*[Dd]ivi(de|sion) by [Zz]ero", "22012"),
    (r"Out of Range|Conversion.*out of range", "22003"),
    (r"Conversion", "22P02"),
    (r"Invalid Input", BAD_VALUE),
    (r"Permission", FORBIDDEN),
    (r"Not implemented|Extension Autoloading|Missing Extension", UNSUPPORTED),
    (r"Out of Memory", "53200"),
    (r"INTERRUPT", CANCELLED),
    (r"IO|HTTP", "58030"),
]
_KIND = re.compile(r"[\w ]+ Error: ")


class ClientError(Exception):
    """An error to send to the client."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.hint = hint


def client_error(error: Exception) -> ClientError:
    """Any exception as the client should see it."""
    if isinstance(error, ClientError):
        return error
    text = str(error)
    # An error in the middle of an Arrow stream keeps DuckDB's message but not its class.
    kind = _KIND.match(text)
    if kind or isinstance(error, duckdb.Error):
        code = next((code for pattern, code in _CODES if re.match(pattern, text)), INTERNAL)
        return ClientError(code, text[kind.end() :] if kind else text, _hint(text))
    if isinstance(error, OSError):
        return ClientError("58030", text)
    logging.getLogger(__package__).error("unexpected error", exc_info=error)
    return ClientError(INTERNAL, f"unexpected error in the server: {error!r}")


def _hint(text: str) -> str:
    if "attached in read-only mode" in text and 'database "dmsql"' not in text:
        return "Start the server with --write to allow changes."
    if "disabled by configuration" in text:
        return "Start the server with --allow-dir to allow files in a folder."
    if text.startswith("Out of Memory"):
        return "The server doesn't spill to disk, so a query must fit in its --memory-limit."
    return ""
