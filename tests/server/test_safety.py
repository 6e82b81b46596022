"""Each safe default. The files and listeners that the guards are aimed at are made here."""

import socket

import duckdb
import psycopg
import pytest
import trustme
from psycopg import errors

import dmsql
from dmsql.server import Options, tokens
from dmsql_udfs.errors import InputError
from tests.server.serving import PASSWORD, connect, make_shop, one, serve, wait_until


def forbidden(client, sql, message):
    with pytest.raises(errors.InsufficientPrivilege, match=message):
        client.execute(sql)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a private file, and a shared folder with the database and a link to that file."""
    folder = tmp_path_factory.mktemp("files")
    (folder / "shared").mkdir()
    (folder / "private.csv").write_text("a\n1\n")
    (folder / "shared" / "public.csv").write_text("a\n2\n")
    (folder / "shared" / "link.csv").symlink_to(folder / "private.csv")
    return folder


@pytest.fixture(scope="module")
def with_files(folder):
    path = make_shop(folder / "shared" / "shop.duckdb")
    with serve(path, write=True, allow_dirs=[folder / "shared"]) as server:  # noqa: SIM117
        with connect(server.port) as client:
            yield client


def test_only_loopback_is_listened_on(reader):
    assert Options(password="p").host == "127.0.0.1"
    assert [s.getsockname()[0] for s in reader._listener.sockets] == ["127.0.0.1"]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_another_host_needs_tls(host):
    with pytest.raises(InputError, match="needs TLS"):
        Options(password="p", host=host)


def test_with_a_certificate_tls_is_required(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    with serve(":memory:", write=True, tls_cert=tmp_path / "server.pem") as server:
        with connect(server.port, sslmode="verify-full", sslrootcert=tmp_path / "ca.pem") as client:
            assert client.pgconn.ssl_in_use
            assert len(client.execute("FROM range(100000)").fetchall()) == 100_000
        with pytest.raises(psycopg.OperationalError, match="requires TLS"):
            connect(server.port, sslmode="disable")
        with socket.create_connection(("127.0.0.1", server.port)) as raw:
            raw.sendall(bytes.fromhex("0000000804d2162f") + b"sent in the clear")
            assert b"unencrypted data" in raw.recv(200)
    with pytest.raises(InputError, match="PEM certificate and key"):
        serve(":memory:", write=True, tls_cert=tmp_path / "ca.pem")


@pytest.mark.parametrize(
    ("user", "password", "message"),
    [
        ("dmsql", "wrong", "authentication failed"),
        ("dmsql", "", "no password supplied"),
        ("postgres", PASSWORD, "the only user is dmsql"),
    ],
)
def test_the_user_and_password_must_match(reader, user, password, message):
    with pytest.raises(psycopg.OperationalError, match=message):
        connect(reader.port, user=user, password=password)


def test_any_password_but_the_empty_one_works():
    with pytest.raises(InputError, match="must not be empty"):
        Options(password="")
    password = "ﬁn e\u0301té"  # which SASLprep changes
    with serve(":memory:", write=True, password=password) as server:
        connect(server.port, password=password).close()


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO edges VALUES ('x', 'y')",
        "BEGIN READ WRITE; DROP TABLE edges",
        "SET default_transaction_read_only = off; CREATE TABLE made (a INTEGER)",
        "WITH gone AS (DELETE FROM edges RETURNING *) FROM gone",
        "EXPLAIN ANALYZE DELETE FROM edges",
    ],
)
def test_it_is_read_only(client, sql):
    with pytest.raises(errors.ReadOnlySqlTransaction, match="--write"):
        client.execute(sql)


def test_temporary_tables_are_allowed_and_private(reader, client):
    client.execute("CREATE TEMP TABLE mine AS FROM degrees; SET VARIABLE secret = 1")
    assert one(client, "SELECT count(*) FROM mine") == 3
    with connect(reader.port) as other:
        assert one(other, "SELECT getvariable('secret')") is None
        assert one(other, "SELECT count(*) FROM pg_class WHERE relname = 'mine'") == 0
        with pytest.raises(errors.UndefinedTable, match="mine"):
            other.execute("FROM mine")


READS = [
    "FROM read_csv('{}')",
    "FROM read_blob('{}')",
    "FROM '{}'",
    "FROM dmsql.toy_twice('{}', 'a')",
    "FROM dmsql.read_baskets('{}')",
    "FROM dmsql.read_raster('{}')",
]


@pytest.mark.parametrize("sql", READS)
def test_no_file_can_be_read(client, editor, with_files, folder, sql):
    for connection in (client, editor, with_files):
        for path in ("private.csv", "shared/../private.csv", "shared/link.csv"):
            forbidden(connection, sql.format(folder / path), "disabled by configuration")


def test_files_in_an_allowed_folder_can_be_used(with_files, folder):
    shared = folder / "shared"
    assert one(with_files, f"SELECT twice FROM dmsql.toy_twice('{shared}/public.csv', 'a')") == 4
    with_files.execute(f"COPY (SELECT 5 AS a) TO '{shared}/new.csv' (HEADER)")
    assert (shared / "new.csv").read_text() == "a\n5\n"


def test_no_other_file_can_be_written(client, editor, with_files, folder):
    forbidden(client, f"COPY edges TO '{folder}/new.csv'", "needs a server started with --write")
    forbidden(editor, f"COPY edges TO '{folder}/new.csv'", "not under an --allow-dir")
    for sql, message in [
        ("COPY edges TO '{}/link.csv'", "not under an --allow-dir"),
        ("COPY edges TO '{}' (PARTITION_BY src, OVERWRITE)", "not under an --allow-dir"),
        ("COPY edges TO '{}/shop.duckdb' (FORMAT csv)", "destroy the database"),
        ("EXPLAIN ANALYZE COPY edges TO '{}/shop.duckdb.wal'", "destroy the database"),
        ("EXPLAIN (ANALYZE) COPY edges TO '{}/shop.duckdb.wal'", "destroy the database"),
        ("COPY edges TO ('{}/shop' || '.duckdb')", "write COPY TO as"),
        ("EXPORT DATABASE '{}/copy'", "EXPORT is not allowed"),
    ]:
        forbidden(with_files, sql.format(folder / "shared"), message)
    assert (folder / "private.csv").read_text() == "a\n1\n"


def test_a_read_only_server_writes_no_file_in_an_allowed_folder(tmp_path):
    path = make_shop(tmp_path / "shop.duckdb")
    with serve(path, allow_dirs=[tmp_path]) as server, connect(server.port) as client:
        forbidden(client, f"COPY edges TO '{tmp_path}/new.csv'", "--write")


def test_sql_cannot_reach_the_network(client, with_files):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        for connection in (client, with_files):
            for sql in READS:
                with pytest.raises(psycopg.Error, match=r"disabled by configuration|httpfs"):
                    connection.execute(sql.format(f"{url}/a.csv"))
            forbidden(connection, f"INSTALL made_up FROM '{url}'", "INSTALL is not allowed")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_sql_cannot_reach_pythons_variables(client):
    assert one(client, "SELECT current_setting('python_enable_replacements')") is False
    with pytest.raises(errors.UndefinedTable, match="values"):
        client.execute('FROM "values"')


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SET enable_external_access = true", "can't be set"),
        ("RESET lock_configuration", "can't be set"),
        ("SET threads = 1", "can't be set"),
        ("SET GLOBAL TimeZone = 'Asia/Tokyo'", "SET is not allowed"),
        ("EXPLAIN ANALYZE SET GLOBAL TimeZone = 'Asia/Tokyo'", "SET is not allowed"),
        ("PRAGMA TimeZone = 'Asia/Tokyo'", "PRAGMA timezone is not allowed"),
        ("CALL enable_logging()", "has been locked"),
        ("ATTACH ':memory:' AS other", "ATTACH is not allowed"),
        ("/* ; */ DETACH dmsql", "DETACH is not allowed"),
        ("LOAD json", "LOAD is not allowed"),
        ("CREATE OR REPLACE SECRET s (TYPE http)", "CREATE SECRET is not allowed"),
        ("FROM duckdb_live_query_metrics()", "metrics is not allowed"),
        ("""SELECT "__DMSQL_cached"([1, 2, 3], 'hash')""", "__dmsql_cached is not allowed"),
        ("FROM query('SELECT ' || '1')", "function query is not allowed"),
        ("CREATE SCHEMA dmsql", "schema named dmsql"),
        ("CREATE MACRO to_json(a) AS 1", "hides the built-in"),
        ("EXPLAIN ANALYZE CREATE OR REPLACE TEMP MACRO list(a) AS 1", "hides the built-in"),
        ("CALL add_grammar_extension('x')", "grammar_extension is not allowed"),
    ],
)
def test_what_others_share_cannot_be_changed_or_seen(editor, sql, message):
    forbidden(editor, sql, message)
    assert one(editor, "SELECT sum(degree) FROM degrees") == 4


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE OR REPLACE MACRO dmsql.toy_degree(a, b, c) AS TABLE SELECT 1",
        "DROP MACRO TABLE dmsql.toy_degree",
        "CREATE TABLE dmsql.main.t (a INTEGER)",
        "DROP SCHEMA dmsql.postgres CASCADE",
    ],
)
def test_the_dmsql_functions_cannot_be_changed(editor, sql):
    with pytest.raises(errors.ReadOnlySqlTransaction, match='"dmsql"'):
        editor.execute(sql)


def test_sql_text_in_an_argument_is_checked_too(client):
    measure = "max((SELECT count(*) FROM duckdb_live_query_metrics()))"
    with pytest.raises(psycopg.DataError, match="metrics is not allowed"):
        client.execute("FROM dmsql.cube('edges', ['src'], %s)", [[measure]])
    assert one(client, "SELECT max(n) FROM dmsql.cube('edges', ['src'], ['count(*) AS n'])") == 2


def test_settings_at_login_are_checked_too(reader):
    with pytest.raises(psycopg.OperationalError, match="threads can't be set"):
        connect(reader.port, options="-c threads=1")


def test_no_session_spills_where_another_could_read(editor):
    assert one(editor, "SELECT current_setting('temp_directory')") == ""
    assert one(editor, "SELECT current_setting('allowed_directories')") == []


def test_sql_text_has_limits(client, monkeypatch):
    with pytest.raises(errors.ProgramLimitExceeded, match="limit of 16 MB"):
        client.execute("(" * 17 * 2**20)
    monkeypatch.setattr(tokens, "MAX_TOKENS", 1000)
    with pytest.raises(errors.ProgramLimitExceeded, match="limit of 1,000 tokens"):
        client.execute("SELECT 1" + ", 1" * 500)


def test_memory_has_a_limit():
    with serve(":memory:", write=True, memory_limit="40MB") as server, connect(server.port) as c:
        with pytest.raises(errors.OutOfMemory, match="--memory-limit"):
            c.execute(f"SELECT count(DISTINCT range) FROM range({10**10})")
        assert one(c, "SELECT 1") == 1
    with pytest.raises(duckdb.Error, match=r"(?i)memory"):
        serve(":memory:", write=True, memory_limit="plenty")


def test_connections_and_messages_have_limits():
    with serve(":memory:", write=True, max_connections=1, max_message_bytes=2**20) as server:
        with connect(server.port) as client:
            with pytest.raises(psycopg.OperationalError, match="the limit is 1"):
                connect(server.port)
            with pytest.raises(errors.ProgramLimitExceeded, match="limit of 1 MB"):
                client.execute("SELECT %s", ["x" * 3 * 2**20])
            assert one(client, "SELECT length(%s)", ["x" * 2**19]) == 2**19
        wait_until(lambda: not server._clients)
        connect(server.port).close()


def test_a_database_with_unguarded_functions_is_not_served(tmp_path):
    with dmsql.connect(tmp_path / "open.duckdb"), pytest.raises(InputError, match="close it first"):
        serve(tmp_path / "open.duckdb", write=True)
