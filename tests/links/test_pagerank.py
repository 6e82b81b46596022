import pytest

from tests.links import naive
from tests.links.graphs import load, load_edges, public_edges, random_edges
from tests.support import assert_same, refused, rows


def call(options=""):
    return f"FROM dmsql.pagerank('edges', 'a', 'b'{options})"


def test_known_scores(con):
    load_edges(con, [("a", "b"), ("a", "c"), ("a", "c")])
    assert_same(rows(con, call()), [("a", 20 / 77), ("b", 57 / 154), ("c", 57 / 154)])


@pytest.mark.parametrize("damping", [0, 0.5, 0.85, 0.98])
@pytest.mark.parametrize("weighted", [False, True])
def test_equals_the_naive_twin(con, damping, weighted):
    edges = random_edges(1, 40, 70, weighted=weighted)
    load_edges(con, edges)
    options = f", damping := {damping}" + ", weight := 'w'" * weighted
    assert_same(rows(con, call(options)), naive.pagerank(edges, damping))
    preferred = {3: 1, 8: 2.5, 99: 7}
    for columns, expected in [("node weight", preferred), ("page", dict.fromkeys(preferred, 1))]:
        load(con, "liked", preferred.items(), columns)
        found = rows(con, call(f"{options}, personalize := 'liked'"))
        assert_same(found, naive.pagerank(edges, damping, expected))


def test_null_weights_take_no_part_and_huge_ones_do(con):
    load_edges(con, [(1, 2, 1e308), (1, 2, 1e308), (1, 3, 1e308), (1, 4, None)])
    assert_same(rows(con, call(", weight := 'w'")), naive.pagerank([(1, 2, 2), (1, 3, 1)]))


@pytest.mark.parametrize("name", ["hollins", "wikispeedia"])
def test_equals_networkx_on_real_graphs(con, name):
    networkx = pytest.importorskip("networkx")
    edges = public_edges(name)
    load_edges(con, edges)
    expected = networkx.pagerank(networkx.DiGraph(edges), tol=1e-15, max_iter=1000)
    assert_same(rows(con, call()), list(expected.items()))


def test_refusals(con):
    load(con, "edges", [(1, 2, "x"), (3, 4, "y")], "a b g")
    load(con, "liked", [(1,)], "node")
    options = ", personalize := 'liked', partition_by := 'g'"
    refused(con, call(options), "personalize gives no weight to any node.*'g': y")
    refused(con, call(", max_iterations := 1"), "not converged after max_iterations = 1")
    refused(con, call(", damping := 1"), "damping must be .* below 1; got 1")


@pytest.mark.parametrize("damping", [0.5, 0.99])
@pytest.mark.parametrize(
    "edges",
    [
        [(0, 1), (1, 2), (2, 1)],
        [(i, i + 1) for i in range(200)],
        [(-1, 0), *((i, (i + 1) % 37) for i in range(37))],
    ],
)
def test_extrapolation_survives_chains_and_cycles(con, edges, damping):
    load_edges(con, edges)
    found = rows(con, f"FROM dmsql.pagerank('edges', 'a', 'b', damping := {damping})")
    assert_same(found, naive.pagerank(edges, damping))
