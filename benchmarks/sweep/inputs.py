"""Makes a folder of inputs for one size, once."""

import contextlib
from pathlib import Path

import dmsql
from benchmarks.sweep import calls

DATABASE = "sweep.duckdb"


def prepared(root, size, name):
    """The folder whose database and files hold all that the function reads."""
    folder = root / str(size)
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder), dmsql.connect(DATABASE) as con:
        if not Path("pixels.tif").exists():
            _make_sources(con, size)
        for stored in calls.STORED:
            if f"'{stored}'" in calls.JOBS[name].arguments:
                con.execute(f"CREATE TABLE IF NOT EXISTS {stored} AS {calls.sql(stored)}")
    return folder


def read_from_parquet(con):
    """Put a view over a Parquet file in the place of each table."""
    for (table,) in con.execute("SHOW TABLES").fetchall():
        if not Path(f"{table}.parquet").exists():
            con.execute(f"COPY {table} TO '{table}.parquet'")
        con.execute(f"CREATE TEMP VIEW {table} AS FROM '{table}.parquet'")


def _make_sources(con, size):
    con.execute("SET VARIABLE n = ?", [size])
    con.execute(Path(__file__).with_name("tables.sql").read_text())
    con.execute("CREATE VIEW pages AS SELECT id, html FROM documents")
    baskets = "SELECT string_agg(item, ',') FROM lines GROUP BY basket"
    con.execute(f"COPY ({baskets}) TO 'baskets.txt' (HEADER false, QUOTE '')")
    dmsql.write_raster(con.sql("SELECT x, y, red FROM pixels"), "pixels.tif")
