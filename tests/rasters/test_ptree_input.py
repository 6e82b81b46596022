"""What the P-tree functions refuse, and what the stored table survives."""

import contextlib
import hashlib
import random

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dmsql
from dmsql.engine.sql import literal
from dmsql.functions.rasters.stored import FORMAT
from dmsql_udfs.runtime.segment import Segment, pack
from tests.support import refused, rows

COUNT = "FROM dmsql.ptree_count('trees', 'a > 40')"

WORDS = [
    *[
        "a",
        "b",
        "A",
        "0",
        "2",
        "40",
        "1.5",
        "NULL",
        "true",
        "AND",
        "OR",
        "NOT",
        "(",
        ")",
        "<",
        ">=",
        "=",
        "<>",
        "+",
        "-",
        "*",
        "&",
        ",",
        "BETWEEN",
        "IS",
        ";",
        "'",
        "::",
    ],
    *["a > 40", "b = 1", "IN (1, NULL)", "IS NULL", "NOT IN (2)", "a & 6", "BETWEEN 1 AND"],
]
IMAGE = """
    CREATE TABLE image AS
    SELECT x, y, x + y AS a, CASE WHEN y > 0 THEN x % 3 END AS b
    FROM range(100) p(x), range(70) q(y);
    CREATE TABLE trees AS FROM dmsql.ptree_build('image', '*', 'x', 'y', tile := 64)"""


@pytest.fixture
def trees(con):
    return con.execute(IMAGE)


@pytest.fixture(scope="module")
def shared_trees():
    with dmsql.connect() as con:
        yield con.execute(IMAGE)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 0 AS x, 0 AS y, 1.5 AS v", 'band "v" must hold integers, but is DECIMAL'),
        ("SELECT 0 AS x, 0 AS y, 'a' AS v", 'band "v" must hold integers, but is VARCHAR'),
        ("SELECT 0 AS x, 0 AS y, [1, 2] AS v", "give each band a column"),
        ("SELECT 0 AS x, 0 AS y, ~0::UHUGEINT AS v", r"a value of 2\^127 or more"),
        ("SELECT 0.5 AS x, 0 AS y, 1 AS v", 'column "x" must hold cell numbers'),
        ("SELECT 0 AS x, 'north' AS y, 1 AS v", 'column "y" must hold cell numbers'),
        ("SELECT 0 AS x, -3 AS y, 1 AS v", 'column "y" holds -3'),
        ("SELECT 3000000000 AS x, 0 AS y, 1 AS v", 'column "x" holds 3000000000'),
        ("SELECT NULL::INT AS x, 0 AS y, 1 AS v", 'column "x" holds NULL'),
        ("SELECT 4 AS x, 7 AS y, v FROM range(2) t(v)", "two rows have x = 4 and y = 7"),
    ],
)
def test_a_source_that_is_no_image(con, query, message):
    call = f"WITH t AS ({query}) FROM dmsql.ptree_build('t', 'v', 'x', 'y')"
    refused(con, call, f"ptree_build: .*{message}")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ptree_build('image', 'a', 'x')", "x and y must be given together"),
        ("ptree_count('trees', 'c > 1')", 'no band named "c"; its bands are "a", "b"'),
        ("ptree_cube('trees', ['a', 'c'])", 'no band named "c"'),
        ("ptree_restore('trees', 'c')", 'no band named "c"'),
        ("ptree_count('trees', 'a * b > 1')", r"has 'a \* b', which P-trees can't answer"),
        ("ptree_count('trees', 'a IN (SELECT 1)')", "can't answer"),
        ("ptree_count('trees', 'a > 1e999999999')", "can't answer"),
        ("ptree_count('trees', 'a > 1; SELECT 1')", "one SQL expression"),
        ("ptree_count('trees', 'a >')", "one SQL expression"),
        ("ptree_count('trees', '')", "one SQL expression"),
        ("ptree_count('trees', repeat('a + ', 3000) || 'a')", "nested too deeply"),
        ("ptree_count('trees', 'a', qid := '4')", "qid must be digits from 0 to 3"),
        ("ptree_count('trees', 'a', qid := '0.0.0.0.0.0.0.0')", "qid has 8 digits.* has 7"),
        ("ptree_cube('trees', 'a', bits := {b: 2})", 'bits must name only bands; got "b"'),
        ("ptree_rules('trees', 'a', min_count := 1, consequent := 'b')", "not one of bands"),
        ("ptree_rules('trees', 'a')", "give min_support"),
    ],
)
def test_a_call_that_cannot_be_answered(trees, call, message):
    refused(trees, f"FROM dmsql.{call}", message)


