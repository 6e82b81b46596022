"""moving_average, trend and decompose."""

import numpy as np
import pytest

from tests.series import naive
from tests.series.tables import air_passengers, load
from tests.support import assert_same, refused, rows


def column(con, name, call):
    return [value for (value,) in rows(con, f"SELECT {name} FROM dmsql.{call} ORDER BY id, t")]


@pytest.mark.parametrize("centered", [True, False])
def test_moving_averages_follow_the_definition(con, centered):
    rng = np.random.default_rng(1)
    series = [rng.normal(size=length) for length in (1, 4, 5, 23, 2, 12)]
    load(con, *series)
    cases = [(str(width), [1] * width) for width in (1, 2, 3, 4, 5, 12, 23, 24)]
    cases += [(f"weights := {weights}", weights) for weights in ([1, 4, 1], [1, 2], [-1, 2, 3, 9])]
    for window, weights in cases:
        call = (
            f"moving_average('s', 't', 'v', {window}, centered := {centered}, partition_by := 'id')"
        )
        wanted = [mean for own in series for mean in naive.moving_average(own, weights, centered)]
        assert column(con, "moving_average", call) == pytest.approx(wanted)


def test_a_spike_leaves_no_trace_in_later_averages(con):
    load(con, [1, 1e20, 1, 2, 3, 4, 5, 6])
    assert column(con, "moving_average", "moving_average('s', 't', 'v', 3)")[3:7] == [2, 3, 4, 5]


def test_a_window_must_make_sense(con):
    load(con, [1, 2, 3])
    call = "FROM dmsql.moving_average('s', 't', 'v'{})".format
    refused(con, call(""), "give width, or weights")
    refused(con, call(", 3, [1, 2]"), "width is 3, but there are 2 weights")
    refused(con, call(", weights := [1, -1]"), "must not add up to 0")


@pytest.mark.parametrize("degree", [0, 1, 3, 10])
def test_trend_is_the_least_squares_polynomial(con, degree):
    values, times = np.random.default_rng(degree).normal(size=200).cumsum(), np.arange(200)
    load(con, values)
    curve = np.polynomial.Polynomial.fit(times, values, degree)
    call = f"trend('s', 't', 'v', degree := {degree})"
    assert column(con, "trend", call) == pytest.approx(curve(times), abs=1e-9)
    assert column(con, "slope", call) == pytest.approx(curve.deriv()(times), abs=1e-9)
    assert column(con, "r2", call)[0] == pytest.approx(
        1 - (values - curve(times)).var() / values.var()
    )


def test_slope_is_per_unit_of_a_number_and_per_step_of_a_date(con):
    con.execute("""CREATE TABLE s AS SELECT 1990 + 5 * i AS year, make_date(year, 1, 1) AS day,
        1e12 + 10 * i AS v FROM range(6) r(i)""")
    for time, slope in [("year", 2.0), ("day", 10.0)]:
        assert_same(
            rows(con, f"SELECT DISTINCT slope, r2 FROM dmsql.trend('s', '{time}', 'v')"),
            [(slope, 1.0)],
        )


def test_a_trend_that_is_not_defined_is_null(con):
    load(con, [5], [0.1, 0.1, 0.1])
    found = rows(
        con,
        "SELECT DISTINCT * EXCLUDE (t, v) FROM dmsql.trend('s', 't', 'v', partition_by := 'id')",
    )
    assert_same(found, [(0, None, None, None), (1, 0.1, 0.0, None)])


def test_known_decomposition(con):
    load(con, [3, 1, 0, 6, 7, 5, 4, 10, 11, 9, 8, 14])
    call, ends = "decompose('s', 't', 'v', 4)", [None, None]
    assert column(con, "trend + cyclic", call) == pytest.approx([*ends, *range(3, 11), *ends])
    assert column(con, "trend", call) == pytest.approx(list(range(1, 13)))
    assert column(con, "seasonal", call) == pytest.approx([2, -1, -3, 2] * 3)
    assert column(con, "irregular", call) == pytest.approx([*ends, *[0] * 8, *ends])


@pytest.mark.parametrize(("model", "sign"), [("additive", "+"), ("multiplicative", "*")])
@pytest.mark.parametrize("period", [12, 7])
def test_decompose_equals_statsmodels_on_air_passengers(con, model, sign, period):
    seasonal = pytest.importorskip("statsmodels.tsa.seasonal")
    values = air_passengers(con)
    wanted = seasonal.seasonal_decompose(values, model, period=period)
    found = rows(
        con,
        f"""SELECT trend {sign} cyclic AS smooth, seasonal, irregular,
                   smooth {sign} seasonal {sign} irregular
            FROM dmsql.decompose('air', 't', 'v', {period}, model := '{model}') ORDER BY t""",
    )
    whole = np.where(np.isnan(wanted.trend), np.nan, values)
    parts = [wanted.trend, wanted.seasonal, wanted.resid, whole]
    np.testing.assert_allclose(np.array(found, float).T, parts, rtol=1e-10, atol=1e-10)


def test_a_short_series_gets_null_unless_all_are_short(con):
    load(con, [1, 2, 3, 4, 5], [1, 3, 1, 3, 1, 3])
    call = "decompose('s', 't', 'v', {}, partition_by := 'id')".format
    assert [part is None for part in column(con, "seasonal", call(3))] == [True] * 5 + [False] * 6
    refused(con, f"FROM dmsql.{call(4)}", "period := 4 needs 8 steps, but the longest series has 6")


def test_a_multiplicative_model_needs_positive_values(con):
    load(con, [1, 2, 0, 4])
    for call in ["decompose('s', 't', 'v', 2", "forecast('s', 't', 'v', 2"]:
        refused(con, f"FROM dmsql.{call}, model := 'multiplicative')", '"v" is 0 at 2')
