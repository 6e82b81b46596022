"""Cubes and generalisation, beside DuckDB's own GROUP BY."""

import math

from benchmarks.harness import Race, benchmark, computed

MEASURES = ["count(*) AS count", "sum(amount) AS amount"]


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
    return _cube_race(con, 100_000, _integers(*[10] * 10), min_count=100)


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
    numbers = ["(20 + {} % 60)::INTEGER", "{} % 1000000 / 10"]
    day = "DATE '2020-01-01' + ({} % 1461)::INTEGER"
    names = _facts(con, 10_000_000, [*_texts(500, 60, 2), *numbers, day])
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
