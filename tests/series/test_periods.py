"""periods and periodic_patterns."""

import numpy as np
import pytest
from scipy.signal import lfilter

from dmsql_udfs.series import seasons
from tests.series import naive
from tests.series.tables import air_passengers, ecg, load
from tests.support import refused, rows

T = np.arange(1700)
NOISE = np.random.default_rng(0).normal(size=len(T))


def wave(period):
    return np.sin(2 * np.pi * T / period + 1)


def periods(con, source="s"):
    return [period for period, _ in rows(con, f"FROM dmsql.periods('{source}', 't', 'v', k := 9)")]


CASES = {
    "sine": (wave(50), [50]),
    "few cycles": (wave(365) + T / 300, [365]),
    "not whole": (wave(29.53) + NOISE / 9, [29.53]),
    "alternating": (T % 2 + NOISE / 3, [2]),
    "square": ((T % 20 < 10) + NOISE / 9, [20]),
    "sawtooth": (T % 37, [37]),
    "spikes": (T % 12 == 0, [12]),
    "rare spikes": (T % 200 == 0, [200]),
    "strong harmonic": (wave(12) + 1.2 * wave(6) + NOISE / 3, [12]),
    "much stronger harmonic": (wave(12) + 3 * wave(6) + NOISE / 3, [12]),
    "silent fundamental": (wave(6) + wave(4) + wave(2.4), [12]),
    "silent, with two families": (wave(6) + wave(4) + wave(3), [12]),
    "wandering harmonic": (wave(12) + wave(6.01) / 2, [12]),
    "two": (2 * wave(7) + wave(30) + NOISE, [7, 30]),
    "day and week": (wave(24) - (T % 168 >= 120) + NOISE / 5, [24, 168]),
    "week and year": (3 * wave(365) + 3 * (T % 7 > 4) + NOISE / 3, [365, 7]),
    "on a random walk": (NOISE.cumsum() + 3 * wave(7), [7]),
    "huge offset": (1e9 + wave(9) * 1e-3, [9]),
    "line": (T * 0.1, []),
    "curve": (np.exp(T / 300), []),
    "level shift": ((T > 700) + NOISE / 99, []),
    "constant": (T * 0 + 0.1, []),
}


@pytest.mark.parametrize("name", CASES)
def test_true_periods_and_no_harmonics(con, name):
    values, wanted = CASES[name]
    load(con, values)
    assert periods(con) == wanted


def test_strength_is_a_share_of_variance(con):
    load(con, 2 * wave(10) + wave(17) + NOISE * 1.5**0.5)
    found = rows(con, "SELECT strength FROM dmsql.periods('s', 't', 'v')")
    assert np.ravel(found) == pytest.approx([0.5, 0.125], abs=0.03)


@pytest.mark.parametrize("length", [30, 120, 600])
def test_noise_has_no_period(con, length):
    white = np.random.default_rng(length).normal(size=(3, 200, length))
    load(con, *white[0], *white[1].cumsum(axis=1), *(white[2].cumsum(axis=1) + 3 * white[0]))
    alarms = "SELECT count(DISTINCT id) FROM dmsql.periods('s', 't', 'v', partition_by := 'id')"
    assert rows(con, alarms)[0][0] <= 0.025 * 600


@pytest.mark.parametrize("length", [60, 120])
def test_alternating_noise_has_no_period(con, length):
    white = np.random.default_rng(length).normal(size=(2, 200, length + 1))
    load(con, *np.diff(white[0]), *lfilter([1], [1, 0.7], white[1])[:, 1:])
    alarms = "SELECT count(DISTINCT id) FROM dmsql.periods('s', 't', 'v', partition_by := 'id')"
    assert rows(con, alarms)[0][0] <= 0.05 * 400


def test_a_season_shows_in_six_cycles_though_no_harmonic_does(con):
    random = np.random.default_rng(0)
    shapes = np.tile(random.normal(size=(200, 12)), 6)
    load(con, *(shapes + 0.6 * random.normal(size=(200, 72))))
    found = rows(con, "SELECT period FROM dmsql.periods('s', 't', 'v', 1, partition_by := 'id')")
    assert found.count((12,)) >= 170


@pytest.mark.parametrize("length", [12, 41, 200])
def test_the_season_test_equals_two_regressions(length):
    values = np.random.default_rng(length).normal(size=length).cumsum()

    def error(period):
        phases = np.eye(period)[np.arange(length - 2) % period]
        design = np.column_stack([values[:-2], values[1:-1], phases])
        return np.linalg.lstsq(design, values[2:])[1][0]

    tried = np.arange(2, min(length // 3, 60) + 1)
    ratios = np.empty((1, len(tried)))
    seasons._variance_ratios(values[np.newaxis], tried, ratios)
    expected = [(error(1) / error(p) - 1) / (p - 1) * (length - 4 - p) for p in tried]
    assert ratios[0] == pytest.approx(expected)


def test_real_periods(con):
    air_passengers(con)
    assert periods(con, "air") == [12]
    load(con, ecg(3600))
    assert periods(con)[0] == pytest.approx(290, abs=10)  # 74 beats a minute at 360 Hz


def patterns(con, items, options):
    con.execute(
        "CREATE OR REPLACE TABLE s AS SELECT unnest($1) v, unnest(range(len($1))) t", [items]
    )
    return rows(con, f"FROM dmsql.periodic_patterns('s', 't', 'v', {options})")


def test_known_partial_patterns(con):
    found = patterns(con, list("xyzxywxqzxyzpyzx"), "3, 0.6")
    spelled = {"".join(item or "*" for item in pattern): rest for pattern, *rest in found}
    singles = dict.fromkeys(["x**", "*y*", "**z"], [4, 0.8, False])  # noqa: RUF024
    assert spelled == singles | dict.fromkeys(["xy*", "x*z", "*yz"], [3, 0.6, False])  # noqa: RUF024


def test_a_full_pattern_is_the_one_maximal(con):
    assert patterns(con, [7, 8, 9] * 4, "3, 1, kind := 'maximal'") == [([7, 8, 9], 4, 1, True)]


@pytest.mark.parametrize("seed", range(5))
def test_patterns_follow_the_definition(con, seed):
    items = np.random.default_rng(seed).choice(["a", "a", "b", None], 60 + seed).tolist()
    found = patterns(con, items, f"{seed + 1}, 0.2")
    wanted = naive.periodic_patterns(items, seed + 1, 0.2)
    assert {tuple(pattern): count for pattern, count, *_ in found} == wanted


def test_a_missing_step_keeps_the_phase(con):
    con.execute("CREATE TABLE s AS SELECT i AS t, i % 2 AS v FROM range(8) r(i) WHERE i <> 2")
    call = "FROM dmsql.periodic_patterns('s', 't', 'v', 2, 0.75, kind := 'maximal'{})".format
    refused(con, call(""), "lacks 2")
    assert rows(con, call(", fill := 'zero'")) == [([0, 1], 3, 0.75, True)]
