import numpy as np
import pytest

from tests.series.tables import air_passengers, load
from tests.support import refused, rows


def forecasts(con, options):
    query = f"SELECT forecast, low, high FROM dmsql.forecast('s', 't', 'v', {options})"
    return np.array(rows(con, query), float).T


def test_an_exact_pattern_carries_on(con):
    season = np.tile([5.0, -2, 0, 9, -12], 9)
    for values in [
        season + np.arange(45),
        np.exp(season / 9 + np.arange(45) / 50),
        np.full(45, 0.1),
        np.zeros(45),
    ]:
        load(con, values[:38])
        for column in forecasts(con, "7, period := 5"):
            assert column == pytest.approx(values[38:], abs=1e-6)


def test_the_period_of_numbered_steps_is_found(con):
    values = np.tile([9, 1, 1, 4, 1, 1, 1], 21) + np.random.default_rng(0).normal(0, 0.2, 147)
    load(con, values[:140])
    assert forecasts(con, "7")[0] == pytest.approx(values[140:], abs=0.8)


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_intervals_cover_what_they_claim(con, level):
    rng = np.random.default_rng(2)
    series = rng.normal(size=(400, 66)).cumsum(axis=1) + rng.normal(size=(400, 66))
    series += np.tile(rng.normal(0, 3, (400, 6)), 11)
    load(con, *series[:, :60])
    _, low, high = forecasts(con, f"6, period := 6, level := {level}, partition_by := 'id'")
    truth = series[:, 60:].ravel()
    assert ((low <= truth) & (truth <= high)).mean() == pytest.approx(level, abs=0.05)


def test_air_passengers_beats_seasonal_naive_on_held_back_years(con):
    values = air_passengers(con)
    con.execute("CREATE TABLE s AS FROM air WHERE year(t) < 1959")
    middle, low, high = forecasts(con, "24")
    truth, seasonal_naive = values[120:], np.tile(values[108:120], 2)
    assert np.abs(middle - truth).mean() < np.abs(seasonal_naive - truth).mean()
    assert ((low <= truth) & (truth <= high)).all()


def test_short_series_get_what_can_be_said(con):
    load(con, [4], [4, 6], [np.nan])
    found = rows(con, "FROM dmsql.forecast('s', 't', 'v', 1, partition_by := 'id')")
    assert [row[:2] for row in found] == [(0, None), (1, 2)]
    assert found[0][2:] == (pytest.approx(4), None, None)
    assert found[1][3] < 4 < found[1][2] <= 6 < found[1][4]


def test_an_absurd_horizon_is_refused(con):
    load(con, [1, 2, 3])
    refused(con, "FROM dmsql.forecast('s', 't', 'v', 1e12)", "max_rows.*shorten horizon")
