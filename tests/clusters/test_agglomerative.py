import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform

from tests.clusters import naive
from tests.clusters.tables import load, partition, result
from tests.support import refused, rows


def test_paths_and_heights(con):
    load(con, [[20], [0], [1], [5]])
    call = "dmsql.agglomerative('t', 'x0', 2, 'single', heights := true)"
    assert rows(con, f"SELECT cluster, path, heights FROM {call}") == [
        (1, [1], [15]),
        (0, [0, 0, 0], [15, 4, 1]),
        (0, [0, 0, 1], [15, 4, 1]),
        (0, [0, 1], [15, 4]),
    ]


@pytest.mark.parametrize("linkage", ["average", "single", "complete", "ward"])
def test_the_whole_tree_is_scipys(con, linkage):
    points = np.random.default_rng(0).normal(size=(200, 3))
    call = f"dmsql.agglomerative('t', {load(con, points)}, 6, '{linkage}', heights := true)"
    clusters, paths, heights = zip(
        *rows(con, f"SELECT cluster, path, heights FROM {call}"), strict=True
    )
    tree = hierarchy.linkage(points, linkage)
    assert partition(clusters) == partition(hierarchy.fcluster(tree, 6, "maxclust"))

    def joined_at(a, b):
        steps = zip(paths[a], paths[b], heights[a], strict=False)
        return next((height for own, other, height in steps if own != other), 0)

    found = [[joined_at(a, b) for b in range(200)] for a in range(200)]
    np.testing.assert_allclose(found, squareform(hierarchy.cophenet(tree)))


def test_more_rows_than_one_stretch_of_the_search(con):
    points = np.random.default_rng(1).normal(size=(900, 2))
    clusters = result(con, f"agglomerative('t', {load(con, points)}, 40)", "cluster")
    tree = hierarchy.linkage(points, "average")
    assert partition(clusters) == partition(hierarchy.fcluster(tree, 40, "maxclust"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("linkage", "combine"), [("average", np.mean), ("single", np.min), ("complete", np.max)]
)
def test_ties_go_by_value(con, linkage, combine, seed):
    points = np.random.default_rng(seed).integers(6, size=(32, 2))
    call = f"agglomerative('t', {load(con, points)}, 5, '{linkage}', 'manhattan')"
    order = np.lexsort(points.T[::-1]).tolist()
    expected = naive.linkage(cdist(points, points, "cityblock"), order, 5, combine)
    assert partition(result(con, call, "cluster")) == expected


def test_words_and_sets(con):
    con.execute("""
        CREATE TABLE t AS SELECT w, string_split(w, '') AS letters
        FROM (VALUES ('otter'), ('heron'), ('utter'), ('otters'), ('herons'), (NULL)) t(w)""")
    for features in "'w', 2, metric := 'levenshtein'", "'letters', 2, metric := 'jaccard'":
        clusters = result(con, f"agglomerative('t', {features})", "cluster")
        assert clusters.tolist() == [0, 1, 0, 0, 1, None]


def test_one_row_and_more_clusters_than_rows(con):
    con.execute("CREATE TABLE t AS FROM (VALUES (1, 7), (2, 9), (2, 8), (3, NULL)) t(g, x)")
    found = rows(
        con, "SELECT cluster, path FROM dmsql.agglomerative('t', 'x', 5, partition_by := 'g')"
    )
    assert found == [(0, []), (1, [1]), (0, [0]), (None, None)]


def test_bad_input_is_named(con):
    con.execute("CREATE TABLE t AS FROM range(100000) t(x); SET memory_limit = '1GB'")
    refused(con, "FROM dmsql.agglomerative('t', 'x', 2)", "100,000 rows needs .* use cure")
    refused(con, "FROM dmsql.agglomerative('t', 'x', 2, 'ward', 'cosine')", "ward.*got 'cosine'")
    con.execute("CREATE TABLE huge AS SELECT x * 1e148 AS x FROM range(99) t(x)")
    refused(con, "FROM dmsql.agglomerative('huge', 'x', 2, 'ward')", "features must be within")
    con.execute("CREATE TABLE m AS FROM (VALUES (0, 1, 1), (1, 2, 1)) t(a, b, distance)")
    con.execute("DELETE FROM t WHERE x > 2")
    call = "FROM dmsql.agglomerative('t', 'x', 2, metric := 'matrix', matrix := 'm')"
    refused(con, call, "infinitely far apart")
