"""Profiles, scaling, bins and principal components."""

import numpy as np

from benchmarks.areas.clusters import blobs, exported, load_points
from benchmarks.harness import Race, benchmark, computed


def matrix_of(table):
    return np.column_stack([column.to_numpy() for column in table.columns])


def close(table, matrix):
    np.testing.assert_allclose(matrix_of(table), matrix, atol=1e-7)


@benchmark("profile", job="`profile`", input="2M rows, 6 columns", peer="Polars", target=2)
def profile(con):
    import polars as pl

    con.execute("""
        CREATE TABLE sales AS
        SELECT i AS id, (hash(i) % 1000)::INTEGER AS shop, hash(i, 1) / 1e17 AS price,
            nullif(hash(i, 2) % 20, 0)::INTEGER AS quantity, 'city ' || hash(i, 3) % 5000 AS city,
            DATE '2020-01-01' + (hash(i, 4) % 2000)::INTEGER AS day
        FROM range(2000000) t(i)""")

    def peer():
        every, number = pl.all(), pl.selectors.numeric()
        figures = {
            "distinct": every.drop_nulls().n_unique(),
            "nulls": every.null_count(),
            "min": every.min(),
            "max": every.max(),
            "mode": every.drop_nulls().mode().min(),
            "mean": number.mean(),
            "variance": number.var(),
            **{f"q{q}": number.quantile(q / 4, "linear") for q in (1, 2, 3)},
        }
        named = [figure.name.suffix(f" {name}") for name, figure in figures.items()]
        return con.sql("FROM sales").pl().select(named).row(0, named=True)

    def agree(table, figures):
        for row in table.to_pylist():
            assert row["distinct_count"] == figures[f"{row['column_name']} distinct"]
            if row["median"] is not None:
                assert np.isclose(row["median"], figures[f"{row['column_name']} q2"])

    return Race(computed(con, "FROM dmsql.profile('sales')"), peer, agree)


@benchmark("normalize", job="`normalize`", input="2M x 8", peer="scikit-learn", target=2)
def normalize(con):
    from sklearn.preprocessing import StandardScaler

    features = load_points(con, blobs(2_000_000, 8, 5, 1))
    ours = computed(con, f"FROM dmsql.normalize('points', {features})")
    return Race(ours, lambda: StandardScaler(copy=False).fit_transform(exported(con)), close)


@benchmark("bin", job="`bin`", input="5M rows, 100 equal-depth bins", peer="pandas", target=2)
def bin_depth(con):
    import pandas as pd

    load_points(con, blobs(5_000_000, 1, 5, 1))
    ours = computed(con, "SELECT bin FROM dmsql.bin('points', 'x0', 100, 'depth')")
    return Race(ours, lambda: pd.qcut(exported(con)[:, 0], 100, labels=False)[:, None], close)


@benchmark("pca", job="`pca`", input="1M x 16", peer="scikit-learn", target=2)
def pca(con):
    from sklearn.decomposition import PCA

    features = load_points(con, blobs(1_000_000, 16, 5, 1))
    ours = computed(con, f"SELECT pc_1, pc_2 FROM dmsql.pca('points', {features})")
    return Race(ours, lambda: PCA(2, copy=False).fit_transform(exported(con)), close)
