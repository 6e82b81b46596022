"""`dmsql serve` as a process: what it prints, many clients, and a kill."""

import itertools
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import dmsql
from tests.server import load
from tests.server.serving import connect, one, serve_command, wait_until
from tests.support import ROOT, rows


def test_by_default_it_is_read_only_on_loopback_with_a_new_password(tmp_path):
    path = tmp_path / "empty.duckdb"
    dmsql.connect(path).close()
    with serve_command(path, password="") as (process, port, lines):
        password = lines[0].removeprefix("Password: ")
        assert len(password) == 24
        assert lines[1] == f"Serving {path} (read-only) to user dmsql on 127.0.0.1:{port}"
        with connect(port, password=password) as client:
            assert one(client, "SHOW transaction_read_only") == "on"
            process.terminate()
            assert (process.stdout.read(), process.wait()) == ("", 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{folder}/missing.duckdb --port 0", "does not exist"),
        (":memory: --write --port {taken}", "can't listen on 127.0.0.1"),
    ],
)
def test_a_failure_to_start_is_one_message(tmp_path, arguments, message):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = [w.format(folder=tmp_path, taken=taken.getsockname()[1]) for w in arguments.split()]
        command = [sys.executable, "-m", "dmsql", "serve", *words]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr


def test_32_clients_get_right_answers(tmp_path):
    with serve_command(tmp_path / "load.duckdb", "--write") as (_, port, lines):
        assert len(lines) == 1  # a given password isn't printed
        assert load.run_clients(port, seconds=0) == [len(load.TASKS)] * 32


def test_a_kill_loses_no_committed_row(tmp_path):
    path, committed = tmp_path / "killed.duckdb", []

    def write(port, first):
        with pytest.raises(psycopg.OperationalError), connect(port) as client:  # noqa: PT012
            for batch in itertools.count(first, 2):
                client.execute("INSERT INTO t SELECT %s FROM range(1000)", [batch])
                committed.append(batch)

    with serve_command(path, "--write") as (process, port, _), ThreadPoolExecutor(2) as pool:
        unfinished = connect(port)
        unfinished.execute("CREATE TABLE t (batch INTEGER)")
        unfinished.execute("BEGIN; INSERT INTO t VALUES (-1)")
        writers = [pool.submit(write, port, first) for first in range(2)]
        try:
            wait_until(lambda: len(committed) > 40)
        finally:
            process.kill()
            unfinished.close()
        for writer in writers:
            writer.result()
    with dmsql.connect(path) as con:
        sizes = dict(rows(con, "SELECT batch, count(*) FROM t GROUP BY batch"))
    assert set(committed) <= set(sizes)
    assert set(sizes.values()) == {1000}
