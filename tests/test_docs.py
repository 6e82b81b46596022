"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dmsql.cli.main import main
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pages_with("sql")
def test_sql_examples_run_and_find_something(con, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "sql"):
        for statement in con.extract_statements(block):
            found = con.execute(statement).fetchall()
            assert found or statement.type.name != "SELECT", statement.query


@pages_with("python")
def test_python_examples_run(page, tmp_path):
    script = "\n".join(blocks(page, "python"))
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_page_command_and_analysis_is_listed():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    commands = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    assert [name for name in main.commands if f"dmsql {name}" not in commands] == []
    analyses = (ROOT / "sql" / "README.md").read_text("utf-8")
    assert [path.name for path in ROOT.glob("sql/*.sql") if path.name not in analyses] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("sql/*.sql")), ids=lambda path: path.stem)
def test_an_analysis_runs_from_the_command_line(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(main, ["run", str(script)])
    assert (done.exit_code, done.stderr) == (0, "")
    assert "│" in done.stdout


def test_the_reference_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools" / "reference.py", tmp_path], check=True)

    def read(folder):
        return {path.name: path.read_text("utf-8") for path in folder.glob("*.md")}

    assert read(ROOT / "docs" / "reference") == read(tmp_path), "run python tools/reference.py"
