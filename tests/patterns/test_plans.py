import random

import pytest

from tests.patterns import naive
from tests.patterns.tables import create_events
from tests.support import refused, rows


def create_plans(con, plans):
    create_events(con, [[(time, [step]) for time, step in enumerate(plan)] for plan in plans])


def call(options="NULL"):
    return f"FROM dmsql.plan_patterns('events', 'sequence', 'time', 'item', {options})"


def mined(con, options="NULL"):
    found = rows(con, f"SELECT pattern, count {call(options)}")
    assert found == sorted(dict(found).items(), key=lambda pair: (-pair[1], pair[0]))
    return dict(found)


def test_runs_merge_and_ends_become_optional(con):
    create_plans(con, ["SLS", "SLLS", "LLS", "SL", "L", "SS"])
    found = mined(con)
    assert (found["S-L+-S"], found["[S]-L+-[S]"]) == (2, 5)
    assert rows(con, call("min_support := 5 / 6")) == [("[S]-L+-[S]", None, 5, 5 / 6)]


def test_counts_are_those_of_regular_expressions(con):
    for seed in range(25):
        rng = random.Random(seed)
        letters = "ABCD"[: rng.randint(1, 4)]
        plans = ["".join(rng.choices(letters, k=rng.randint(1, 6))) for _ in range(seed * 3 + 1)]
        create_plans(con, plans)
        assert mined(con) == naive.plan_patterns(plans)


def test_a_name_that_looks_like_syntax_is_quoted(con):
    create_plans(con, [["Saint-Denis", "A+", "A+", 'the "end"', "New York"]])
    assert mined(con) == {'"Saint-Denis"-"A+"+-"the ""end"""-New York': 1}


@pytest.fixture
def places(con):
    con.execute("""
        CREATE TABLE places AS
        SELECT 'Earth' AS planet, 'r' || i // 6 AS region, 's' || i // 2 AS state, i AS city
        FROM range(12) t(i)""")
    create_plans(con, [[0, 1, 2], [4, 6, 8, 10]])


@pytest.mark.usefixtures("places")
@pytest.mark.parametrize(
    ("options", "level", "patterns"),
    [
        ("threshold := 6", "state", {"s0+-s1", "s2-s3-s4-s5"}),
        ("threshold := 5", "region", {"r0+", "r0-r1+"}),
        ("threshold := 1", "region", {"r0+", "r0-r1+"}),
        ("level := 'PLANET'", "planet", {"Earth+"}),
        ("level := 4", "city", {"0-1-2", "4-6-8-10"}),
    ],
)
def test_the_level_goes_by_distinct_values_unless_given(con, options, level, patterns):
    found = rows(con, "SELECT level, pattern " + call(f"'places', {options}"))
    assert set(found) == {(level, pattern) for pattern in patterns}


@pytest.mark.usefixtures("places")
def test_an_unknown_step_climbs_to_other(con):
    create_plans(con, [[0, 98, 99]])
    assert mined(con, "'places', 'region'") == {"r0-Other+": 1}


@pytest.mark.usefixtures("places")
def test_an_unknown_level_is_refused(con):
    refused(con, call("'places', 'county'"), "level must be one of 'planet', .*got 'county'")
    refused(con, call("level := 1"), "level needs a hierarchy")
