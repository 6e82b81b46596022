import pytest

from tests.support import run_analysis


def test_seasonal_forecast(con):
    periods, indices, [(error, last_year_error, coverage)], peaks = run_analysis(
        con, "seasonal_forecast"
    )
    assert [period for _, period, _ in periods] == [12, 12, 12]
    assert [indices[at][0] for at in (0, 1, -1)] == ["December", "November", "February"]
    assert error < 0.035 < last_year_error
    assert coverage >= 0.9
    for (_, month, forecast, _, _), size in zip(peaks, [200, 500, 900], strict=True):
        assert str(month) == "2026-12-01"
        assert forecast == pytest.approx(size * 1.95 * 1.6, rel=0.05)


def test_repeated_melodies(con):
    repeats, quotes = run_analysis(con, "repeated_melodies")
    assert repeats[0] == ("sonata", 40, 200, 0)
    assert repeats[1][3] > 1
    assert [quote[:2] for quote in quotes] == [
        ("sonata", 40),
        ("sonata", 200),
        ("sonata", 330),
        ("waltz", 120),
    ]
    assert [distance > 0 for *_, distance in quotes] == [False, False, False, True]