def test_consequent_names_bands_or_items(trees):
    def right_sides(consequent):
        call = "dmsql.ptree_rules('trees', ['a', 'b'], min_count := 1, min_confidence := 0, "
        query = f"SELECT DISTINCT consequent[1] FROM {call} consequent := ?) ORDER BY 1"
        return [item for (item,) in rows(trees, query, [consequent])]

    assert right_sides("B") == ["b=0..1", "b=2"]
    assert right_sides(["b=2", "a=0..127"]) == ["a=0..127", "b=2"]


def test_the_table_survives_parquet_and_shuffling(trees, tmp_path):
    restored = "FROM dmsql.ptree_restore(?, ['a', 'b']) ORDER BY ALL"
    path = str(tmp_path / "trees.parquet")
    trees.execute(f"COPY (FROM trees ORDER BY hash) TO '{path}'")
    assert rows(trees, restored, [path]) == rows(trees, "FROM image ORDER BY ALL")


def test_builds_of_different_tiles_add_up(trees):
    expected = rows(trees, COUNT)
    trees.execute("DELETE FROM trees")
    append = """INSERT INTO trees WITH part AS (FROM image WHERE {})
                FROM dmsql.ptree_build('part', '*', 'x', 'y', tile := 64)"""
    trees.execute(append.format("x < 64"))
    trees.execute(append.format("x >= 64"))
    assert rows(trees, COUNT) == expected
    trees.execute(append.format("x = 3"))
    refused(trees, COUNT, "two builds of one tile")


@pytest.mark.parametrize(
    "change", ["DELETE FROM trees WHERE rowid = 1", "UPDATE trees SET cells = cells + 1"]
)
def test_an_edited_table_is_refused(trees, change):
    trees.execute(change)
    for query in (COUNT, "FROM dmsql.ptree_restore('trees', 'a')"):
        refused(trees, query, "is not as dmsql.ptree_build made it")


def test_a_forged_segment_never_reaches_past_its_arrays(trees):
    trees.execute("""
        CREATE TABLE whole AS FROM dmsql.ptree_build('image', '*', 'x', 'y', tile := 128)""")
    segment, chance = Segment(rows(trees, "SELECT data FROM whole")[0][0]), random.Random(0)
    for _ in range(30):
        arrays, meta = {n: a.copy() for n, a in segment.arrays.items()}, dict(segment.meta)
        part = chance.choice(["roots", "children", "counts", "leaves", *meta])
        if part == "leaves":
            arrays[part] = arrays[part][:-1]
        elif part in arrays:
            arrays[part].flat[chance.randrange(arrays[part].size)] = chance.choice([-3, 2**30])
        elif part != "gridded":
            meta[part] = chance.choice([None, -1, 2**70, "a", [[1]]])
        else:
            arrays["leaves"] = arrays["leaves"].astype(np.int64)
        forge(trees, pack(arrays, meta))
        refused(trees, COUNT, "segment is damaged")


