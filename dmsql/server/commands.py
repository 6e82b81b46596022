"""PostgreSQL's session commands, which DuckDB lacks or must not be handed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from dmsql.engine.sql import folded, identifier, literal
from dmsql.server import settings
from dmsql.server.errors import SYNTAX, UNSUPPORTED, ClientError
from dmsql.server.query import Query
from dmsql.server.tokens import Tokens, tokenize

if TYPE_CHECKING:
    from dmsql.server.session import Session

_SPELLED_OUT = {
    "transaction isolation level": "transaction_isolation",
    "time zone": "timezone",
    "session authorization": "session_authorization",
}
_MODE_WORDS = {
    *("isolation", "level", "read", "committed", "uncommitted", "repeatable", "only", "write"),
    *("not", "deferrable", "work", "transaction", ","),
}


class Command(NamedTuple):
    """A statement that only changes the session."""

    tag: str
    run: "Callable[[Session], object]"
    recovers: bool = False
    """Whether it may run in a failed transaction."""


class Declare(NamedTuple):
    """DECLARE … CURSOR."""

    cursor: str
    query: Query
    binary: bool
    hold: bool


class Fetch(NamedTuple):
    """FETCH or MOVE. A count of None means all."""

    tag: str
    cursor: str
    rows: int | None


Statement = Query | Command | Declare | Fetch


def read_statement(tokens: Tokens, read_query: Callable[[Tokens], Query]) -> Statement:
    """One of these commands, or else a query for DuckDB."""
    # A quoted keyword counts as the keyword here, which is harmless: it would be a syntax error.
    words = [token.value for token in tokens]
    if tokens[0].word != words[0]:
        return read_query(tokens)
    match words:
        case ["show", *rest] if (name := _setting(rest)) in settings.NAMES:
            shown = f"SELECT current_setting({literal(name)}) AS {identifier(name)}"
            return read_query(tokenize(shown))
        case ["declare", cursor, *rest] if "cursor" in rest and "for" in rest:
            options = rest[: rest.index("for")]
            return _declare(cursor, options, tokens[len(options) + 3 :], read_query)
        case [("fetch" | "move") as verb, *direction, cursor]:
            return Fetch(verb.upper(), cursor, _row_count(direction))
        case [("prepare" | "execute" | "listen" | "notify" | "grant" | "revoke") as verb, *_]:
            raise ClientError(UNSUPPORTED, f"{verb.upper()} is not supported")
    return _transaction(words) or _set(words) or _clean_up(words) or read_query(tokens)


def _transaction(words: list[str]) -> Command | None:
    match [word for at, word in enumerate(words) if at != 1 or word not in ("work", "transaction")]:
        case [("begin" | "start") as verb, *modes]:
            read_only = _read_only(modes)
            tag = "BEGIN" if verb == "begin" else "START TRANSACTION"
            return Command(tag, lambda session: session.begin(read_only))
        case ["commit" | "end"]:
            return Command("COMMIT", lambda session: session.commit(), recovers=True)
        case ["rollback" | "abort"]:
            return Command("ROLLBACK", lambda session: session.roll_back(), recovers=True)
        case ["savepoint", name]:
            return Command("SAVEPOINT", lambda session: session.transaction.savepoint(name))
        case ["release", "savepoint", name] | ["release", name]:
            return Command("RELEASE", lambda session: session.transaction.release(name))
        case ["rollback", "to", "savepoint", name] | ["rollback", "to", name]:
            return Command("ROLLBACK", lambda session: session.roll_back_to(name), recovers=True)
    return None


def _read_only(modes: list[str]) -> str | None:
    """What the modes say about writing. Snapshot isolation meets each level below SERIALIZABLE."""
    if "serializable" in modes:
        raise ClientError(UNSUPPORTED, "DuckDB's isolation is REPEATABLE READ, not SERIALIZABLE")
    if unknown := [word for word in modes if word not in _MODE_WORDS]:
        raise ClientError(SYNTAX, f'syntax error at or near "{unknown[0]}"')
    return "on" if "only" in modes else "off" if "write" in modes else None


def _set(words: list[str]) -> Command | None:
    local = words[:2] == ["set", "local"]
    if words[0] == "set" and words[1:2] in (["local"], ["session"]):
        words = ["set", *words[2:]]
    value: str | None
    match words:
        case ["set" | "reset", "variable", *_]:
            return None
        case ["reset", "all"]:
            return Command("RESET", lambda session: session.reset_settings())
        case ["set", "characteristics", "as", "transaction", *modes]:
            name, value = "default_transaction_read_only", _read_only(modes)
            if value is None:
                return Command("SET", lambda session: None)
        case ["set", "transaction", *modes]:
            name, value = "transaction_read_only", _read_only(modes)
            if value is None:
                return Command("SET", lambda session: None)
        case ["set", "time", "zone", zone]:
            name, value = "timezone", None if zone in ("default", "local") else zone
        case ["set", "names", value]:
            name = "client_encoding"
        case ["set", "schema", value] | ["set", "schema", "=" | "to", value] | ["use", value]:
            name = "search_path"
        case ["set", name, "=" | "to", *parts] if parts:
            value = None if parts == ["default"] else "".join(p + " " * (p == ",") for p in parts)
        case ["reset", *rest] if rest:
            name, value = _setting(rest), None
        case _:
            return None
    return Command(words[0].upper(), lambda session: session.set(name, value, local=local))


def _setting(words: list[str]) -> str:
    name = folded(" ".join(words))
    return _SPELLED_OUT.get(name, name)


def _clean_up(words: list[str]) -> Command | None:
    match words:
        case ["deallocate", "all"] | ["deallocate", "prepare", "all"]:
            return Command("DEALLOCATE ALL", lambda session: session.prepared.clear())
        case ["deallocate", name] | ["deallocate", "prepare", name]:
            return Command("DEALLOCATE", lambda session: session.prepared.pop(name, None))
        case ["close", "all"]:
            return Command("CLOSE CURSOR ALL", lambda session: session.close_portals())
        case ["close", name]:
            return Command("CLOSE CURSOR", lambda session: session.close_cursor(name))
        case ["unlisten", _]:
            return Command("UNLISTEN", lambda session: None)
        case ["discard", "all"]:
            return Command("DISCARD ALL", lambda session: session.discard_all())
    return None


def _declare(
    cursor: str, options: list[str], tokens: Tokens, read_query: Callable[[Tokens], Query]
) -> Declare:
    query = read_query(tokens) if tokens else None
    if query is None or query.verb != "SELECT" or query.writes:
        raise ClientError("42P11", "a cursor needs a query that only reads")
    return Declare(cursor, query, "binary" in options, hold=options[-2:] == ["with", "hold"])


def _row_count(direction: list[str]) -> int | None:
    match [word for word in direction if word not in ("forward", "from", "in")]:
        case [] | ["next"]:
            return 1
        case ["all"]:
            return None
        case [count] if count.isascii() and count.isdigit() and len(count) < 19:
            return int(count)
    raise ClientError(UNSUPPORTED, "a cursor can only move forward")
