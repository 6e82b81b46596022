"""The nine rules of docs/rules.md, for every function in the registry."""

import re

import duckdb
import pytest

from dmsql.engine import running
from dmsql.engine.declaration import Sql
from dmsql.engine.parameters import REQUIRED
from dmsql.engine.sql import identifier
from tests.contract.trial import each_function, replaced, table_parameters, takes
from tests.support import assert_same, refused, rows

AWKWARD = """ "a".b'; --"""


def reads_tables(function):
    return bool(table_parameters(function))


def keeps_rows(function):
    return function.keeps_rows


def adds_columns(function):
    return function.keeps_rows and takes("prefix")(function)


def readable(trial, **changes):
    """The result without what encodes a stored table's names or row order."""
    names = list(trial.columns(trial.sql(**changes)))
    opaque = {"seal", "hash", "data"} if "seal" in names else set()
    return [
        tuple(value for name, value in zip(names, row, strict=True) if name not in opaque)
        for row in trial.run(**changes)
    ]


@each_function()
def test_example_gives_the_declared_columns(trial):
    assert trial.run()
    assert trial.function.summary.endswith(".")
    if trial.function.scalar:
        return
    found = trial.columns()
    for name, kind, doc in trial.function.output:
        # A column that only some options give says so: "With `contrast`: …".
        if re.fullmatch(r"\w+", name) and (name in found or not doc.startswith("With ")):
            assert name in found
            assert found[name] == kind or not re.fullmatch(r"[A-Z\[\]]+", kind)


@each_function(reads_tables)
def test_names_are_data(trial):
    expected = readable(trial)
    renamed = {}
    for table, column in trial.named_columns():
        if not trial.is_mentioned_elsewhere(column):
            renamed[column] = column + AWKWARD
            trial.con.execute(
                f'ALTER TABLE {table} RENAME "{column}" TO {identifier(renamed[column])}'
            )
    for name, value in trial.arguments.items():
        if trial.parameters[name].of:
            trial.arguments[name] = replaced(
                value, lambda text: renamed[text].upper() if text in renamed else text
            )
    for table in {trial.arguments[name] for name in table_parameters(trial.function)}:
        trial.con.execute(f"CREATE VIEW {identifier(table + AWKWARD)} AS FROM {table}")
    for name in table_parameters(trial.function):
        trial.arguments[name] += AWKWARD

    def undecorated(text):
        return text.lower().replace(AWKWARD, "")

    assert_same(replaced(readable(trial), undecorated), replaced(expected, undecorated))


@each_function(reads_tables)
def test_source_may_be_a_cte_in_a_view(trial):
    expected, source = trial.run(), trial.source
    trial.con.execute(f"ALTER TABLE {source} RENAME TO hidden")
    trial.con.execute(f"CREATE VIEW mined AS WITH {source} AS (FROM hidden) {trial.sql()}")
    assert_same(rows(trial.con, "FROM mined"), expected)
    assert rows(trial.con, "SELECT count(*) FROM mined") == [(len(expected),)]


@each_function(lambda f: any(p.key and p.name in f.example.arguments for p in f.parameters))
def test_types_survive(trial):
    count = len(trial.run())
    keys = trial.named_columns(lambda parameter: parameter.key)
    values = " UNION ".join(f'SELECT "{column}" AS old FROM {table}' for table, column in keys)
    # The UUIDs ascend with the values, so that ties fall as they did.
    trial.con.execute(f"""
        CREATE TABLE uuids AS
        SELECT old, printf('%032x', rank() OVER (ORDER BY old))::UUID AS new
        FROM (SELECT DISTINCT old FROM ({values})) WHERE old IS NOT NULL""")
    for table, column in keys:
        trial.rewrite(
            table,
            f"""SELECT t.* REPLACE (new AS "{column}")
                FROM {{}} t LEFT JOIN uuids ON t."{column}" = old ORDER BY t.rowid""",
        )
    assert len(trial.run()) == count
    found = trial.columns()
    for name, kind, _ in trial.function.output:
        like = re.search(r"`(\w+)`", kind)
        if like and like[1] in trial.parameters and trial.parameters[like[1]].key:
            assert "UUID" in found[name]


