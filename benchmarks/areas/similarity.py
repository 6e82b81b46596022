"""Neighbour search, DBSCAN and LOF."""

import numpy as np
import pyarrow as pa

from benchmarks.areas.clusters import blobs, exported, load_points
from benchmarks.harness import Race, benchmark, computed

K = 10
NEAREST = f"ORDER BY distance LIMIT {K}"
ORDERED = "`ORDER BY array_distance LIMIT`"


def load_vectors(con, table, vectors):
    """Make a table of `id` and the FLOAT array `vector`."""
    column = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), vectors.shape[1])
    con.from_arrow(pa.table({"id": np.arange(len(vectors)), "vector": column})).create(table)


def exported_vectors(con, table):
    found = con.sql(f"FROM {table}").to_arrow_table()
    values = found["vector"].combine_chunks().flatten().to_numpy()
    return found["id"].to_numpy(), values.reshape(len(found), -1)


def same_neighbours(table, peer):
    """Single precision may swap two neighbours that are nearly as near."""
    ids, distances = peer
    order = np.lexsort((table["rank"], table["query_id"]))
    np.testing.assert_allclose(table["distance"].to_numpy()[order], distances.ravel(), rtol=1e-4)
    assert (table["id"].to_numpy()[order] == ids.ravel()).mean() > 0.995


@benchmark("knn_join_3d", job="`knn_join`", input="1M x 3, 200k queries", peer="pykdtree", target=2)
def knn_join_3d(con):
    from pykdtree.kdtree import KDTree

    points = np.random.default_rng(0).random((1_200_000, 3))
    load_points(con, points[1_000_000:], id=np.arange(200_000))
    con.execute("ALTER TABLE points RENAME TO queries")
    features = load_points(con, points[:1_000_000], id=np.arange(1_000_000))

    def read(table):
        columns = con.sql(f"FROM {table}").fetchnumpy()
        return columns["id"], np.column_stack([columns[name] for name in features])

    def peer():
        (ids, rows), (_, queries) = read("points"), read("queries")
        distances, places = KDTree(rows).query(queries, K)
        return ids[places], distances

    ours = computed(con, f"FROM dmsql.knn_join('points', 'id', {features}, 'queries', {K})")
    return Race(ours, peer, same_neighbours)


@benchmark(
    "knn_join_128d", job="`knn_join`", input="200k x 128, 1,000 queries", peer="faiss", target=2
)
def knn_join_128d(con):
    import faiss

    vectors = np.random.default_rng(0).standard_normal((201_000, 128), np.float32)
    load_vectors(con, "points", vectors[:200_000])
    load_vectors(con, "queries", vectors[200_000:])

    def peer():
        (ids, rows), (_, queries) = (exported_vectors(con, t) for t in ("points", "queries"))
        squares, places = faiss.knn(queries, rows, K)
        return ids[places], np.sqrt(squares)

    ours = computed(con, f"FROM dmsql.knn_join('points', 'id', 'vector', 'queries', {K})")
    return Race(ours, peer, same_neighbours)


def one_query_race(con, width, call, ending):
    """A call and plain SQL, which both take one query as a parameter, over a million vectors."""
    random = np.random.default_rng(0)
    load_vectors(con, "points", random.standard_normal((1_000_000, width), np.float32))
    query = random.standard_normal(width).tolist()
    plain = f"SELECT id, array_distance(vector, ?::FLOAT[{width}]) AS distance FROM points {ending}"
    return Race(
        lambda: con.execute(f"SELECT id, distance FROM dmsql.{call}", [query]).fetchall(),
        lambda: con.execute(plain, [query]).fetchall(),
        same_rows,
    )


def same_rows(found, expected):
    assert found
    assert [key for key, _ in found] == [key for key, _ in expected]
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@benchmark("knn_array", job="`knn`", input="1M x 64, one array", peer=ORDERED, target=1)
def knn_array(con):
    return one_query_race(con, 64, "knn('points', 'vector', ?)", NEAREST)


