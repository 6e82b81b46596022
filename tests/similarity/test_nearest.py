import itertools

import pytest

from tests.similarity.twin import CASES, neighbours
from tests.support import assert_same, refused, rows


@pytest.mark.parametrize("metric", CASES)
def test_knn_and_range_query_equal_the_twin(con, metric):
    case = CASES[metric]
    points, query = case.sample(120, 1), case.sample(9, 2)[-1]
    case.load(con, "points", points)
    case.load(con, "asked", [query])
    con.execute("CREATE TABLE twice AS FROM points, range(2) t(part) ORDER BY hash(id, part)")
    ranked = neighbours(case, query, points, range(120))
    named = dict(zip(case.features, query, strict=True))
    ways = [("query := ?", [named]), ("query_table := 'asked'", [])]
    if metric not in ("hamming", "gower"):
        ways.append(("query := ?", [list(query)]))
    for way, values in ways:

        def found(function, more, table="points", where="true", way=way, values=values):
            call = f"{function}('{table}', {case.features}, {way}, {case.options}, {more})"
            return rows(con, f"SELECT id, distance FROM dmsql.{call} WHERE {where}", values)

        tied = [pair for pair in ranked if pair[1] <= ranked[6][1]]
        for actual, expected in [
            (found("knn", "k := 7"), ranked[:7]),
            (found("knn", "k := NULL"), ranked),
            (found("knn", "k := 7, with_ties := true"), tied),
            (found("knn", "k := 7, partition_by := 'part'", "twice", "part = 1"), ranked[:7]),
            (
                found("range_query", f"radius := {case.radius}"),
                sorted(pair for pair in ranked if pair[1] <= case.radius),
            ),
        ]:
            assert_same(actual, expected, ordered=True, tolerance=1e-8)


def test_a_tie_goes_to_the_same_row_in_any_order(con):
    for order in itertools.permutations(["(1, -1)", "(2, 1)", "(3, 5)"]):
        con.execute(f"CREATE OR REPLACE TABLE t AS FROM (VALUES {', '.join(order)}) t(id, x)")
        assert rows(con, "FROM dmsql.knn('t', 'x', [0], 1)") == [(1, -1, 1, 1)]
        tied = "SELECT id, rank FROM dmsql.knn('t', 'x', 0, 1, with_ties := true)"
        assert rows(con, tied) == [(1, 1), (2, 1)]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("kind", ["DOUBLE[]", "FLOAT[3]"])
def test_every_form_of_a_call_gives_the_same_distances(con, metric, kind):
    con.execute(f"""
        CREATE TABLE t AS SELECT id, x, y, z, [x, y, z]::{kind} AS v FROM (
            SELECT i AS id, sin(i)::FLOAT AS x, cos(3 * i)::FLOAT AS y, (i / 999)::FLOAT AS z
            FROM range(3000) t(i)
            UNION ALL VALUES (-1, NULL, 1, 1), (-2, 'nan'::FLOAT, 1, 1), (-3, 'inf'::FLOAT, 1, 1));
        INSERT INTO t (id) VALUES (-4);
        CREATE TABLE q AS FROM t WHERE id = 5""")
    (query,) = rows(con, "SELECT v::DOUBLE[] FROM q")[0]
    options = f"k := 5000, metric := '{metric}'"
    expected = rows(con, f"SELECT id, distance FROM dmsql.knn_join('t', 'id', 'v', 'q', {options})")
    assert len(expected) == 3000
    for features in ["'v'", "['x', 'y', 'z']"]:
        for way, values in [("?", [query]), ("query_table := 'q'", [])]:
            call = f"SELECT id, distance FROM dmsql.knn('t', {features}, {way}, {options})"
            assert_same(rows(con, call, values), expected, ordered=True, tolerance=2e-14)


