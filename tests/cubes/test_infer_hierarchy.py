from tests.cubes import naive
from tests.support import rows


def inferred(con, arguments):
    query = f"""
        SELECT list(attribute ORDER BY level) FROM dmsql.infer_hierarchy({arguments})
        GROUP BY hierarchy ORDER BY hierarchy"""
    return [names for (names,) in rows(con, query)]


def test_an_address_is_a_hierarchy(con):
    con.execute("""
        CREATE TABLE t AS
        SELECT 'street ' || i AS street, i // 4 AS city, [i // 20] AS state, i // 100 AS country
        FROM range(300) t(i), range(2)""")
    assert rows(con, "FROM dmsql.infer_hierarchy('t')") == [
        (1, 1, "country", 3, None),
        (1, 2, "state", 15, 1),
        (1, 3, "city", 75, 1),
        (1, 4, "street", 300, 1),
    ]


def test_year_month_and_weekday_are_not_one(con):
    con.execute("""
        CREATE TABLE t AS SELECT year(d) AS year, month(d) AS month, dayname(d) AS weekday
        FROM range(DATE '2000-01-01', DATE '2020-01-01', INTERVAL 1 DAY) t(d)""")
    assert inferred(con, "'t'") == [["year"], ["month"], ["weekday"]]


def test_neither_skew_nor_nearly_unique_values_make_a_link(con):
    con.execute("""
        CREATE TABLE t AS
        SELECT hash(i * 4) % 20000 AS amount, hash(i * 4 + 1) % 50 = 0 AS rare,
               hash(i * 4 + 2) % 5 AS kind
        FROM range(5000) t(i)""")
    assert inferred(con, "'t'") == [["amount"], ["rare"], ["kind"]]


def test_superstore(superstore):
    columns = ["segment", "country", "city", "state", "region", "category", "subcategory"]
    assert inferred(superstore, f"'facts', {[*columns, 'customer_id', 'ship_mode']}") == [
        ["segment", "customer_id"],
        ["country", "region", "state", "city"],
        ["category", "subcategory"],
        ["ship_mode"],
    ]
    exactly = inferred(superstore, "'facts', ['city', 'state', 'region'], min_strength := 1")
    assert exactly == [["city"], ["region", "state"]]


def test_texts_with_equal_hashes_stay_apart(con):
    con.execute(f"CREATE TABLE t AS {naive.EQUAL_HASHES}")
    assert rows(con, "SELECT attribute, members FROM dmsql.infer_hierarchy('t')") == [("x", 100)]
