import random
from collections import Counter
from decimal import Decimal

import pytest

from dmsql.engine.call import planned
from dmsql.functions.cubes import prime_relation
from tests.cubes import naive
from tests.support import assert_same, data_file, refused, rows


def members(con, values, options="threshold := 8"):
    """The counts by label when one column, given as a SQL list, is generalised."""
    con.execute(f"CREATE OR REPLACE TABLE t AS SELECT unnest({values}) AS x")
    found = rows(con, f"SELECT x, count FROM dmsql.aoi('t', 'x', {options})")
    assert len(dict(found)) == len(found)
    return dict(found)


def levels(con, arguments):
    return dict(rows(con, f"SELECT attribute, level FROM dmsql.aoi_plan({arguments})"))


def test_t_weights_and_d_weights(con):
    con.execute("""
        CREATE TABLE t AS SELECT region, item FROM (VALUES
            ('Europe', 'TV', 80), ('Europe', 'computer', 240),
            ('North America', 'TV', 120), ('North America', 'computer', 560)
        ) t(region, item, n), range(n)""")
    result = con.sql("FROM dmsql.aoi('t', ['item'], contrast := 'region')")
    assert result.columns == ["region", "item", "count", "t_weight", "d_weight"]
    europe = [("Europe", "computer", 240, 0.75, 0.3), ("Europe", "TV", 80, 0.25, 0.4)]
    assert result.fetchall()[:2] == europe


def test_classes_climb_together(con):
    con.execute("CREATE TABLE t AS SELECT i < 3 AS young, i AS age FROM range(40) t(i)")
    found = rows(con, "FROM dmsql.aoi('t', 'age', threshold := 4, contrast := 'young')")
    assert found[-2:] == [(False, "[0, 10)", 7, 7 / 37, 0.7), (True, "[0, 10)", 3, 1, 0.3)]


@pytest.mark.parametrize(
    ("values", "threshold", "expected"),
    [
        ("[1, 1, 2, NULL]", 8, {"1": 2, "2": 1, None: 1}),
        ("range(18, 45)", 4, {"[10, 20)": 2, "[20, 30)": 10, "[30, 40)": 10, "[40, 50)": 5}),
        ("range(-5, 6)", 3, {"[-5, 0)": 5, "[0, 5)": 5, "[5, 10)": 1}),
        ("[0.29, 0.3, 0.35, 0.39, 0.2]", 2, {"[0.2, 0.3)": 2, "[0.3, 0.4)": 3}),
        ("[0.7, 0.75, 0.69, 0.6]::FLOAT[]", 2, {"[0.6, 0.7)": 2, "[0.7, 0.8)": 2}),
        (
            "[1, 2, 11, 19, 'nan'::DOUBLE, 'inf'::DOUBLE, NULL]",
            5,
            {"[0, 10)": 2, "[10, 20)": 2, "nan": 1, "inf": 1, None: 1},
        ),
        (
            "[0, 3, 7, 20, 90, 100, 999, 1000, 9000]",
            4,
            {"[0, 10)": 3, "[10, 100)": 2, "[100, 1000)": 2, "[1000, 10000)": 2},
        ),
        ("[-1e308, 1e-308, 1e308]", 1, {"ANY": 3}),
        ("['a', 'b', NULL]", 2, {"ANY": 3}),
        ("[{'a': 1}, {'a': 1}, {'a': 2}]", 2, {"{'a': 1}": 2, "{'a': 2}": 1}),
    ],
)
def test_values_climb_through_round_ranges(con, values, threshold, expected):
    assert members(con, values, f"threshold := {threshold}") == expected


@pytest.mark.parametrize(
    ("threshold", "first"),
    [(20, "2019-11-30"), (10, "2019-11"), (7, "2019-Q4"), (5, "2019"), (4, "[2018, 2020)")],
)
def test_times_climb_through_the_calendar(con, threshold, first):
    days = [0, 1, 2, 40, 70, 200, 400, 401, 800, 801]
    hours = [24 * day + hour for day in days for hour in (1, 2)]
    values = f"[TIMESTAMP '2019-11-30' + to_hours(h) FOR h IN {hours}] || ['infinity'::TIMESTAMP]"
    found = members(con, values, f"threshold := {threshold}")
    assert first in found
    assert found["inf"] == 1


