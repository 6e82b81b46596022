import pytest

from dmsql.engine import segment_cache
from tests.support import refused, rows

TOTALS = "FROM dmsql.toy_totals('idx')"
EXPECTED = [(12,), (15,), (18,)]


@pytest.fixture
def cache(con, monkeypatch):
    con.execute("CREATE TABLE t AS SELECT range AS x FROM range(10)")
    con.execute("CREATE TABLE idx AS FROM dmsql.toy_index('t', 'x')")
    monkeypatch.setattr(segment_cache, "CACHE", segment_cache.SegmentCache(10_000))
    return segment_cache.CACHE


def test_an_index_survives_parquet(con, cache, tmp_path):
    path = str(tmp_path / "idx.parquet")
    con.execute("COPY idx TO ?", [path])
    assert rows(con, "FROM dmsql.toy_totals(?)", [path]) == EXPECTED


def test_cached_segments_are_not_loaded_again(con, cache, monkeypatch):
    assert rows(con, TOTALS) == EXPECTED
    monkeypatch.setattr(segment_cache, "load", lambda *_: pytest.fail("a blob was read"))
    assert rows(con, TOTALS) == EXPECTED


@pytest.mark.parametrize("capacity", [0, 300])
def test_eviction_during_a_query_does_not_fail_it(con, cache, capacity):
    cache.capacity = capacity
    for _ in range(3):
        assert rows(con, TOTALS) == EXPECTED
        assert cache.size <= capacity


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("DELETE FROM idx WHERE rowid = 0", "'idx' is not as dmsql.toy_index made it"),
        ("INSERT INTO idx FROM idx", "'idx' is not as dmsql.toy_index made it"),
        ("UPDATE idx SET format = 'dmsql.toy_index/2'", "'idx' has format dmsql.toy_index/2"),
        ("UPDATE idx SET data = data[:70]", "'idx' holds a segment that was damaged"),
        ("UPDATE idx SET data = NULL", "'idx' holds a segment that was damaged"),
        ("ALTER TABLE idx DROP seal", "must come from dmsql.toy_index"),
    ],
)
def test_an_edited_index_is_refused_by_name(con, cache, edit, message):
    con.execute(edit)
    refused(con, TOTALS, message)
