"""Every stored format still opens. The files beside this one are never written again.

Each is `COPY (FROM dmsql.<builder>(…)) TO '<builder>_<version>.parquet'`.
"""

import math
from pathlib import Path

import pytest

from dmsql.engine import manual
from dmsql.functions import load_functions
from tests.prediction.tables import METHODS, predicted
from tests.support import assert_same, rows

FOLDER = Path(__file__).parent
FACTS = "SELECT 'r' || i % 2 AS region, 'c' || i % 6 AS city, i * 0.5 AS x FROM range(60) t(i)"
MEASURES = ["sum(x)", "max(x)", "avg(x)", "stddev_samp(x)", "corr(x, x * x)", "median(x)"]
DOCUMENTS = """
    FROM (VALUES ('a', 'red foxes hunt'), ('b', 'the owl hunts a red hen'), ('c', '京都 café'))
        t(id, body)"""
WAVES = """
    SELECT 's' || s AS series, DATE '2020-01-01' + t::INTEGER AS day, (t * t + s) % 17 AS value
    FROM range(3) a(s), range(40) b(t)"""
BUILDERS = [
    function
    for function in load_functions().values()
    if "seal" in [column.name for column in function.output] and "toy" not in function.name
]


def load(con, file, made_by=None):
    """Make the table `stored`. A file with several builds tells them apart in `made_by`."""
    only = f"WHERE made_by = '{made_by}'" if made_by else ""
    con.execute(f"CREATE TABLE stored AS FROM read_parquet(?) {only}", [str(FOLDER / file)])


@pytest.mark.parametrize("builder", BUILDERS, ids=lambda function: function.name)
def test_the_version_that_is_written_now_has_a_file(con, builder):
    for statement in manual.setup_sql(builder.example):
        con.execute(statement)
    ((tag,),) = rows(con, f"SELECT DISTINCT format FROM ({manual.call_sql(builder)})")
    assert (FOLDER / f"{tag.removeprefix('dmsql.').replace('/', '_')}.parquet").exists()


@pytest.mark.parametrize("dimension", ["region", "city"])
def test_cube_1(con, dimension):
    load(con, "cube_build_1.parquet")
    assert_same(
        rows(con, "FROM dmsql.cube_query('stored', ?, ?)", [dimension, MEASURES]),
        rows(con, f"SELECT {dimension}, {', '.join(MEASURES)} FROM ({FACTS}) GROUP BY ALL"),
    )


@pytest.mark.parametrize("method", METHODS)
def test_model_1(con, method):
    """Each model learned y = (x > 10)."""
    load(con, "train_1.parquet", method)
    con.execute("ALTER TABLE stored RENAME TO model")
    con.execute("CREATE TABLE t AS FROM (VALUES (2, 'low', 'fox'), (18, 'high', 'owl')) t(x, c, w)")
    assert [round(value) for value in predicted(con, "t")] == [0, 1]


def test_ptrees_1(con):
    load(con, "ptree_build_1.parquet")
    cells = [(x, y, None if x - 2 * y == 7 else x - 2 * y) for x in range(70) for y in range(40)]
    assert rows(con, "FROM dmsql.ptree_restore('stored', 'a') ORDER BY x, y") == cells
    negative = sum(x < 2 * y for x, y, _ in cells)
    assert rows(con, "SELECT count FROM dmsql.ptree_count('stored', 'a < 0')") == [(negative,)]


def test_series_index_1(con):
    load(con, "series_index_1.parquet")
    con.execute(f"CREATE TABLE waves AS {WAVES}")
    query = [t * t % 17 for t in range(10)]
    found = rows(con, "FROM dmsql.series_search('stored', ?, 1)", [query])
    scanned = """
        FROM dmsql.subsequence_search('waves', 'day', 'value', ?, NULL, 1,
            partition_by := 'series')"""
    assert found
    assert sorted(row[:3] for row in found) == sorted(r[:3] for r in rows(con, scanned, [query]))


@pytest.mark.parametrize("kind", ["inverted", "signature", "lsi"])
def test_text_index_1(con, kind):
    load(con, "text_index_1.parquet", kind)
    con.execute(f"CREATE TABLE documents AS {DOCUMENTS}")
    model = "lsi" if kind == "lsi" else "bm25"
    for query in ["hunting fox", "京都"]:
        best = "SELECT id, score FROM dmsql.{} WHERE score > 0.001"
        expected = rows(con, best.format(f"search('documents', 'body', ?, 3, '{model}')"), [query])
        assert expected
        found = rows(con, best.format("text_search('stored', ?)"), [query])
        assert_same(found, expected, tolerance=1e-5)
    refresh = "FROM dmsql.text_index('documents', 'id', 'body', refresh := 'stored')"
    assert rows(con, refresh) == []


def test_vector_index_1(con):
    load(con, "vector_index_1.parquet")
    found = rows(con, "FROM dmsql.vector_search('stored', [599, 3], 2)")
    assert found == [("p599", 3, 1), ("p598", math.sqrt(10), 2)]
