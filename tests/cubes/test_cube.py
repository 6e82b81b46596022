import random

import pytest

from dmsql.engine.call import planned
from dmsql.functions.cubes import cube, iceberg
from dmsql.functions.cubes.aggregates import AGGREGATES, Aggregate
from tests.cubes import naive
from tests.support import assert_same, refused, rows


@pytest.fixture(autouse=True)
def _prune_small_cubes(monkeypatch):
    monkeypatch.setattr(cube, "_PRUNE_ABOVE_CUBOIDS", 16)
    yield
    planned.cache_clear()


@pytest.fixture(params=[0, 10**6], ids=["sparse", "dense"])
def _either_density(request, monkeypatch):
    monkeypatch.setattr(iceberg, "_DENSE_CELLS_PER_BASE_CELL", request.param)


def assert_equal_queries(con, ours, plain):
    assert_same(rows(con, ours), rows(con, plain))
    assert rows(con, f"DESCRIBE {ours}") == rows(con, f"DESCRIBE {plain}")


def test_null_all_and_the_total_stay_apart(con):
    con.execute("CREATE TABLE t AS FROM (VALUES ('N', 2), (NULL, 3), ('ALL', 4)) t(v, n)")
    found = rows(con, "FROM dmsql.cube('t', 'v', 'sum(n)')")
    assert_same(found, [("N", 2, 0), (None, 3, 0), ("ALL", 4, 0), (None, 9, 1)])


def test_min_count_keeps_the_large_cells(con):
    con.execute("CREATE TABLE t AS FROM (VALUES ('a', 'x'), ('a', 'y'), ('b', 'x')) t(p, q)")
    found = rows(con, "FROM dmsql.cube('t', ['p', 'q'], min_count := 2)")
    assert_same(found, [("a", None, 2, 1), (None, "x", 2, 2), (None, None, 3, 3)])


@pytest.mark.parametrize("measures", [naive.ROLLING[:1], naive.ROLLING, naive.HOLISTIC])
@pytest.mark.parametrize("min_count", [1, 4])
@pytest.mark.parametrize(
    ("heights", "max_dimensions"),
    [([1, 1], None), ([3, 1], None), ([1, 2, 2], None), ([2, 1, 1, 2], 2), ([1] * 6, 1)],
)
def test_every_path_equals_plain_group_bys(con, heights, max_dimensions, min_count, measures):
    chance = random.Random(f"{heights} {min_count} {len(measures)}")
    con.execute(naive.FACTS.format(seed=chance.randrange(99), count=chance.randrange(40, 150)))
    columns = iter(chance.sample(naive.COLUMNS, sum(heights)))
    hierarchies = [[next(columns) for _ in range(height)] for height in heights]
    options = f"min_count := {min_count}, max_dimensions := {max_dimensions or 'NULL'}"
    ours = f"FROM dmsql.cube('facts', {hierarchies}, {measures}, {options})"
    assert_equal_queries(con, ours, naive.cube(hierarchies, measures, min_count, max_dimensions))


@pytest.mark.usefixtures("_either_density")
@pytest.mark.parametrize("measures", [naive.ROLLING[:1], naive.ROLLING])
def test_both_iceberg_plans_equal_plain_group_bys(con, measures):
    con.execute(naive.FACTS.format(seed=5, count=300))
    hierarchies = [["region", "state"], ["city"], ["day"], ["tags", "gift"]]
    ours = f"FROM dmsql.cube('facts', {hierarchies}, {measures}, 5)"
    assert_equal_queries(con, ours, naive.cube(hierarchies, measures, 5))


def test_rollup_gives_the_prefixes(con):
    con.execute(naive.FACTS.format(seed=0, count=200))
    ours = f"FROM dmsql.rollup('facts', [['region', 'state'], ['day']], {naive.ROLLING}, 9)"
    assert_equal_queries(con, ours, naive.cube([["region", "state", "day"]], naive.ROLLING, 9))


@pytest.mark.parametrize("measures", [["count(*) AS n"], ["sum(v) AS v"], ["median(v) AS v"]])
@pytest.mark.usefixtures("_either_density")
def test_an_iceberg_of_many_blocks_equals_having(con, measures):
    con.execute("""
        CREATE TABLE facts AS
        SELECT i % 7 AS a, (i % 300) // 100 AS b, least(hash(i) % 40, 9) AS c, i AS d,
               (i % 11)::VARCHAR AS e, i % 1000 AS v
        FROM range(140000) t(i); SET threads = 3""")
    ours = f"FROM dmsql.cube('facts', [['a'], ['b'], ['c', 'd'], ['e']], {measures}, 500)"
    plain = naive.cube([["a"], ["b"], ["c", "d"], ["e"]], measures, 500)
    assert_same(rows(con, ours), rows(con, plain))


@pytest.mark.parametrize("measures", ["count(*)", "sum(a)"])
@pytest.mark.usefixtures("_either_density")
def test_an_iceberg_may_be_empty(con, measures):
    call = f"FROM dmsql.cube('t', ['a', 'b', 'c', 'd', 'e'], '{measures}', min_count := 3)"
    con.execute("CREATE TABLE t (a INT, b INT, c INT, d INT, e INT)")
    for expected in [0, 0, 0, 32]:
        assert len(rows(con, call)) == expected
        con.execute("INSERT INTO t VALUES (1, 1, 1, 1, NULL)")


