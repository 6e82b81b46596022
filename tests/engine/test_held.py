"""A column of vectors goes to its kernel in batches, and must act as separate columns do."""

import time

import duckdb
import pytest

import dmsql
from dmsql.engine import pins
from tests.support import refused, rows

VECTORS = """
    CREATE TABLE t AS
    SELECT i, hash(i) % 3 AS part, x, y, CASE WHEN x IS NOT NULL THEN [x, y]::{} END AS v
    FROM (
        SELECT i, CASE WHEN i NOT BETWEEN 4000 AND 9000 AND i % 1001 > 0 THEN i END AS x,
            CASE WHEN i % 777 > 0 THEN i % 13 END AS y
        FROM range(300000) r(i))"""
FAILING = """
    WITH s AS (SELECT CASE WHEN i < 250000 THEN v ELSE error('halfway') END AS v FROM t)
    FROM dmsql.pca_loadings('s', 'v')"""


def held_bytes():
    return sum(each.size for each in pins._by_session.values())


@pytest.fixture(autouse=True)
def no_earlier_pins():
    pins._by_session.clear()


@pytest.mark.parametrize("kind", ["DOUBLE[]", "FLOAT[2]"])
@pytest.mark.parametrize("more", ["", ", partition_by := 'part'", ", fit_on := 'few'"])
def test_each_row_keeps_its_own_vector(con, kind, more):
    con.execute(VECTORS.format(kind) + "; CREATE VIEW few AS FROM t WHERE i % 97 = 0")
    vectors, columns = (
        con.sql(f"SELECT i, \"offset\" FROM dmsql.toy_center('t', {named}{more})").to_arrow_table()
        for named in ("'v'", "['x', 'y']")
    )
    assert vectors.equals(columns)
    assert 5000 < vectors["offset"].null_count < 6000
    assert held_bytes() == 0


def test_lengths_must_agree_between_batches(con):
    con.execute("CREATE TABLE t AS SELECT range(2 + i // 2048) AS v FROM range(4096) r(i)")
    refused(con, "FROM dmsql.toy_center('t', 'v')", '"v" holds vectors of lengths 2 and 3')


def test_vectors_past_the_memory_limit_are_refused_as_they_arrive(con):
    con.execute("""
        SET threads = 1; SET memory_limit = '40MB';
        CREATE VIEW t AS SELECT [i, i, i, i] AS v FROM range(1000000000000) r(i)""")
    refused(con, "FROM dmsql.pca_loadings('t', 'v')", "pca_loadings.*don't fit memory_limit")
    assert held_bytes() == 0


@pytest.mark.parametrize("then", ["another call", "cancel", "a lack of room"])
def test_what_a_failed_query_held_is_let_go(con, then, monkeypatch):
    con.execute(VECTORS.format("DOUBLE[]") + "; SET threads = 1")
    cancel = dmsql.canceller(con)
    with pytest.raises(duckdb.Error, match="halfway"):
        rows(con, FAILING)
    assert held_bytes() > 4_000_000
    if then == "cancel":
        cancel()
    elif then == "another call":
        rows(con, "FROM dmsql.pca_loadings('t', ['x', 'y'])")
    else:
        later = time.monotonic() + 100
        monkeypatch.setattr(pins.time, "monotonic", lambda: later)
        with dmsql.connect(config={"memory_limit": "4MB", "threads": 1}) as other:
            rows(other, "WITH s AS (SELECT [1, 2] AS v) FROM dmsql.pca_loadings('s', 'v')")
    assert held_bytes() == 0
