"""How a benchmark is declared and timed."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ROUNDS = 5
ENOUGH_SECONDS = 12


class Skip(Exception):
    """The benchmark's data or peer is not here."""


class Race(NamedTuple):
    """Two ways to the same answer, both starting from the same DuckDB table."""

    ours: Callable[[], Any]
    peer: Callable[[], Any]
    check: Callable[[Any, Any], None]
    """Takes what `ours` and `peer` returned, and asserts that they agree."""


class Benchmark(NamedTuple):
    name: str
    job: str
    input: str
    peer: str
    target: float
    prepare: Callable[..., Race]


class Timing(NamedTuple):
    ours: float
    peer: float
    ratio: float


BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(name, *, job, input, peer, target):
    """Declare a function that takes a dmsql connection, loads its data and returns a `Race`."""

    def declare(prepare):
        BENCHMARKS[name] = Benchmark(name, job, input, peer, target, prepare)
        return prepare

    return declare


def data_file(name):
    """The path of a public data file."""
    if not (DATA / name).exists():
        raise Skip(f"../shared/data/{name} is absent")
    return str(DATA / name)


def computed(con, query):
    """A function that runs the query to its last row, and returns the rows as an Arrow table."""
    return lambda: con.sql(query).to_arrow_table()


def measure(race):
    """Warm both sides up, check their answers, then take medians over alternating runs."""
    race.check(race.ours(), race.peer())
    pairs = []
    while len(pairs) < ROUNDS and (len(pairs) < 3 or sum(map(sum, pairs)) < ENOUGH_SECONDS):
        pairs.append((_seconds(race.ours), _seconds(race.peer)))
    return Timing(
        statistics.median(ours for ours, _ in pairs),
        statistics.median(peer for _, peer in pairs),
        statistics.median(peer / ours for ours, peer in pairs),
    )


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start
