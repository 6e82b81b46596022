import csv
import io
import json
from pathlib import Path

import duckdb
import pytest

from dmsql.cli.main import main


def test_a_table_says_how_many_rows_it_shows(cli):
    printed = cli("query", "FROM range(100)", "--max-rows", "4")
    assert "100 rows" in printed
    assert "4 shown" in printed


def test_csv_holds_every_row_in_order(cli):
    printed = cli("query", "SELECT range AS n FROM range(300000) ORDER BY n DESC", "-f", "csv")
    assert printed.split() == ["n", *map(str, range(299999, -1, -1))]


def test_csv_quotes_text_and_keeps_formulas_from_running(cli):
    sql = """SELECT 'a,"b"' AS "=x", '=1+1' AS f, '-12.5' AS signed, -3 AS n, NULL AS nothing"""
    assert list(csv.reader(io.StringIO(cli("query", sql, "-f", "CSV")))) == [
        ["'=x", "f", "signed", "n", "nothing"],
        ['a,"b"', "'=1+1", "-12.5", "-3", ""],
    ]
    assert ",=1+1," in cli("query", sql, "-f", "csv", "--verbatim")


def test_json_is_strict_and_exact(cli):
    sql = (
        """SELECT ['inf'::DOUBLE, 1] AS l, 'NaN "Infinity"' AS t, 1 AS t, 1e30::HUGEINT + 1 AS h"""
    )
    (row,) = json.loads(cli("query", sql, "-f", "json"), parse_constant=pytest.fail)
    assert list(row.values()) == [["Infinity", 1], 'NaN "Infinity"', 1, int(1e30) + 1]
    assert json.loads(cli("query", "FROM range(0)", "-f", "json")) == []
    assert len(json.loads(cli("query", "FROM range(25000)", "-f", "json"))) == 25000


def test_a_mining_call_reads_a_file(cli):
    Path("my edges.csv").write_text("a,b\n1,2\n1,3\n")
    printed = cli("query", "FROM dmsql.toy_degree('my edges.csv', 'a', 'b')", "-f", "csv")
    assert printed.split() == ["node,degree", "1,2", "2,1", "3,1"]


def test_changes_run_once_print_nothing_and_last(cli):
    script = "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); SET threads = 1; CHECKPOINT"
    assert cli("query", script, "--db", "shop.duckdb") == ""
    returned = cli("query", "INSERT INTO t VALUES (2) RETURNING a", "--db", "shop.duckdb", "-fcsv")
    assert returned.split() == ["a", "2"]
    assert "read-only" in cli(
        "query", "DELETE FROM t", "--db", "shop.duckdb", "--read-only", fails=True
    )
    with duckdb.connect("shop.duckdb") as plain:
        assert plain.execute("FROM t").fetchall() == [(1,), (2,)]


def test_a_script_prints_captions_and_names_the_line_that_failed(cli):
    script = "-- Caption é\nSELECT 'x;y' AS v;\n\n-- Next\nFROM connection;\nSELECT 2;\n"
    Path("a.sql").write_text(script, "utf-8-sig", newline="\r\n")
    message = cli("run", "a.sql", fails=True)
    assert message.startswith("Error: a.sql, line 5: Catalog Error: Table with name connection")
    assert cli("run", "-", input=script.replace("connection", "range(1)")).startswith(
        "-- Caption é"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", "SELEC 1"], "syntax error"),
        (["query", "FROM dmsql.toy_wait('t', seconds := -1)"], "seconds must be"),
        (["query", "SELECT ?"], "parameter"),
        (["query", "SELECT 1", "--db", "no/such/folder.duckdb"], "folder.duckdb"),
        (["query", "SELECT 1", "--db", "dmsql.duckdb"], "rename its file"),
        (["run", "absent.sql"], "absent.sql"),
        (["run", "latin.sql"], "latin.sql can't be read as UTF-8"),
        (["help", "toy_wat"], "did you mean 'toy_wait'"),
        (["warm", "nothing"], "nothing is not a dmsql function"),
    ],
)
def test_a_users_error_is_one_message(cli, arguments, message):
    Path("latin.sql").write_bytes("SELECT 'é'".encode("latin-1"))
    printed = cli(*arguments, fails=True)
    assert message in printed
    assert "Traceback" not in printed


def test_help_lists_and_describes(cli):
    assert "List the dmsql functions." in cli("help")
    page = cli("help", "dmsql.toy_wait")
    assert page.startswith("dmsql.toy_wait(source, seconds := 0.0)")
    assert "How long to work." in page
    assert "FROM dmsql.toy_wait('points');" in page


def test_explain_prints_the_plan(cli):
    assert "explain_key" not in cli("query", "EXPLAIN SELECT 1")


def test_warm_runs_a_function(cli):
    assert cli("warm", "toy_degree") == "toy_degree: ready\n"


@pytest.mark.parametrize("name", main.commands)
def test_every_command_has_help(cli, name):
    assert main.commands[name].help.split("\n")[0][:40] in cli(name, "--help")
