"""A call reads its source in the caller's own query."""

from fractions import Fraction

import pytest

from dmsql.engine import parameters as p
from dmsql.engine.call import planned
from tests.support import refused, rows

POINTS = "SELECT * FROM (VALUES (1), (2), (6)) t(x)"


def offsets(con, source="t"):
    query = "SELECT \"offset\" FROM dmsql.toy_center(?, 'x')"
    return [offset for (offset,) in rows(con, query, [source])]


@pytest.mark.parametrize(
    ("statement", "source"),
    [
        (f"CREATE TEMP TABLE t AS {POINTS}", "t"),
        (f"BEGIN; CREATE TABLE t AS {POINTS}", "T"),
        (f"CREATE VIEW t AS {POINTS}", "t"),
        (f'CREATE SCHEMA "my.s"; CREATE TABLE "my.s".t AS {POINTS}', 'memory."my.s".t'),
        (f'CREATE TABLE "a.csv" AS {POINTS}', '"a.csv"'),
        (f"COPY ({POINTS}) TO 'my.points.csv'", "my.points.csv"),
        (f"COPY ({POINTS}) TO 'it''s.parquet'", "./it's.parquet"),
        (f"COPY ({POINTS}) TO 'a.json'", "*.json"),
    ],
)
def test_kinds_of_source(con, statement, source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.execute(statement)
    assert offsets(con, source) == [-2, -1, 3]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_data_frame_is_found_by_its_variable(con, library):
    frame = pytest.importorskip(library).DataFrame({"x": [1, 3]})  # noqa: F841
    assert con.sql("FROM dmsql.toy_center('frame', 'x')").fetchall() == [(1, -1), (3, 1)]


def test_a_cte_shadows_a_table(con):
    con.execute("CREATE TABLE t AS SELECT 'other' AS y")
    query = f"WITH t AS ({POINTS}) SELECT max(\"offset\") FROM dmsql.toy_center('t', 'x')"
    assert rows(con, query) == [(3,)]


def test_a_prepared_call_and_a_view_see_the_present_rows(con):
    call = "SELECT max(\"offset\") FROM dmsql.toy_center('t', 'x')"
    con.execute(f"CREATE TABLE t AS {POINTS}; PREPARE q AS {call}; CREATE VIEW v AS {call}")
    assert rows(con, "EXECUTE q") == [(3,)]
    con.execute("DELETE FROM t WHERE x = 1")
    assert rows(con, "EXECUTE q") == rows(con, "FROM v") == [(2,)]


def test_a_call_can_read_the_same_function_through_a_cte(con):
    query = f"""
        WITH t AS ({POINTS}), once AS (FROM dmsql.toy_center('t', 'x'))
        SELECT again_offset FROM dmsql.toy_center('once', 'offset', prefix := 'again_')"""
    assert rows(con, query) == [(-2,), (-1,), (3,)]


def test_bare_names_and_variables_work_as_arguments(con):
    con.execute(f"CREATE TABLE t AS {POINTS}; SET VARIABLE name = 'x'")
    assert len(rows(con, "FROM dmsql.toy_center(t, [x])")) == 3
    assert len(rows(con, "FROM dmsql.toy_center('t', getvariable('name'))")) == 3


def test_a_filter_outside_a_call_does_not_reach_its_input(con):
    con.execute(f"CREATE TABLE t AS {POINTS}")
    assert rows(con, "FROM dmsql.toy_center('t', 'x') WHERE x = 6") == [(6, 3)]


def test_a_filter_on_an_answer_does_not_hide_the_kernels_error(con):
    con.execute(f"CREATE TABLE totals AS {POINTS}; CREATE TABLE t AS SELECT 'word' AS x")
    refused(con, "FROM dmsql.toy_share('t', 'totals', 'x') WHERE share > 0", "must hold numbers")


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        ("\ufeffDay;X\r\n2024-01-03;1\r\n;\r\n\r\n2024-01-13;3\r\n", None),
        ("Sales\n\nday,x\n01/03/2024,1\n01/13/2024,3\n", None),
        ("day\tx\n03.01.2024\t1\n13.01.2024\t3\n", None),
        ("day,x\n01/03/2024,1\n01/04/2024,3\n", '"day" of .* 01/03/2024, which may be day first'),
        ("Sales,\nday,x\n2024-01-03,1\n", "first row must be the header"),
        ("day;x\n2024-01-03;1,5\n", "must hold numbers, but holds '1,5'"),
    ],
)
def test_a_csv_file_gives_its_clean_rows_or_names_the_cause(con, tmp_path, content, outcome):
    path = tmp_path / "sales.CSV"
    path.write_bytes(content.encode())
    query = f"SELECT day::VARCHAR, \"offset\" FROM dmsql.toy_center('{path}', 'x')"
    if outcome:
        refused(con, query, outcome)
    else:
        assert rows(con, query) == [("2024-01-03", -1), ("2024-01-13", 1)]


