import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from tests.clusters.tables import load, result
from tests.prepare.test_pca import assert_same_up_to_sign
from tests.support import assert_same, refused, rows


def naive(distances, count):
    centring = np.eye(len(distances)) - 1 / len(distances)
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    return (vectors[:, -count:] * np.sqrt(values[-count:]))[:, ::-1]


def placed(con, arguments):
    return np.transpose(result(con, f"mds('t', {arguments})", "mds_1", "mds_2"))


@pytest.mark.parametrize(
    ("metric", "name", "count"),
    [("euclidean", "euclidean", 60), ("cosine", "cosine", 60), ("manhattan", "cityblock", 650)],
)
def test_equals_the_definition_in_any_row_order(con, metric, name, count):
    points = np.random.default_rng(count).normal(size=(count, 4)) * [4, 3, 2, 1]
    arguments = f"{load(con, points)}, metric := '{metric}'"
    found = placed(con, arguments)
    assert_same_up_to_sign(found, naive(cdist(points, points, name), 2))
    con.execute("CREATE OR REPLACE TABLE t AS FROM t ORDER BY id DESC")
    np.testing.assert_allclose(placed(con, arguments)[::-1], found, atol=1e-7)


def test_landmarks_keep_the_distances_of_a_plane(con):
    points = np.random.default_rng(0).normal(size=(900, 2))
    found = placed(con, f"{load(con, points)}, metric := 'minkowski', p := 2, landmarks := 20")
    np.testing.assert_allclose(pdist(found), pdist(points), atol=1e-8)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_dimension_with_no_room_is_zero(con, metric):
    load(con, [[0], [1], [5]])
    found = rows(con, f"SELECT mds_1, mds_2 FROM dmsql.mds('t', 'x0', metric := '{metric}')")
    assert_same(found, [(-2.0, 0.0), (-1.0, 0.0), (3.0, 0.0)], ordered=True)


def test_a_table_of_distances_must_be_complete(con):
    con.execute("CREATE TABLE t AS SELECT unnest(['a', 'b', 'c']) AS town")
    con.execute("CREATE TABLE m AS FROM (VALUES ('a', 'b', 3), ('b', 'c', 4)) t(a, b, distance)")
    arguments = "'town', metric := 'matrix', matrix := 'm'"
    refused(con, f"FROM dmsql.mds('t', {arguments})", "infinitely far apart")
    con.execute("INSERT INTO m VALUES ('a', 'c', 5)")
    np.testing.assert_allclose(pdist(placed(con, arguments)), [3, 5, 4])
    refused(con, "FROM dmsql.mds('t', 'town', landmarks := 2)", "more than components = 2; got 2")
