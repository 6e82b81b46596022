"""The table that `train` makes and `predict` reads."""

from dmsql.engine.sql import commas
from dmsql.engine.stored import Format, digest

CLASSIFIERS = ("tree", "naive_bayes", "knn", "rules")
REGRESSIONS = ("linear", "regression_tree")

COLUMNS = {
    "kind": "VARCHAR",
    "id": "INTEGER",
    "parent": "INTEGER",
    "description": "VARCHAR",
    "count": "BIGINT",
    "numbers": "DOUBLE[]",
    "feature": "VARCHAR",
    "test": "VARCHAR",
    "number": "DOUBLE",
    "categories": "VARCHAR[]",
    "items": "INTEGER[]",
}
"""All but `target`, whose type is the user's."""

# The same text in any time zone, and after Parquet has made a HUGEINT a DOUBLE.
_TARGET = """CASE WHEN typeof(target) = 'TIMESTAMP WITH TIME ZONE'
    THEN epoch_us(TRY_CAST(target AS TIMESTAMPTZ))::VARCHAR
    ELSE coalesce(TRY_CAST(target AS DOUBLE)::VARCHAR, target::VARCHAR) END"""

MODEL = Format(
    "train", 1, [*COLUMNS, "target"], digest(f"json_array({commas(COLUMNS)}, {_TARGET})::VARCHAR")
)

LOANS = {
    "loans": """
        SELECT 20 + i * 7 % 50 AS age, ['own', 'rent', 'family'][i % 3 + 1] AS home,
            CASE WHEN age < 35 AND home = 'rent' THEN 'late' ELSE 'paid' END AS outcome
        FROM range(120) t(i)"""
}
"""The examples' training rows."""
