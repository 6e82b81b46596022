import os
import stat
import sys
import time

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from dmsql.cli.completion import SqlCompleter
from dmsql.cli.shell import COMMANDS, is_complete
from tests.support import ROOT


@pytest.mark.parametrize(
    ("text", "complete"),
    [
        ("SELECT 1;", True),
        ("SELECT 'é';  -- done", True),
        (".help", True),
        ("", True),
        ("SELECT 1", False),
        ("SELECT 'a;", False),
        ('SELECT "a;', False),
        ("SELECT 1 -- ;", False),
        ("SELECT 1; /* open", False),
        ("SELECT 1; SELECT", False),
    ],
)
def test_enter_waits_for_the_end_of_the_statement(text, complete):
    assert is_complete(text) == complete


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FROM dmsql.toy_w", ["toy_wait"]),
        (".help toy_w", ["toy_wait"]),
        (".ta", ["tables"]),
        ("FROM dmsql.toy_wait('sa", ["sales"]),
        ("FROM dmsql.toy_twice('sales', 'Unit p", ["unit price"]),
        ("FROM dmsql.toy_wait('sales', sec", ["seconds := "]),
        ("FROM dmsql.toy_wait('sales') WHERE unit", ['"unit price"']),
        ("FROM sal", ["sales"]),
        ("sele", ["SELECT"]),
    ],
)
def test_completion(con, text, expected):
    con.execute('CREATE TABLE sales ("unit price" INT); CREATE TABLE other (units INT)')
    completer = SqlCompleter(con, COMMANDS)
    completer.refresh()
    found = completer.get_completions(Document(text), CompleteEvent())
    assert [completion.text for completion in found] == expected


def test_without_a_terminal_it_runs_its_input(cli):
    assert cli("shell", "-f", "csv", input="SELECT 1 AS a;").split() == ["a", "1"]


def test_in_a_terminal_ctrl_c_stops_the_query_and_keeps_the_shell(tmp_path):
    pexpect = pytest.importorskip("pexpect")
    history = tmp_path / "history"
    program = "import tests.engine.toys, dmsql.__main__"
    environment = {**os.environ, "DMSQL_HISTORY": str(history), "PROMPT_TOOLKIT_NO_CPR": "1"}
    shell = pexpect.spawn(
        sys.executable, ["-c", program, "shell"], cwd=ROOT, env=environment, timeout=60
    )

    def type_in(text, expected):
        shell.expect("dmsql>")
        shell.send(text + "\r")
        shell.expect(expected)

    type_in("CREATE TABLE t AS\rSELECT 6 * 7 AS a;", r"\d s\r")
    type_in("FROM dmsql.toy_wait('t', seconds := 3000);", r"toy_wait +\d+%")
    shell.sendintr()
    shell.expect("Stopped")
    type_in("SELECT count(*) FROM range(9000000000000) WHERE hash(range) = 9;", "= 9;")
    time.sleep(1)
    shell.sendintr()
    shell.expect("Stopped")
    type_in(".nonsense", "not a command")
    type_in("FROM t;", " 42 ")
    type_in(".quit", pexpect.EOF)
    assert "SELECT 6 * 7" in history.read_text()
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
