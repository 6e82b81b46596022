"""Statements, transactions, cursors and errors, through psycopg."""

import time
from datetime import date, datetime

import psycopg
import pytest
from psycopg import errors

from dmsql.server import rows
from tests.server.serving import connect, one, wait_until


def ids(client):
    return [number for (number,) in client.execute("SELECT id FROM t ORDER BY id")]


def test_a_mining_call_takes_parameters(client):
    sql = "FROM dmsql.toy_degree(%s, %s, %s, max_rows := %s) ORDER BY node"
    found = client.execute(sql, ["edges", "src", "dst", 10]).fetchall()
    assert found == [("a", 2), ("b", 1), ("c", 1)]
    sql = """WITH p AS (SELECT 1 AS x, 2 AS y) SELECT "offset" FROM dmsql.toy_center('p', %s)"""
    assert one(client, sql, [["x", "y"]]) == 0


def test_statements_reach_duckdb_as_written(client):
    cursor = client.execute("SELECT ';' AS a; /* ; */ FROM range(1) SELECT 7 / 2, $$;'$$; -- end")
    assert cursor.fetchall() == [(";",)]
    assert cursor.nextset()
    assert cursor.fetchall() == [(3.5, ";'")]
    assert client.execute("-- nothing").pgresult.status == psycopg.pq.ExecStatus.EMPTY_QUERY


@pytest.mark.parametrize("prepare", [False, True])
@pytest.mark.parametrize(
    ("sql", "first"),
    [
        ("PIVOT edges ON dst", ("a", 1, 1)),
        ("SHOW TABLES", ("customers",)),
        ("CALL range(1)", (0,)),
        ("PRAGMA table_info('edges')", (0, "src", "VARCHAR", False, None, False)),
        ("SELECT 1 AS a, 2 AS a", (1, 2)),
        ("WITH t AS (SELECT 1 AS update) SELECT (update), 2 AS delete FROM t", (1, 2)),
        ("SELECT 7 / 2 AS version, [1, 2][-1]", (3.5, 2)),
        ("SELECT TO_DATE('02.01.2026', 'DD.MM.YYYY') AS day", (date(2026, 1, 2),)),
        (
            "SELECT TO_TIMESTAMP('2026-01-02 13:04:05.000006', 'YYYY-MM-DD HH24:MI:SS.US')",
            (datetime(2026, 1, 2, 13, 4, 5, 6),),
        ),
        ("SHOW server_version_num", ("140000",)),
        ("SHOW TRANSACTION ISOLATION LEVEL", ("repeatable read",)),
    ],
)
def test_other_statements_with_rows(client, sql, first, prepare):
    assert client.execute(sql, prepare=prepare).fetchone() == first


def test_tags_count_rows(editor):
    for sql, tag in [
        ("INSERT INTO t VALUES (1, 'a'), (2, 'b')", "INSERT 0 2"),
        ("WITH n AS (SELECT 3) INSERT INTO t (id) FROM n", "INSERT 0 1"),
        ("UPDATE t SET note = 'c' WHERE id > 1", "UPDATE 2"),
        ("DELETE FROM t WHERE id = 1 RETURNING id", "DELETE 1"),
        ("FROM t", "SELECT 2"),
        ("CREATE OR REPLACE TEMP VIEW v AS FROM t", "CREATE VIEW"),
        ("SET VARIABLE x = 1", "SET"),
        ("EXPLAIN FROM t", "EXPLAIN"),
        ("CHECKPOINT", "CHECKPOINT"),
    ]:
        assert editor.execute(sql).statusmessage == tag


def test_returning_writes_once(editor):
    assert one(editor, "INSERT INTO t (id) VALUES (%s) RETURNING id + 1", [1]) == 2
    sql = "WITH new AS (INSERT INTO t (id) VALUES (%s) RETURNING *) SELECT id FROM new"
    assert one(editor, sql, [5]) == 5
    assert ids(editor) == [1, 5]