def test_a_csv_file_keeps_its_order(con, tmp_path):
    path = tmp_path / "long.csv"
    con.execute(f"COPY (SELECT range AS x FROM range(3000000)) TO '{path}'")
    found = con.sql(f"SELECT x FROM dmsql.toy_twice('{path}', 'x')").fetchnumpy()["x"]
    assert (found == range(3000000)).all()


def test_a_source_name_is_never_sql(con):
    refused(con, "FROM dmsql.toy_center('(SELECT 1 AS x)', 'x')", "does not exist")


def test_a_decimal_argument_arrives_as_written():
    text = '{"name": "toy_wait", "arguments": {"source": "t", "seconds": 0.07}}'
    assert planned(text).arguments["seconds"] == 0.07
    assert p.number("share", "", exact=True).check("0.07") == Fraction(7, 100)


@pytest.mark.parametrize(
    "value",
    [
        "i::VARCHAR",
        "i::HUGEINT * 10000000000000000000000",
        "(18446744073709551000::UBIGINT + i::UBIGINT)",
        "(i / 4)::DECIMAL(30, 2)",
        "i / 3",
        "DATE '2020-01-01' + i::INT",
        "TIMESTAMPTZ '2020-01-01' + to_hours(i)",
        "to_days(i::INT)",
        "i::VARCHAR::BLOB",
        "[i, i]",
        "{'a': i % 2, 'b': i::VARCHAR}",
        "(['c', 'b', 'a', 'd'][i + 1])::ENUM('c', 'b', 'a', 'd')",
    ],
)
def test_keys_of_every_type_come_back_as_they_were(con, value):
    con.execute(f"CREATE TABLE e AS SELECT {value} AS a, a AS b FROM range(4) t(i), range(3)")
    con.execute("INSERT INTO e VALUES (NULL, NULL)")
    found = "FROM dmsql.toy_degree('e', 'a', 'b')"
    expected = "SELECT a, 2 * count(*) FROM e WHERE a IS NOT NULL GROUP BY a ORDER BY a"
    as_text = "SELECT typeof(#1), #1::VARCHAR, #2 FROM ({})"
    assert rows(con, as_text.format(found)) == rows(con, as_text.format(expected))


def test_work_past_the_memory_limit_is_refused(con):
    con.execute("CREATE TABLE t AS SELECT range::DOUBLE AS x FROM range(20000000)")
    con.execute("SET memory_limit = '100MB'")
    refused(con, "FROM dmsql.toy_center('t', 'x')", "memory_limit")


@pytest.mark.parametrize(
    "call", ["dmsql.knn_join('t', 'id', 'v')", "dmsql.tokenize('t', 'id', 's')"]
)
def test_a_call_in_a_correlated_subquery_is_refused_with_a_way_out(con, call):
    con.execute("CREATE TABLE t AS SELECT i AS id, [i, 1] AS v, 'w' AS s FROM range(3) r(i)")
    query = "SELECT i FROM range(5) r(i) WHERE EXISTS (FROM {} WHERE id = i) ORDER BY i"
    refused(con, query.format(call), "correlated subquery.*into a CTE")
    assert rows(con, f"WITH c AS (FROM {call}) {query.format('c')}") == [(0,), (1,), (2,)]
