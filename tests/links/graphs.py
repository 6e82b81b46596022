"""Graphs for the tests: made up, or from the public data."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa

from tests.support import data_file


def load(con, name, rows, columns):
    values = {column: [row[i] for row in rows] for i, column in enumerate(columns.split())}
    con.execute(f"DROP TABLE IF EXISTS {name}")
    con.from_arrow(pa.table(values)).create(name)


def load_edges(con, edges):
    load(con, "edges", edges, "a b w" if len(edges[0]) == 3 else "a b")


def random_edges(seed, nodes, count, *, weighted=False):
    rng = np.random.default_rng(seed)
    columns = rng.integers(nodes, size=(2, count)).tolist()
    if weighted:
        columns.append(rng.integers(4, size=count).tolist())
    return list(zip(*columns, strict=True))


def public_edges(name):
    if name == "hollins":
        lines = _lines("graphs/hollins.dat.gz")[6013:]
        return [tuple(map(int, line.split())) for line in lines]
    lines = _lines("graphs/wikispeedia/links.tsv.gz")
    return [tuple(line.split("\t")) for line in lines if not line.startswith("#")]


def _lines(name):
    lines = gzip.decompress(Path(data_file(name)).read_bytes()).decode().splitlines()
    return [line for line in lines if line.strip()]
