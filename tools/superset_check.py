"""Checks that a real Superset can list tables and chart a mining view through `dmsql serve`.

Superset needs a venv of its own, and takes a few minutes, so this is not part of CI:

    python -m venv /tmp/superset
    /tmp/superset/bin/pip install apache-superset==6.1.0 psycopg2-binary rich cachetools \\
        'flask-caching<2.4'
    python tools/superset_check.py /tmp/superset/bin/superset

Both servers listen on loopback, and keep their files in a temporary folder.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import dmsql
from dmsql.server import Options, Server

SHOP = Path(__file__).resolve().parents[1] / "examples" / "shop.sql"
PASSWORD = secrets.token_hex()


@contextmanager
def running_superset(program, folder):
    """Set up a new Superset with the user `admin`, and give its port."""
    config = folder / "superset_config.py"
    config.write_text(f"SECRET_KEY = {secrets.token_hex()!r}\nWTF_CSRF_ENABLED = False\n")
    environment = {**os.environ, "SUPERSET_HOME": folder, "SUPERSET_CONFIG_PATH": config}
    environment.pop("PYTHONPATH", None)
    admin = f"--username admin --firstname a --lastname a --email a@localhost --password {PASSWORD}"
    for step in ("db upgrade", f"fab create-admin {admin}", "init"):
        done = subprocess.run([program, *step.split()], env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "run", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=environment) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None, "Superset has stopped"
                time.sleep(0.5)
            yield port
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def logged_in(port):
    """A function that calls Superset's REST API: a POST if it is given fields, else a GET."""
    headers = {"Content-Type": "application/json"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, **fields):
        body = json.dumps(fields).encode() if fields else None
        request = urllib.request.Request(f"http://127.0.0.1:{port}/api/v1/{path}", body, headers)
        try:
            with opener.open(request) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            raise SystemExit(f"{path}: {error.read().decode()}") from None

    login = call("security/login", username="admin", password=PASSWORD, provider="db")
    headers["Authorization"] = f"Bearer {login['access_token']}"
    return call


def expect(what, found, wanted):
    assert found == wanted, f"{what}: expected {wanted}, got {found}"
    print(f"{what}: {found}")


def check(api, uri):
    api("database/test_connection/", sqlalchemy_uri=uri)
    database = api("database/", database_name="shop", sqlalchemy_uri=uri)["id"]
    listed = api(f"database/{database}/tables/?q=(schema_name:main)")["result"]
    kinds = {table["value"]: table["type"] for table in listed}
    expect("tables", kinds, {"monthly_rules": "view", "order_lines": "table"})

    table = api(f"database/{database}/table_metadata/?name=order_lines&schema=main")
    types = [column["type"] for column in table["columns"]]
    expect("a table's columns", types, ["BIGINT", "DATE", "TEXT"])

    dataset = api("dataset/", database=database, schema="main", table_name="monthly_rules")["id"]
    types = [column["type"] for column in api(f"dataset/{dataset}")["result"]["columns"]]
    expect("the view's columns", types, ["DATE", "TEXT", *["DOUBLE PRECISION"] * 3])

    def chart(**query):
        source = {"id": dataset, "type": "table"}
        return api("chart/data", datasource=source, queries=[query])["result"][0]["data"]

    lift = {"expressionType": "SQL", "sqlExpression": "round(max(lift), 1)", "label": "best"}
    february = {"col": "month", "op": "TEMPORAL_RANGE", "val": "2026-02-01 : 2026-03-01"}
    bars = chart(columns=["rule"], metrics=[lift], filters=[february])
    # Of every 28 baskets in February, 17 have bread, 11 butter and 11 milk.
    wanted = {"butter → bread": 1.6, "jam → bread": 1.6, "jam → butter": 2.5, "tea → milk": 2.5}
    expect("a bar chart of one month", {bar["rule"]: bar["best"] for bar in bars}, wanted)

    axis = {"columnType": "BASE_AXIS", "sqlExpression": "month", "label": "t", "timeGrain": "P3M"}
    points = chart(columns=[axis], metrics=["count"])
    expect("a time series by quarter", [point["count"] for point in points], [12])

    sql = """SELECT count(*) AS n
        FROM dmsql.frequent_itemsets('order_lines', 'order_id', 'product', min_support := 0.4)"""
    found = api("sqllab/execute/", database_id=database, schema="main", sql=sql)["data"]
    expect("a call in SQL Lab", found, [{"n": 4}])


def main(program):
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "shop.duckdb")
        with dmsql.connect(path) as con:
            con.execute(SHOP.read_text("utf-8"))
        with (
            Server(path, Options(password=PASSWORD, port=0)) as server,
            running_superset(program, Path(name)) as port,
        ):
            check(logged_in(port), f"postgresql://dmsql:{PASSWORD}@127.0.0.1:{server.port}/shop")


if __name__ == "__main__":
    main(*sys.argv[1:])
