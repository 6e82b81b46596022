"""Bytes that no driver would send get an error or a closed socket, and harm nothing."""

import logging
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dmsql.server import listener, pg_types
from dmsql.server.conversation import Conversation
from dmsql.server.session import Session
from tests.server.serving import a_kernel_runs, connect, one, wait_until

NAMES = st.sampled_from([b"\0", b"a\0", b"c\0"])
WORDS = """SELECT FROM edges $1 $2 $0 :: ( ) [ ] , ; ' " -- /* = 1 'x' é * BEGIN COMMIT ROLLBACK TO
    SAVEPOINT a c DECLARE CURSOR FOR FETCH CLOSE ALL SET SHOW RESET timezone INSERT INTO RETURNING
    WITH AS EXPLAIN ANALYZE pg_class regclass ANY dmsql.toy_twice( := DELETE UPDATE CALL""".split()  # noqa: SIM905
STATEMENTS = [
    *("SELECT $1", "SELECT $1::INTEGER[], $2", "FROM range(3)", "BEGIN", "COMMIT", "ROLLBACK", ""),
    *("DECLARE c CURSOR WITH HOLD FOR FROM range(9000)", "FETCH 2 c", "FETCH a", "CLOSE ALL"),
    *("SAVEPOINT a", "ROLLBACK TO a", "SELECT error('no')", "SET TimeZone = 'CET'", "DISCARD ALL"),
    *("CREATE TEMP TABLE z AS SELECT 1 AS a", "DELETE FROM z RETURNING a", "SHOW timezone"),
]
SQL = st.one_of(st.sampled_from(STATEMENTS), st.lists(st.sampled_from(WORDS)).map(" ".join))
SQL = SQL.map(lambda text: text.encode() + b"\0")
OIDS = st.sampled_from([0, 705, *pg_types.BY_OID])
VALUES = st.one_of(
    st.none(),
    st.binary(max_size=24),
    st.sampled_from([1, 2, 4, 8, 12, 16]).flatmap(lambda n: st.binary(min_size=n, max_size=n)),
    st.text('{},"\\x1e9.-N ').map(str.encode),
)


def counted(code, items):
    return struct.pack(f"!h{len(items)}{code}", len(items), *items)


def parse(name, sql, oids=()):
    return b"P", name + sql + counted("I", oids)


def bind(portal, name, formats=(), values=(), result_formats=()):
    sized = [b"\xff" * 4 if v is None else struct.pack("!i", len(v)) + v for v in values]
    arguments = struct.pack("!h", len(values)) + b"".join(sized)
    return b"B", portal + name + counted("h", formats) + arguments + counted("h", result_formats)


def execute(portal, rows=0):
    return b"E", portal + struct.pack("!i", rows)


def run_prepared(name, sql, described, rows):
    describe = (b"D", described + name)
    steps = [parse(name, sql), bind(name, name), describe, execute(name, rows)]
    return steps if described == b"P" else [steps[0], describe, steps[1], steps[3]]


FORMATS = st.lists(st.integers(0, 2), max_size=2)
TARGETS = st.sampled_from([b"S", b"P"])
SYNC = (b"S", b"")
MESSAGE = st.one_of(
    st.tuples(st.just(b"Q"), SQL),
    st.builds(parse, NAMES, SQL, st.lists(OIDS, max_size=2)),
    st.builds(bind, NAMES, NAMES, FORMATS, st.lists(VALUES, max_size=2), FORMATS),
    st.tuples(st.sampled_from([b"D", b"C"]), st.tuples(TARGETS, NAMES).map(b"".join)),
    st.builds(execute, NAMES, st.integers(-1, 3)),
    st.tuples(st.sampled_from([bytes([tag]) for tag in b"QPBDECHFdp\0"]), st.binary(max_size=12)),
)
BATCH = st.one_of(
    st.lists(MESSAGE, max_size=3), st.builds(run_prepared, NAMES, SQL, TARGETS, st.integers(0, 2))
)


def converse(server, messages):
    """The (tag, content) of each answer. All must be whole, and none an internal error."""
    sent = bytearray()
    with closing(Session(server._database)) as session:
        conversation = Conversation(session, sent.extend, 2**20)
        for message in messages:
            conversation.answer(*message)
    answers, start = [], 0
    while start < len(sent):
        tag, length = struct.unpack_from("!ci", sent, start)
        answers.append((tag, bytes(sent[start + 5 : start + 1 + length])))
        start += 1 + length
    assert start == len(sent)
    assert [content for tag, content in answers if tag == b"E" and b"CXX000" in content] == []
    return answers


