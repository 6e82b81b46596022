import datetime

import pytest

from tests.support import refused, rows


@pytest.fixture
def gaps(con):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES
            ('a', 9, 'nan'::DOUBLE, 'y', DATE '2020-01-02'), ('a', NULL, 1, NULL, NULL),
            (NULL, 2, 'inf', 'x', DATE '2020-01-01'), ('a', 1, 4, 'y', NULL),
            (NULL, NULL, NULL, 'x', NULL), ('b', NULL, 10, NULL, NULL)) t(g, n, f, s, d)""")

    def filled(column, options=""):
        found = rows(con, f"SELECT {column} FROM dmsql.impute('t', '{column}'{options})")
        return [value for (value,) in found]

    return filled


def test_mean_and_median_fill_nan_and_ignore_infinity(gaps):
    assert gaps("n") == [9, 4, 2, 1, 4, 4]
    assert gaps("f") == [5, 1, float("inf"), 4, 5, 10]
    assert gaps("f", ", 'median'") == [4, 1, float("inf"), 4, 4, 10]


def test_the_mode_is_the_least_of_equals_in_the_columns_type(gaps):
    assert gaps("s", ", 'mode'") == ["y", "x", "x", "y", "x", "x"]
    assert gaps("d", ", 'mode'")[1] == datetime.date(2020, 1, 1)
    assert gaps("f", ", 'mode'")[0] == 1


def test_a_constant_takes_the_columns_type(gaps):
    assert gaps("f", ", 'constant', 0.1") == [0.1, 1, float("inf"), 4, 0.1, 10]
    assert gaps("s", ", value := 0")[1] == "0"
    assert gaps("d", ", value := '1999-12-31'")[1] == datetime.date(1999, 12, 31)


def test_groups_learn_apart_and_from_fit_on(con, gaps):
    assert gaps("n", ", partition_by := 'g'") == [9, 5, 2, 1, 2, None]
    con.execute("CREATE TABLE old AS FROM (VALUES (NULL, 70), ('b', 80), ('z', 0)) t(g, n)")
    assert gaps("n", ", fit_on := 'old'") == [9, 50, 2, 1, 50, 50]
    assert gaps("n", ", fit_on := 'old', partition_by := 'g'") == [9, None, 2, 1, 70, 80]


@pytest.mark.usefixtures("gaps")
def test_bad_input_is_named(con):
    refused(con, "FROM dmsql.impute('t', 's')", """column "s" must hold numbers, but holds 'y'""")
    refused(con, "FROM dmsql.impute('t', 'n', 'constant')", "needs a value")
    refused(con, "FROM dmsql.impute('t', 'n', 'mean', 0)", "value goes with method 'constant'")
    refused(
        con, "FROM dmsql.impute('t', 'n', value := 2.5)", '2.5 doesn.t fit column "n" of type INT'
    )
    refused(con, "FROM dmsql.impute('t', 'd', value := 'soon')", "soon doesn't fit .* DATE")
