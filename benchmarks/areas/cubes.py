"""Cubes and generalisation, beside DuckDB's own GROUP BY."""

import math
import tempfile
import tracemalloc
import weakref
from pathlib import Path

from benchmarks.harness import Race, benchmark, computed
from dmsql.engine.sql import literal

MEASURES = ["count(*) AS count", "sum(amount) AS amount"]
SMALL_MEMORY = 64_000_000


def _facts(con, count, members):
    """A table with a dimension for each SQL expression, in which `{}` is a random integer."""
    names = [f"d{place}" for place in range(len(members))]
    columns = [f"{sql.format(f'hash(i * 16 + {j})')} AS d{j}" for j, sql in enumerate(members)]
    con.execute(f"""
        CREATE TABLE facts AS
        SELECT {", ".join(columns)}, hash(i * 16 + 15) % 10000 / 100 AS amount
        FROM range({count}) t(i)""")
    return names


def _integers(*sizes):
    return [f"({{}} % {size})::INTEGER" for size in sizes]


def _texts(*sizes):
    return [f"'member ' || {{}} % {size}" for size in sizes]


def _race(con, ours, peer):
    def check(first, second):
        summary = "count(*), sum(hash(row(*COLUMNS(* EXCLUDE (amount))))), sum(amount)"
        found, wanted = (
            con.from_arrow(table).aggregate(summary).fetchall()[0] for table in (first, second)
        )
        assert found[:2] == wanted[:2]
        assert math.isclose(found[2], wanted[2])

    return Race(computed(con, ours), computed(con, peer), check)


def _cube_race(con, count, members, min_count=1):
    names = _facts(con, count, members)
    columns = ", ".join(names)
    peer = f"""
        SELECT {columns}, {", ".join(MEASURES)}, grouping({columns}) AS grouping_id
        FROM facts GROUP BY CUBE ({columns}) HAVING count(*) >= {min_count}"""
    return _race(con, f"FROM dmsql.cube('facts', {names}, {MEASURES}, {min_count})", peer)


def _past_memory(con, prepare):
    """The race on a stored table that is several times `memory_limit`."""
    folder = tempfile.TemporaryDirectory()
    file = Path(folder.name, "stored.duckdb")
    con.execute(f"""
        ATTACH {literal(str(file))} AS stored; USE stored;
        SET temp_directory = {literal(folder.name)}; SET force_compression = 'uncompressed'""")
    race = prepare()
    con.execute(f"CHECKPOINT; SET threads = 2; SET memory_limit = '{SMALL_MEMORY}B'")
    assert file.stat().st_size > 4 * SMALL_MEMORY
    weakref.finalize(race.ours, folder.cleanup)
    return _with_peak_under(race, SMALL_MEMORY)


def _with_peak_under(race, size):
    """The race, also checking that the kernels allocate under `size` bytes beside the result."""

    def check(ours, peer):
        race.check(ours, peer)
        tracemalloc.start()
        race.ours()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < size + ours.nbytes, f"the kernels peaked at {peak:,} bytes"

    return race._replace(check=check)


@benchmark(
    "cube_small_base",
    job="`cube`",
    input="10M rows, 6 dimensions, 20,160 base cells",
    peer="DuckDB `GROUP BY CUBE`",
    target=5,
)
def small_base(con):
    return _cube_race(con, 10_000_000, _integers(3, 4, 5, 6, 7, 8))


@benchmark(
    "cube_text",
    job="`cube`",
    input="10M rows, 6 text dimensions, 20,160 base cells",
    peer="DuckDB `GROUP BY CUBE`",
    target=5,
)
def text(con):
    return _cube_race(con, 10_000_000, _texts(3, 4, 5, 6, 7, 8))


@benchmark(
    "cube_wide",
    job="`cube`",
    input="10M rows, 10 dimensions, 6,912 base cells",
    peer="DuckDB `GROUP BY CUBE`",
    target=2,
)
def wide(con):
    return _cube_race(con, 10_000_000, _integers(3, 2, 2, 3, 4, 2, 3, 2, 2, 2))


