"""subsequence_search, series_knn and motifs."""

import numpy as np
import pytest

from tests.series import naive
from tests.series.tables import awkward, ecg, load
from tests.support import assert_same, data_file, refused, rows


def search(con, query, options=""):
    call = f"dmsql.subsequence_search('s', 't', 'v', ?{options})"
    return rows(
        con, f"SELECT start_time, distance FROM {call} ORDER BY rank", [list(map(float, query))]
    )


def motifs(con, options):
    columns = "start_time, neighbor_start_time, distance"
    return rows(con, f"SELECT {columns} FROM dmsql.motifs('s', 't', 'v', {options}) ORDER BY rank")


def test_flat_windows(con):
    load(con, [0.1, 0.1, 0.1])
    assert search(con, [7, 7, 7]) == [(0, 0)]
    assert search(con, [1, 2, 9]) == [(0, 3**0.5)]
    load(con, [1, 2, 9])
    assert search(con, [0.1, 0.1, 0.1]) == [(0, 3**0.5)]


def test_scale_and_offset_do_not_matter(con):
    shape = np.array([1, 3, 2, 5])
    for values in [shape * 1e-9, shape + 1e9, shape + 1e15, shape * 1e-90, shape * 1e90]:
        load(con, values)
        assert search(con, shape) == [(0, pytest.approx(0, abs=1e-6))]


def test_radius_is_inclusive_and_ties_go_to_the_earlier(con):
    load(con, [1, 2, 3, 9, 1, 2, 3, 9, 1, 2, 4])
    assert search(con, [1, 2, 3], ", radius := 1, normalize := false") == [(0, 0), (4, 0), (8, 1)]
    assert search(con, [1, 2, 3], ", radius := 0") == [(0, 0), (4, 0)]


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(("seed", "width"), list(enumerate([1, 4, 9, 32, 45, 70])))
def test_search_follows_the_definition(con, seed, width, normalize):
    values, query = awkward(seed, 700), np.random.default_rng(seed).normal(size=width).cumsum()
    load(con, values)
    profile = naive.distance_profile(values, query, normalize)
    for k, options in [(None, "k := NULL"), (1, "k := 1"), (4, "k := 4")]:
        found = search(con, query, f", {options}, normalize := {normalize}")
        assert_same(found, [(start, profile[start]) for start, _ in found])
        naive.assert_greedy([(start,) for start, _ in found], profile, width, k)


def test_matches_are_found_across_blocks_of_work(con):
    values, query = np.random.default_rng(0).normal(size=600_000), np.arange(40.0) % 7
    starts = [0, 2**18 - 20, 2**19, 600_000 - 40]
    for start in starts:
        values[start : start + 40] = query
    load(con, values)
    assert search(con, query, ", k := 4") == [(start, 0) for start in starts]


def test_the_query_may_be_a_table(con):
    load(con, awkward(0, 300))
    found = """WITH q AS (FROM s WHERE t BETWEEN 20 AND 49)
        FROM dmsql.subsequence_search('s', 't', 'v', query_table := '{}', k := 1)""".format
    assert rows(con, found("q")) == [(20, 49, 0, 1)]
    con.execute(
        "CREATE TABLE holed AS FROM s WHERE t IN (1, 2, 4); CREATE TABLE no AS FROM s LIMIT 0"
    )
    refused(con, found("holed"), "in query_table, .* lacks 3")
    refused(con, found("no"), "query_table holds no values")
    refused(con, "FROM dmsql.subsequence_search('s', 't', 'v')", "query or query_table")
    refused(con, "FROM dmsql.subsequence_search('s', 't', 'v', range(301))", "needs 301 steps")


@pytest.mark.parametrize("kind", ["motif", "discord"])
@pytest.mark.parametrize(
    ("seed", "length", "width"), [(0, 12, 8), (1, 90, 5), (2, 700, 33), (3, 1300, 16)]
)
def test_motifs_follow_the_definition(con, seed, length, width, kind):
    values = awkward(seed, length)
    load(con, values)
    distances = naive.distance_matrix(values, width)
    profile = distances.min(axis=1)
    found = motifs(con, f"{width}, k := 40, kind := '{kind}'")
    for start, neighbor, distance in found:
        assert [distances[start, neighbor], profile[start]] == pytest.approx(
            [distance] * 2, abs=1e-9
        )
    if kind == "motif":
        naive.assert_greedy([pair[:2] for pair in found], profile**2, width, 40)
    else:
        naive.assert_greedy([pair[:1] for pair in found], -(profile**2), width, 40)


def test_a_long_series_is_shared_among_threads(con):
    values = ecg(12_000)
    values[11_000:11_100] = values[50:150] * 3 + 1
    load(con, values)
    assert motifs(con, "100, k := 1") == [(50, 11_000, pytest.approx(0, abs=1e-6))]


def test_motifs_refuses_a_series_that_would_take_days(con):
    con.execute("CREATE VIEW s AS SELECT i AS t, i AS v FROM range(10_000_001) r(i)")
    refused(con, "FROM dmsql.motifs('s', 't', 'v', 9)", "10,000,001 steps, and the most is")


@pytest.mark.parametrize("band", [None, 0, 2])
def test_dtw_follows_the_definition(con, band):
    rng = np.random.default_rng(3)
    series = [rng.normal(size=length).cumsum() for length in rng.choice([1, 9, 12, 12, 17], 40)]
    query = rng.normal(size=12).cumsum()
    load(con, *series)
    distances = [naive.dtw(own, query, np.inf if band is None else band) for own in series]
    wanted = sorted(enumerate(distances), key=lambda pair: pair[1])
    call = """SELECT series, distance
        FROM dmsql.series_knn('s', 'id', 't', 'v', ?, ?, ?, metric := 'dtw', band := ?)"""
    for k, radius, count in [(None, None, 40), (3, None, 3), (None, wanted[6][1] + 1e-9, 7)]:
        found = rows(con, call, [query.tolist(), k, radius, band])
        assert_same(found, wanted[:count], ordered=True)


def test_whole_matching_by_shape_and_its_refusals(con):
    load(con, [10, 20, 30], [1, 2, 4], [3, 2, 1])
    call = "SELECT series FROM dmsql.series_knn('s', 'id', 't', 'v', {})".format
    assert rows(con, call("[1, 2, 3]")) == [(1,), (2,), (0,)]
    assert rows(con, call("[1, 2, 3], normalize := true")) == [(0,), (1,), (2,)]
    refused(con, call("[1, 2]"), "query has 2 values and a series has 3.*dtw.*in series 0")
    refused(con, call("[1, 2, 3], band := 1"), "band is only for")


@pytest.mark.parametrize(("metric", "errors"), [("euclidean", 13), ("dtw", 14)])
def test_gun_point(con, metric, errors):
    train = np.loadtxt(data_file("series/GunPoint_TRAIN.txt"))
    test = np.loadtxt(data_file("series/GunPoint_TEST.txt.gz"))
    load(con, *train[:, 1:])
    call = f"FROM dmsql.series_knn('s', 'id', 't', 'v', ?, k := 1, metric := '{metric}')"
    nearest = [rows(con, call, [query.tolist()])[0][0] for query in test[:, 1:]]
    assert (train[nearest, 0] != test[:, 0]).sum() == errors
