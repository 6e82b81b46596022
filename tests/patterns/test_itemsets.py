import random

import pytest

from dmsql_udfs.patterns import projection
from tests.patterns import naive
from tests.patterns.tables import create_baskets, random_baskets
from tests.support import data_file, refused, rows

KINDS = ["all", "closed", "maximal"]


def call(options, source="lines"):
    return f"FROM dmsql.frequent_itemsets('{source}', 'basket', 'item', {options})"


def mined(con, options):
    found = rows(con, f"SELECT itemset, count {call(options)}")
    counts = {tuple(itemset): count for itemset, count in found}
    assert len(counts) == len(found)
    return counts


@pytest.mark.parametrize("kind", KINDS)
def test_equals_the_definition(con, kind):
    for seed in range(30):
        baskets, least, longest = random_baskets(seed), 1 + seed % 4, [None, 1, 2, 3, 5][seed % 5]
        create_baskets(con, baskets)
        options = f"min_count := {least}, kind := '{kind}', max_length := {longest or 'NULL'}"
        assert mined(con, options) == naive.itemsets(baskets, least, kind, longest), seed


@pytest.mark.parametrize("kind", KINDS)
def test_sparse_baskets_are_split_again(con, kind, monkeypatch):
    rng = random.Random(1)
    # Items 0 to 2 are rarer than the rest, so that their own baskets are wide and sparse.
    baskets = [[rng.randrange(3), *rng.sample(range(3, 1500), 3)] for _ in range(3000)]
    create_baskets(con, baskets)
    con.execute("INSERT INTO lines SELECT -1 - i, 3 + i % 1497 FROM range(1497 * 1100) t(i)")
    splits, apart = [], projection.Search._apart
    monkeypatch.setattr(
        projection.Search, "_apart", lambda *given: splits.append(1) or apart(*given)
    )
    expected = naive.itemsets(baskets, 1, kind)
    for item in range(3, 1500):
        count = 1100 + sum(item in basket for basket in baskets)
        if kind != "maximal" or count == 1100:
            expected[item,] = count
    assert mined(con, f"min_count := 1, kind := '{kind}'") == expected
    assert splits
    for longest in [1, 2]:
        found = mined(con, f"min_count := 1, kind := '{kind}', max_length := {longest}")
        assert found == {items: count for items, count in expected.items() if len(items) <= longest}


@pytest.mark.parametrize("kind", KINDS)
def test_top_k_in_each_partition(con, kind, monkeypatch):
    monkeypatch.setattr("dmsql_udfs.patterns.top_itemsets._SPARE", 0)
    shops = [random_baskets(seed) for seed in range(25)] + [[range(9)], [range(9), range(3)]]
    con.execute("CREATE TABLE shops(shop INT, basket INT, item INT)")
    for shop, baskets in enumerate(shops):
        create_baskets(con, baskets)
        con.execute(f"INSERT INTO shops SELECT {shop}, * FROM lines")
    for k, longest in [(1, None), (3, 2), (12, None), (50, 4), (5000, None)]:
        options = f"kind := '{kind}', k := {k}, max_length := {longest or 'NULL'}, min_count := 1"
        query = call(f"{options}, partition_by := 'shop'", "shops")
        expected = [
            (shop, list(itemset), count, count / len(baskets))
            for shop, baskets in enumerate(shops)
            for itemset, count in sorted(
                naive.itemsets(baskets, 1, kind, longest).items(),
                key=lambda pair: (-pair[1], len(pair[0]), pair[0]),
            )[:k]
        ]
        assert rows(con, query) == expected


def test_the_threshold_is_inclusive_and_exact(con):
    create_baskets(con, ["aab"] * 7 + ["b"] * 93)
    assert mined(con, "min_support := 0.07") == {("a",): 7, ("b",): 100, ("a", "b"): 7}
    assert mined(con, "min_support := 0.070000001") == {("b",): 100}
    assert mined(con, "min_support := 0.07, min_count := 8") == {("b",): 100}
    create_baskets(con, ["a"] * 5 + ["b"])
    assert mined(con, "min_support := 5 / 6") == {("a",): 5}


def test_maximal_itemsets_of_equal_length(con):
    create_baskets(con, ["pq", "pq", "pr", "r", "r"])
    assert mined(con, "min_count := 1, kind := 'maximal'") == {("p", "q"): 2, ("p", "r"): 1}


def test_one_basket_of_forty_items(con):
    create_baskets(con, [range(40)])
    refused(con, call("min_count := 1"), "more than 50000000 .*min_support.*max_length.*max_rows")
    assert len(mined(con, "min_count := 1, max_length := 2")) == 820
    for kind in ["closed", "maximal"]:
        assert mined(con, f"min_count := 1, kind := '{kind}'") == {tuple(range(40)): 1}
    assert list(mined(con, "k := 41")) == [*((item,) for item in range(40)), (0, 1)]


