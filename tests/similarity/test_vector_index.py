import contextlib
import math
import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmsql.functions.similarity import _segments
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.segment import Segment, pack
from dmsql_udfs.similarity import page_segments
from dmsql_udfs.similarity.vectors import vectors
from tests.similarity.test_search import shapes
from tests.similarity.twin import CASES, neighbours
from tests.support import assert_same, refused, rows

NUMERIC = ["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine"]


def segment_of(points, metric="euclidean", p=2.0):
    ids = pa.array(f"{row:04}" for row in range(len(points)))
    chosen = page_segments.Settings(metric, p, ("v",), points.shape[1])
    return Segment(page_segments.build_segment(points, ids, ids, chosen, Job()))


@pytest.mark.parametrize("metric", NUMERIC)
def test_pages_of_an_index_of_several_builds_equal_the_twin(con, monkeypatch, metric):
    monkeypatch.setattr(_segments, "SEGMENT_CELLS", 16 * 100)
    case = CASES[metric]
    points, query = case.sample(400, 1), list(case.sample(9, 2)[-1])
    ids = random.Random(3).sample(range(1000), len(points))
    case.load(con, "points", points, ids)
    case.load(con, "asked", [query])
    build = f"FROM dmsql.vector_index('part', 'id', {case.features}, {case.options})"
    con.execute(f"CREATE TABLE idx AS WITH part AS (FROM points WHERE id % 3 = 0) {build}")
    con.execute(f"INSERT INTO idx WITH part AS (FROM points WHERE id % 3 > 0) {build}")
    assert rows(con, "SELECT count(*), sum(entries) FROM idx") == [(5, 400)]
    ranked = [(*pair, n) for n, pair in enumerate(neighbours(case, query, points, ids), 1)]
    near = [row for row in ranked if row[1] <= case.radius]
    for options, expected in [
        ("k := 1", ranked[:1]),
        ("k := 7, skip := 7", ranked[7:14]),
        ("k := 50", ranked[:50]),
        ("k := NULL, skip := 390", ranked[390:]),
        (f"k := NULL, radius := {case.radius}", near),
    ]:
        found = rows(con, f"FROM dmsql.vector_search('idx', ?, {options})", [query])
        assert_same(found, expected, ordered=True, tolerance=1e-8)
    found = rows(con, "FROM dmsql.vector_search('idx', query_table := 'asked')")
    assert_same(found, ranked[:10], ordered=True, tolerance=1e-8)


@pytest.mark.parametrize("width", [1, 3, 40])
@pytest.mark.parametrize(
    ("metric", "p"),
    [
        *((name, 2.0) for name in NUMERIC[:3]),
        ("cosine", 2.0),
        ("minkowski", 1.5),
        ("minkowski", 4.0),
    ],
)
def test_no_true_neighbour_is_dismissed(metric, p, width):
    for points in shapes(np.random.default_rng(width), 2108, width).values():
        stored = [page_segments.decode(segment_of(points[:2100], metric, p))]
        space = vectors(points[:2100], metric, p)
        for point in points[2096:]:
            query = vectors(point[None], metric, p)
            distances = query.distances(space)[0]
            order = np.argsort(distances, kind="stable")
            for k, radius in [(5, math.inf), (2**62, distances[order[20]])]:
                ids, found = page_segments.search_segments(stored, query, k, radius, Job())
                expected = order[distances[order] <= radius][:k]
                assert list(map(int, ids)) == expected.tolist()
                assert found.tolist() == distances[expected].tolist()


def test_unusable_rows_are_left_out_and_ids_keep_their_type(con):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES (DATE '2024-01-02', [1, 0]), (NULL, [2, 0]),
            ('2024-01-01', [3, 0]), ('2024-01-03', [0, 0]), ('2024-01-04', [1, NULL]),
            ('2024-01-05', NULL)) t(day, v);
        CREATE TABLE idx AS FROM dmsql.vector_index('t', 'day', 'v', 'cosine')""")
    found = rows(con, "SELECT day(id), distance FROM dmsql.vector_search('idx', {V: [1, 0]})")
    assert found == [(1, 0), (2, 0), (None, 0)]


def test_bad_queries_and_indexes_are_named(con):
    con.execute("""
        CREATE TABLE t AS SELECT i, i AS x, 1 AS y FROM range(9) t(i);
        CREATE TABLE idx AS FROM dmsql.vector_index('t', 'i', '*', 'cosine')""")
    for query, message in [
        ("[1, 2, 3]", "the query has 3 values, but a row has 2"),
        ("[1, NULL]", "finite values and no NULL"),
        ("[0, 0]", "not only zeros"),
        ("['a', 'b']", "query must hold numbers"),
        ("{x: 1}", 'no value for column "y"'),
        ("query_table := 't'", "must hold one row; got 9"),
    ]:
        refused(con, f"FROM dmsql.vector_search('idx', {query})", message)
    refused(con, "FROM dmsql.vector_search('t', [1, 1])", "must come from dmsql.vector_index")
    con.execute("INSERT INTO idx FROM dmsql.vector_index('t', 'i', '*')")
    refused(con, "FROM dmsql.vector_search('idx', [1, 1])", "mixes builds")


@pytest.mark.parametrize("segment_rows", [2, 100])
def test_vectors_of_unequal_length_are_refused(con, monkeypatch, segment_rows):
    monkeypatch.setattr(_segments, "SEGMENT_CELLS", 16 * segment_rows)
    con.execute("CREATE TABLE t AS SELECT i, range(1 + i // 2) AS v FROM range(4) t(i)")
    refused(con, "FROM dmsql.vector_index('t', 'i', 'v')", "vectors of lengths 1 and 2")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_a_damaged_segment_is_refused_or_searched_safely(data):
    whole = segment_of(np.random.default_rng(0).normal(size=(600, 7)), "cosine")
    arrays, meta = dict(whole.arrays), dict(whole.meta)
    name = data.draw(st.sampled_from([*arrays, *meta]))
    if name in meta:
        meta[name] = data.draw(st.sampled_from([None, -1, 2, 0.5, "hamming", "haversine", [3], {}]))
    elif data.draw(st.booleans()):
        arrays[name] = arrays[name][..., : data.draw(st.integers(0, 3))]
    else:
        arrays[name] = arrays[name].copy()
        arrays[name].reshape(-1).view(np.uint8)[:: data.draw(st.integers(1, 99))] = 255
    with contextlib.suppress(InputError):
        stored = page_segments.decode(Segment(pack(arrays, meta)))
        query = vectors(np.ones((1, stored.settings.width)), stored.settings.metric)
        ids, distances = page_segments.search_segments([stored], query, 5, math.inf, Job())
        assert len(ids) == len(distances) <= 5
