"""series_index and series_search."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.segment import Segment, pack
from dmsql_udfs.series.trail_segments import decode, search_segments
from tests.series.tables import awkward, ecg, load
from tests.support import refused, rows

SCAN = """
    SELECT id, start_time, end_time, distance
    FROM dmsql.subsequence_search(
        's', 't', 'v', $1, k := NULL, radius := $2, normalize := $3, partition_by := 'id')
    ORDER BY distance, id, start_time"""
SEARCH = "SELECT * EXCLUDE (rank) FROM dmsql.series_search('idx', ?, ?)"


def build(con, width, normalize=True, source="s"):
    call = f"dmsql.series_index('{source}', 'id', 't', 'v', {width}, normalize := {normalize})"
    con.execute(f"CREATE OR REPLACE TABLE idx AS FROM {call}")


@given(
    seed=st.integers(0, 10**6),
    width=st.integers(1, 40),
    extra=st.sampled_from([0, 1, 17, 90]),
    normalize=st.booleans(),
    noise=st.sampled_from([0, 0.3]),
)
def test_the_index_equals_the_scan(con, seed, width, extra, normalize, noise):
    rng = np.random.default_rng(seed)
    series = [awkward(seed, 500), [np.nan], rng.integers(2, size=150), awkward(seed + 1, 300), [1]]
    load(con, *series)
    build(con, width, normalize)
    for start in rng.integers(370, size=2):
        query = (series[0][start:][: width + extra] + rng.normal(0, noise, width + extra)).tolist()
        everything = rows(con, SCAN, [query, None, normalize])
        # Each radius is some match's very distance, the hardest case for a bound.
        for *_, radius in everything[:: len(everything) // 3 + 1]:
            wanted = [match for match in everything if match[3] <= radius]
            assert rows(con, SEARCH, [query, radius]) == wanted


def test_the_index_equals_the_scan_over_several_segments_of_ecg(con):
    beats = ecg(650_000)
    load(con, beats, beats[::-1], beats[:9000])
    build(con, 64)
    assert rows(con, "SELECT series FROM idx ORDER BY 1") == [([0, 1],), ([2],)]
    query = beats[300:520].tolist()
    found = rows(con, SEARCH, [query, 2.5])
    assert len(found) > 50
    assert found == rows(con, SCAN, [query, 2.5, True])


def test_an_index_keeps_types_grows_and_survives_parquet(con, tmp_path):
    con.execute("""
        CREATE TABLE s AS SELECT md5(n::VARCHAR)::UUID AS id, DATE '2024-01-01' + i::INTEGER AS t,
            (i - n) ** 2 AS v FROM range(4) a(n), range(9) b(i)""")
    con.execute(
        "CREATE TABLE q AS SELECT t AS T, v, 'x' AS other FROM s WHERE id = (SELECT min(id) FROM s)"
    )
    con.execute("CREATE VIEW one AS FROM s WHERE id < (SELECT max(id) FROM s)")
    con.execute("CREATE VIEW other AS FROM s EXCEPT FROM one")
    build(con, 4, source="one")
    con.execute("INSERT INTO idx FROM dmsql.series_index('other', 'id', 't', 'v', 3)")
    con.execute(f"COPY idx TO '{tmp_path}/idx.parquet'")
    found = rows(
        con, f"FROM dmsql.series_search('{tmp_path}/idx.parquet', query_table := 'q', radius := 9)"
    )
    assert len(found) == 4
    assert found[0] == rows(con, "SELECT min(id), min(t), max(t), 0, 1 FROM s")[0]


def test_refusals(con):
    load(con, np.arange(30) % 4)
    build(con, 4)
    call = "FROM dmsql.series_search('idx', {})".format
    refused(con, call("[1, 2, 3], 1"), "has 3 values, and the index answers those of 4 or more")
    refused(con, call("[1, 2, 3, 4]"), "radius must be")
    refused(con, call("query_table := 'idx', radius := 1"), 'query_table, there is no column "t"')
    con.execute("INSERT INTO idx FROM dmsql.series_index('s', 'id', 't', 'v', 4, false)")
    refused(con, call("[1, 2, 3, 4], 1"), "mixes builds")
    con.execute("UPDATE idx SET series = [5]")
    refused(con, call("[1, 2, 3, 4], 1"), "missing, repeated or edited")


@pytest.mark.parametrize(
    "part", ["offsets", "starts", "stops", "corners", "stamps", "width", "unit"]
)
def test_a_forged_segment_is_refused(con, part):
    load(con, np.arange(30) % 4)
    build(con, 4)
    segment = Segment(rows(con, "SELECT data FROM idx")[0][0])
    arrays, meta = segment.arrays, segment.meta
    if part in meta:
        meta[part] = -1
    else:
        arrays[part] = arrays[part][1:] if part in ("corners", "stamps") else arrays[part] + 99
    with pytest.raises(InputError, match="damaged"):
        decode(Segment(pack(arrays, meta)))


def test_no_damage_to_a_segment_gets_past_its_bounds(con):
    load(con, np.arange(90) % 7, [1], np.arange(50) % 3)
    build(con, 4)
    content = rows(con, "SELECT data FROM idx")[0][0]
    numbers = st.integers(-3, 150) | st.sampled_from([2**62, -(2**63), 2**63 - 1])
    parts = st.sampled_from(["offsets", "starts", "stops", "values", "corners", "stamps"])
    metas = st.sampled_from(["width", "normalize", "unit", "decimals", "zoned", "columns"])

    @settings(max_examples=300)
    @given(
        st.lists(st.tuples(parts, st.integers(0, 999), numbers), max_size=2),
        st.dictionaries(metas, numbers | st.sampled_from([None, False, "ns", [1]]), max_size=1),
    )
    def search_damaged(edits, meta):
        segment = Segment(content)
        arrays = {name: array.copy() for name, array in segment.arrays.items()}
        for name, place, number in edits:
            arrays[name].view(np.int64).flat[place % arrays[name].size] = number
        with contextlib.suppress(InputError):
            indexed = decode(Segment(pack(arrays, segment.meta | meta)))
            found = search_segments([indexed], np.arange(13.0), 99.0, Job())
            assert set(found.series) <= {1, 2, 3}
            assert (found.distance <= 99).all()

    search_damaged()