def test_maximal_itemsets_are_not_filtered_from_the_closed(con):
    baskets = [[item for item in range(60) if item != missing] for missing in range(60)]
    create_baskets(con, baskets)
    assert mined(con, "min_count := 1, kind := 'maximal'") == dict.fromkeys(map(tuple, baskets), 1)


def test_itemsets_past_the_memory_limit_are_refused(con):
    create_baskets(con, [range(23)])
    con.execute("SET memory_limit = '100MB'")
    refused(con, call("min_count := 1"), "itemsets needs about .* raise memory_limit")


def test_nulls_and_empty_baskets(con):
    con.execute(
        "CREATE TABLE lines AS FROM (VALUES (1, 'a'), (2, NULL), (NULL, 'b')) t(basket, item)"
    )
    assert rows(con, call("min_count := 1")) == [(["a"], 1, 0.5)]
    con.execute("UPDATE lines SET item = NULL")
    assert rows(con, call("min_count := 1")) == rows(con, call("k := 1")) == []


def test_items_as_a_list(con):
    con.execute("""
        CREATE TABLE lines AS
        FROM (VALUES (1, [10, 9, NULL]), (1, [9]), (2, []), (3, NULL), (4, [9])) t(basket, item)""")
    assert sorted(rows(con, call("min_count := 1"))) == [
        ([9], 2, 0.5),
        ([9, 10], 1, 0.25),
        ([10], 1, 0.25),
    ]
    each_row = "FROM dmsql.frequent_itemsets('lines', item := 'item', min_count := 2)"
    assert rows(con, each_row) == [([9], 3, 0.6)]


def test_an_item_may_be_a_struct_but_not_within_a_list(con):
    con.execute("CREATE TABLE lines AS SELECT 1 AS basket, {'item': 'tea', 'size': 2} AS item")
    assert rows(con, call("1")) == [([{"item": "tea", "size": 2}], 1, 1.0)]
    con.execute("CREATE OR REPLACE TABLE lines AS SELECT basket, [item] AS item FROM lines")
    refused(con, call("1"), 'item column "item" is a LIST of STRUCTs; unnest it')


def test_items_as_several_columns(con):
    con.execute("CREATE TABLE t AS FROM (VALUES (1, 'x'), (1, 'x'), (1, NULL)) t(size, colour)")
    found = rows(
        con, "FROM dmsql.frequent_itemsets('t', NULL, ['size', 'colour'], 0.5, kind := 'closed')"
    )
    assert sorted(found) == [(["colour=x", "size=1"], 2, 2 / 3), (["size=1"], 3, 1.0)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("min_support := 5", r"got 5\. .*use min_count := 5; for 5%, write 0\.05"),
        ("min_support := 0", "min_support must be a fraction above 0"),
        ("max_length := 2", "give min_support, .* or min_count"),
        ("k := 2, kind := 'maximal'", "give min_support, .* or min_count"),
    ],
)
def test_a_bad_threshold_is_explained(con, options, message):
    create_baskets(con, ["ab"])
    refused(con, call(options), message)


def load_fimi(con, name):
    con.execute(f"""
        CREATE TABLE lines AS
        SELECT basket, item::INT AS item
        FROM dmsql.read_baskets('{data_file(f"baskets/{name}.dat.gz")}', ' ')""")


def test_chess_has_its_published_closed_itemsets(con):
    load_fimi(con, "chess")
    counts = {
        kind: rows(con, f"SELECT count(*) {call(f'min_count := 2000, kind := {kind!r}')}")[0][0]
        for kind in ["all", "closed"]
    }
    assert counts == {"all": 166_580, "closed": 68_967}


@pytest.mark.parametrize(
    ("name", "least"), [("chess", 2300), ("mushroom", 1625), ("retail", 20), ("T10I4D100K", 100)]
)
def test_equals_pyfim(con, name, least):
    fim = pytest.importorskip("fim")
    load_fimi(con, name)
    baskets = [items for (items,) in rows(con, "SELECT list(item) FROM lines GROUP BY basket")]
    # Without the empty basket, pyfim leaves out an itemset that is in every basket.
    for kind in KINDS:
        found = fim.eclat([*baskets, []], target=kind[0], supp=-least, report="a")
        expected = {tuple(sorted(itemset)): count for itemset, count in found}
        assert mined(con, f"min_count := {least}, kind := '{kind}'") == expected
