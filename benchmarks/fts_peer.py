"""Runs under DuckDB 1.5: indexes a Parquet file, then answers each line with its ten best ids."""

import sys
from pathlib import Path

import duckdb
import duckdb_extension_fts

con = duckdb.connect()
con.load_extension(str(next(Path(duckdb_extension_fts.__file__).parent.rglob("fts.duckdb_*"))))
con.read_parquet(sys.argv[1]).create("docs")
con.execute("PRAGMA create_fts_index('docs', 'id', 'body', stemmer = 'english')")
print("ready", flush=True)
for query in sys.stdin:
    best = """SELECT id, fts_main_docs.match_bm25(id, ?) AS score FROM docs
        WHERE score IS NOT NULL ORDER BY score DESC, id LIMIT 10"""
    print([id for id, _ in con.execute(best, [query]).fetchall()], flush=True)
