"""The tables and calls that this area's examples share."""

SHOPS = {
    "shops": """
        FROM (VALUES (1, 0.0, 0.0), (2, 1.0, 0.5), (3, 3.0, 1.0), (4, 4.0, 4.0), (5, 5.0, 4.5))
        t(shop, x, y)"""
}

MANY_DIMENSIONS = """
    WITH wide AS (
        SELECT i, [hash(i, j) % 100 FOR j IN range(32)] AS vector FROM range(3000) t(i))
    FROM dmsql.knn_join('wide', 'i', 'vector', k := 1)"""

OTHER_METHODS = [
    """
    WITH line AS (FROM range(3000) t(i))
    FROM dmsql.knn_join('line', 'i', 'i', 'line', k := 1)""",
    """
    WITH middling AS (
        SELECT i, [hash(i, j) % 100 FOR j IN range(12)] AS vector FROM range(600) t(i))
    FROM dmsql.knn_join('middling', 'i', 'vector', k := 1)""",
    """
    WITH baskets AS (SELECT i, [i % 3, i % 5] AS items FROM range(9) t(i))
    FROM dmsql.knn_join('baskets', 'i', 'items', metric := 'jaccard')""",
]
