import numpy as np
import pytest

from tests.links import naive
from tests.links.graphs import load, load_edges, public_edges, random_edges
from tests.support import assert_same, refused, rows


def call(options=""):
    return f"FROM dmsql.hits('edges', 'a', 'b'{options})"


def test_equal_parts_share_the_scores(con):
    load_edges(con, [("a", "b"), ("c", "d"), ("c", "d"), ("e", None)])
    assert_same(rows(con, call()), [("a", 0.5, 0), ("b", 0, 0.5), ("c", 0.5, 0), ("d", 0, 0.5)])


@pytest.mark.parametrize(
    "edges",
    [
        # A fan out, a fan in and a square all have the eigenvalue 4; the last part has less.
        [(0, i) for i in range(1, 5)]
        + [(i, 9) for i in range(5, 9)]
        + [(10, 12), (10, 13), (11, 12), (11, 13), (20, 21), (20, 22), (23, 22)],
        [(i, (i + 1) % 7) for i in range(7)],
        [(i, 100 + i + step) for i in range(60) for step in (0, 1)],
        [(1, 1)],
        *(random_edges(seed, 40, count) for seed, count in enumerate([15, 25, 40, 80, 400])),
    ],
)
def test_the_limit_from_a_uniform_start(con, edges):
    load_edges(con, edges)
    found = rows(con, call())
    assert_same(found, naive.hits(edges))
    assert min(min(row[1:]) for row in found) >= 0


@pytest.mark.parametrize("seed", range(8))
def test_every_option_equals_the_naive_twin(con, seed):
    weighted, by_site, by_node = seed & 1, seed & 2, seed & 4
    edges = random_edges(seed, 30, 150, weighted=weighted)
    hosts = {node: f"site {node % 6}" for node in range(4, 35)}
    weights = {node: node % 5 / 2 for node in range(2, 35)}
    load_edges(con, edges)
    load(con, "sites", hosts.items(), "node host")
    load(con, "weights", weights.items(), "node weight")
    load(con, "roots", [(3,), (4,), (17,), (99,), (None,)], "page")
    options = ", weight := 'w'" * weighted + ", hosts := 'sites'" * bool(by_site)
    options += ", node_weights := 'weights'" * bool(by_node)
    more = hosts if by_site else None, weights if by_node else None
    assert_same(rows(con, call(options)), naive.hits(edges, *more))
    base = naive.base_set_edges(edges, [3, 4, 17], 2)
    found = rows(con, call(f"{options}, root := 'roots', max_in_links := 2"))
    assert_same(found, naive.hits(base, *more))


def test_site_weights_stop_a_hijack(con):
    farm = [(f"farm{i}", "spam") for i in range(20)]
    honest = [(hub, page) for hub in "xyz" for page in ("good", "fine")]
    load_edges(con, farm + honest)
    con.execute(
        "CREATE TABLE sites AS SELECT a AS node, 'farm' AS host FROM edges WHERE b = 'spam'"
    )
    best = "SELECT node {} WHERE authority > 0 ORDER BY node"
    assert rows(con, best.format(call())) == [("spam",)]
    assert rows(con, best.format(call(", hosts := 'sites'"))) == [("fine",), ("good",)]


def test_with_no_link_that_counts_every_score_is_zero(con):
    load_edges(con, [(1, 2, 0)])
    load(con, "sites", [(1, "x"), (2, "x")], "node host")
    for options in [", weight := 'w'", ", hosts := 'sites'"]:
        assert_same(rows(con, call(options)), [(1, 0, 0), (2, 0, 0)])


def test_a_side_table_leaves_the_node_type_alone(con):
    con.execute("CREATE TABLE edges AS SELECT 1::TINYINT a, 2::TINYINT b")
    load(con, "roots", [(1,)], "node")
    assert con.sql(call(", root := 'roots'")).types[0] == "TINYINT"


def test_many_groups_equal_the_naive_twin(con):
    groups = [random_edges(seed, 12, 20) for seed in range(2000)]
    load(con, "edges", [(*e, g) for g, edges in enumerate(groups) for e in edges], "a b g")
    load(con, "roots", [(0,), (1,), (2,)], "node")
    found = rows(con, call(", root := 'roots', partition_by := 'g'") + " WHERE g % 100 = 99")
    expected = [
        (g, *row)
        for g in range(99, 2000, 100)
        for row in naive.hits(naive.base_set_edges(groups[g], [0, 1, 2], 50))
    ]
    assert_same(found, expected)


def test_a_graph_of_several_tiles_is_a_fixed_point(con):
    con.execute("""CREATE TABLE edges AS SELECT DISTINCT (i % 140000)::INT a,
        (140000 * (hash(i) % 100000 / 100000) ** 3)::INT % 140000 b FROM range(400000) t(i)""")
    a, b = con.sql("FROM edges").fetchnumpy().values()
    _, hubs, authorities = con.sql(call() + " ORDER BY node").fetchnumpy().values()
    for scores, sums in [
        (hubs, np.bincount(a, authorities[b], 140000)),
        (authorities, np.bincount(b, hubs[a], 140000)),
    ]:
        assert np.abs(sums / sums.sum() - scores).max() < 1e-10


@pytest.mark.parametrize("name", ["hollins", "wikispeedia"])
def test_equals_networkx_on_real_graphs(con, name):
    networkx = pytest.importorskip("networkx")
    edges = public_edges(name)
    load_edges(con, edges)
    hubs, authorities = networkx.hits(networkx.DiGraph(edges), tol=1e-13)
    assert_same(rows(con, call()), [(node, hubs[node], authorities[node]) for node in hubs])


def test_refusals(con):
    load_edges(con, random_edges(0, 30, 60, weighted=True))
    refused(con, call(", max_iterations := 2"), "not converged after max_iterations = 2")
    load(con, "sites", [(1, "x"), (1, "y")], "node host")
    refused(con, call(", hosts := 'sites'"), "hosts lists node '1' twice")
    load(con, "names", [("x",)], "node")
    refused(con, call(", root := 'names'"), "can't match values of types")
    for weight in ["-1", "nan", "inf"]:
        load_edges(con, [(1, 2, float(weight))])
        refused(con, call(", weight := 'w'"), f'"w" holds the weight {weight}; .* at least 0')