@each_function(keeps_rows)
def test_rows_survive(trial):
    trial.rewrite(trial.source, "SELECT uuid() AS tag, [{'n': rowid}] AS nested, * FROM {}")
    before, after = trial.columns(f"FROM {trial.source}"), trial.columns()
    assert list(after)[: len(before)] == list(before)
    kept = "tag, nested" if len(after) == len(before) else ", ".join(map(identifier, before))
    assert_same(
        rows(trial.con, f"SELECT {kept} FROM ({trial.sql()})"),
        rows(trial.con, f"SELECT {kept} FROM {trial.source}"),
        ordered=True,
    )


@each_function(lambda f: adds_columns(f) and "features" in f.example.arguments)
def test_a_row_with_null_features_takes_no_part(trial):
    expected = trial.run()
    trial.con.execute(f"INSERT INTO {trial.source} DEFAULT VALUES")
    *others, last = trial.run()
    assert set(last) == {None}
    assert_same(others, expected, ordered=True)


@each_function(adds_columns)
def test_a_clashing_name_is_refused_until_prefixed(trial):
    width = len(trial.columns(f"FROM {trial.source}"))
    added = list(trial.columns())[width:]
    trial.rewrite(trial.source, f"SELECT *, 'mine' AS {identifier(added[-1].upper())} FROM {{}}")
    refused(trial.con, trial.sql(), f"{trial.function.name}.*{added[-1]}.*prefix")
    names = list(trial.columns(trial.sql(prefix="my ")))
    assert names[width + 1 :] == [f"my {name}" for name in added]
    assert {row[width] for row in trial.run(prefix="my ")} == {"mine"}


@each_function(takes("partition_by"))
def test_partitions_equal_separate_calls(trial):
    tables = trial.partitioned_tables()
    for table in tables:
        trial.con.execute(f"""
            CREATE TABLE all_{table} AS
            SELECT t.*, part
            FROM {table} t, (VALUES ('a', 1), ('b', 0.9), (NULL, 0.8)) p(part, kept)
            WHERE t.rowid < kept * (SELECT count(*) FROM {table}) ORDER BY t.rowid, part""")
        trial.rewrite(table, f"FROM all_{table}")
    trial.con.execute(f"CREATE TABLE together AS {trial.sql(partition_by=['part'])}")
    opaque = ["part", *{"seal", "hash", "data"} & set(trial.columns("FROM together"))]
    for part in ["'a'", "'b'", "NULL"]:
        mine = f"WHERE part IS NOT DISTINCT FROM {part}"
        for table in tables:
            trial.rewrite(table, f"SELECT * EXCLUDE (part) FROM all_{table} {mine}")
        shown = f"SELECT COLUMNS(lambda name: name NOT IN {opaque})"
        assert_same(
            rows(trial.con, f"{shown} FROM together {mine}"),
            rows(trial.con, f"{shown} FROM ({trial.sql()})"),
        )


