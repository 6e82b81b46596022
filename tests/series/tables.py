"""Tables of series for the tests."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from tests.support import data_file


def load(con, *series, name="s"):
    """A table of `id`, `t` and `v` with these series, in shuffled order."""
    ids = np.repeat(np.arange(len(series)), [len(values) for values in series])
    times = np.concatenate([np.arange(len(values)) for values in series])
    table = pa.table({"id": ids, "t": times, "v": np.concatenate(series).astype(float)})
    con.register(name, table.take(np.random.default_rng(0).permutation(len(ids))))


def air_passengers(con):
    con.execute(f"""
        CREATE TABLE air AS SELECT strptime(Month, '%Y-%m')::DATE AS t, Passengers::DOUBLE AS v
        FROM '{data_file("series/airline-passengers.csv")}'""")
    return con.sql("SELECT v FROM air ORDER BY t").fetchnumpy()["v"]


def ecg(count):
    """The start of lead MLII of MIT-BIH record 100, in millivolts."""
    packed = np.frombuffer(Path(data_file("series/mitdb/100.dat")).read_bytes(), np.uint8)
    frames = packed.reshape(-1, 3)[:count].astype(int)
    return (frames[:, 0] + 256 * (frames[:, 1] & 15) - 1024) / 200


def awkward(seed, length):
    """A random walk with flat stretches, a huge spike, a level shift and a tiny stretch."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=length).cumsum()
    a, b, c, d, e = rng.integers(length, size=5)
    values[a : a + length // 6] *= 1e-9
    values[b:] += 1e6 * (seed % 2)
    values[c : c + length // 8] = 0.1
    values[d : d + length // 10] = 7
    values[e] = 1e3
    return values
