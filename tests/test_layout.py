"""Which part may import what, and when."""

import ast
from pathlib import Path

import pytest

import dmsql
import dmsql_udfs
from tests.support import run_python

PACKAGE, ALGORITHMS = Path(dmsql.__file__).parent, Path(dmsql_udfs.__file__).parent
WAYS_IN = ["dmsql.cli", "dmsql.server", "dmsql.plot"]


def imports_in(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path.name, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        (ALGORITHMS, ["duckdb", "sqlglot", "dmsql"]),
        (PACKAGE / "engine", ["dmsql.functions", "numba", *WAYS_IN]),
        (PACKAGE / "functions", ["numba", *WAYS_IN]),
    ],
    ids=["algorithms", "engine", "functions"],
)
def test_import_rules(folder, forbidden):
    banned = tuple(f"{name}." for name in forbidden)
    assert [found for found in imports_in(folder) if f"{found[1]}.".startswith(banned)] == []


def test_connecting_imports_nothing_slow():
    script = """
        import sys, dmsql.cli.main
        dmsql.connect()
        print(*{"numba", "scipy", "sqlglot", "pandas", "matplotlib"} & set(sys.modules))"""
    assert run_python(script).split() == []


def test_no_kernel_uses_numbas_own_threads():
    sources = [path for path in ALGORITHMS.rglob("*.py") if path.name != "compiled.py"]
    assert [path.name for path in sources if "parallel=True" in path.read_text("utf-8")] == []
