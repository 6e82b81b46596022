import itertools

import numpy as np
import pytest

from dmsql_udfs.cubes.cuboid_choice import choose_cuboids, estimate_sizes
from dmsql_udfs.runtime.job import Job
from tests.cubes import naive
from tests.cubes.test_measures import rolling_calls
from tests.support import assert_same, refused, rows

HIERARCHIES = [["region", "state", "city"], ["day"], ["tags"], ["gift"]]


def build(con, measures, options="cuboids := 8", hierarchies=HIERARCHIES):
    call = f"dmsql.cube_build('facts', {hierarchies}, ?, {options})"
    con.execute(f"CREATE OR REPLACE TABLE c AS FROM {call}", [measures])


def stored(con):
    return [names for (names,) in rows(con, "SELECT grouped_by FROM c WHERE cuboid_cells > 0")]


def assert_answers(con, columns, measures, where="true", cube="c"):
    ours = con.sql("FROM dmsql.cube_query(?, ?, ?, ?)", params=[cube, columns, measures, where])
    plain = con.sql(naive.group_by(columns, measures, where))
    assert_same(ours.fetchall(), plain.fetchall())
    return ours.types == plain.types


@pytest.fixture
def facts(con):
    con.execute(naive.FACTS.format(seed=3, count=400))
    return con


@pytest.mark.parametrize("cuboids", [1, 5])
def test_every_query_equals_a_plain_group_by(facts, cuboids):
    build(facts, naive.ROLLING, f"cuboids := {cuboids}")
    assert len(stored(facts)) == cuboids
    filters = itertools.cycle(["true", "region IS NULL", "gift OR tags[1] < 2", "STATE IN (1, 2)"])
    for size in range(3):
        for columns in itertools.combinations(naive.COLUMNS, size):
            assert assert_answers(facts, list(columns), naive.ROLLING, next(filters))


def test_every_aggregate_survives_parquet_and_export(facts, tmp_path):
    calls = list(rolling_calls())
    build(facts, calls)
    facts.execute(f"COPY c TO '{tmp_path}/c.parquet'")
    assert_answers(facts, ["gift"], calls, cube=f"{tmp_path}/c.parquet")
    build(facts, naive.ROLLING)
    facts.execute(f"EXPORT DATABASE '{tmp_path}/all'; DROP TABLE c; DROP TABLE facts")
    facts.execute(f"IMPORT DATABASE '{tmp_path}/all'")
    assert assert_answers(facts, ["gift"], naive.ROLLING)


def test_measures_match_in_any_spelling_but_strings_keep_their_case(facts):
    build(facts, ["sum(units) AS u", "count(*) FILTER (WHERE region = 'n')"])
    assert_answers(facts, ["day"], ["SUM( \"Units\" ) / count(*) filter(where REGION='n')"])
    call = "FROM dmsql.cube_query('c', 'day', $$count(*) FILTER (WHERE region = 'N')$$)"
    refused(facts, call, r"dmsql\.cube_query.* named .*'N'")
    refused(facts, "FROM dmsql.cube_query('c', 'day', 'sum(price)')", r'named "sum\(price\)"')


def test_a_holistic_measure_is_exact_or_refused(facts):
    build(facts, naive.HOLISTIC, "cuboids := 4, workload := [['day', 'gift'], [], ['state']]")
    assert_answers(facts, ["gift", "day"], naive.HOLISTIC)
    assert_answers(facts, ["day"], naive.HOLISTIC, "gift")
    assert_answers(facts, [], naive.HOLISTIC)
    assert_answers(facts, ["region", "state"], naive.HOLISTIC, "state > 0")
    assert_answers(facts, ["tags"], ["count(*)"])
    message = r"median\(weight\) can't be added up.*workload := \[\['day'\]\]"
    refused(facts, "FROM dmsql.cube_query('c', 'day', 'median(weight)')", message)


