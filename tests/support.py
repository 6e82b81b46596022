"""Helpers that every area's tests use."""

import math
import subprocess
import sys
import textwrap
from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"


def data_file(name):
    """The path of a public data file, or a skip where the data is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"the public data file ../shared/data/{name} is absent")
    return str(DATA / name)


def rows(con, query, parameters=None):
    return con.execute(query, parameters).fetchall()


def run_analysis(con, name):
    """Run `sql/<name>.sql`, and return the rows of each of its SELECTs."""
    results = []
    for statement in con.extract_statements((ROOT / "sql" / f"{name}.sql").read_text()):
        found = con.execute(statement).fetchall()
        if statement.type == duckdb.StatementType.SELECT:
            results.append(found)
    return results


def run_python(script, **options):
    """Run a script in a new process, which must end cleanly, and return what it printed."""
    # Without `__file__`, DuckDB takes the process for a prompt, and prints progress bars.
    command = [sys.executable, "-c", "__file__ = 'script'\n" + textwrap.dedent(script)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refused(con, query, message):
    """Assert that the query fails with a clean DuckDB error that matches `message`."""
    with pytest.raises(duckdb.Error, match=message) as caught:
        rows(con, query)
    assert "Python exception" not in str(caught.value)


def assert_same(actual, expected, *, ordered=False, tolerance=1e-9):
    """Assert that two results are equal, up to rounding in floats."""
    if not ordered:
        actual, expected = sorted(actual, key=_sort_key), sorted(expected, key=_sort_key)
    assert len(actual) == len(expected)
    for found, wanted in zip(actual, expected, strict=True):
        assert _close(found, wanted, tolerance), f"{found} != {wanted}"


def _close(a, b, tolerance):
    if isinstance(a, float) and isinstance(b, float | int):
        both_nan = math.isnan(a) and math.isnan(b)
        return both_nan or math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance)
    if isinstance(a, dict) and isinstance(b, dict):
        return _close(list(a.items()), list(b.items()), tolerance)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(_close(x, y, tolerance) for x, y in zip(a, b, strict=True))
    return a == b


def _sort_key(row):
    """Exact values decide the order before floats do, so that rounding can't change it."""
    exact = [repr(value) for value in row if not _has_float(value)]
    return exact, [repr(_rounded(value)) for value in row if _has_float(value)]


def _has_float(value):
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(_has_float, value)) if isinstance(value, list) else isinstance(value, float)


def _rounded(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [_rounded(element) for element in value]
    return round(value, 6) + 0.0 if isinstance(value, float) else value
