"""`dmsql serve`, beside PostgreSQL. Each is a process of its own on a free loopback port."""

import atexit
import glob
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import duckdb

from benchmarks.harness import Race, Skip, benchmark

# The same text makes the same rows in both databases.
TABLE = """
    CREATE TABLE sales AS SELECT i::BIGINT AS id, (i % 1000)::INTEGER AS store,
        'product ' || i % 5000 AS product, (i % 9973)::FLOAT8 / 7 AS weight,
        ((i % 10007) * 0.01)::DECIMAL(9, 2) AS price,
        TIMESTAMP '2026-01-01' + i * INTERVAL '1 second' AS sold
    FROM generate_series(1, 1000000) t(i)"""


def _new_folder(stack):
    """At exit, a TemporaryDirectory would remove itself before its server has stopped."""
    folder = Path(tempfile.mkdtemp())
    stack.callback(shutil.rmtree, folder)
    return folder


def _start_dmsql(stack, password):
    path = _new_folder(stack) / "sales.duckdb"
    with duckdb.connect(path) as con:
        con.execute(TABLE)
    command = [sys.executable, "-m", "dmsql", "serve", path, "--port", "0"]
    environment = {**os.environ, "DMSQL_PASSWORD": password}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
    stack.enter_context(process)
    stack.callback(process.terminate)
    return int(process.stdout.readline().rpartition(":")[2])


def _start_postgresql(stack, password):
    found = shutil.which("pg_ctl") or max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), default="")
    if not found:
        raise Skip("PostgreSQL is not installed")
    folder = _new_folder(stack)
    (folder / "password").write_text(password)
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    if user:
        shutil.chown(folder, user)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def control(*words):
        command = [found, "--pgdata=data", "--silent", *words]
        subprocess.run(command, cwd=folder, user=user, check=True)

    control("init", "-o", "-U dmsql -A scram-sha-256 --pwfile=password -E UTF8 --no-sync")
    options = f"-h 127.0.0.1 -p {port} -k '' -c shared_buffers=512MB -c fsync=off"
    control("start", "--log=log", "-o", options)
    stack.callback(control, "stop", "--mode=immediate")
    return port


@cache
def _clients():
    import psycopg

    stack, password = ExitStack(), secrets.token_hex()
    atexit.register(stack.close)
    login = {"host": "127.0.0.1", "user": "dmsql", "password": password, "dbname": "postgres"}
    peer, ours = (
        stack.enter_context(psycopg.connect(**login, port=start(stack, password), autocommit=True))
        for start in (_start_postgresql, _start_dmsql)
    )
    peer.execute(TABLE)
    peer.execute("VACUUM (FREEZE, ANALYZE) sales")
    return ours, peer


def _race(binary):
    def fetch(client):
        return lambda: client.execute("SELECT * FROM sales", binary=binary).fetchall()

    def check(ours, peer):
        assert ours == sorted(peer)

    return Race(*map(fetch, _clients()), check)


@benchmark(
    "serve_text",
    job="`dmsql serve`",
    input="1M rows of 6 columns to psycopg, as text",
    peer="PostgreSQL on loopback",
    target=1,
)
def text(con):
    return _race(binary=False)


@benchmark(
    "serve_binary",
    job="`dmsql serve`",
    input="1M rows of 6 columns to psycopg, in binary",
    peer="PostgreSQL on loopback",
    target=1,
)
def binary(con):
    return _race(binary=True)
