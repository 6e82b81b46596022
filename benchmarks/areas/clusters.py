"""k-means, CURE, ROCK, the linkages and the silhouette."""

import numpy as np
import pyarrow as pa

from benchmarks.harness import Race, benchmark, computed, data_file


def load_points(con, points, **more):
    """Make the table `points`, and return the names of its features."""
    features = {f"x{index}": column for index, column in enumerate(points.T)}
    con.from_arrow(pa.table({**features, **more})).create("points")
    return list(features)


def exported(con, dtype=np.float64):
    """The features of `points` as a matrix, which is what a peer must pay for first."""
    columns = con.sql("SELECT COLUMNS('^x') FROM points").fetchnumpy().values()
    return np.ascontiguousarray(np.array(list(columns), dtype).T)


def blobs(count, width, centres, spread):
    """Normal clouds of unequal sizes around normal centres."""
    random = np.random.default_rng(0)
    owners = random.choice(centres, count, p=random.dirichlet(np.full(centres, 3)))
    return random.normal(size=(centres, width))[owners] + random.normal(0, spread, (count, width))


def same_clusters(table, labels):
    pairs = set(zip(table["cluster"].to_pylist(), labels, strict=True))
    assert len(pairs) == len({own for own, _ in pairs}) == len(set(labels))


def as_tight(table, inertia):
    own = (table["distance"].to_numpy() ** 2).sum()
    assert own <= 1.01 * inertia, (own, inertia)


def kmeans_race(con, peer):
    features = load_points(con, blobs(1_000_000, 16, 50, 0.5))
    query = f"SELECT cluster, distance FROM dmsql.kmeans('points', {features}, 50)"
    return Race(computed(con, query), peer, as_tight)


@benchmark("kmeans", job="`kmeans`", input="1M x 16, k = 50", peer="scikit-learn", target=2)
def kmeans(con):
    from sklearn.cluster import KMeans

    peer = KMeans(50, random_state=0, copy_x=False)
    return kmeans_race(con, lambda: peer.fit(exported(con, np.float32)).inertia_)


@benchmark(
    "kmeans_faiss",
    job="`kmeans`",
    input="1M x 16, k = 50",
    peer="faiss, 10 starts on a sample; its inertia is 8% higher",
    target=2,
)
def kmeans_faiss(con):
    import faiss

    # It is not within 1% of our inertia even with 30 starts; with fewer it is quicker and looser.
    seeding = faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS

    def peer():
        points = exported(con, np.float32)
        model = faiss.Kmeans(16, 50, seed=0, nredo=10, init_method=seeding)
        model.train(points)
        return model.assign(points)[0].sum(dtype=float)

    return kmeans_race(con, peer)


@benchmark("cure", job="`cure`", input="5,000 points, no sampling", peer="pyclustering", target=5)
def cure(con):
    from pyclustering.cluster.cure import cure as peer_cure

    features = load_points(con, blobs(5000, 2, 5, 0.15))

    def peer():
        model = peer_cure(exported(con).tolist(), 5, 10, 0.3)
        model.process()
        labels = np.empty(5000, int)
        for label, members in enumerate(model.get_clusters()):
            labels[members] = label
        return labels

    # The peer has no outlier removal.
    query = f"SELECT cluster FROM dmsql.cure('points', {features}, 5, remove_outliers := false)"
    return Race(computed(con, query), peer, same_clusters)


@benchmark(
    "cure_sampled", job="`cure`", input="1M points, sampled", peer="`dmsql.kmeans`", target=0.34
)
def cure_sampled(con):
    features = load_points(con, blobs(1_000_000, 2, 5, 0.02))
    ours, peer = (
        computed(con, f"SELECT cluster FROM dmsql.{function}('points', {features}, 5)")
        for function in ("cure", "kmeans")
    )
    return Race(ours, peer, lambda own, other: same_clusters(own, other["cluster"].to_pylist()))


@benchmark("rock", job="`rock`", input="1,000 mushrooms", peer="pyclustering", target=50)
def rock(con):
    from pyclustering.cluster.rock import rock as peer_rock

    con.execute(
        """CREATE TABLE mushrooms AS SELECT * EXCLUDE (column00)
           FROM read_csv(?, header = false, all_varchar = true) LIMIT 1000""",
        [data_file("clustering/agaricus-lepiota.data.gz")],
    )

    def peer():
        columns = con.sql("FROM mushrooms").fetchnumpy().values()
        flags = np.hstack([column[:, None] == np.unique(column) for column in columns])
        # A similarity of 0.8 is a difference in at most 2 of 22 columns, so in 4 flags.
        model = peer_rock(flags.astype(float).tolist(), 2.01, 2, 0.8)
        model.process()
        return model.get_clusters()

    def every_row_is_placed(table, clusters):
        # The peer's links are not the paper's, so its clusters can't be compared.
        assert len(table) == sum(map(len, clusters)) == 1000

    query = "SELECT cluster FROM dmsql.rock('mushrooms', '*', 2, 0.8)"
    return Race(computed(con, query), peer, every_row_is_placed)


@benchmark("agglomerative", job="`agglomerative`", input="8,000 x 8", peer="fastcluster", target=2)
def agglomerative(con):
    from fastcluster import linkage
    from scipy.cluster.hierarchy import fcluster

    features = load_points(con, blobs(8000, 8, 20, 0.5))
    ours = computed(con, f"SELECT cluster, path FROM dmsql.agglomerative('points', {features}, 20)")
    return Race(
        ours, lambda: fcluster(linkage(exported(con), "average"), 20, "maxclust"), same_clusters
    )


@benchmark("silhouette", job="`cluster_quality`", input="15,000 x 8", peer="scikit-learn", target=2)
def silhouette(con):
    from sklearn.metrics import silhouette_score

    points = blobs(15_000, 8, 20, 0.5)
    features = load_points(con, points, cluster=points.argmax(axis=1))

    def peer():
        labels = con.sql("SELECT cluster FROM points").fetchnumpy()["cluster"]
        return silhouette_score(exported(con), labels)

    query = f"FROM dmsql.cluster_quality('points', {features}, 'cluster')"
    return Race(
        computed(con, query),
        peer,
        lambda table, width: np.testing.assert_allclose(table["silhouette"][0].as_py(), width),
    )