def test_two_springfields_stay_two(con):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES
            ('Illinois', 'Springfield'), ('Ohio', 'Springfield'), ('Ohio', 'Akron')
        ) t(state, city)""")
    found = rows(con, "SELECT city FROM dmsql.aoi('t', [['state', 'city']])")
    assert found == [("Akron",), ("Springfield (Illinois)",), ("Springfield (Ohio)",)]
    found = rows(con, "SELECT city, count FROM dmsql.aoi('t', [['state', 'city']], threshold := 2)")
    assert found == [("Ohio", 2), ("Illinois", 1)]


@pytest.mark.parametrize(
    "lookup",
    [
        """(VALUES ('science', 'natural', 'physics'), ('science', 'natural', 'biology'),
            ('science', NULL, 'maths'), ('arts', 'fine', 'music')) t(faculty, field, major)""",
        """(VALUES ('physics', 'natural'), ('biology', 'natural'), ('natural', 'science'),
            ('music', 'fine'), ('fine', 'arts'), ('maths', 'science')) t(child, parent)""",
    ],
)
def test_a_ragged_lookup_table(con, lookup):
    con.execute(f"CREATE TABLE majors AS FROM {lookup}")
    values = "['physics', 'biology', 'maths', 'music', 'cookery', 'golf', NULL]"
    found = members(con, values, "hierarchies := {X: 'majors'}, threshold := 4")
    assert found == {"science": 3, "arts": 1, "Other": 2, None: 1}
    found = members(con, values, "hierarchies := {x: 'majors'}, threshold := {x: 5}")
    assert found["natural"] == 2


def test_an_attribute_whose_level_another_shows_is_removed(con):
    con.execute("""
        CREATE TABLE t AS SELECT d::DATE AS day, year(d) AS year, year(d) % 2 AS parity
        FROM range(DATE '2000-01-01', DATE '2004-01-01', INTERVAL 9 DAY) t(d)""")
    assert rows(con, "FROM dmsql.aoi_plan('t', ['day', 'year'])") == [
        ("day", "removed", "ANY", 1, "year already covers its level year"),
        ("year", "kept", "year", 4, "it has at most 8 values"),
    ]
    assert levels(con, "'t', ['day', 'parity']") == {"day": "year", "parity": "parity"}


def test_the_strategies(con):
    con.execute("""
        CREATE TABLE t AS
        SELECT 'a' || i % 6 AS even, 'b' || i % 5 AS five, 'c' || greatest(i % 101, 97) AS skewed
        FROM range(3030) t(i)""")
    call = "'t', ['even', 'five', 'skewed'], relation_threshold := 30, strategy := "
    for strategy, removed in [
        ("'minimal'", "skewed"),
        ("'balanced'", "even"),
        ("['skewed', 'even', 'five']", "five"),
        ("['even', 'five']", "skewed"),
    ]:
        found = levels(con, call + strategy)
        assert [name for name, level in found.items() if level == "ANY"] == [removed]


@pytest.mark.parametrize("seed", range(8))
def test_counts_and_totals_are_conserved_whatever_the_sample(con, monkeypatch, seed):
    chance = random.Random(seed)
    con.execute(naive.FACTS.format(seed=seed, count=chance.randrange(50, 400)))
    con.execute("""
        CREATE TABLE t AS SELECT *, (weight - 40) ** 3 / 999 AS gain, day + units * 40 AS due,
            units AS code FROM facts;
        CREATE TABLE codes AS SELECT i % 3 AS a, i % 9 AS b, i FROM range(45) t(i)""")
    attributes = [["region", "state", "city"], ["price"], ["gain"], ["due"], ["code"], ["tags"]]
    threshold, most = chance.randrange(2, 12), chance.randrange(1, 200)
    measure = chance.choice(["avg(weight)", "median(weight)"])
    call = f"""FROM dmsql.aoi('t', {attributes}, {{code: 'codes'}}, {threshold}, {most},
        '{chance.choice(["minimal", "balanced"])}', ['sum(price)', '{measure}'], 'gift')"""
    found = rows(con, call)
    totals = 'SELECT gift, sum(count), sum("sum(price)"), sum(t_weight)'
    assert_same(
        rows(con, f"{totals} FROM ({call}) GROUP BY gift"),
        rows(con, "SELECT gift, count(*), sum(price), 1 FROM t GROUP BY gift"),
    )
    assert len({row[1:7] for row in found}) <= most
    assert all(len({row[place] for row in found}) <= threshold for place in range(1, 7))
    for first_rows in [0, 15, 40]:
        monkeypatch.setattr(prime_relation, "_FIRST_ROWS", first_rows)
        planned.cache_clear()
        assert_same(rows(con, call), found, ordered=True)
    planned.cache_clear()


@pytest.mark.parametrize("seed", range(12))
def test_each_range_counts_the_values_inside_it(con, seed):
    chance = random.Random(seed)
    scale, power = chance.randrange(-4, 3), chance.choice([1, 1, 4])
    low = chance.choice([-30, 0, 500])
    values = [Decimal(chance.randrange(low, low + 90) ** power).scaleb(scale) for _ in range(200)]
    found = members(con, f"[{', '.join(f'{v:e}' for v in values)}]", f"threshold := {seed + 3}")
    bounds = {label: [Decimal(end) for end in label[1:-1].split(", ")] for label in found}
    inside = (label for v in values for label, (low, high) in bounds.items() if low <= v < high)
    assert found == Counter(inside)


def test_measures_equal_those_of_the_labelled_facts(con):
    con.execute(naive.FACTS.format(seed=0, count=300))
    label = "printf('[%d, %d)', units // 10 * 10, units // 10 * 10 + 10)"
    for measures in [naive.ROLLING[2:], naive.HOLISTIC]:
        call = f"dmsql.aoi('facts', ['units', 'region'], measures := {measures})"
        assert_same(
            rows(con, f"SELECT * EXCLUDE (t_weight) FROM {call}"),
            rows(con, naive.group_by([label, "region"], ["count(*)", *measures])),
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("hierarchies := {a: 'cycle'}", "hierarchy 'cycle' has a cycle: '1' is its own ancestor"),
        ("hierarchies := {a: 'torn'}", "in hierarchy 'torn', '1' has two parents, 'x' and 'y'"),
        ("hierarchies := {b: 'torn'}", 'hierarchies names "b"; it may name "a"'),
        ("threshold := {b: 2}", 'threshold names "b"'),
        ("threshold := {a: 'many'}", "threshold must be a whole number.*many"),
        ("strategy := ['b']", 'strategy names "b"'),
        ("strategy := 'bold'", "strategy must be 'minimal', 'balanced' or a list"),
        ("contrast := 'a'", 'two columns named "a"'),
        ("measures := ['sum(a) AS count']", 'two columns named "count"'),
    ],
)
def test_bad_input_is_named(con, options, message):
    con.execute("""
        CREATE TABLE t AS SELECT 1 AS a;
        CREATE TABLE cycle AS FROM (VALUES (1, 2), (2, 1)) t(child, parent);
        CREATE TABLE torn AS FROM (VALUES ('x', 1), ('y', 1))""")
    refused(con, f"FROM dmsql.aoi('t', ['a'], {options})", f"dmsql.aoi: .*{message}")


@pytest.mark.parametrize("limits", ["8, 30", "60, 500", "1000, 10000", "2, 1"])
def test_superstore_keeps_its_rows_and_sales(superstore, limits):
    attributes = [["region", "state", "city"], ["category", "subcategory"], ["order_date"]]
    measures = ["sum(sales) AS sales", "count(DISTINCT order_id) AS orders"]
    call = f"dmsql.aoi('facts', {attributes}, NULL, {limits}, measures := {measures})"
    found = rows(superstore, f"SELECT sum(count), sum(sales), sum(orders), count(*) FROM {call}")
    assert_same([found[0][:2]], [(9994, 2297200.8603)])
    assert (found[0][2] == 5009) == (found[0][3] == 1)


def test_superstore_has_57_city_names_in_several_states(superstore):
    call = "dmsql.aoi('facts', [['state', 'city']], threshold := 999, relation_threshold := 999)"
    query = f"SELECT count(DISTINCT split_part(city, ' (', 1)) FROM {call} WHERE city LIKE '%(%'"
    assert rows(superstore, query) == [(57,)]


def test_adult_keeps_the_attributes_that_bear_on_each_other(con):
    con.execute(
        """CREATE TABLE adult AS
        SELECT #1 AS age, #3 AS weight, #6 AS marital, #10 AS sex, #13 AS hours, #15 AS income
        FROM read_csv(?, header := false, delim := ', ')""",
        [data_file("clustering/adult.data.gz")],
    )
    found = levels(con, "'adult', ['age', 'weight', 'marital', 'sex', 'hours', 'income']")
    assert [name for name in found if found[name] != "ANY"] == ["marital", "sex", "income"]


def test_texts_with_equal_hashes_stay_apart(con):
    con.execute(f"CREATE TABLE t AS SELECT *, 1 AS y FROM ({naive.EQUAL_HASHES})")
    found = rows(con, "SELECT x, count FROM dmsql.aoi('t', 'x', NULL, 100, 100)")
    assert_same(found, rows(con, "SELECT x, 1 FROM t"))
    assert levels(con, "'t', 'x', NULL, 99, 100") == {"x": "ANY"}


def test_members_follow_their_collation(con):
    con.execute("""
        CREATE TABLE t (x TEXT COLLATE NOCASE, y INT);
        INSERT INTO t VALUES ('a', 1), ('A', 2), ('b', 1)""")
    assert rows(con, "SELECT members FROM dmsql.aoi_plan('t', ['x', 'y'], NULL, 2)") == [(2,), (2,)]


def test_a_csv_files_empty_rows_are_no_member(con, tmp_path):
    path = tmp_path / "facts.csv"
    path.write_text("x,y\n" + "a,1\nb,2\n,\n" * 600_000)
    assert levels(con, f"'{path}', 'x', threshold := 2") == {"x": "x"}
