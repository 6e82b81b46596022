"""Many clients at once, each checking every answer: `python -m tests.server.load SECONDS`."""

import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from tests.server.serving import connect, one, serve_command

CLIENTS = 32


def mine_a_private_table(client, number, size):
    client.execute(f"""
        CREATE OR REPLACE TEMP TABLE baskets AS
        SELECT range AS basket, unnest([{number}, 100 + range]) AS item FROM range({size})""")
    sql = "SELECT itemset, count FROM dmsql.frequent_itemsets('baskets', 'basket', 'item', %s)"
    assert client.execute(sql, [0.9]).fetchall() == [([number], size)]


def read_rows(client, number, size):
    sql = "SELECT range + %s, range::VARCHAR FROM range(%s)"
    found = client.execute(sql, [number, size * 10], binary=size % 2).fetchall()
    assert found == [(row + number, str(row)) for row in range(size * 10)]


def interrupt_a_cursor(client, number, size):
    with client.transaction(), client.cursor("c") as cursor:
        cursor.execute("SELECT %s FROM range(20000)", [number])
        found = cursor.fetchmany(size)
        assert one(client, "SELECT %s", [size]) == size
        assert found + cursor.fetchall() == [(number,)] * 20_000


def write_in_pairs(client, number, size):
    total = "SELECT coalesce(sum(amount), 0), count(*) FILTER (client = %s) FROM ledger"
    _, before = client.execute(total, [number]).fetchone()
    with client.transaction(force_rollback=size % 2):
        for amount in (size, -size):
            client.execute("INSERT INTO ledger VALUES (%s, %s)", [number, amount])
    assert client.execute(total, [number]).fetchone() == (0, before + (0 if size % 2 else 2))


def make_a_mistake(client, number, size):
    with pytest.raises(psycopg.DataError, match=f"^{number} {size}$"):
        client.execute("SELECT error(%s)", [f"{number} {size}"])


TASKS = [mine_a_private_table, read_rows, interrupt_a_cursor, write_in_pairs, make_a_mistake]


def run_clients(port, seconds):
    """The number of tasks that each client did. Each does every kind at least once."""
    with connect(port) as client:
        client.execute("CREATE OR REPLACE TABLE ledger (client INTEGER, amount INTEGER)")
        mine_a_private_table(client, 0, 2)  # so that compiling takes none of the time
    deadline = time.monotonic() + seconds

    def work(number):
        rng, done = random.Random(number), 0
        with connect(port) as client:
            while not done or time.monotonic() < deadline:
                for task in rng.sample(TASKS, len(TASKS)):
                    task(client, number, rng.randrange(2, 1000))
                    done += 1
        return done

    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(work, range(CLIENTS)))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        serve_command(Path(folder, "load.duckdb"), "--write") as (_, port, _),
    ):
        counts = run_clients(port, float(sys.argv[1]))
    print(f"{sum(counts)} tasks, all right; each client did {min(counts)} to {max(counts)}")
