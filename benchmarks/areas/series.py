"""Time series: subsequence search, motifs and decomposition."""

import numpy as np
import pyarrow as pa

from benchmarks.harness import Race, Skip, benchmark, computed, data_file

WIDTH = 256


def _ecg():
    """Lead MLII of MIT-BIH record 100, in millivolts."""
    frames = np.fromfile(data_file("series/mitdb/100.dat"), np.uint8).reshape(-1, 3).astype(int)
    return (frames[:, 0] + 256 * (frames[:, 1] & 15) - 1024) / 200


def _load(con, values):
    con.register("loading", pa.table({"t": np.arange(len(values)), "v": values}))
    con.execute("CREATE TABLE signal AS FROM loading")


def _values(con):
    """The table is in order of time, which the peer may take on trust."""
    return con.sql("SELECT v FROM signal").fetchnumpy()["v"]


def _stumpy():
    try:
        import stumpy
    except ImportError:
        raise Skip("stumpy is not installed") from None
    return stumpy


def _cheapest(costs, k, partners=None):
    """The k cheapest windows, outside stumpy's exclusion zones."""
    costs, starts = costs.copy(), []
    for _ in range(k):
        starts.append(int(costs.argmin()))
        for start in [starts[-1]] + ([] if partners is None else [partners[starts[-1]]]):
            costs[max(start - WIDTH // 4, 0) : start + WIDTH // 4 + 1] = np.inf
    return starts


def _search_race(con, values, query):
    stumpy = _stumpy()
    _load(con, values)

    def peer():
        profile = stumpy.mass(query, _values(con))
        starts = _cheapest(profile, 10)
        return starts, profile[starts]

    def check(ours, theirs):
        assert ours["start_time"].to_pylist() == theirs[0]
        np.testing.assert_allclose(ours["distance"].to_pylist(), theirs[1], atol=1e-4)

    call = f"FROM dmsql.subsequence_search('signal', 't', 'v', {query.tolist()}::DOUBLE[])"
    return Race(computed(con, call), peer, check)


@benchmark(
    "subsequence_search",
    job="`subsequence_search`",
    input="a random walk of 5M points, query of 256, top 10",
    peer="`stumpy.mass`",
    target=5,
)
def search_walk(con):
    walk = np.random.default_rng(0).normal(size=5_000_000 + WIDTH).cumsum()
    return _search_race(con, walk[WIDTH:], walk[:WIDTH])


@benchmark(
    "subsequence_search_noise",
    job="`subsequence_search`",
    input="5M points of white noise, where little can be abandoned early",
    peer="`stumpy.mass`",
    target=5,
)
def search_noise(con):
    noise = np.random.default_rng(0).normal(size=5_000_000 + WIDTH)
    return _search_race(con, noise[WIDTH:], noise[:WIDTH])


@benchmark(
    "subsequence_search_ecg",
    job="`subsequence_search`",
    input="650k points of ECG, query of 256, top 10",
    peer="`stumpy.mass`",
    target=5,
)
def search_ecg(con):
    beats = _ecg()
    return _search_race(con, beats[WIDTH:], beats[:WIDTH])


@benchmark(
    "motifs", job="`motifs`", input="50k points of ECG, width 256", peer="`stumpy.stump`", target=2
)
def motifs(con):
    stumpy = _stumpy()
    _load(con, _ecg()[:50_000])
    call = f"FROM dmsql.motifs('signal', 't', 'v', {WIDTH}, k := 10, kind := '{{}}')".format

    def check(ours, profile):
        distances, neighbors = profile[:, 0].astype(float), profile[:, 1].astype(int)
        discords = computed(con, call("discord"))()
        # The two windows of a motif are equally good, up to rounding.
        wanted = [{start, neighbors[start]} for start in _cheapest(distances, 10, neighbors)]
        assert [
            {row["start_time"], row["neighbor_start_time"]} for row in ours.to_pylist()
        ] == wanted
        assert discords["start_time"].to_pylist() == _cheapest(-distances, 10)
        for found in (ours, discords):
            starts = found["start_time"].to_pylist()
            np.testing.assert_allclose(found["distance"].to_pylist(), distances[starts], atol=1e-6)

    return Race(computed(con, call("motif")), lambda: stumpy.stump(_values(con), WIDTH), check)


@benchmark(
    "decompose",
    job="`decompose`",
    input="10,000 monthly series of 120, text keys, `partition_by`",
    peer="statsmodels in a loop",
    target=10,
)
def decompose(con):
    from statsmodels.tsa.seasonal import seasonal_decompose

    con.execute("""
        CREATE TABLE sales AS
        SELECT printf('shop %05d', shop) AS shop, (DATE '2010-01-01' + to_months(i))::DATE AS month,
            100 + i / 2 + 10 * sin(i * pi() / 6 + shop) + hash(shop, i) % 100 / 10 AS amount
        FROM range(10000) s(shop), range(120) m(i) ORDER BY 1, 2""")

    def peer():
        table = con.sql("FROM sales").to_arrow_table()
        shops = table["shop"].combine_chunks().dictionary_encode().indices.to_numpy()
        series = np.split(table["amount"].to_numpy(), np.flatnonzero(np.diff(shops)) + 1)
        parts = [seasonal_decompose(values, period=12) for values in series]
        names = ("trend", "seasonal", "resid")
        return [np.concatenate([getattr(part, name) for part in parts]) for name in names]

    def check(ours, theirs):
        trend, cyclic, *rest = (ours[name].to_numpy() for name in ours.column_names[-4:])
        np.testing.assert_allclose([trend + cyclic, *rest], theirs, atol=1e-9)

    call = "FROM dmsql.decompose('sales', 'month', 'amount', 12, partition_by := 'shop')"
    return Race(computed(con, call), peer, check)