@pytest.mark.parametrize("min_count", [1, 2])
@pytest.mark.usefixtures("_either_density")
def test_members_follow_their_collation(con, min_count):
    con.execute("""
        CREATE TABLE t (a TEXT COLLATE NOCASE, b INT, c INT, d INT, e INT);
        INSERT INTO t VALUES ('x', 1, 1, 1, 1), ('X', 2, 2, 2, 2)""")
    call = f"dmsql.cube('t', ['b', 'a', 'c', 'd', 'e'], min_count := {min_count})"
    assert rows(con, f"SELECT lower(a), count FROM {call} WHERE grouping_id = 23") == [("x", 2)]


def test_thirty_dimensions_are_refused_or_pruned(con):
    names = [f"d{i}" for i in range(30)]
    members = ", ".join(f"hash(i * 32 + {j}) % 9 AS {name}" for j, name in enumerate(names))
    con.execute(f"CREATE TABLE t AS SELECT {members} FROM range(2000) t(i)")
    refused(con, f"FROM dmsql.cube('t', {names})", "1,073,741,824 cuboids.*max_dimensions")
    assert len(rows(con, f"FROM dmsql.cube('t', {names}, min_count := 100)")) == 1 + 30 * 9
    con.execute("INSERT INTO t FROM t")
    for measure in ["count(*)", "sum(d0)"]:
        call = f"FROM dmsql.cube('t', {names}, '{measure}', min_count := 2, max_rows := 9999)"
        refused(con, call, "more than max_rows = 9999 rows; raise min_count")


def test_variance_is_stable_far_from_zero(con):
    con.execute("CREATE TABLE t AS SELECT i % 5 AS g, 1e9 + i % 3 AS x FROM range(3000) t(i)")
    call = "dmsql.rollup('t', 'g', ['var_pop(x) AS v'])"
    assert rows(con, f"SELECT v FROM {call} WHERE g IS NULL")[0][0] == pytest.approx(2 / 3, 1e-6)


def test_an_added_aggregate_rolls_up(con, monkeypatch):
    members = Aggregate(
        "list(DISTINCT {arguments}){filter}", "list_distinct(flatten(list({0})))", "list_sort({0})"
    )
    monkeypatch.setitem(AGGREGATES, "members", members)
    con.execute("CREATE TABLE t AS SELECT i % 2 AS g, i % 4 AS x FROM range(9) t(i)")
    for more in ["count(*)", "median(x)"]:
        call = f"dmsql.rollup('t', 'g', ['members(x) FILTER (WHERE x > 0) AS m', '{more}'])"
        assert_same(rows(con, f"SELECT m FROM {call}"), [([2],), ([1, 3],), ([1, 2, 3],)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("['a', 'A']", "dimensions must be a list of different columns"),
        ("['a'], ['sum(b) AS a']", 'two columns named "a"'),
        ("['a'], ['sum(b) AS grouping_id']", 'two columns named "grouping_id"'),
        (str([f"c{i}" for i in range(33)]), "33 columns are too many; the limit is 32"),
    ],
)
def test_bad_arguments_are_named(con, arguments, message):
    con.execute("CREATE TABLE t (a INT, b INT)")
    refused(con, f"FROM dmsql.cube('t', {arguments})", f"dmsql.cube: .*{message}")


def test_superstore_equals_plain_group_bys(superstore):
    hierarchies = [["region", "state", "city"], ["category", "subcategory"], ["segment"]]
    for measures in [["sum(sales) AS sales"], ["count(DISTINCT order_id) AS orders"]]:
        for min_count in [1, 20]:
            ours = f"FROM dmsql.cube('facts', {hierarchies}, {measures}, {min_count})"
            assert_equal_queries(superstore, ours, naive.cube(hierarchies, measures, min_count))
    call = "dmsql.rollup('facts', 'category', ['sum(sales)', 'count(DISTINCT order_id)'])"
    total = rows(superstore, f"FROM {call} WHERE grouping_id = 1")
    assert_same(total, [(None, 2297200.8603, 5009, 1)])


def test_a_sparse_cube_is_refused_before_it_is_computed(con):
    names = [f"d{i}" for i in range(12)]
    members = ", ".join(f"i AS {name}" for name in names)
    con.execute(f"CREATE TABLE t AS SELECT {members} FROM range(5000) t(i)")
    con.execute("SET threads = 1; SET temp_directory = ''; SET memory_limit = '150MB'")
    refused(con, f"FROM dmsql.cube('t', {names}, max_rows := 50000)", "more than max_rows = 50000")


@pytest.mark.parametrize("options", ["'sum(a)'", "'median(a)'", "'sum(a)', max_dimensions := 1"])
@pytest.mark.parametrize("dimensions", [[["a", "b"]], ["a", "b"]])
def test_no_facts_give_no_total(con, dimensions, options):
    con.execute("CREATE TABLE t (a INT, b INT)")
    assert rows(con, f"FROM dmsql.cube('t', {dimensions}, {options})") == []
