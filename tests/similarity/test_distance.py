import pytest

from tests.similarity.twin import CASES
from tests.support import assert_same, refused, rows


@pytest.mark.parametrize("metric", sorted(set(CASES) - {"gower", "hierarchy", "matrix"}))
def test_distance_equals_the_twin(con, metric):
    case = CASES[metric]
    points = case.sample(20, 1)
    case.load(con, "points", points)
    kind = "TEXT" if metric == "hamming" else "DOUBLE"
    value = f"[UNPACK(COLUMNS('^f')::{kind})]"
    found = rows(
        con,
        f"""WITH t AS (SELECT id, {value if len(case.types) > 1 else "f0"} AS v FROM points)
            SELECT dmsql.distance(a.v, b.v, {case.options}) FROM t a, t b ORDER BY a.id, b.id""",
    )
    expected = [(case.rounded(a, b),) for a in points for b in points]
    assert_same(found, expected, ordered=True, tolerance=1e-8)


def test_each_pair_has_its_own_length_and_null_gives_null(con):
    found = rows(
        con,
        """SELECT dmsql.distance(a, b) FROM (VALUES ([0, 0], [3, 4]), ([1], [3]), (NULL, [1]),
           ([1, 1], [1, NULL]), ([NULL, 1], [1, 1]), ([1, 1], [1, 2]), ([], [])) t(a, b)""",
    )
    assert found == [(5,), (2,), (None,), (None,), (None,), (1,), (None,)]
    scalars = "dmsql.distance(1, 3.5), dmsql.distance('cat', 'cut', 'hamming')"
    assert rows(con, f"SELECT {scalars}, dmsql.distance(NULL, [1])") == [(2.5, 1, None)]


def test_bad_values_are_named(con):
    refused(con, "SELECT dmsql.distance([1, 2], [1])", "a has length 2, but b has length 1")
    refused(con, "SELECT dmsql.distance('ab', 'cd')", "must hold numbers")