@benchmark(
    "cube_past_memory",
    job="`cube`",
    input="10M rows, 6 dimensions, a table over 4 times `memory_limit`",
    peer="DuckDB `GROUP BY CUBE`",
    target=1,
)
def cube_past_memory(con):
    return _past_memory(con, lambda: small_base(con))


@benchmark(
    "cube_large_base",
    job="`cube`",
    input="10M rows, 6 dimensions, 1.8M base cells",
    peer="DuckDB `GROUP BY CUBE`",
    target=1,
)
def large_base(con):
    return _cube_race(con, 10_000_000, _integers(5, 50, 4, 12, 15, 10))


@benchmark(
    "cube_iceberg",
    job="`cube`, `min_count`",
    input="100k rows, 10 dimensions of 10 members, 0.1%",
    peer="`CUBE … HAVING`",
    target=10,
)
def iceberg(con):
    # At 2M rows the peer would write about a billion cells before it filters them.
    race = _cube_race(con, 100_000, _integers(*[10] * 10), min_count=100)
    return _with_peak_under(race, 4 * 100_000 * (10 * 4 + 8))


@benchmark(
    "cube_query",
    job="`cube_query`",
    input="50M facts, 2 of 4 dimensions, a filter",
    peer="`GROUP BY` on the facts",
    target=50,
)
def cube_query(con):
    names = _facts(con, 50_000_000, [*_texts(12, 20), *_integers(365, 8)])
    con.execute(f"CREATE TABLE stored AS FROM dmsql.cube_build('facts', {names}, {MEASURES})")
    return _race(
        con,
        f"FROM dmsql.cube_query('stored', ['d0', 'd1'], {MEASURES}, 'd3 < 6')",
        f"SELECT d0, d1, {', '.join(MEASURES)} FROM facts WHERE d3 < 6 GROUP BY ALL",
    )


@benchmark(
    "aoi",
    job="`aoi`",
    input="10M rows, 6 attributes: 2 lookups, 2 numbers, a date, a category",
    peer="joins and `GROUP BY` for the known levels",
    target=2,
)
def aoi(con):
    return _aoi_race(con, 10_000_000)


@benchmark(
    "aoi_past_memory",
    job="`aoi`",
    input="5M rows of the same, a table over 4 times `memory_limit`",
    peer="joins and `GROUP BY` for the known levels",
    target=2,
)
def aoi_past_memory(con):
    return _past_memory(con, lambda: _aoi_race(con, 5_000_000))


def _aoi_race(con, count):
    numbers = ["(20 + {} % 60)::INTEGER", "{} % 1000000 / 10"]
    day = "DATE '2020-01-01' + ({} % 1461)::INTEGER"
    names = _facts(con, count, [*_texts(500, 60, 2), *numbers, day])
    con.execute("""
        CREATE TABLE cities AS
        SELECT 'region ' || i % 5 AS region, 'state ' || i % 50 AS state, 'member ' || i AS d0
        FROM range(500) t(i);
        CREATE TABLE majors AS
        SELECT 'faculty ' || i % 4 AS faculty, 'member ' || i AS d1 FROM range(60) t(i)""")
    options = "{d0: 'cities', d1: 'majors'}, relation_threshold := 5000"
    ours = f"""
        SELECT * EXCLUDE (t_weight)
        FROM dmsql.aoi('facts', {names}, {options}, measures := {MEASURES})"""
    peer = f"""
        SELECT region, faculty, d2, printf('[%d, %d)', age * 10, age * 10 + 10) AS age,
            printf('[%d, %d)', pay::INT * 20000, pay::INT * 20000 + 20000) AS pay,
            year::VARCHAR AS year, count, amount
        FROM (
            SELECT region, faculty, d2, d3 // 10 AS age, floor(d4 / 20000) AS pay,
                year(d5) AS year, {", ".join(MEASURES)}
            FROM facts JOIN cities USING (d0) JOIN majors USING (d1) GROUP BY ALL)"""
    return _race(con, ours, peer)
