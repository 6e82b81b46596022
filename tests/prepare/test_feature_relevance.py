import math
from collections import Counter

import numpy as np

from tests.clusters.tables import load
from tests.support import assert_same, rows


def entropy(values):
    return -sum(n / len(values) * math.log2(n / len(values)) for n in Counter(values).values())


def naive(values, classes):
    parts = [[c for v, c in zip(values, classes, strict=True) if v == own] for own in set(values)]
    gain = entropy(classes) - sum(len(part) / len(classes) * entropy(part) for part in parts)
    return gain, gain / entropy(values) if entropy(values) else 0.0


def test_quinlans_weather(con):
    days = "snhf snht oyhf ryhf rynf rnnt oynt snhf synf rynf synt oyht oynf rnht"
    con.execute(f"""
        CREATE TABLE t AS
        SELECT d[4] = 't' AS windy, d[3] AS humidity, d[1] AS outlook, d[2] AS play
        FROM unnest({days.split()}) t(d)""")
    expected = [("outlook", 0.247, 0.156), ("humidity", 0.152, 0.152), ("windy", 0.048, 0.049)]
    found = rows(con, "FROM dmsql.feature_relevance('t', '*', 'play')")
    assert_same(found, expected, ordered=True, tolerance=1e-3)


def test_equals_the_definition(con):
    random = np.random.default_rng(0)
    classes = random.integers(14, size=600)
    ranks = np.argsort(np.argsort(classes + 3 * random.normal(size=600)))
    rare = np.minimum(random.geometric(0.8, 600) + (classes == 0), 4)
    load(con, np.column_stack([ranks, rare, classes]))
    con.execute("""
        CREATE VIEW v AS
        SELECT x2 AS class, sqrt(x0) AS number, DATE '2020-01-01' + x0::INTEGER AS day, x1 AS rare,
            nullif(x0 // 100, 2)::TEXT AS word, 'k' || id AS key, 1 AS same, [-x0, NULL] AS v FROM t
        UNION ALL BY NAME SELECT 'no class' AS word""")
    categories = {
        **dict.fromkeys(["number", "day", "v[1]"], ranks // 120),
        **dict.fromkeys(["same", "v[2]"], ranks * 0),
        **{"rare": rare, "word": ranks // 100, "key": ranks},
    }
    expected = [(name, *naive(own.tolist(), classes.tolist())) for name, own in categories.items()]
    assert_same(rows(con, "FROM dmsql.feature_relevance('v', '*', 'class', bins := 5)"), expected)


def test_a_continuous_target_is_binned(con):
    con.execute(
        "CREATE TABLE t AS SELECT i < 50 AS low, i % 2 AS odd, i / 3 AS y FROM range(100) t(i)"
    )
    con.execute("INSERT INTO t VALUES (true, 1, 'nan')")
    found = rows(con, "FROM dmsql.feature_relevance('t', '*', 'y')")
    assert_same(found, [("low", 1.0, 1.0), ("odd", 0.0, 0.0)], ordered=True)
