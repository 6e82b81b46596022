import math

import pytest

from tests.patterns import naive
from tests.patterns.tables import create_baskets, random_baskets
from tests.support import assert_same, data_file, refused, rows


def call(options, source="lines"):
    return f"FROM dmsql.association_rules('{source}', 'basket', 'item', {options})"


def test_equals_the_definition(con):
    for seed in range(20):
        baskets, confidence = random_baskets(seed), [0, 0.3, 0.6, 0.9, 1][seed % 5]
        baskets, widest = [basket[:7] for basket in baskets], 1 + seed % 3
        create_baskets(con, baskets)
        options = f"min_count := 2, min_confidence := {confidence}, max_consequent := {widest}"
        assert_same(rows(con, call(options)), list(naive.rules(baskets, 2, confidence, widest)))


@pytest.mark.parametrize(
    ("options", "keeps"),
    [
        ("min_lift := 1.25", lambda left, right, lift: lift >= 1.25),
        ("max_length := 3", lambda left, right, lift: len(left + right) <= 3),
        ("max_antecedent := 1", lambda left, right, lift: len(left) == 1),
        ("consequent := [1, 2, 99]", lambda left, right, lift: set(right) <= {1, 2}),
        ("antecedent := [0, 1, 3]", lambda left, right, lift: set(left) <= {0, 1, 3}),
        (
            "antecedent := [0, 1], consequent := [1, 2, 4]",
            lambda left, right, lift: set(left) <= {0, 1} and set(right) <= {1, 2, 4},
        ),
    ],
)
def test_a_limit_only_filters(con, options, keeps):
    kept = 0
    for seed in range(6):
        baskets = [basket[:6] for basket in random_baskets(seed)]
        create_baskets(con, baskets)
        expected = [rule for rule in naive.rules(baskets, 2, 0.5, 2) if keeps(*rule[:2], rule[5])]
        assert_same(rows(con, call(f"min_count := 2, max_consequent := 2, {options}")), expected)
        kept += len(expected)
    assert kept


def test_diapers_and_milk_imply_beer(con):
    baskets = ["Bread Milk", "Beer Diaper Bread Eggs", "Beer Coke Diaper Milk"]
    baskets += ["Beer Bread Diaper Milk", "Coke Bread Diaper Milk"]
    create_baskets(con, map(str.split, baskets))
    query = call("0.4, 2 / 3, consequent := 'Beer'") + " WHERE antecedent = ['Diaper', 'Milk']"
    assert rows(con, f"SELECT support, confidence, lift {query}") == [(2 / 5, 2 / 3, 10 / 9)]


def test_a_rule_without_exception_has_infinite_conviction(con):
    create_baskets(con, ["ab", "ab", "c"])
    query = call("min_count := 1, min_lift := 1.5") + " WHERE antecedent = ['a']"
    assert rows(con, f"SELECT consequent, lift, conviction {query}") == [(["b"], 1.5, math.inf)]


def test_a_whole_column_may_be_the_consequent(con):
    con.execute("CREATE TABLE t AS FROM (VALUES ('red', 1), ('blue', 2)) t(colour, size)")
    query = """
        SELECT antecedent, consequent
        FROM dmsql.association_rules('t', NULL, ['colour', 'size'], 0.5, consequent := {})"""
    red, blue = (["colour=red"], ["size=1"]), (["colour=blue"], ["size=2"])
    assert_same(rows(con, query.format("'SIZE'")), [red, blue])
    assert rows(con, query.format("['size=2']")) == [blue]


def test_the_only_item_column_names_all_items_unless_one_has_its_name(con):
    for other, allowed in [("jam", {"jam", "tea"}), ("item", {"item"})]:
        create_baskets(con, [["tea", other]])
        query = "SELECT consequent[1] " + call("1, consequent := 'item'")
        assert {item for (item,) in rows(con, query)} == allowed


def test_rules_across_levels_never_join_an_item_to_its_ancestor(con):
    parents = {"0": "a", "1": "a", "2": "b", "3": "b", "4": "c", "a": "A", "b": "A", "5": "A"}
    con.execute("CREATE TABLE tree(child TEXT, parent TEXT)")
    con.executemany("INSERT INTO tree VALUES (?, ?)", list(parents.items()))

    def above(item):
        return [parents[item], *above(parents[item])] if item in parents else []

    for seed in range(8):
        baskets = [basket[:4] for basket in random_baskets(seed)]
        create_baskets(con, baskets)
        extended = [
            [concept for item in map(str, basket) for concept in [item, *above(item)]]
            for basket in baskets
        ]
        expected = [
            rule
            for rule in naive.rules(extended, 2, 0.4, 2)
            if not any(set(above(item)) & {*rule[0], *rule[1]} for item in rule[0] + rule[1])
        ]
        options = "min_count := 2, min_confidence := 0.4, max_consequent := 2, hierarchy := 'tree'"
        assert_same(rows(con, call(options)), expected)


def test_one_name_on_two_levels_stays_two_concepts(con):
    con.execute("""
        CREATE TABLE places AS
        FROM (VALUES ('New York', 'New York'), ('New York', 'Albany')) t(state, city)""")
    create_baskets(con, [["New York", "x"], ["Albany", "x"]])
    query = call("min_count := 1, hierarchy := 'places', antecedent := 'x'")
    assert_same(
        rows(con, f"SELECT consequent[1], count {query}"),
        [("New York", 1), ("Albany", 1), ("New York (state)", 2)],
    )


def test_too_many_rules_are_refused(con):
    create_baskets(con, [range(18)])
    query = call("min_count := 1, max_consequent := 18, max_rows := 100000")
    refused(con, query, "more than max_rows = 100000 rows; raise min_confidence")


def test_groceries_has_its_published_rules(con):
    path = data_file("baskets/groceries.csv.gz")
    con.execute(f"CREATE TABLE lines AS FROM dmsql.read_baskets('{path}')")
    lengths = f"SELECT len(antecedent) + 1, count(*) {call('0.001')} GROUP BY 1 ORDER BY 1"
    assert rows(con, lengths) == [(2, 11), (3, 1461), (4, 3211), (5, 939), (6, 46)]