def test_a_transaction_is_private_until_it_commits(writer, editor):
    with connect(writer.port, autocommit=False) as other:
        other.execute("INSERT INTO t (id) VALUES (1)")
        assert (ids(other), ids(editor)) == ([1], [])
        assert one(other, "FROM dmsql.toy_wait('t')") == 1
        other.rollback()
        other.execute("INSERT INTO t (id) VALUES (2)")
        other.commit()
        other.execute("INSERT INTO t (id) VALUES (3)")
        other.close()
    assert ids(editor) == [2]


def test_after_an_error_a_transaction_only_rolls_back(editor):
    editor.execute("BEGIN; INSERT INTO t (id) VALUES (1)")
    with pytest.raises(errors.UndefinedTable, match="missing"):
        editor.execute("FROM missing")
    with pytest.raises(errors.InFailedSqlTransaction, match="aborted"):
        editor.execute("SELECT 1")
    assert editor.execute("COMMIT").statusmessage == "ROLLBACK"
    assert ids(editor) == []


def test_one_message_or_pipeline_is_one_transaction(editor):
    with pytest.raises(errors.UniqueViolation, match='duplicate key "1"'):
        editor.execute("INSERT INTO t (id) VALUES (1); INSERT INTO t (id) VALUES (1)")
    with pytest.raises(errors.UniqueViolation, match='duplicate key "2"'):
        editor.cursor().executemany("INSERT INTO t (id) VALUES (%s)", [[2], [3], [2], [4]])
    assert ids(editor) == []


def test_a_conflict_can_be_retried(writer, editor):
    editor.execute("INSERT INTO t VALUES (1, 'a')")
    with connect(writer.port, autocommit=False) as other:
        other.execute("UPDATE t SET note = 'b'")
        with pytest.raises(errors.SerializationFailure, match=r"(?i)conflict"):
            editor.execute("UPDATE t SET note = 'c'")


def test_a_commit_that_fails_says_so(writer, editor):
    with connect(writer.port, autocommit=False) as other:
        other.execute("INSERT INTO t VALUES (1, 'late')")
        editor.execute("INSERT INTO t VALUES (1, 'first')")
        with pytest.raises(errors.UniqueViolation, match="Failed to commit"):
            other.commit()
        assert one(other, "SELECT note FROM t") == "first"


def test_a_savepoint_undoes_all_writes_or_none(editor):
    editor.execute("BEGIN; SAVEPOINT a; INSERT INTO t (id) VALUES (1); ROLLBACK TO a")
    editor.execute("INSERT INTO t (id) VALUES (2); SAVEPOINT b")
    with pytest.raises(errors.UndefinedTable, match="missing"):
        editor.execute("FROM missing")
    editor.execute("ROLLBACK TO SAVEPOINT b")
    assert ids(editor) == [2]
    with pytest.raises(errors.FeatureNotSupported, match="can't undo part"):
        editor.execute("INSERT INTO t (id) VALUES (3); ROLLBACK TO b")
    assert editor.execute("COMMIT").statusmessage == "ROLLBACK"
    assert ids(editor) == []


@pytest.mark.parametrize(
    "start",
    [
        "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY",
        "BEGIN; SET TRANSACTION READ ONLY",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
    ],
)
def test_a_client_can_make_itself_read_only(editor, start):
    editor.execute(start)
    with pytest.raises(errors.ReadOnlySqlTransaction, match="read-only"):
        editor.execute("INSERT INTO t (id) VALUES (1)")


def test_settings_follow_the_transaction(client):
    client.execute("SET TimeZone = 'Europe/Paris'")
    client.execute("BEGIN; SET TimeZone = 'Asia/Tokyo'; ROLLBACK")
    client.execute("BEGIN; SET LOCAL TimeZone = 'Asia/Tokyo'; COMMIT")
    assert client.info.parameter_status("TimeZone") == "Europe/Paris"
    assert one(client, "SELECT current_setting('TimeZone') FROM range(1)") == "Europe/Paris"


def test_the_search_path_skips_missing_schemas(reader):
    with connect(reader.port, options="-c search_path=public,archive") as client:
        assert one(client, 'SELECT count(*) FROM "Old Orders"') == 0