@pytest.mark.parametrize("insertion_order", [True, False])
@each_function(lambda function: keeps_rows(function) and takes("partition_by")(function))
def test_answers_stay_with_their_rows_at_a_million(trial, insertion_order):
    con, source = trial.con, trial.source
    tables = trial.partitioned_tables()
    for table in tables:
        trial.rewrite(table, "SELECT rowid AS place, * FROM {}")
    con.execute(f"CREATE TABLE small AS {trial.sql()}")
    copies = -(-1_000_000 // rows(con, f"SELECT count(*) FROM {source}")[0][0])
    for table in tables:
        # The copies interleave unevenly, so that no shift of whole batches can go unseen.
        order = "ORDER BY place * 1000 + hash(part) % 30011, part"
        trial.rewrite(table, f"SELECT t.*, part FROM {{}} t, range({copies}) r(part) {order}")
    con.execute(f"SET threads = 4; SET preserve_insertion_order = {insertion_order}")
    con.execute(f"CREATE TABLE large AS {trial.sql(partition_by=['part'])}")
    con.execute("RESET preserve_insertion_order")
    distinct = rows(con, "SELECT DISTINCT * EXCLUDE (part) FROM large ORDER BY place LIMIT 20000")
    small = {row[0]: row for row in rows(con, "FROM small")}
    assert_same(distinct, [small[row[0]] for row in distinct], ordered=True)
    assert rows(con, "SELECT count(*) FROM large") == [(copies * len(small),)]
    if insertion_order:
        moved = (
            f"FROM large a POSITIONAL JOIN {source} b WHERE (a.place, a.part) <> (b.place, b.part)"
        )
        assert rows(con, f"SELECT count(*) {moved}") == [(0,)]


@pytest.mark.parametrize(
    "settings",
    [
        "SET threads = 1",
        "SET threads = 5; SET preserve_insertion_order = false; SET integer_division = true; "
        "SET default_order = 'DESC'; SET default_null_order = 'NULLS_FIRST'",
        "SET arrow_output_version = '1.5'; SET arrow_output_list_view = true; "
        "SET arrow_large_buffer_size = true; "
        "SET arrow_lossless_conversion = true",
    ],
    ids=["one thread", "sql settings", "arrow settings"],
)
@each_function()
def test_settings_change_nothing(trial, settings):
    expected = trial.run()
    trial.con.execute(settings)
    assert_same(trial.run(), expected)


@each_function(lambda function: reads_tables(function) and not takes("seed")(function))
def test_row_order_changes_nothing(trial):
    expected = readable(trial)
    for table in trial.function.example.tables:
        trial.rewrite(table, "FROM {} ORDER BY hash(rowid)")
    assert_same(readable(trial), expected)


@each_function(reads_tables)
def test_empty_in_empty_out(trial):
    expected = trial.columns()
    trial.con.execute(f"DELETE FROM {trial.source}")
    assert trial.run() == []
    assert trial.columns() == expected
    if "partition_by" in trial.parameters:
        for table in trial.partitioned_tables():
            trial.rewrite(table, "SELECT *, 1 AS part FROM {}")
        assert trial.run(partition_by=["part"]) == []


@each_function()
def test_a_bad_argument_is_named(trial):
    for name, parameter in trial.parameters.items():
        takes_anything = parameter.accepts == "a constant"
        if not takes_anything and not (trial.function.scalar and parameter.default is REQUIRED):
            call = trial.sql(**{name: Sql("[[{'nonsense': 7}]]")})
            refused(trial.con, call, rf"dmsql\.{trial.function.name}: {name} must .*nonsense")


@each_function(reads_tables)
def test_a_missing_column_is_named(trial):
    for table, column in trial.named_columns():
        trial.con.execute(f'ALTER TABLE {table} RENAME "{column}" TO gone')
        refused(trial.con, trial.sql(), rf'dmsql\.{trial.function.name}\(.* named "{column}"')
        trial.con.execute(f'ALTER TABLE {table} RENAME gone TO "{column}"')


@each_function(takes("fit_on"))
def test_a_column_missing_from_fit_on_is_named(trial):
    trial.con.execute("CREATE TABLE other AS SELECT 1 AS unrelated")
    refused(trial.con, trial.sql(fit_on="other"), "fit_on.* column named")


@each_function(takes("max_rows"))
def test_a_result_past_max_rows_is_refused(trial):
    count = len(trial.run())
    assert len(trial.run(max_rows=count)) == count
    refused(trial.con, trial.sql(max_rows=count - 1), rf"{trial.function.name}: .*max_rows")


@each_function()
def test_kernels_can_be_stopped_and_never_run_while_planning(trial, monkeypatch):
    started = []
    tracked = running.tracked

    def stop_at_once(job, query):
        started.append(job)
        job.cancel()
        return tracked(job, query)

    monkeypatch.setattr(running, "tracked", stop_at_once)
    for statement in ["DESCRIBE", "EXPLAIN", "CREATE VIEW mined AS"]:
        trial.con.execute(f"{statement} {trial.sql()}").fetchall()
    assert not started
    try:
        trial.run()
    except duckdb.Error as error:
        outcome = str(error)
    else:
        outcome = "finished"
    assert ("interrupted" if started else "finished") in outcome
