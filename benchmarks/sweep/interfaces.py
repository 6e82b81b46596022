"""Times one query through each way in, from the folder of its inputs."""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import dmsql
from benchmarks.sweep.inputs import DATABASE, read_from_parquet

DMSQL = [sys.executable, "-m", "dmsql"]


def python(query, *, parquet=False, clock=time.perf_counter):
    """Warm seconds, and the most megabytes that the process gained in any run."""
    with dmsql.connect(DATABASE, read_only=True) as con:
        if parquet:
            read_from_parquet(con)
        Path("/proc/self/clear_refs").write_text("5")
        before = _megabytes("VmRSS")
        seconds = _warm_seconds(lambda: con.sql(query).to_arrow_table(), clock)
        return seconds, _megabytes("VmHWM") - before


def command_line(query):
    """Seconds for a new process to print every row."""
    command = [*DMSQL, "query", "--db", DATABASE, "--read-only", "--format", "csv", query]
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


@contextmanager
def server(folder):
    """A function that gives the warm seconds for psycopg to receive every row of a query."""
    import psycopg

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    password = secrets.token_hex()
    command = [*DMSQL, "serve", DATABASE, "--port", str(port), "--allow-dir", "."]
    environment = {**os.environ, "DMSQL_PASSWORD": password}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, env=environment, **streams) as process:
        try:
            process.stdout.readline()
            address = f"host=127.0.0.1 port={port} user=dmsql password={password}"
            with psycopg.connect(address, autocommit=True) as client:
                yield lambda query: _warm_seconds(lambda: client.execute(query))
        finally:
            process.terminate()


def _warm_seconds(run, clock=time.perf_counter):
    """The best of up to five runs after the first."""
    run()
    times = []
    while len(times) < 5 and sum(times) < 0.3:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
