from tests.support import run_analysis


def test_customer_segments(con):
    tries, segments, newcomers = run_analysis(con, "customer_segments")
    assert max(tries, key=lambda row: row[1])[0] == 4
    assert [row[:3] for row in segments] == [(0, 400, 6), (1, 300, 50), (2, 200, 20), (3, 100, 12)]
    assert newcomers == [("Ada", 1, False), ("Bo", 3, False), ("Cy", 2, False), ("Di", 3, True)]


def test_gene_clusters(con):
    modules, (planted, runner_up, _) = run_analysis(con, "gene_clusters")
    pathways = [[f"g{gene:02d}" for gene in range(first, 30, 3)] for first in range(3)]
    assert [genes for _, genes in modules] == pathways
    assert (planted[:2], planted[3]) == ((["g03", "g06"], ["g12"]), 1)
    assert runner_up[3] < 0.95
