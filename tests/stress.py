"""Calls every function from 8 threads, and cancels at random points.

`python -m tests.stress ROUNDS` runs it for as long as you like, and prints what it saw as JSON.
"""

import contextlib
import json
import random
import resource
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import duckdb

import dmsql
from dmsql.engine import manual
from dmsql.functions import load_functions
from tests.support import assert_same, rows

THREADS = 8


def examples(con):
    """Each function's example, set up in a schema of its own: the schema, query and rows."""
    for name, function in load_functions().items():
        con.execute(f"CREATE SCHEMA of_{name}; USE of_{name}")
        for statement in manual.setup_sql(function.example):
            con.execute(statement)
        query = manual.call_sql(function)
        yield f"of_{name}", query, rows(con, query)


def call_each(con, calls, seed):
    chance, outcomes = random.Random(seed), Counter()
    with con.cursor() as cursor:
        cancel = dmsql.canceller(cursor)
        for schema, query, expected in chance.sample(calls, len(calls)):
            cursor.execute(f"USE {schema}")
            cancelled = chance.random() < 0.3
            timer = threading.Timer(chance.expovariate(50), cancel if cancelled else lambda: None)
            timer.start()
            try:
                assert_same(rows(cursor, query), expected)
                outcomes["right"] += 1
            except duckdb.Error as error:
                if not cancelled or "interrupted" not in str(error).lower():
                    raise
                outcomes["stopped"] += 1
            timer.cancel()
            timer.join()
    return outcomes


def main(rounds):
    outcomes, peaks = Counter(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        dmsql.connect() as con,
        ThreadPoolExecutor(THREADS) as pool,
    ):
        calls = list(examples(con))
        for first in range(0, rounds * THREADS, THREADS):
            seeds = range(first, first + THREADS)
            outcomes = sum(pool.map(lambda seed: call_each(con, calls, seed), seeds), outcomes)
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
    print(json.dumps({**outcomes, "peak_megabytes": peaks}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
