"""Each file in examples/ finds what was planted in its data."""

import json
import runpy
from datetime import date

import pytest

import dmsql
from tests.server.serving import connect, serve
from tests.support import ROOT, run_python

EXAMPLES = ROOT / "examples"
RULE = "[{'bought': 'tea', 'also': 'milk', 'confidence': 1.0}]"
PRINTS = {
    "with_pandas.py": RULE,
    "with_polars.py": "[(['milk', 'tea'], 2), (['milk'], 3)]",
    "with_sqlalchemy.py": "[(['milk', 'tea'], 2)]",
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_a_script(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(script)
    assert capsys.readouterr().out.strip() == PRINTS[script.name]


def test_the_notebook(tmp_path):
    cells = json.loads((EXAMPLES / "with_jupysql.ipynb").read_text("utf-8"))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    printed = run_python(f"""
        import os
        os.environ["IPYTHONDIR"] = {str(tmp_path)!r}
        from IPython import InteractiveShell
        for cell in {code!r}:
            InteractiveShell.instance().run_cell(cell).raise_error()""")
    assert RULE in printed.splitlines()


def test_the_shops_view_through_the_server(tmp_path):
    with dmsql.connect(tmp_path / "shop.duckdb") as con:
        con.execute((EXAMPLES / "shop.sql").read_text("utf-8"))
    with serve(tmp_path / "shop.duckdb") as server, connect(server.port) as client:
        sql = "SELECT rule FROM monthly_rules WHERE month = %s ORDER BY rule"
        rules = [rule for (rule,) in client.execute(sql, [date(2026, 2, 1)])]
    assert rules == ["butter → bread", "jam → bread", "jam → butter", "tea → milk"]
