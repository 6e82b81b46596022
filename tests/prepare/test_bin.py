from fractions import Fraction

import numpy as np
import pytest

from tests.clusters.tables import load, result
from tests.support import refused, rows


def binned(con, values, options):
    con.execute("CREATE OR REPLACE TABLE t AS SELECT unnest(?::DOUBLE[]) AS x", [values])
    return rows(con, f"SELECT bin, bin_low, bin_high FROM dmsql.bin('t', 'x', {options})")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([4, 4, 4, 4, 8, 9], [(0, 4, 8)] * 4 + [(1, 8, 9)] * 2),
        ([7, 7, 7], [(0, 7, 7)] * 3),
        ([1, 2, 4, 4, 4, 4], [(0, 1, 4)] * 2 + [(1, 4, 4)] * 4),
    ],
)
def test_known_equal_depth_bins(con, values, expected):
    assert binned(con, values, "2, 'depth'") == expected


def naive_depth(values, bins):
    ordered = sorted(values)
    gaps = [at for at in range(1, len(values)) if ordered[at - 1] != ordered[at]]
    ideals = [Fraction(part * len(values), bins) for part in range(1, bins) if gaps]
    cuts = {min(gaps, key=lambda at: (abs(at - ideal), -at)) for ideal in ideals}
    return [sum(ordered[cut] <= value for cut in cuts) for value in values]


@pytest.mark.parametrize("bins", [1, 2, 3, 7, 50])
def test_equal_depth_equals_the_definition_in_every_group(con, bins):
    random = np.random.default_rng(bins)
    groups = random.integers(40, size=800)
    values = (random.exponential(size=800) * groups).round()
    load(con, values[:, None], g=groups)
    found = result(con, f"bin('t', 'x0', {bins}, 'depth', partition_by := 'g')", "bin")
    for group in range(40):
        assert found[groups == group].tolist() == naive_depth(values[groups == group], bins)


def test_a_decimal_on_an_edge_starts_its_bin(con):
    tenths = [n / 10 for n in range(1, 12)]
    expected = [(n, tenths[n], tenths[n + 1]) for n in range(10)]
    assert binned(con, tenths, "10") == [*expected, expected[-1]]


@pytest.mark.parametrize(
    ("origin", "scale"), [(0, 1), (1e15, 9), (0, 1e-200), (0, 1.7e308), (1, 1e-15)]
)
def test_equal_width_bins_hold_their_values(con, origin, scale):
    values = origin + scale * np.random.default_rng(0).uniform(-1, 1, 300)
    number, low, high = np.transpose(binned(con, values.tolist(), "7"))
    assert ((low <= values) & ((values < high) | ((number == 6) & (values == high)))).all()
    assert (number[values.argmin()], number[values.argmax()]) == (0, 6)
    np.testing.assert_allclose(high - low, scale / 3.5, rtol=0.03 if origin == 0 else 0.7)


def test_gaps_and_a_constant(con):
    none = (None, None, None)
    assert binned(con, [5, None, float("inf"), 5], "3") == [(0, 5, 5), none, none, (0, 5, 5)]
    assert binned(con, [None], "3") == [none]


def test_new_values_outside_the_range_go_to_the_end_bins(con):
    con.execute("CREATE TABLE old AS FROM (VALUES (0), (10)) t(x)")
    assert binned(con, [-3, 5, 99], "2, fit_on := 'old'") == [(0, 0, 5), (1, 5, 10), (1, 5, 10)]
    con.execute("DELETE FROM old")
    assert binned(con, [1], "2, fit_on := 'old'") == [(None, None, None)]


def test_what_is_no_number_is_refused(con):
    con.execute("CREATE TABLE t AS SELECT 'tall' AS x, [1, 2] AS v")
    refused(con, "FROM dmsql.bin('t', 'x')", "must hold numbers, but holds 'tall'")
    refused(con, "FROM dmsql.bin('t', 'v')", 'column "v" must hold numbers')
