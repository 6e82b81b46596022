"""Training and predicting, against scikit-learn with its export and encoding.

The peer gets the quickest encoding found, Arrow's, except in the one race against scikit-learn's
own `OrdinalEncoder`. Models differ in detail, so they are compared by their error on new rows.
"""

import numpy as np
import pyarrow.compute as pc

from benchmarks.harness import Race, benchmark, computed

NUMBERS, CATEGORIES = ["age", "income", "debt", "years"], ["city", "job", "home", "plan"]
FEATURES = NUMBERS + CATEGORIES
INPUT = "1M rows, 4 numbers and 4 categories"
PEER = "scikit-learn, encoded by Arrow"
PREDICTING = "SELECT prediction, probability FROM dmsql.predict('model', 'applicants')"


def load_customers(con, name, first, count):
    con.execute(f"""
        CREATE TABLE {name} AS
        SELECT * EXCLUDE (noise), (risk + noise > 1.6)::INTEGER AS late FROM (
            SELECT 18 + (hash(16 * i + 1) % 60)::INTEGER AS age, hash(16 * i + 2) / 2e14 AS income,
                hash(16 * i + 3) / 1e15 AS debt, (hash(16 * i + 4) % 30)::INTEGER AS years,
                'city ' || hash(16 * i + 5) % 40 AS city, 'job ' || hash(16 * i + 6) % 12 AS job,
                ['own', 'rent', 'family'][(hash(16 * i + 7) % 3)::INTEGER + 1] AS home,
                'plan ' || hash(16 * i + 8) % 5 AS plan, hash(16 * i + 9) / 3e19 AS noise,
                debt / 18000 - income / 150000 + (age < 30)::INTEGER / 2 + hash(job) % 4 / 4
                    + (home = 'rent')::INTEGER / 3 + hash(16 * i + 10) / 9e19 AS risk
            FROM range({first}, {first + count}) t(i))""")


class Encoder:
    """Exports a table as a matrix, with categories as the codes that they had in `customers`."""

    def __init__(self):
        self.known = {}

    def matrix(self, table, dtype):
        matrix = np.empty((len(table), len(FEATURES)), dtype, order="F")
        for place, name in enumerate(FEATURES):
            column = table[name]
            if name in CATEGORIES and name in self.known:
                column = pc.index_in(column, self.known[name])
            elif name in CATEGORIES:
                encoded = column.combine_chunks().dictionary_encode()
                column, self.known[name] = encoded.indices, encoded.dictionary
            matrix[:, place] = column.to_numpy()
        return matrix


class Tree:
    method, target, dtype = "tree", "late", np.float32

    def fit(self, matrix, targets):
        from sklearn.tree import DecisionTreeClassifier

        # Large leaves both speed it up and stand in for pruning.
        self.model = DecisionTreeClassifier(min_samples_leaf=100).fit(matrix, targets)

    def predict(self, matrix):
        return self.model.predict_proba(matrix).argmax(axis=1)


class Bayes:
    method, target, dtype = "naive_bayes", "late", np.float64

    def fit(self, matrix, targets):
        from sklearn.naive_bayes import CategoricalNB, GaussianNB

        self.numbers = GaussianNB(priors=[0.5, 0.5]).fit(matrix[:, :4], targets)
        self.categories = CategoricalNB().fit(matrix[:, 4:].astype(np.int32), targets)

    def predict(self, matrix):
        scores = self.numbers.predict_joint_log_proba(matrix[:, :4])
        scores += self.categories.predict_joint_log_proba(matrix[:, 4:].astype(np.int32))
        return scores.argmax(axis=1)


class Linear:
    method, target, dtype = "linear", "risk", np.float64

    def fit(self, matrix, targets):
        from sklearn.compose import make_column_transformer
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        steps = (StandardScaler(), slice(4)), (OneHotEncoder(), slice(4, 8))
        self.model = make_pipeline(make_column_transformer(*steps), Ridge()).fit(matrix, targets)

    def predict(self, matrix):
        return self.model.predict(matrix)


def no_worse(con, target, ours, peers):
    truth = con.sql(f"SELECT {target} FROM applicants").to_arrow_table()[0].to_numpy()
    assert np.abs(ours[0].to_numpy() - truth).mean() < 1.05 * np.abs(peers - truth).mean()


def declare(kind):
    training = f"FROM dmsql.train('customers', {FEATURES}, '{kind.target}', '{kind.method}')"

    def fitted(con):
        table = con.sql(f"SELECT {', '.join(FEATURES)}, {kind.target} FROM customers")
        table, encoder, model = table.to_arrow_table(), Encoder(), kind()
        model.fit(encoder.matrix(table, kind.dtype), table[kind.target].to_numpy())
        return encoder, model

    def peer_predictions(con, encoder, model):
        table = con.sql(f"SELECT {', '.join(FEATURES)} FROM applicants").to_arrow_table()
        return model.predict(encoder.matrix(table, kind.dtype))

    job = f"`{{}}`, `'{kind.method}'`"

    @benchmark(f"train_{kind.method}", job=job.format("train"), input=INPUT, peer=PEER, target=1)
    def train(con):
        load_customers(con, "customers", 0, 1_000_000)
        load_customers(con, "applicants", 1_000_000, 50_000)

        def agree(model, peer):
            con.from_arrow(model).create("model")
            no_worse(con, kind.target, computed(con, PREDICTING)(), peer_predictions(con, *peer))

        return Race(computed(con, training), lambda: fitted(con), agree)

    @benchmark(
        f"predict_{kind.method}", job=job.format("predict"), input=INPUT, peer=PEER, target=2
    )
    def predict(con):
        load_customers(con, "customers", 0, 100_000)
        load_customers(con, "applicants", 1_000_000, 1_000_000)
        con.execute(f"CREATE TABLE model AS {training}")
        peer = fitted(con)
        return Race(
            computed(con, PREDICTING),
            lambda: peer_predictions(con, *peer),
            lambda ours, peers: no_worse(con, kind.target, ours, peers),
        )


for each in (Tree, Bayes, Linear):
    declare(each)


@benchmark(
    "predict_pipeline",
    job="`predict`, `'tree'`",
    input=INPUT,
    peer="scikit-learn, with pandas and `OrdinalEncoder`",
    target=2,
)
def predict_pipeline(con):
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OrdinalEncoder

    load_customers(con, "customers", 0, 100_000)
    load_customers(con, "applicants", 1_000_000, 1_000_000)
    con.execute(f"CREATE TABLE model AS FROM dmsql.train('customers', {FEATURES}, 'late')")
    encoder = make_column_transformer(("passthrough", NUMBERS), (OrdinalEncoder(), CATEGORIES))
    known, tree = con.sql("FROM customers").df(), Tree()
    tree.fit(encoder.fit_transform(known[FEATURES]), known["late"])
    export = f"SELECT {', '.join(FEATURES)} FROM applicants"
    return Race(
        computed(con, PREDICTING),
        lambda: tree.predict(encoder.transform(con.sql(export).df())),
        lambda ours, peers: no_worse(con, "late", ours, peers),
    )
