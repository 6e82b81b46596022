"""The model as a table: copied, edited and forged."""

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmsql.functions.prediction.stored_model import MODEL
from tests.prediction.tables import METHODS, load, mixed, predicted, target_of, train
from tests.support import refused, rows

FEATURES = ["x", "z", "colour", "tags"]
ANSWERS = "(prediction, probability, probabilities)"
EDITS = {
    "kind": ["NULL", "'model'", "'feature'", "'class'", "'node'", "'item'", "'rule'", "'example'"],
    "id": ["NULL", "-1", "id + 1", "2147483647"],
    "parent": ["NULL", "-5", "0", "id", "parent + 1", "2147483647"],
    "description": ["NULL", "'vector'", "'words'", "'category'", "'number'", "'knn'", "'linear'"],
    "count": ["NULL", "0", "-1"],
    "numbers": ["NULL", "[]", "[NULL, 1]", "[-1, 'inf'::DOUBLE]", "numbers || numbers"],
    "feature": ["NULL", "'other'", "'x'", "'colour'", "'tags'"],
    "test": ["NULL", "'has'"],
    "number": ["NULL", "'nan'", "-1e308"],
    "categories": ["NULL", "[]", "[NULL]", "['z', 'a']", "['x']"],
    "items": ["NULL", "[]", "[NULL]", "[-1]", "[0, 0]", "[2147483647]"],
}


@pytest.fixture
def table(con):
    load(con, "t", mixed(0, 200))


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize("method", METHODS)
def test_a_model_copied_through_parquet_in_any_order_predicts_the_same(con, method, tmp_path):
    con.execute("UPDATE t SET z = z / 3; ALTER TABLE t ADD body TEXT; UPDATE t SET body = tags[1]")
    train(con, "t", FEATURES, target_of(method), method, text="body")
    path = str(tmp_path / "model.parquet")
    con.execute("COPY (FROM model ORDER BY hash(rowid)) TO ?", [path])
    assert predicted(con, "t", ANSWERS, path) == predicted(con, "t", ANSWERS)


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("DELETE FROM model WHERE kind = 'node' AND id = 3", "is not as dmsql.train made it"),
        ("UPDATE model SET number = number + 1e-9", "is not as dmsql.train made it"),
        ("UPDATE model SET target = 'c9' WHERE target = 'c0'", "is not as dmsql.train made it"),
        ("UPDATE model SET seal = NULL", "is not as dmsql.train made it"),
        ("UPDATE model SET format = 'dmsql.train/2'", "has format dmsql.train/2"),
        ("INSERT INTO model FROM model", "holds 2 models.*partition_by"),
        ("DELETE FROM model", "has no rows"),
        ("ALTER TABLE model DROP items", "must come from dmsql.train"),
    ],
)
def test_an_edited_model_is_refused_by_name(con, edit, message):
    train(con, "t", FEATURES, "label")
    con.execute(edit)
    refused(con, "FROM dmsql.predict('model', 't')", f"'model'.*{message}")


@pytest.mark.usefixtures("table")
def test_groups_that_were_trained_apart_are_refused(con):
    con.execute("""
        CREATE TABLE model AS
        SELECT 1 AS x, * FROM dmsql.train('t', 'z', 'label')
        UNION ALL SELECT 2, * FROM dmsql.train('t', 'colour', 'label')""")
    refused(con, "FROM dmsql.predict('model', 't', partition_by := 'x')", "were trained apart")


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(("method", "width"), [*((m, 4) for m in METHODS), ("knn", 3), ("knn", 2)])
def test_a_resealed_edit_is_refused_or_harmless(con, method, width):
    train(con, "t", FEATURES[:width], target_of(method), method)
    kinds = [kind for (kind,) in rows(con, "SELECT DISTINCT kind FROM model ORDER BY kind")]
    edits = [(column, value) for column, values in EDITS.items() for value in values]

    @settings(max_examples=15)
    @given(st.sampled_from(kinds), st.sampled_from(["= 0", "= 1", "> 1"]), st.sampled_from(edits))
    def check(kind, ids, edit):
        con.execute("CREATE OR REPLACE TABLE edited AS SELECT * EXCLUDE (format, seal) FROM model")
        con.execute(f"UPDATE edited SET {' = '.join(edit)} WHERE kind = '{kind}' AND id {ids}")
        query = f"WITH forged AS ({MODEL.sealed('FROM edited')}) FROM dmsql.predict('forged', 't')"
        try:
            outcome = len(rows(con, query))
        except duckdb.Error as error:
            outcome = str(error)
        assert outcome == 200 or outcome.startswith("Invalid Input Error: dmsql.predict: ")

    check()
