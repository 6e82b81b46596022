"""The accuracy figures of docs/prediction.md."""

import pytest

import dmsql
from tests.prediction.public import R8, load_adult, load_reuters
from tests.prediction.tables import score, train
from tests.support import ROOT, data_file

PAGE = (ROOT / "docs" / "prediction.md").read_text("utf-8")


def reported(method, column):
    """A percentage from the page's table, with room for a change in the analyser's stemmer."""
    line = next(line for line in PAGE.splitlines() if line.startswith(f"| `'{method}'` | 1"))
    return pytest.approx(float(line.split("|")[column].strip(" %")) / 100, abs=0.002)


@pytest.fixture(scope="module")
def adult():
    with dmsql.connect() as con:
        load_adult(con)
        for part in ("data", "test"):
            con.execute(
                f"CREATE VIEW known_{part} AS FROM adult_{part} WHERE COLUMNS(*) IS NOT NULL"
            )
        yield con


@pytest.fixture(scope="module")
def reuters():
    with dmsql.connect() as con:
        load_reuters(con)
        for split in ("TRAIN", "TEST"):
            con.execute(
                f"CREATE VIEW r8_{split} AS FROM news WHERE split = '{split}' AND topic IN {R8}"
            )
        yield con


@pytest.mark.parametrize(
    ("method", "published"),
    [("tree", 0.1554), ("naive_bayes", 0.1612), ("rules", 0.1554), ("knn", 0.2142)],
)
def test_adult_is_within_a_point_of_the_published_error_or_better(adult, method, published):
    train(adult, "known_data", "*", "income", method)
    error = 1 - score(adult, "known_test", "income")
    assert error <= published + 0.01
    assert error == reported(method, 2)
    train(adult, "adult_data", "*", "income", method)
    assert 1 - score(adult, "adult_test", "income") <= published + 0.01


@pytest.mark.parametrize("method", ["tree", "naive_bayes", "rules", "knn"])
def test_reuters_accuracy_is_as_reported(reuters, method):
    train(reuters, "r8_train", [], "topic", method, text="story")
    assert score(reuters, "r8_test", "topic", "count") == 2189
    assert score(reuters, "r8_test", "topic") == reported(method, 4)


def test_the_nearest_neighbour_makes_13_errors_on_gunpoint(con):
    for name, file in [("known", "GunPoint_TRAIN.txt"), ("new", "GunPoint_TEST.txt.gz")]:
        con.execute(
            f"""CREATE TABLE {name} AS SELECT line[1] AS y, line[2:] AS series FROM (
                SELECT regexp_extract_all(column0, '\\S+')::DOUBLE[] AS line
                FROM read_csv(?, header := false, sep := '|'))""",
            [data_file(f"series/{file}")],
        )
    train(con, "known", "series", "y", "knn", k=1)
    assert score(con, "new", "y") == (150 - 13) / 150