def test_a_zero_vector_takes_no_part_under_cosine(con):
    con.execute("CREATE TABLE t AS FROM (VALUES ([0, 0]), ([-2, 0]), ([0, 3]), ([5, 0])) t(v)")
    found = rows(con, "SELECT distance FROM dmsql.knn('t', 'v', [1, 0], metric := 'cosine')")
    assert found == [(0,), (1,), (2,)]


@pytest.mark.parametrize("features", ["'v'", "['x', 'y']", "'v', metric := 'chebyshev'"])
def test_a_row_too_large_to_measure_is_refused_not_dropped(con, features):
    con.execute("CREATE TABLE t AS SELECT 1e200 AS x, 1 AS y, [x, y] AS v")
    refused(con, f"FROM dmsql.knn('t', {features}, query := [0, 0])", "features (are too|must be)")


def test_cosine_measures_huge_and_tiny_vectors(con):
    con.execute("CREATE TABLE t AS SELECT [3 * s, 4 * s] AS v FROM unnest([1e-200, 1, 1e200]) t(s)")
    found = rows(con, "SELECT distance FROM dmsql.knn('t', 'v', [1e-200, 0], metric := 'cosine')")
    assert found == [(0.4,)] * 3


def test_a_query_takes_the_types_of_its_columns(con):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES (DATE '2024-01-01', true, 1, [1, 2]),
            (DATE '2024-01-11', false, 3, [2, 3])) t(day, flag, n, items)""")
    query = "{n: 1.5, DAY: DATE '2024-01-02', flag: true}"
    call = f"dmsql.knn('t', ['day', 'flag', 'n'], {query}, 1, 'gower')"
    assert rows(con, f"SELECT distance FROM {call}") == [(pytest.approx(0.35 / 3),)]
    call = "dmsql.knn('t', 'items', [3], 1, 'jaccard')"
    assert rows(con, f"SELECT n, distance FROM {call}") == [(3, 0.5)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("['x', 'y'], [1, 2, 3]", "the query has 3 values, but a row has 2"),
        ("'v', [1, 2, 3]", "the query has 3 values, but a row has 2"),
        ("'v', [1, 2, 3], metric := 'chebyshev'", "the query has 3 values, but a row has 2"),
        ("'ragged', [1, 2]", "the query has 2 values, but a row has 1"),
        ("'ragged', [1, 2], metric := 'chebyshev'", "vectors of lengths 1 and 2"),
        ("['x', 'word'], [1, 2]", 'column "word" must hold numbers'),
        ("'x', [1, 2]", 'column "x" must hold lists of 2 numbers, but is INTEGER'),
        ("['x', 'y'], [1, NULL]", "the query must hold finite values and no NULL"),
        ("['x', 'y'], ['1', 'a']", "value like those of column \"y\"; got 'a'"),
        ("['x', 'y'], {x: 1}", 'the query has no value for column "y"'),
        ("'v', [0, 0], metric := 'cosine'", "not only zeros"),
        ("'v', [0, 0], metric := 'taxi'", "metric must be one of .*'taxi'"),
        ("'v'", "either query or query_table; got neither"),
        ("'v', query_table := 't'", "query_table must hold one row; got 2"),
    ],
)
def test_bad_input_is_named(con, arguments, message):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES (1, 2, '7', [1, 2], [1, 2]), (3, 4, '8', [3, 4], [1]))
        t(x, y, word, v, ragged)""")
    refused(con, f"FROM dmsql.knn('t', {arguments})", f"dmsql.knn: .*{message}")
    refused(con, f"FROM dmsql.range_query('t', {arguments}, radius := 9)", message)


def test_a_clashing_name_is_refused_until_prefixed(con):
    con.execute("CREATE TABLE t AS SELECT 1 AS x, 2 AS y, 3 AS rank")
    refused(con, "FROM dmsql.knn('t', ['x', 'y'], [1, 1])", 'named "rank".*prefix')
    found = con.sql("FROM dmsql.knn('t', ['x', 'y'], [1, 1], prefix := 'knn_')")
    assert found.columns == ["x", "y", "rank", "knn_distance", "knn_rank"]
