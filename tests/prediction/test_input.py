"""What `train` and `predict` accept, whatever the method."""

import pytest

from tests.prediction.tables import (
    CLASSIFIERS,
    METHODS,
    load,
    mixed,
    model_rows,
    predicted,
    score,
    target_of,
    train,
)
from tests.support import assert_same, refused, rows, run_python

FEATURES = ["x", "z", "colour", "tags"]


@pytest.mark.parametrize("features", [FEATURES, FEATURES[:3], FEATURES[:2]], ids=len)
@pytest.mark.parametrize("method", METHODS)
def test_partitions_equal_separate_calls(con, method, features):
    target = target_of(method)
    groups = {"a": mixed(1, 150, classes=3), None: mixed(2, 90), "one": mixed(3, 1, missing=0)}
    groups["a"] = [record for record in groups["a"] if record["colour"] != "b"]
    groups["unlabelled"] = [{**record, target: None} for record in mixed(4, 5)]
    records = [{**record, "part": key} for key, own in groups.items() for record in own]
    load(con, "t", sorted(records, key=lambda record: record["x"] or 0))
    train(con, "t", features, target, method, partition_by="part")
    con.execute("CREATE TABLE models AS FROM model")
    con.execute(
        "CREATE TABLE together AS FROM dmsql.predict('models', 't', partition_by := 'part')"
    )
    answers = "SELECT prediction, probability, probabilities FROM"
    assert set(rows(con, f"{answers} together WHERE part = 'unlabelled'")) == {(None,) * 3}
    for key in ["'a'", "NULL", "'one'"]:
        mine = f"WHERE part IS NOT DISTINCT FROM {key}"
        con.execute(f"CREATE OR REPLACE VIEW own AS FROM t {mine}")
        con.execute(f"CREATE OR REPLACE VIEW chosen AS FROM models {mine}")
        train(con, "own", features, target, method)
        expected = rows(con, f"{answers} together {mine}")
        for model in ("model", "chosen"):
            found = rows(con, f"{answers} dmsql.predict('{model}', 'own')")
            assert_same(found, expected, ordered=True)


def test_answers_stay_with_their_rows_across_batches_and_groups(con):
    con.execute("""
        SET threads = 4;
        CREATE TABLE t AS SELECT i, hash(i) % 7 AS part, hash(-i) % 2 AS x, part * 2 + x AS y
        FROM range(300000) t(i)""")
    train(con, "t", "x", "y", partition_by="part")
    con.execute("CREATE TABLE scored AS FROM dmsql.predict('model', 't', partition_by := 'part')")
    right = "prediction = y AND probabilities[y] = 1 AND i = rowid"
    assert rows(con, f"SELECT count(*) FROM scored WHERE {right}") == [(300000,)]


@pytest.mark.parametrize("method", METHODS)
def test_threads_and_settings_change_no_model(con, method):
    load(con, "t", mixed(0, 500))
    con.execute("CREATE TABLE many AS SELECT t.*, part FROM t, range(70) r(part)")
    found = []
    for settings in [
        "threads = 1",
        "threads = 4; SET arrow_output_version = '1.5'; SET arrow_output_list_view = true; "
        "SET produce_arrow_string_view = true; SET default_order = 'DESC'",
    ]:
        con.execute(f"SET {settings}")
        train(con, "many", FEATURES, target_of(method), method, partition_by="part")
        con.execute("DELETE FROM model WHERE part < 69")
        found.append((rows(con, "SELECT DISTINCT seal FROM model"), predicted(con, "t")))
    assert found[0] == found[1]


@pytest.mark.parametrize(
    "target",
    [
        "i % 2 = 0",
        "(i % 2)::TINYINT",
        "(i % 2)::DOUBLE",
        "(i % 2)::HUGEINT",
        "(i % 2)::DECIMAL(4, 1)",
        "printf('%032x', i % 2)::UUID",
        "DATE '2024-01-01' + (i % 2)::INT",
        "TIMESTAMPTZ '2024-01-01 00:00:00+00' + to_hours(i % 2)",
        "['z', 'a'][i % 2 + 1]::ENUM('z', 'a')",
        "[i % 2, 7]",
        "{'a': i % 2}",
    ],
)
def test_a_target_keeps_its_type_and_its_seal(con, tmp_path, target):
    con.execute(f"CREATE TABLE t AS SELECT i % 2 AS x, {target} AS y FROM range(40) t(i)")
    train(con, "t", "x", "y")
    right = "prediction = y AND typeof(prediction) = typeof(y) AND probabilities[y] = 1"
    assert set(predicted(con, "t", right)) == {True}
    assert score(con, "t", "y") == 1
    con.execute("COPY model TO ?", [path := str(tmp_path / "model.parquet")])
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    assert set(predicted(con, "t", "prediction = y", path)) == {True}


@pytest.mark.parametrize(
    ("learned", "given"),
    [
        ("y::INT", "y::INT::DECIMAL(9, 3)"),
        ("y::TEXT::ENUM('true', 'false')", "y::TEXT"),
        ("y::TEXT", "y::TEXT::ENUM('true', 'other', 'false')"),
        ("DATE '2024-01-01' + y::INT", "(DATE '2024-01-01' + y::INT)::TIMESTAMP_NS"),
        ("printf('%032x', y::INT)::UUID", "printf('%032x', y::INT)::UUID"),
        ("[y::INT, 3]", "[y::INT, 3]::FLOAT[2]"),
        ("['a', y::TEXT, NULL]", "[y::TEXT, 'new']"),
    ],
)
@pytest.mark.parametrize("method", CLASSIFIERS)
def test_columns_are_found_by_name_in_any_type_of_the_same_kind(con, method, learned, given):
    con.execute(f"""
        CREATE TABLE t AS SELECT i % 2 = 0 AS y, {learned} AS "My x" FROM range(40) t(i);
        CREATE TABLE new AS SELECT MAP {{1: 2}} AS other, {given} AS "MY X", y FROM t""")
    train(con, "t", "*", "y", method)
    assert score(con, "new", "y") == 1


