"""Tables for the tests of clustering and of projections."""

import gzip

import numpy as np
import pyarrow as pa

from tests.support import data_file


def load(con, points, name="t", **more):
    """Make a table with `id`, a column `x0`, `x1`… for each of the matrix's, and their names."""
    features = {f"x{index}": column for index, column in enumerate(np.asarray(points).T)}
    table = pa.table({"id": np.arange(len(points)), **features, **more})
    con.from_arrow(table).create(name)
    return list(features)


def result(con, call, *columns):
    """Columns of a call's result, as arrays."""
    table = con.sql(f"SELECT {', '.join(columns)} FROM dmsql.{call}").to_arrow_table()
    arrays = [np.array(column.to_pylist()) for column in table.columns]
    return arrays if len(arrays) > 1 else arrays[0]


def partition(labels):
    """The sets of rows that share a label, without noise."""
    labels = np.asarray(labels)
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels) - {-1}}


def blobs(random, count, centres, width, spread=1.0):
    """Points around well-spaced centres, and each one's centre."""
    truth = random.integers(centres, size=count)
    means = random.uniform(-50, 50, (centres, width))
    return means[truth] + spread * random.normal(size=(count, width)), truth


def arff(name):
    """The points and labels of a public clustering benchmark."""
    path = data_file(f"clustering/{name}")
    with (gzip.open if name.endswith(".gz") else open)(path, "rt") as file:
        lines = file.read().lower().partition("@data")[2].split()
    cells = np.array([line.split(",") for line in lines if "," in line])
    return cells[:, :-1].astype(float), cells[:, -1]
