"""The worked examples of the P-tree papers, and counts on a real Landsat scene."""

import pytest

from tests.support import data_file, rows

PICTURE = "11111100 11111000 11111100 11111110 11111111 11111111 11111111 01111111"


@pytest.fixture
def picture(con):
    con.execute(f"""
        CREATE TABLE picture AS
        SELECT x, y, split('{PICTURE}', ' ')[y + 1][x + 1]::INTEGER AS b
        FROM range(8) a(x), range(8) c(y);
        CREATE TABLE trees AS FROM dmsql.ptree_build('picture', 'b', 'x', 'y')""")
    return con


def test_the_tree_of_the_eight_by_eight_picture(picture):
    assert rows(picture, "FROM dmsql.ptree_nodes('trees', 'b = 1', depth := 2)") == [
        ("", 0, 55, False),
        ("0", 1, 16, True),
        ("1", 1, 8, False),
        ("1.0", 2, 3, False),
        ("1.1", 2, 0, True),
        ("1.2", 2, 4, True),
        ("1.3", 2, 1, False),
        ("2", 1, 15, False),
        ("2.0", 2, 4, True),
        ("2.1", 2, 4, True),
        ("2.2", 2, 3, False),
        ("2.3", 2, 4, True),
        ("3", 1, 16, True),
    ]


def test_the_complement_and_quadrants(picture):
    both = "FROM dmsql.ptree_count('trees', ['b = 1', 'NOT b = 1'])"
    assert rows(picture, both) == [("b = 1", 55), ("NOT b = 1", 9)]
    for qid, count in [("1", 8), ("2.2", 3), ("2.2.2", 0), ("2.2.3", 1)]:
        assert rows(picture, "FROM dmsql.ptree_count('trees', 'b', qid := ?)", [qid])[0][1] == count


def test_row_7_column_1_has_qid_2_2_3(con):
    con.execute("""
        CREATE TABLE dot AS SELECT x, y, x = 1 AND y = 7 AS b FROM range(8) a(x), range(8) c(y);
        CREATE TABLE trees AS FROM dmsql.ptree_build('dot', 'b', 'x', 'y')""")
    found = rows(con, "SELECT qid FROM dmsql.ptree_nodes('trees', 'b') WHERE pure AND count = 1")
    assert found == [("2.2.3",)]


def test_padding_and_nulls_never_count(con):
    con.execute("""
        CREATE TABLE t AS SELECT x, y, nullif(x, 2) AS b FROM range(3) a(x), range(5) c(y);
        CREATE TABLE trees AS FROM dmsql.ptree_build('t', 'b', 'x', 'y')""")
    predicates = ["b = 0", "NOT b = 0", "NOT b > 9", "b IS NULL", "b IS NOT NULL", "true"]
    found = rows(con, "SELECT count FROM dmsql.ptree_count('trees', ?)", [predicates])
    assert found == [(5,), (5,), (10,), (5,), (10,), (15,)]


def test_only_one_rule_passes(con):
    con.execute("""
        CREATE TABLE t AS SELECT B1, B2
        FROM (VALUES (0, 0, 25), (0, 1, 5), (1, 0, 15), (1, 1, 19)) v(B1, B2, n), range(n);
        CREATE TABLE trees AS FROM dmsql.ptree_build('t', '*')""")
    found = rows(
        con,
        """SELECT antecedent, consequent, count, confidence FROM dmsql.ptree_rules(
            'trees', ['b1', 'b2'], min_support := 0.1, min_confidence := 0.8)""",
    )
    assert found == [(["B1=0"], ["B2=0"], 25, 25 / 30)]


def test_landsat_scene(con):
    pytest.importorskip("rasterio")
    con.execute(
        "CREATE TABLE scene AS SELECT *, band_4 - band_3 AS green"
        " FROM dmsql.read_raster(?, bands := 6)",
        [data_file("raster/can_tmr.img")],
    )
    con.execute("CREATE TABLE trees AS FROM dmsql.ptree_build('scene', '*', 'x', 'y')")
    for predicate in [
        "band_4 >= 32 AND band_3 < 16",
        "band_5 & 32 <> 0 OR NOT band_1 BETWEEN 5 AND 20",
        "green IN (-14, 0, 64) OR band_6 > band_5",
        "10 * (band_4 - band_3) > 3 * (band_4 + band_3)",
    ]:
        ((expected,),) = rows(con, f"SELECT count(*) FROM scene WHERE {predicate}")
        assert 0 < expected < 640 * 400
        found = rows(con, "FROM dmsql.ptree_count('trees', ?)", [predicate])
        assert found == [(predicate, expected)]
    halves = rows(con, "FROM dmsql.ptree_cube('trees', 'green')")
    assert [half[:2] for half in halves] == [(-14, 49), (50, 64)]
    for band in range(1, 7):
        halves = rows(con, f"FROM dmsql.ptree_cube('trees', 'band_{band}')")
        assert len(halves) == 2
        assert halves[0][2] + halves[1][2] == 640 * 400
