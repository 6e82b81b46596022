"""Small tables with every kind of feature, and short ways to train and predict."""

import random

import pyarrow as pa

from tests.support import rows

CLASSIFIERS = "tree", "naive_bayes", "knn", "rules"
REGRESSIONS = "linear", "regression_tree"
METHODS = CLASSIFIERS + REGRESSIONS
WORDS = "oak", "elm", "fir", "yew", "ash"


def mixed(seed, count, *, missing=0.1, classes=2):
    """Rows whose `label` and `amount` depend on every feature, with noise."""
    draw = random.Random(seed)
    records = []
    for _ in range(count):
        x, z, colour = draw.randrange(12), draw.gauss(0, 1), draw.choice("abcd")
        tags = draw.sample(WORDS, draw.randrange(4))
        amount = x / 4 + z + 2 * (colour in "ac") + 2 * ("oak" in tags) + draw.gauss(0, 0.5)
        record = {"x": x, "z": z, "colour": colour, "tags": tags}
        record = {name: None if draw.random() < missing else v for name, v in record.items()}
        label = f"c{int(max(amount, 0) // 3) % classes}"
        records.append({**record, "label": label, "amount": amount})
    return records


def load(con, name, records):
    con.execute(f"DROP TABLE IF EXISTS {name}")
    con.from_arrow(pa.Table.from_pylist(records)).create(name)
    return records


def target_of(method):
    return "amount" if method in REGRESSIONS else "label"


def train(con, source, features, target, method="tree", **options):
    """Store the table `model`."""
    named = "".join(f", {name} := {value!r}" for name, value in options.items())
    call = f"dmsql.train('{source}', {features!r}, '{target}', '{method}'{named})"
    con.execute(f"CREATE OR REPLACE TABLE model AS FROM {call}")


def predicted(con, source, column="prediction", model="model"):
    found = rows(con, f"SELECT {column} FROM dmsql.predict(?, '{source}')", [model])
    return [value for (value,) in found]


def model_rows(con, kind):
    return con.sql(f"FROM model WHERE kind = '{kind}' ORDER BY id").to_arrow_table().to_pylist()


def score(con, source, actual, metric="accuracy"):
    task = "regression" if metric == "r2" else "classification"
    query = f"""
        WITH scored AS (FROM dmsql.predict('model', '{source}'))
        SELECT value FROM dmsql.evaluate('scored', '{actual}', 'prediction', '{task}')
        WHERE metric = '{metric}'"""
    return rows(con, query)[0][0]
