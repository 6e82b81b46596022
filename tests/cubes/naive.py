"""Cubes as their definition has them: one plain GROUP BY for each cuboid."""

import itertools

FACTS = """
    CREATE OR REPLACE TABLE facts AS
    SELECT
        ['n', 's', 'ALL', NULL][1 + (hash(i * 16 + {seed}) % 4)::INT] AS region,
        (hash(i * 16 + 1 + {seed}) % 3)::INT AS state,
        nullif(hash(i * 16 + 2 + {seed}) % 3, 2) / 2 AS city,
        DATE '2024-01-01' + (hash(i * 16 + 3 + {seed}) % 2)::INT AS day,
        [least(hash(i * 16 + 4 + {seed}) % 9, 2)] AS tags,
        hash(i * 16 + 5 + {seed}) % 5 = 0 AS gift,
        nullif(hash(i * 16 + 6 + {seed}) % 50, 7)::INT AS units,
        (hash(i * 16 + 7 + {seed}) % 9000 / 100)::DECIMAL(6, 2) AS price,
        hash(i * 16 + 8 + {seed}) % 1000 / 7 AS weight
    FROM range({count}) t(i)"""
COLUMNS = ["region", "state", "city", "day", "tags", "gift"]
EQUAL_HASHES = "SELECT 'member ' || i % 10 || ' branch' || i // 10 AS x FROM range(100) t(i)"

ROLLING = [
    "count(*) AS count",
    "sum(units) AS units",
    "sum(price) / count(price) + 1 AS mean_price",
    "avg(price) AS price",
    "avg(day) AS mid_day",
    "round(stddev(weight), 6) AS spread",
    "covar_pop(weight, units) AS covariance",
    "max(region) FILTER (WHERE units > 20) AS last_region",
    "count(units) AS known",
]
HOLISTIC = [
    "median(weight) AS middle",
    "count(DISTINCT state) AS states",
    "sum(DISTINCT units) - avg(units) AS mixed",
    "list(units ORDER BY units) AS all_units",
]


def group_by(columns, measures, where="true", min_count=1):
    keys = f"GROUP BY {', '.join(columns)}" if columns else ""
    return f"""
        SELECT {", ".join([*columns, *measures])} FROM facts WHERE {where} {keys}
        HAVING count(*) >= {min_count}"""


def cube(hierarchies, measures, min_count=1, max_dimensions=None):
    columns = [column for hierarchy in hierarchies for column in hierarchy]
    prefixes = [[h[:length] for length in range(len(h), -1, -1)] for h in hierarchies]
    queries = []
    for choice in itertools.product(*prefixes):
        if max_dimensions is None or sum(map(bool, choice)) <= max_dimensions:
            kept = [column for prefix in choice for column in prefix]
            bits = int("".join("0" if column in kept else "1" for column in columns), 2)
            extra = f"{bits}::BIGINT AS grouping_id"
            queries.append(f"({group_by(kept, [*measures, extra], min_count=min_count)})")
    names = [*columns, *(measure.split()[-1] for measure in measures), "grouping_id"]
    return f"SELECT {', '.join(names)} FROM ({' UNION ALL BY NAME '.join(queries)})"
