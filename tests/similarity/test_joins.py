import random

import pytest

from tests.similarity.twin import CASES, neighbours
from tests.support import assert_same, refused, rows


@pytest.mark.parametrize("metric", CASES)
def test_joins_equal_the_twin(con, metric):
    case = CASES[metric]
    points, queries = case.sample(120, 1), case.sample(25, 2)
    ids = random.Random(3).sample(range(1000), len(points))
    case.load(con, "points", points, ids)
    case.load(con, "queries", queries)
    tables = f"'points', 'id', {case.features}"
    for side, asked in [(", 'queries'", enumerate(queries)), ("", zip(ids, points, strict=True))]:
        ranked = {
            key: neighbours(case, query, points, ids, without=None if side else key)
            for key, query in asked
        }
        for k in [1, 6, 40, None]:
            found = rows(con, f"FROM dmsql.knn_join({tables}{side}, k := ?, {case.options})", [k])
            expected = [
                (key, *pair, rank)
                for key, pairs in ranked.items()
                for rank, pair in enumerate(pairs[:k], 1)
            ]
            assert_same(found, expected, tolerance=1e-8)
        call = f"FROM dmsql.range_join({tables}{side}, radius := {case.radius}, {case.options})"
        near = [(key, *p) for key, pairs in ranked.items() for p in pairs if p[1] <= case.radius]
        assert near
        assert_same(rows(con, call), near, tolerance=1e-8)


@pytest.mark.parametrize("metric", CASES)
def test_empty_and_null_rows_take_no_part(con, metric):
    case = CASES[metric]
    case.load(con, "points", case.sample(5, 1))
    case.load(con, "nulls", [(None,) * len(case.types)])
    con.execute("CREATE TABLE nothing AS FROM points LIMIT 0")
    for source, queries in [("points", "nulls"), ("nulls", "points"), ("nothing", "points"),
                            ("points", "nothing"), ("nothing", "nothing")]:  # fmt: skip
        call = f"dmsql.knn_join('{source}', 'id', {case.features}, '{queries}', {case.options})"
        assert rows(con, f"FROM {call}") == []


def test_text_ids_decide_ties_and_null_ids_come_last(con):
    con.execute("CREATE TABLE t AS FROM (VALUES (NULL, 1), ('b', 1), ('a', -1), ('q', 0)) t(id, x)")
    found = rows(con, "SELECT id FROM dmsql.knn_join('t', 'id', '*') WHERE query_id = 'q'")
    assert found == [("a",), ("b",), (None,)]


def test_a_huge_result_is_refused_before_it_is_made(con):
    con.execute("CREATE TABLE t AS SELECT i, i % 1000 AS x FROM range(200000) t(i)")
    refused(con, "FROM dmsql.knn_join('t', 'i', 'x', k := NULL)", "max_rows.*lower k")
    refused(con, "FROM dmsql.range_join('t', 'i', 'x', radius := 9, max_rows := 999)", "max_rows")
    refused(con, "FROM dmsql.range_join('t', 'i', 'x')", "radius must be a number")