def assert_recovers(server, messages):
    answers = converse(server, [*messages, SYNC, (b"Q", b"ROLLBACK; SELECT 42\0")])
    assert [content for tag, content in answers if tag == b"D"][-1] == b"\0\1\0\0\0\x0242"
    assert answers[-1] == (b"Z", b"I")


@settings(max_examples=150)
@given(st.lists(BATCH, max_size=8))
def test_any_run_of_messages(reader, batches):
    assert_recovers(reader, [message for batch in batches for message in [*batch, SYNC]])


@settings(max_examples=200)
@given(OIDS, st.integers(0, 1), VALUES)
@example(1007, 1, struct.pack("!iiiiii", 1, 0, 23, 2**31 - 1, 1, -4))
@example(1700, 0, b"1e999999999")
@example(1007, 0, b"{" * 5000)
def test_any_parameter(reader, oid, binary, value):
    steps = [parse(b"\0", b"SELECT $1\0", [oid]), bind(b"\0", b"\0", [binary], [value], [binary])]
    assert_recovers(reader, [*steps, execute(b"\0")])


def test_after_an_error_messages_are_skipped_until_sync(reader):
    answers = converse(reader, [execute(b"missing\0"), (b"Q", b"SELECT 1\0"), SYNC])
    assert [tag for tag, _ in answers if tag != b"S"] == [b"E", b"Z"]


def test_describing_a_write_does_not_run_it(writer, editor):
    insert = b"WITH new AS (INSERT INTO t (id) VALUES (1) RETURNING note) FROM new\0"
    answers = converse(writer, [*run_prepared(b"\0", insert, b"P", 0)[:3], SYNC])
    assert dict(answers)[b"T"].startswith(b"\0\1note\0")
    assert one(editor, "SELECT count(*) FROM t") == 0


def packet(code, content=b""):
    return struct.pack("!II", len(content) + 8, code) + content


START = packet(3 << 16, b"user\0dmsql\0\0")
CODES = st.sampled_from([3 << 16, 3 << 16 | 2, 2 << 16, 80877102, 80877103, 80877104])
SASL = st.binary(max_size=30).map(lambda tail: b"SCRAM-SHA-256\0\0\0\0\x20n,,n=,r=" + tail)
BEFORE_LOGIN = st.one_of(
    st.binary(max_size=30),
    st.builds(packet, CODES, st.binary(max_size=20)),
    st.just(START),
    st.tuples(st.sampled_from([b"p", b"Q"]), SASL | SQL).map(
        lambda message: message[0] + struct.pack("!i", len(message[1]) + 4) + message[1]
    ),
)


def reply_to(server, data, *, hang_up=True):
    reply = b""
    with socket.create_connection(("127.0.0.1", server.port), timeout=300) as raw:
        with suppress(ConnectionError):
            raw.sendall(data)
            if hang_up:
                with suppress(OSError):
                    raw.shutdown(socket.SHUT_WR)
            while piece := raw.recv(4096):
                reply += piece
        return reply


@settings(max_examples=150)
@given(st.booleans(), st.lists(BEFORE_LOGIN, max_size=3))
def test_nothing_but_the_password_logs_in(reader, caplog, starts_well, pieces):
    reply = reply_to(reader, START * starts_well + b"".join(pieces))
    assert b"R\0\0\0\x08\0\0\0\0" not in reply
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []


@pytest.mark.parametrize("data", [b"GET / HTTP/1.1\r\n\r\n", START + b"p\x7f\xff\xff\xff"])
def test_a_large_message_before_login_is_not_waited_for(reader, data):
    assert b"not a PostgreSQL start-up message" in reply_to(reader, data, hang_up=False)


def test_a_login_has_a_time_limit(reader, monkeypatch):
    monkeypatch.setattr(listener, "LOGIN_SECONDS", 0.05)
    assert reply_to(reader, b"", hang_up=False) == b""


def test_idle_sockets_keep_no_one_out(reader, monkeypatch):
    monkeypatch.setattr(listener, "MAX_LOGGING_IN", 1)
    with socket.create_connection(("127.0.0.1", reader.port)), connect(reader.port) as client:
        assert one(client, "SELECT 1") == 1


def test_a_cancel_request_needs_the_secret(reader, client):
    served = reader._clients[client.info.backend_pid]
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(one, client, "FROM dmsql.toy_wait('edges', 0.5)")
        wait_until(lambda: a_kernel_runs() or slow.done())
        reply_to(reader, packet(80877102, struct.pack("!ii", served.number, served.secret ^ 1)))
        assert slow.result() == 2