@given(st.data())
def test_damaged_bytes_are_refused_or_harmless(con, data):
    con.execute("""
        CREATE TABLE IF NOT EXISTS whole AS
        WITH t AS (SELECT x, y, nullif(x // 20 - y // 30, 1) AS a
            FROM range(70) p(x), range(9) q(y))
        FROM dmsql.ptree_build('t', 'a', 'x', 'y', tile := 128)""")
    content = bytearray(rows(con, "SELECT data FROM whole")[0][0])
    for place, byte in data.draw(
        st.dictionaries(st.integers(0, 1200), st.integers(0, 255))
    ).items():
        content[place] = byte
    forge(con, bytes(content))
    for call in [
        "count('trees', 'a < 2'",
        "nodes('trees', 'a < 2'",
        "cube('trees', 'a', 3",
        "restore('trees', 'a'",
    ]:
        assert_answers_or_refuses(con, f"FROM dmsql.ptree_{call})", "damaged|no band named")


@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS), max_size=9))
def test_any_predicate_is_refused_or_equals_sql(shared_trees, words):
    predicate = " ".join(words)
    call = f"SELECT count FROM dmsql.ptree_count('trees', {literal(predicate)})"
    if found := assert_answers_or_refuses(shared_trees, call, "ptree_count: "):
        # DuckDB refuses a few forms that have a plain meaning, such as a decimal mask.
        with contextlib.suppress(duckdb.BinderException, duckdb.ParserException):
            assert found == rows(shared_trees, f"SELECT count(*) FROM image WHERE {predicate}")


def assert_answers_or_refuses(con, query, message):
    try:
        return rows(con, query)
    except duckdb.Error:
        return refused(con, query, message)


def forge(con, data):
    """Make `trees` from the one row of `whole`, with other data under a valid hash and seal."""
    forged = FORMAT.sealed("SELECT * REPLACE (? AS hash, ? AS data) FROM bare")
    query = f"WITH bare AS (SELECT * EXCLUDE (format, seal) FROM whole) {forged}"
    con.execute(
        f"CREATE OR REPLACE TABLE trees AS {query}", [hashlib.sha256(data).hexdigest(), data]
    )


def test_pure_quadrants_take_no_space(con):
    def size(value):
        image = f"SELECT x, y, {value} AS v FROM range(512) p(x), range(512) q(y)"
        built = f"WITH t AS ({image}) FROM dmsql.ptree_build('t', 'v', 'x', 'y')"
        return rows(con, f"SELECT sum(octet_length(data)) FROM ({built})")[0][0]

    assert size("x // 128 - 70 * (y // 256)") < 2000
    # Noise needs a byte a cell, and 20 bytes of inner node for every three leaves of 128.
    assert 512**2 < size("hash(x, y) % 256") < 1.06 * 512**2


@pytest.mark.parametrize("coordinates", [", 'x', 'y'", ""])
def test_a_build_outgrows_the_memory_limit(tmp_path, coordinates):
    config = {"memory_limit": "40MB", "threads": 2, "temp_directory": str(tmp_path)}
    with dmsql.connect(config=config) as con:
        # 160 MB of BIGINTs, in an order that keeps every tile unfinished to the end.
        con.execute("""
            CREATE VIEW image AS
            SELECT x, y, x // 16 AS a, y // 16 AS b, (x + y) // 32 AS c
            FROM (SELECT j % 2000 AS x, j // 2000 AS y
                  FROM (SELECT i * 1000003 % 4000000 AS j FROM range(4000000) t(i)))""")
        build = f"dmsql.ptree_build('image', ['a', 'b', 'c']{coordinates}, tile := 512)"
        con.execute(f"CREATE TABLE trees AS FROM {build}")
        assert rows(con, COUNT) == [("a > 40", (2000 - 41 * 16) * 2000)]


def test_trees_past_the_memory_limit_are_refused():
    # Map coordinates in metres: each cell takes a leaf of its own for every bit.
    cells = "SELECT 32 * x AS x, 32 * y AS y, hash(x, y) AS a FROM range(128) p(x), range(128) q(y)"
    with dmsql.connect(config={"memory_limit": "30MB", "threads": 1}) as con:
        query = f"WITH t AS ({cells}) FROM dmsql.ptree_build('t', 'a', 'x', 'y', tile := 256)"
        refused(con, query, "keeping the trees needs.*check that x and y count cells")