@benchmark("knn_columns", job="`knn`", input="1M x 3 columns", peer=ORDERED, target=1)
def knn_columns(con):
    features = load_points(con, blobs(1_000_000, 3, 20, 0.5), id=np.arange(1_000_000))
    ours = f"SELECT id, distance FROM dmsql.knn('points', {features}, [1, 0, 1])"
    distance = "array_distance(array_value(x0, x1, x2), [1, 0, 1]::DOUBLE[3])"
    peer = f"SELECT id, {distance} AS distance FROM points {NEAREST}"
    return Race(
        lambda: con.execute(ours).fetchall(), lambda: con.execute(peer).fetchall(), same_rows
    )


@benchmark(
    "range_query", job="`range_query`", input="1M x 64", peer="`WHERE array_distance <=`", target=1
)
def range_query(con):
    return one_query_race(
        con, 64, "range_query('points', 'vector', ?, 8.5)", "WHERE distance <= 8.5"
    )


def vector_search_race(con, width):
    race = one_query_race(con, width, "vector_search('stored', ?)", NEAREST)
    con.execute("CREATE TABLE stored AS FROM dmsql.vector_index('points', 'id', 'vector')")
    return race


@benchmark("vector_search_3d", job="`vector_search`", input="1M x 3", peer=ORDERED, target=10)
def vector_search_3d(con):
    return vector_search_race(con, 3)


@benchmark("vector_search_128d", job="`vector_search`", input="1M x 128", peer=ORDERED, target=10)
def vector_search_128d(con):
    return vector_search_race(con, 128)


def dbscan_race(con, points, eps, min_points):
    from dbscan import DBSCAN
    from sklearn.cluster import DBSCAN as Referee

    features = load_points(con, points)

    def same_cores_and_noise(table, peer):
        (labels, is_core), clusters = peer, table["cluster"].to_numpy()
        found = table["is_core"].to_numpy()
        if not np.array_equal(found, is_core):
            # In five dimensions the peer misses about 1% of the cores, so scikit-learn decides.
            assert (found == is_core).mean() > 0.99
            model = Referee(eps, min_samples=min_points, n_jobs=-1).fit(points)
            labels, is_core = (
                model.labels_,
                np.isin(np.arange(len(points)), model.core_sample_indices_),
            )
        assert np.array_equal(found, is_core)
        assert np.array_equal(clusters < 0, labels < 0)
        pairs = np.unique(clusters[is_core].astype(np.int64) << 32 | labels[is_core])
        assert len(pairs) == clusters.max() + 1 == labels.max() + 1 > 1

    call = f"dmsql.dbscan('points', {features}, {eps}, {min_points})"
    ours = computed(con, f"SELECT cluster, is_core FROM {call}")
    return Race(ours, lambda: DBSCAN(exported(con), eps, min_points), same_cores_and_noise)


@benchmark("dbscan_2d", job="`dbscan`", input="1M x 2", peer="dbscan", target=4)
def dbscan_2d(con):
    return dbscan_race(con, blobs(1_000_000, 2, 30, 0.08), 0.005, 10)


@benchmark("dbscan_5d", job="`dbscan`", input="200k x 5", peer="dbscan", target=2)
def dbscan_5d(con):
    return dbscan_race(con, blobs(200_000, 5, 30, 0.15), 0.12, 10)


@benchmark("lof", job="`outliers`", input="LOF, 1M x 3", peer="scikit-learn", target=3)
def lof(con):
    from sklearn.neighbors import LocalOutlierFactor

    features = load_points(con, blobs(1_000_000, 3, 30, 0.2))
    return Race(
        computed(con, f"SELECT score FROM dmsql.outliers('points', {features})"),
        lambda: -LocalOutlierFactor(20, n_jobs=-1).fit(exported(con)).negative_outlier_factor_,
        lambda table, factors: np.testing.assert_allclose(table["score"], factors),
    )
