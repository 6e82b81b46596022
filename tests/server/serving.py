"""Servers for the tests, each on a free loopback port and a database of its own."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import psycopg

import dmsql
from dmsql.engine import running
from dmsql.server import Options, Server
from tests.support import ROOT

PASSWORD = "correct horse"
SHOP = """
    CREATE TABLE customers (
        id INTEGER PRIMARY KEY, name VARCHAR NOT NULL UNIQUE, joined DATE DEFAULT '2020-01-01');
    CREATE TABLE orders (
        id BIGINT PRIMARY KEY, customer INTEGER REFERENCES customers (id),
        total DECIMAL(9, 2) CHECK (total >= 0), tags VARCHAR[], placed TIMESTAMPTZ,
        details STRUCT(gift BOOLEAN));
    CREATE INDEX orders_by_total ON orders (total, placed);
    COMMENT ON TABLE orders IS 'One row a sale';
    COMMENT ON COLUMN orders.total IS 'In euros';
    INSERT INTO customers (id, name) VALUES (1, 'a'), (2, 'b');
    INSERT INTO orders VALUES (10, 1, 12.5, ['x', 'y z'], '2026-01-02 03:04:05+00', {gift: true});
    CREATE SCHEMA archive;
    CREATE TABLE archive."Old Orders" (id INTEGER);
    CREATE TABLE edges AS FROM (VALUES ('a', 'b'), ('a', 'c')) t(src, dst);
    CREATE VIEW degrees AS FROM dmsql.toy_degree('edges', 'src', 'dst');
    CREATE VIEW endless AS FROM dmsql.toy_wait('edges', seconds := 600);
"""


def make_shop(path):
    with dmsql.connect(path) as con:
        con.execute(SHOP)
    return path


def serve(path, **options):
    return Server(path, Options(**{"password": PASSWORD, "port": 0, **options}))


def login(port):
    """The keywords that every driver takes."""
    return {"host": "127.0.0.1", "port": port, "user": "dmsql", "password": PASSWORD}


def connect(port, **options):
    return psycopg.connect(**{**login(port), "autocommit": True, **options})


def one(client, sql, parameters=None, **options):
    ((value,),) = client.execute(sql, parameters, **options).fetchall()
    return value


@contextmanager
def serve_command(*arguments, password=PASSWORD):
    """Run `dmsql serve`. Gives the process, its port, and the lines that it printed."""
    command = [sys.executable, "-m", "dmsql", "serve", *map(str, arguments), "--port", "0"]
    environment = {**os.environ, "DMSQL_PASSWORD": password}
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            lines = []
            for line in process.stdout:
                lines.append(line.strip())
                if line.startswith("Serving"):
                    break
            yield process, int(lines[-1].rpartition(":")[2]), lines
        finally:
            process.terminate()


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never happened")


def a_kernel_runs():
    return bool(running._jobs)