def test_discard_all_leaves_nothing(client):
    client.execute("""
        CREATE TEMP TABLE mine (a INTEGER); CREATE TEMP MACRO m() AS 1; SET VARIABLE v = 1;
        SET application_name = 'Mine'""")
    client.execute("DISCARD ALL")
    assert one(client, "SELECT count(*) FROM duckdb_tables() WHERE temporary") == 0
    assert one(client, "SELECT getvariable('v')") is None
    assert one(client, "SHOW application_name") == ""


@pytest.mark.parametrize("hold", [False, True])
def test_another_query_does_not_cut_a_cursor_short(client, hold):
    with client.transaction(), client.cursor("c", withhold=hold) as cursor:
        cursor.execute("FROM range(%s)", [30_000])
        found = cursor.fetchmany(10_000)
        assert one(client, "SELECT 42") == 42
        cursor.scroll(5)
        found += cursor.fetchall()
    assert found == [(number,) for number in range(30_000) if not 10_000 <= number < 10_005]


def test_only_a_held_cursor_outlives_its_transaction(client):
    client.execute("""
        BEGIN; DECLARE a CURSOR FOR FROM range(3); DECLARE b CURSOR WITH HOLD FOR FROM range(3);
        COMMIT""")
    with pytest.raises(errors.InvalidCursorName, match='"a" does not exist'):
        client.execute("FETCH a")
    assert client.execute("FETCH ALL FROM b").fetchall() == [(0,), (1,), (2,)]


def test_a_result_is_streamed(client):
    with client.transaction():
        client.execute(f"DECLARE c CURSOR FOR FROM range({10**15})")
        assert client.execute("FETCH 2 FROM c").fetchall() == [(0,), (1,)]


def test_a_client_that_does_not_read_holds_its_result_back(reader, client):
    transport = reader._clients[client.info.backend_pid]._stream.writer.transport
    client.pgconn.send_query(f"FROM range({10**15})".encode())
    wait_until(transport.get_write_buffer_size)
    time.sleep(0.5)
    assert transport.get_write_buffer_size() < 4 * 2**20
    client.close()


def test_spooling_has_a_limit(client, monkeypatch):
    monkeypatch.setattr(rows, "MAX_SPOOL_BYTES", 2**20)
    client.execute(f"BEGIN; DECLARE c CURSOR FOR FROM range({10**15})")
    with pytest.raises(errors.ProgramLimitExceeded, match="unfinished result"):
        client.execute("SELECT 1")


@pytest.mark.parametrize(
    ("sql", "code", "message"),
    [
        ("SELECT FROM FROM", "42601", "syntax error"),
        ("SELECT missing FROM edges", "42703", "missing"),
        ("SELECT missing()", "42883", "missing"),
        ("SELECT 'x'::INTEGER", "22P02", "convert"),
        ("SELECT 2147483647 + range::INTEGER FROM range(2)", "22003", "Overflow"),
        ("SELECT if(range < 500000, 1, error('late')) FROM range(600000)", "22023", "^late"),
        ("FROM dmsql.toy_wait('edges', seconds := -1)", "22023", "seconds must be"),
        ("SELECT $1", "42P02", "no parameter"),
        ("BEGIN ISOLATION LEVEL SERIALIZABLE", "0A000", "REPEATABLE READ"),
        ("SET TimeZone = 'Mars/Olympus'", "22023", "unknown time zone"),
        ("SET client_encoding = 'LATIN1'", "0A000", "only be UTF8"),
        ("COPY edges TO STDOUT", "0A000", "COPY to or from the client"),
        ("FETCH BACKWARD 1 FROM c", "0A000", "only move forward"),
    ],
)
def test_errors_have_a_code_and_leave_the_session_usable(client, sql, code, message):
    with pytest.raises(psycopg.Error, match=message) as caught:
        client.execute(sql)
    assert caught.value.sqlstate == code
    assert one(client, "SELECT 1") == 1
