"""psql, pgJDBC and psqlODBC, as Debian packages them."""

import os
import shutil
import subprocess
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from tests.server.serving import PASSWORD

JDBC_JAR = Path("/usr/share/java/postgresql.jar")
ODBC_DRIVER = "PostgreSQL Unicode"


def output_of(*command):
    environment = {**os.environ, "PGPASSWORD": PASSWORD}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.skipif(not shutil.which("psql"), reason="needs postgresql-client")
@pytest.mark.parametrize(
    ("command", "lines"),
    [
        (r"\dt", ["main|customers|table|dmsql", "main|orders|table|dmsql"]),
        (r"\dt archive.*", ["archive|Old Orders|table|dmsql"]),
        (r"\dv", ["main|degrees|view|dmsql"]),
        (r"\di", ["main|orders_by_total|index|dmsql|orders"]),
        (r"\dn", ["archive|dmsql"]),
        (r"\l", ["List of databases"]),
        (r"\d+", ["main|orders|table|dmsql|permanent|heap||One row a sale"]),
        (
            r"\d orders",
            [
                "id|bigint||not null|",
                "total|numeric(9,2)|||",
                '    "orders_id_pkey" PRIMARY KEY, btree (id)',
                '    "orders_by_total" btree (total, placed)',
                '    "orders_total_check" CHECK ((total >= 0))',
                '    "orders_customer_id_fkey" FOREIGN KEY (customer) REFERENCES customers(id)',
            ],
        ),
        (r"\d+ customers", ["name|text||not null||plain|||", "Referenced by:"]),
        (r"\d+ endless", ["total|double precision||||plain|", "View definition:"]),
        ("SELECT tags, details FROM orders", ['{x,"y z"}|{"gift":true}']),
    ],
)
def test_psql(reader, command, lines):
    where = f"host=127.0.0.1 port={reader.port} user=dmsql"
    printed = output_of("psql", "--no-psqlrc", where, "--command", command)
    cells = ["|".join(map(str.strip, line.split("|"))) if "|" in line else line for line in printed]
    assert {line.strip() for line in lines} <= {line.strip() for line in cells}


@pytest.mark.skipif(
    not (shutil.which("javac") and JDBC_JAR.exists()),
    reason="needs default-jdk-headless and libpostgresql-jdbc-java",
)
def test_jdbc(reader):
    url = f"jdbc:postgresql://127.0.0.1:{reader.port}/shop"
    source = Path(__file__).with_name("Probe.java")
    java = ["java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=GMT+05:30", "-cp", JDBC_JAR]
    assert output_of(*java, source, url, PASSWORD) == [
        "schemas archive, information_schema, main, pg_catalog",
        "tables customers:TABLE, edges:TABLE, orders:TABLE, degrees:VIEW, endless:VIEW",
        "orders id:int8, customer:int4, total:numeric, tags:_text, placed:timestamptz, "
        "details:json",
        "endless total:float8",
        "total 9:2:In euros",
        "keys id:1",
        "references customer:customers:id",
        "indexes id, total, placed",
        "functions ",
        "types true",
        "keywords true",
        "isolation 4",
        *(f"run{run} 13.7500 [x, y z] true" for run in range(7)),
        "clock 08:34",
        "mined 2, 1, 1",
        "paged 30000",
    ]


@pytest.mark.parametrize("options", ["", "UseDeclareFetch=1;Fetch=1000"])
def test_odbc(reader, options):
    pyodbc = pytest.importorskip("pyodbc", reason="needs unixodbc", exc_type=ImportError)
    if ODBC_DRIVER not in pyodbc.drivers():
        pytest.skip("needs odbc-postgresql")
    where = f"Server=127.0.0.1;Port={reader.port};Database=shop;Uid=dmsql;Pwd={PASSWORD}"
    with closing(pyodbc.connect(f"Driver={ODBC_DRIVER};{where};{options}")) as connection:
        cursor = connection.cursor()
        tables = {row.table_name: row.table_type for row in cursor.tables(schema="main")}
        assert (tables["orders"], tables["endless"], len(tables)) == ("TABLE", "VIEW", 5)
        columns = [(row.column_name, row.type_name) for row in cursor.columns("degrees")]
        assert columns == [("node", "text"), ("degree", "int8")]
        total = cursor.columns("orders", column="total").fetchone()
        assert (total.column_size, total.decimal_digits) == (9, 2)
        assert [row.column_name for row in cursor.primaryKeys("orders")] == ["id"]
        keys = cursor.foreignKeys(foreignTable="orders")
        assert [(row.fkcolumn_name, row.pktable_name) for row in keys] == [
            ("customer", "customers")
        ]
        indexed = {row.column_name for row in cursor.statistics("orders")}
        assert indexed - {None} == {"id", "total", "placed"}

        sql = "SELECT total, ?, ?::bytea FROM orders WHERE id = ? AND total > ? AND placed > ?"
        row = cursor.execute(sql, "é", b"\x01\x02", 10, Decimal("1.5"), date(2020, 1, 1)).fetchone()
        assert tuple(row) == (Decimal("12.50"), "é", b"\x01\x02")
        with pytest.raises(pyodbc.Error, match="42P01"):
            cursor.execute("SELECT * FROM missing")
        assert cursor.execute("SELECT sum(degree) FROM degrees").fetchval() == 4
        assert len(cursor.execute("SELECT * FROM range(5000)").fetchall()) == 5000
        connection.commit()
