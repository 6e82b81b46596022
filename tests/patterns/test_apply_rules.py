from tests.patterns import naive
from tests.patterns.tables import create_baskets, random_baskets
from tests.support import refused, rows


def call(options="5"):
    return f"FROM dmsql.apply_rules('rules', 'lines', 'basket', 'item', {options})"


def create_rules(con, values):
    con.execute(f"""
        CREATE TABLE rules AS
        SELECT *, 0.5 AS support
        FROM (VALUES {values}) t(antecedent, consequent, confidence, lift)""")


def test_equals_the_definition(con):
    found = 0
    for seed in range(16):
        baskets, k = [basket[:5] for basket in random_baskets(seed)], [1, 2, 3, 100][seed % 4]
        create_baskets(con, baskets)
        con.execute("""
            CREATE OR REPLACE TABLE rules AS
            FROM dmsql.association_rules('lines', 'basket', 'item', 0.01, 0.2,
                max_consequent := 2)""")
        rules = rows(con, "SELECT antecedent, consequent, confidence, lift, support FROM rules")
        expected = [
            (number, *offer)
            for number, basket in enumerate(baskets, 1)
            for offer in naive.recommendations(rules, basket, k)
        ]
        assert rows(con, f"{call(k)} ORDER BY basket, rank") == expected
        found += len(expected)
    assert found > 100


def test_rules_may_be_ranked_by_another_column(con):
    create_baskets(con, ["a"])
    create_rules(con, "(['a'], ['b'], 0.9, 1), (['a'], ['c'], 0.6, 3), (['a'], ['d'], NULL, NULL)")
    assert rows(con, f"SELECT item {call()}") == [("b",), ("c",), ("d",)]
    assert rows(con, "SELECT item " + call("rank_by := 'lift'")) == [("c",), ("b",), ("d",)]


def test_an_empty_antecedent_always_holds_and_a_null_one_never(con):
    create_baskets(con, ["a", ""])
    create_rules(con, "([], ['a'], 1, 1), (NULL, ['b'], 1, 1), (['a', NULL], ['c'], 1, 1)")
    assert rows(con, f"SELECT basket, item {call()}") == [(2, "a")]


def test_a_basket_holds_its_categories(con):
    create_baskets(con, [[1], [2, 3]])
    con.execute(
        "CREATE TABLE tree AS FROM (VALUES ('tea', 1), ('tea', 2), ('cups', 3)) t(kind, id)"
    )
    create_rules(con, "(['tea'], ['cups'], 1, 1)")
    assert rows(con, "SELECT basket, item " + call("hierarchy := 'tree'")) == [(1, "cups")]
    refused(con, call(), "item and the rules' items differ: .*hierarchy")


def test_rules_from_csv_are_refused(con):
    create_baskets(con, ["a"])
    create_rules(con, "('[a]', '[b]', 1, 1)")
    refused(con, call(), "antecedent must be a LIST")
