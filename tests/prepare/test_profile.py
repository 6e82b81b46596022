import pytest

from tests.support import assert_same, refused, rows

NUMBERS = [
    "n::TINYINT",
    "n / 7",
    "(n / 7)::FLOAT",
    "(n / 8)::DECIMAL(9, 3)",
    "(n / 8)::DECIMAL(30, 3)",
    "n::HUGEINT",
    "n > 0",
]
OTHERS = [
    "'ü' || n",
    "DATE '2020-01-01' + n",
    "TIMESTAMP '2020-01-01' + to_seconds(n)",
    "to_days(n)",
    "md5(n::TEXT)::UUID",
    "(CASE WHEN n > 0 THEN 'b' WHEN n <= 0 THEN 'z' END)::ENUM('z', 'b', 'unused')",
    "CASE WHEN n <> 0 THEN [n, 1] END",
    "CASE WHEN n <> 0 THEN {'a': n, 'b': 'x'} END",
    "CASE WHEN n <> 0 THEN MAP {'a': n} END",
    "n::TEXT::BLOB",
    "n + 9007199254740993",
    "NULL",
]


@pytest.mark.parametrize("expression", NUMBERS + OTHERS)
def test_equals_plain_sql(con, expression):
    con.execute(f"""
        CREATE TABLE t AS SELECT {expression} AS x
        FROM (SELECT nullif((hash(i) % 41)::INTEGER - 20, 3) AS n FROM range(202) t(i))""")
    exact = "column_name, type, count, nulls, distinct_count, min, max, mode"
    expected = """
        SELECT 'x', any_value(typeof(x)), count(x), count(*) - count(x), count(DISTINCT x),
            min(x)::TEXT, max(x)::TEXT,
            (SELECT x::TEXT FROM t WHERE x IS NOT NULL GROUP BY x
             ORDER BY count(*) DESC, t.x LIMIT 1)
        FROM t"""
    assert rows(con, f"SELECT {exact} FROM dmsql.profile('t')") == rows(con, expected)
    if expression in NUMBERS:
        expected = """
            SELECT avg(x), (min(x) + max(x)) / 2, median(x), quantile_cont(x, 0.25),
                quantile_cont(x, 0.75), variance(x), stddev(x)
            FROM (SELECT x::DOUBLE AS x FROM t)"""
        figures = "mean, midrange, median, q1, q3, variance, stddev"
        assert_same(rows(con, f"SELECT {figures} FROM dmsql.profile('t')"), rows(con, expected))


def test_nan_and_infinity_count_as_values_but_not_in_means(con):
    con.execute(
        "CREATE TABLE t AS SELECT unnest(['nan', 'nan', '-inf', '3', NULL]::DOUBLE[]) x, 's' s"
    )
    assert rows(con, "FROM dmsql.profile('t', ['S', 'X'])") == [
        ("s", "VARCHAR", 5, 0, 1, "s", "s", None, None, None, "s", None, None, None, None),
        ("x", "DOUBLE", 4, 1, 3, "-inf", "nan", 3, 3, 3, "nan", 3, 3, None, None),
    ]


def test_values_stay_with_their_columns_among_many_rows(con):
    con.execute(
        "SET threads = 4; CREATE TABLE t AS SELECT i, 'k' || -i AS s FROM range(400000) t(i)"
    )
    found = rows(con, "SELECT min, max, distinct_count FROM dmsql.profile('t')")
    assert found == [("0", "399999", 400_000), ("k-1", "k0", 400_000)]


def test_a_column_that_cannot_be_compared_is_named(con):
    con.execute("CREATE TABLE t AS SELECT union_value(a := 1) AS u")
    refused(con, "FROM dmsql.profile('t')", """column "u" can't be compared""")
