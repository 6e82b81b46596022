import duckdb
import pytest

import dmsql
from tests.support import refused, rows, run_python

EDGES = "CREATE TABLE e AS SELECT range AS a, 0 AS b FROM range(1, 4)"
DEGREES = "SELECT max(degree) FROM dmsql.toy_degree('e', 'a', 'b')"


def test_connect_gives_a_real_connection_and_takes_duckdbs_arguments():
    with dmsql.connect(":memory:", config={"threads": 1}) as con:
        assert type(con) is duckdb.DuckDBPyConnection
        assert rows(con, "SELECT current_setting('threads')") == [(1,)]


def test_registering_again_does_nothing_and_cursors_see_the_functions(con):
    dmsql.register(dmsql.register(con).cursor())
    con.execute(EDGES)
    assert rows(con.cursor(), DEGREES) == [(3,)]


def test_registering_after_a_detach_puts_the_functions_back(con):
    con.execute(f"{EDGES}; DETACH dmsql")
    assert rows(dmsql.register(con), DEGREES) == [(3,)]


def test_registering_inside_a_transaction_keeps_its_rows():
    with duckdb.connect() as con:
        con.execute(f"BEGIN; {EDGES}")
        dmsql.register(con)
        con.execute("COMMIT")
        assert rows(con, DEGREES) == [(3,)]


def test_the_users_file_is_never_written_and_opens_in_plain_duckdb(tmp_path):
    path = tmp_path / "shop.duckdb"
    with dmsql.connect(path) as con:
        con.execute(f"{EDGES}; CREATE TABLE kept AS {DEGREES}; CREATE VIEW mined AS {DEGREES}")
    before = path.read_bytes()
    with dmsql.connect(path, read_only=True) as con:
        assert rows(con, "FROM mined") == [(3,)]
    assert path.read_bytes() == before
    with duckdb.connect(path) as plain:
        assert rows(plain, "FROM kept") == [(3,)]
        assert rows(plain, "FROM duckdb_functions() WHERE NOT internal") == []


def test_a_locked_down_database_takes_the_functions():
    settings = {"enable_external_access": False, "lock_configuration": True}
    with dmsql.connect(config=settings) as con:
        con.execute(EDGES)
        assert rows(con, DEGREES) == [(3,)]
        refused(con, "FROM dmsql.toy_degree('e.csv', 'a', 'b')", "disabled|Permission")


def test_a_database_or_schema_named_dmsql_is_refused(tmp_path):
    with pytest.raises(duckdb.CatalogException, match="rename its file"):
        dmsql.connect(tmp_path / "DMSQL.duckdb")
    with duckdb.connect() as con:
        con.execute("CREATE SCHEMA dmsql")
        with pytest.raises(duckdb.CatalogException, match="rename the schema"):
            dmsql.register(con)


def test_functions_outlive_the_connection_that_registered_them(tmp_path):
    script = f"""
        import gc, duckdb, dmsql, tests.engine.toys
        first = dmsql.connect({str(tmp_path / "shop.duckdb")!r})
        second = duckdb.connect({str(tmp_path / "shop.duckdb")!r})
        first.close()
        del first
        gc.collect()
        print(second.execute("{EDGES}; FROM dmsql.toy_wait('e')").fetchall())"""
    assert run_python(script) == "[(3.0,)]\n"


def test_duckdb_lists_each_function_with_its_summary(con):
    listed = "SELECT comment FROM duckdb_functions() WHERE function_name = 'toy_wait'"
    assert rows(con, listed) == [("Reduce: take a while, in blocks.",)]


def test_the_module_follows_pep_249(con):
    assert (dmsql.apilevel, dmsql.paramstyle) == ("2.0", "qmark")
    assert issubclass(dmsql.InterfaceError, dmsql.Error)
    cursor = con.cursor()
    cursor.execute("CREATE TABLE e (a TEXT, b TEXT, day DATE)")
    cursor.executemany("INSERT INTO e VALUES (?, 'z', ?)", [("x", dmsql.Date(2020, 1, 2))])
    cursor.execute("FROM dmsql.toy_degree(?, ?, ?)", ["e", "a", "b"])
    assert [column[:2] for column in cursor.description] == [
        ("node", dmsql.STRING),
        ("degree", dmsql.NUMBER),
    ]
    assert (cursor.fetchone(), cursor.fetchmany(5)) == (("x", 1), [("z", 1)])
    with pytest.raises(dmsql.ProgrammingError, match="seconds must be"):
        cursor.execute("FROM dmsql.toy_wait('e', seconds := ?)", [-1])