@pytest.mark.parametrize("method", METHODS)
def test_unseen_values_count_as_missing(con, method):
    load(con, "t", [{**record, "tags": " ".join(record["tags"] or ())} for record in mixed(0, 300)])
    train(con, "t", FEATURES[:3], target_of(method), method, text="tags")
    con.execute("CREATE TABLE odd AS SELECT 3 x, 0.5 z, 'mauve' colour, 'the palm' tags")
    con.execute("CREATE TABLE blank AS SELECT 3 x, 0.5 z, NULL colour, NULL tags")
    column = "(prediction, probability)"
    assert predicted(con, "odd", column) == predicted(con, "blank", column)
    assert predicted(con, "odd") != [None]


@pytest.mark.parametrize("method", METHODS)
def test_features_that_say_nothing_give_the_usual_answer(con, method):
    con.execute("""
        CREATE TABLE t AS
        SELECT 1 AS flat, NULL::TEXT AS blank, 'the' AS body, []::TEXT[] AS tags, 7 AS y
        FROM range(9)""")
    train(con, "t", "*", "y", method, text="body")
    assert set(predicted(con, "t")) == {None if method == "knn" else 7}


def test_the_model_keeps_its_language_and_stop_words(con):
    con.execute("""
        CREATE TABLE t AS SELECT i % 3 AS y, ['Häuser', 'die', 'Katzen'][y + 1] AS body
        FROM range(30) t(i);
        CREATE TABLE new AS FROM (VALUES ('Haus'), ('die'), ('Katze')) t(body)""")
    train(con, "t", "body", "y", "naive_bayes", text="body", language="german", stop_words=[])
    assert predicted(con, "new") == [0, 1, 2]


@pytest.mark.parametrize("method", ["linear", "knn"])
def test_a_row_that_lacks_a_number_takes_no_part(con, method):
    con.execute(
        "CREATE TABLE t AS FROM (VALUES (1, 1), (2, 2), (NULL, 9), ('nan'::FLOAT, 9)) t(x, y)"
    )
    train(con, "t", "x", "y", method, k=1)
    assert model_rows(con, "model")[0]["count"] == 2
    assert predicted(con, "t") == pytest.approx([1, 2, None, None])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("['i', 'y'], 'y'", "the target .y. can't also be a feature"),
        ("[], 'y'", "nothing to learn from"),
        ("'i', 'share'", "share. holds fractions such as 0.0005.*'regression_tree'"),
        ("'y', 'i'", "has 2000 classes, and the most is 1000"),
        ("'y', 'i', partition_by := 'word'", "has 2000 classes.*in group.*word"),
        ("'i', 'word', 'linear'", "word. must hold numbers, but holds 'w'"),
        ("'raw', 'y'", "raw. is binary; a feature must be"),
        ("[], 'y', text := 'i'", "text column .i. must be VARCHAR"),
        ("'ragged', 'y'", "ragged. holds vectors of lengths 0 and 1"),
        ("['i', 'gap'], 'y', 'linear'", "gap. is missing in 2000 rows.*impute"),
        ("'i', 'y', partition_by := 'format'", "format. has a result column's name"),
    ],
)
def test_train_names_what_it_cannot_use(con, arguments, message):
    con.execute("""
        CREATE TABLE t AS SELECT i, i % 2 AS y, i / 2000 AS share, 'w' AS word, 'w'::BLOB AS raw,
            range(y) AS ragged, NULL::INT AS gap, 1 AS format
        FROM range(2000) t(i)""")
    refused(con, f"FROM dmsql.train('t', {arguments})", f"dmsql.train: .*{message}")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("v", 'no column named "x" or "c", which the model needs'),
        ("v, c, x::TEXT AS x", '"x" holds text, but the model learned it as numbers'),
        ("v, x, 1 AS c", '"c" holds numbers, but the model learned it as text'),
        ("x, c, [1] AS v", '"v" holds vectors of length 1, but the model learned from length 2'),
    ],
)
def test_predict_names_a_column_that_is_missing_or_changed(con, columns, message):
    con.execute("CREATE TABLE t AS SELECT i AS x, 'a' AS c, [i, i] AS v, 1 AS y FROM range(9) t(i)")
    train(con, "t", "*", "y")
    query = f"WITH new AS (SELECT {columns} FROM t) FROM dmsql.predict('model', 'new')"
    refused(con, query, f"dmsql.predict: .*{message}")


def test_neither_call_imports_a_slow_library():
    script = """
        import sys, dmsql
        dmsql.connect().execute('''
            SET enable_progress_bar = false;
            WITH t AS (SELECT i, i::TEXT AS c, i > 9 AS y FROM range(30) t(i)),
            m AS (FROM dmsql.train('t', '*', 'y')) FROM dmsql.predict('m', 't')''').fetchall()
        print(*{"sklearn", "pandas", "sqlglot"} & set(sys.modules))"""
    assert run_python(script).split() == []