def test_the_workload_decides_what_is_stored(facts):
    build(facts, ["count(*)"], "cuboids := 2, workload := [['state', 'day']]")
    assert stored(facts)[0] == ["region", "state", "day"]
    wide, narrow = ["city", "day"], ["tags", "gift"]
    for workload, first in [([wide, narrow], narrow), ([*[wide] * 9, narrow], wide)]:
        build(facts, ["count(*)"], f"cuboids := 2, workload := {workload}")
        assert stored(facts)[0][-2:] == first
    call = "FROM dmsql.cube_build('facts', ['day'], workload := [['gift']])"
    refused(facts, call, 'workload names "gift", which is none of the dimensions')


def test_a_query_reads_the_smallest_cuboid(facts):
    build(facts, ["sum(units)"], "cuboids := 3, workload := [['day'], ['day', 'gift']]")
    facts.execute('UPDATE c SET "sum(units)" = grouping_id')
    assert rows(facts, "FROM dmsql.cube_query('c', 'day', 'sum(units)') LIMIT 1")[0][1] == 0b111011


def test_the_choice_equals_the_greedy_definition():
    chance = np.random.default_rng(0)
    for _ in range(10):
        base = np.unique(chance.integers(0, chance.integers(2, 9, 4), (150, 4)), axis=0)
        kept = [[i for i in range(4) if not cuboid >> (3 - i) & 1] for cuboid in range(16)]
        sizes = [len({tuple(row) for row in base[:, columns]}) for columns in kept]

        def total_cost(chosen, kept=kept, sizes=sizes):
            return sum(min(sizes[c] for c in chosen if set(q) <= set(kept[c])) for q in kept)

        expected = [0]
        for _ in range(4):
            expected.append(min(range(16), key=lambda c, so_far=expected: total_cost([*so_far, c])))
        found = estimate_sizes(list(base.T.astype(np.uint64)), len(base), np.arange(16), Job())
        assert found.tolist() == sizes
        chosen = choose_cuboids(np.arange(16), found, np.zeros(16), 5, True, Job())
        assert chosen.tolist() == expected


def test_sizes_are_estimated_within_a_fifth_from_a_sample():
    base = np.random.default_rng(0).integers(0, [20, 3000, 10**9], (200_000, 3)).astype(np.uint64)
    found = estimate_sizes(list(base[:10_000].T), len(base), np.array([0, 1, 3, 5, 7]), Job())
    assert found == pytest.approx([200_000, len(np.unique(base[:, :2], axis=0)), 20, 3000, 1], 0.2)


def test_twenty_dimensions_can_be_built(con):
    names = [f"d{i}" for i in range(20)]
    members = ", ".join(f"hash(i * 32 + {j}) % 3 AS {name}" for j, name in enumerate(names))
    con.execute(f"CREATE TABLE facts AS SELECT {members} FROM range(300) t(i)")
    build(con, ["count(*)"], f"workload := [{names[:4]}]", names)
    assert names[:4] in stored(con)
    assert_answers(con, ["d1", "d19"], ["count(*)"])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("DELETE FROM c WHERE region = 'n'", "rows are missing"),
        ("DELETE FROM c WHERE cuboid_cells > 0", "rows are missing"),
        ("INSERT INTO c FROM c", "repeated"),
        ("INSERT INTO c BY NAME FROM dmsql.cube_build('facts', 'day')", "repeated"),
        ('UPDATE c SET "count(*)" = 1', "edited"),
        ("UPDATE c SET format = 'dmsql.cube_build/9'", "has format dmsql.cube_build/9"),
        ("CREATE OR REPLACE TABLE c AS FROM facts", "must come from dmsql.cube_build"),
    ],
)
def test_a_damaged_cube_is_refused(facts, edit, message):
    build(facts, ["count(*)"])
    facts.execute(edit)
    refused(facts, "FROM dmsql.cube_query('c', 'region', filter := 'region = ''n''')", message)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'units'", 'named "units"'),
        ("'seal'", 'has no cuboid with "seal"'),
        ("'day', filter := 'units > 1'", 'named "units"'),
        ("'day', filter := 'count(*) > 1'", "filter must be a condition on dimensions"),
        ("'day', filter := 'true) OR (true'", "filter must be one SQL expression"),
        ("'day', filter := '(SELECT gift)'", '"gift"'),
    ],
)
def test_a_bad_query_is_named(facts, arguments, message):
    build(facts, ["count(*)"])
    refused(facts, f"FROM dmsql.cube_query('c', {arguments})", message)
