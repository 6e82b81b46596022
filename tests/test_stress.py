"""Concurrent calls, cancels and a kill leave right answers and a whole database."""

import json
import subprocess
import sys

import duckdb

import dmsql
from tests.support import ROOT, rows, run_python

BUILD = "FROM dmsql.text_index('documents', 'id', 'body')"


def test_every_function_from_eight_threads_with_random_cancels():
    seen = json.loads(run_python("from tests.stress import main; main(3)"))
    assert seen["stopped"] > 0
    assert seen["right"] > 1000
    first, *_, last = seen["peak_megabytes"]
    assert last < first * 1.2


def test_a_kill_during_an_index_build_keeps_what_was_committed(tmp_path):
    path = tmp_path / "library.duckdb"
    script = f"""
import os, signal, dmsql
from dmsql.engine import execution

con = dmsql.connect({str(path)!r})
con.execute("CREATE TABLE documents AS SELECT i id, 'w' || i % 97 body FROM range(300000) t(i)")
con.execute("CREATE TABLE kept AS {BUILD}")

def die_after(run):
    def run_then_die(*columns):
        run(*columns)
        os.kill(os.getpid(), signal.SIGKILL)
    return run_then_die

execution.run_batch = die_after(execution.run_batch)
execution.run_collected = die_after(execution.run_collected)
con.execute("CREATE OR REPLACE TABLE kept AS {BUILD}")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == -9
    with duckdb.connect(path) as plain:
        assert rows(plain, "SHOW TABLES") == [("documents",), ("kept",)]
    with dmsql.connect(path) as con:
        found = rows(con, "SELECT id FROM dmsql.text_search('kept', 'w5', k := 3)")
    assert found == [(5,), (102,), (199,)]
