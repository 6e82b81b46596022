"""HITS and PageRank beside scikit-network, the fastest of the graph libraries tried."""

from functools import partial

import numpy as np
import pyarrow as pa

from benchmarks.harness import Race, benchmark, computed

EDGES = 10_000_000
NODES = 1_000_000
IDS = {"integer": "{}", "text": "'page/' || {}"}


def load_edges(con, ids):
    """Make the table `edges`, with skewed degrees, and links that mostly stay within a site."""
    rng = np.random.default_rng(0)
    sources = (NODES * rng.random(EDGES) ** 1.5).astype(np.int32)
    nearby = sources // 100 * 100 + (100 * rng.random(EDGES) ** 2).astype(np.int32)
    popular = (NODES * rng.random(EDGES) ** 3).astype(np.int32)
    targets = np.where(rng.random(EDGES) < 0.5, nearby, popular)
    names = rng.permutation(NODES).astype(np.int32)
    con.register("made", pa.table({"a": names[sources], "b": names[targets]}))
    a, b = (IDS[ids].format(end) for end in "ab")
    con.execute(f"CREATE TABLE edges AS SELECT {a} AS a, {b} AS b FROM made")
    con.unregister("made")


def adjacency(con):
    """The nodes, and the matrix of distinct edges."""
    from scipy.sparse import csr_matrix

    if con.table("edges").types[0] == "INTEGER":
        ends = [end.to_numpy() for end in con.sql("FROM edges").to_arrow_table().columns]
        used = np.zeros(max(end.max() for end in ends) + 1, np.bool_)
        used[ends[0]] = used[ends[1]] = True
        nodes, numbers = np.flatnonzero(used), np.cumsum(used, dtype=np.int32) - 1
        a, b = (numbers[end] for end in ends)
    else:
        # DuckDB's joins number text faster than pyarrow's dictionary encoding does.
        con.execute("""CREATE OR REPLACE TEMP TABLE nodes AS
            SELECT node, (row_number() OVER () - 1)::INTEGER AS number
            FROM (SELECT a AS node FROM edges UNION SELECT b FROM edges)""")
        nodes = con.sql("SELECT node FROM nodes ORDER BY number").to_arrow_table()["node"]
        numbered = con.sql("""SELECT x.number, y.number
            FROM edges JOIN nodes x ON a = x.node JOIN nodes y ON b = y.node""")
        a, b = (end.to_numpy() for end in numbered.to_arrow_table().columns)
    cells = np.ones(len(a), np.bool_), (a, b)
    return nodes, csr_matrix(cells, (len(nodes), len(nodes)))


def same_scores(ours, peer):
    ours, peer = ours.sort_by("node"), peer.sort_by("node")
    assert ours["node"].equals(peer["node"].cast(ours["node"].type))
    for name in peer.column_names[1:]:
        theirs = peer[name].to_numpy()
        assert np.abs(ours[name].to_numpy() - theirs / theirs.sum()).sum() < 1e-7


def hits(con, ids):
    from sknetwork.ranking import HITS

    def peer():
        nodes, matrix = adjacency(con)
        fitted = HITS().fit(matrix)
        return pa.table({"node": nodes, "hub": fitted.scores_row_, "authority": fitted.scores_col_})

    load_edges(con, ids)
    return Race(computed(con, "FROM dmsql.hits('edges', 'a', 'b')"), peer, same_scores)


def pagerank(con, ids):
    from sknetwork.ranking import PageRank

    def peer():
        nodes, matrix = adjacency(con)
        # Its other solvers treat nodes without links differently. Fewer steps fail the check.
        ranker = PageRank(solver="RH", n_iter=90)
        return pa.table({"node": nodes, "score": ranker.fit_predict(matrix)})

    load_edges(con, ids)
    return Race(computed(con, "FROM dmsql.pagerank('edges', 'a', 'b')"), peer, same_scores)


for prepare in (hits, pagerank):
    for kind in IDS:
        benchmark(
            f"{prepare.__name__}_{kind}",
            job=f"`{prepare.__name__}`",
            input=f"10M synthetic edges, 1M nodes, {kind} ids",
            peer="scikit-network",
            target=2,
        )(partial(prepare, ids=kind))
