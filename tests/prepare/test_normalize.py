import numpy as np
import pytest

from tests.clusters.tables import load, result
from tests.support import refused, rows


@pytest.mark.parametrize(
    ("method", "name"), [("zscore", "StandardScaler"), ("minmax", "MinMaxScaler")]
)
def test_agrees_with_scikit_learn_on_new_rows(con, method, name):
    scaler = getattr(pytest.importorskip("sklearn.preprocessing"), name)()
    random = np.random.default_rng(0)
    old, new = (random.normal(size=(count, 3)) * [1, 1e5, 0] + [1e6, 0, 0.1] for count in (90, 200))
    load(con, old, "old")
    features = load(con, new + 1)
    found = result(con, f"normalize('t', {features}, '{method}', fit_on := 'old')", *features)
    np.testing.assert_allclose(np.transpose(found), scaler.fit(old).transform(new + 1), atol=1e-8)


def test_a_gap_affects_only_its_own_cell(con):
    con.execute("""
        CREATE TABLE t AS
        FROM (VALUES (1, 0.1, 'nan'::FLOAT, true), (NULL, 0.1, 2, false),
                     (3, 0.1, 4, NULL), (NULL, 0.1, '-inf', NULL)) t(a, b, c, d)""")
    assert rows(con, "FROM dmsql.normalize('t', ['a', 'b', 'c', 'd'])") == [
        (-1, 0, None, 1),
        (None, 0, -1, -1),
        (1, 0, 1, None),
        (None, 0, None, None),
    ]


def test_a_source_that_changes_is_read_once(con):
    con.execute("CREATE VIEW t AS SELECT random() AS x FROM range(50)")
    assert rows(con, "SELECT min(x), max(x) FROM dmsql.normalize('t', 'x', 'minmax')") == [(0, 1)]


@pytest.mark.parametrize("options", ["", ", fit_on := 't'"])
def test_many_rows_stay_in_order(con, options):
    con.execute("SET threads = 4; CREATE TABLE t AS SELECT i, i AS x FROM range(500000) t(i)")
    found = con.sql(f"FROM dmsql.normalize('t', 'x'{options})").fetchnumpy()["i"]
    assert (found == np.arange(500_000)).all()


def test_text_and_dates_are_refused_by_value(con):
    con.execute("CREATE TABLE t AS SELECT '12' AS \"s{}\", DATE '2020-01-02' AS d")
    refused(con, "FROM dmsql.normalize('t', 's{}')", """"s{}" must hold numbers, but holds '12'""")
    refused(con, "FROM dmsql.normalize('t', 'd')", "holds '2020-01-02'")
