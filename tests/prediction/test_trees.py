import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.prediction import naive
from tests.prediction.tables import load, mixed, model_rows, predicted, score, train
from tests.support import rows

FEATURES = ["x", "z", "colour", "tags"]
TESTS = {
    "<=": lambda value, node: value is not None and value <= node["number"],
    ">": lambda value, node: value is not None and value > node["number"],
    "<= or NULL": lambda value, node: value is None or value <= node["number"],
    "> or NULL": lambda value, node: value is None or value > node["number"],
    "in": lambda value, node: value in node["categories"],
    "not in": lambda value, node: value not in node["categories"],
    "has": lambda value, node: node["categories"][0] in (value or ()),
    "lacks": lambda value, node: node["categories"][0] not in (value or ()),
}


def load_matrix(con, name, matrix, targets):
    columns = [f"x{place}" for place in range(matrix.shape[1])]
    lines = zip(matrix.tolist(), targets.tolist(), strict=True)
    load(con, name, [dict(zip(columns, line, strict=True), y=y) for line, y in lines])


@pytest.mark.parametrize("seed", range(4))
def test_a_regression_tree_equals_its_twin(con, seed):
    records = load(con, "t", mixed(seed, 150))
    train(con, "t", FEATURES, "amount", "regression_tree")
    _, leaves = naive.tree_leaves(records, FEATURES, "amount", 5)
    means = {id(r): np.mean([each["amount"] for each in leaf]) for leaf in leaves for r in leaf}
    assert len(leaves) > 2
    assert predicted(con, "t") == pytest.approx([means[id(record)] for record in records])


@pytest.mark.parametrize("seed", range(4))
def test_each_node_has_the_best_split_of_the_rows_that_its_conditions_admit(con, seed):
    records = load(con, "t", mixed(seed, 250))
    train(con, "t", FEATURES, "label")
    nodes, members, surplus = model_rows(con, "node"), {0: records}, {}
    assert len(nodes) > 5
    for node in nodes[1:]:
        above = members[node["parent"]]
        side = [TESTS[node["test"]](record[node["feature"]], node) for record in above]
        members[node["id"]] = own = [r for r, flag in zip(above, side, strict=True) if flag]
        assert node["numbers"] == [sum(r["label"] == c for r in own) for c in ("c0", "c1")]
        splits = list(naive.worths(above, FEATURES, "label", 2))
        worth = max(w for other, w in splits if other in (side, [not flag for flag in side]))
        assert worth == pytest.approx(max(w for _, w in splits), abs=1e-4)
        surplus[node["parent"]] = worth
    for node in reversed(nodes[1:]):
        surplus[node["parent"]] += surplus.get(node["id"], 0)
    assert min(surplus.values()) > 0
    leaves = [node for node in nodes if node["id"] not in surplus]
    expected = {id(record): leaf["target"] for leaf in leaves for record in members[leaf["id"]]}
    assert predicted(con, "t") == [expected[id(record)] for record in records]


def test_unpruned_trees_equal_scikit_learn(con):
    matrix, targets = make_friedman1(2000, 5, noise=1, random_state=0)
    matrix, classes = matrix.astype(np.float32), np.digitize(targets, [11, 17])
    limits = {"max_depth": 4, "min_samples_leaf": 20}
    load_matrix(con, "t", matrix, classes)
    train(con, "t", "*", "y", pruning=0, max_depth=4, min_leaf=20)
    peer = DecisionTreeClassifier(criterion="entropy", **limits).fit(matrix, classes)
    ours = predicted(con, "t", "map_values(probabilities)")
    np.testing.assert_allclose(ours, peer.predict_proba(matrix))
    load_matrix(con, "t", matrix, targets)
    train(con, "t", "*", "y", "regression_tree", pruning=0, max_depth=4, min_leaf=20)
    peer = DecisionTreeRegressor(**limits).fit(matrix, targets)
    np.testing.assert_allclose(predicted(con, "t"), peer.predict(matrix))


@pytest.mark.parametrize(
    ("method", "target"),
    [("tree", "hash(16 * i) % 3"), ("regression_tree", "1 / sqrt(1 + hash(16 * i) % 1000)")],
)
def test_noise_and_ids_grow_nothing(con, method, target):
    con.execute(f"""
        CREATE TABLE t AS SELECT hash(16 * i + 1) % 1000 AS x, 'id' || i AS id,
            'p' || i // 2 AS pair, 'c' || hash(16 * i + 2) % 50 AS city, {target} AS y
        FROM range(5000) t(i)""")
    train(con, "t", "*", "y", method)
    assert len(model_rows(con, "node")) == 1


def test_a_split_that_pays_only_through_its_children_is_kept(con):
    con.execute("CREATE TABLE t AS SELECT i % 2 a, i % 4 > 1 b, (a = 1) <> b y FROM range(99) t(i)")
    train(con, "t", "*", "y")
    assert score(con, "t", "y") == 1


def test_the_weather_example_gives_quinlans_answers_when_unpruned(con):
    days = "SHF0 SHT0 OHF1 RHF1 RNF1 RNT0 ONT1 SHF0 SNF1 RNF1 SNT1 OHT1 ONF1 RHT0"
    names = "outlook", "humidity", "windy", "play"
    load(con, "t", [dict(zip(names, day, strict=True)) for day in days.split()])
    train(con, "t", "*", "play", pruning=0, min_leaf=1)
    assert model_rows(con, "node")[1]["description"] == "outlook in (O)"
    assert score(con, "t", "play") == 1


@pytest.mark.parametrize(
    ("feature", "described"),
    [
        ("CASE WHEN NOT y THEN i END", ["x is not NULL", "x is NULL"]),
        ("CASE WHEN y THEN 'inf'::DOUBLE ELSE i END", ["x is not NULL", "x is NULL"]),
        ("DATE '2024-01-01' + 2 * y::INT", ["x <= 2024-01-02 00:00:00 or NULL"]),
        ("1 + y::INT * 2e-16", ["x <= 1 or NULL"]),
        ("y::INT * 1.6e308", ["x <= 8e+307 or NULL"]),
        ("[0, y::INT]", ["x[2] <= 0.5 or NULL"]),
        ("y", ["x in (true)", "x not in (true)"]),
    ],
)
def test_conditions_read_plainly_and_part_the_rows(con, feature, described):
    con.execute(f"CREATE TABLE t AS SELECT i % 3 = 0 AS y, {feature} AS x FROM range(60) t(i)")
    train(con, "t", "x", "y")
    assert [n["description"] for n in model_rows(con, "node")[1:]][: len(described)] == described
    assert score(con, "t", "y") == 1


def test_the_seed_decides_between_equal_features(con):
    con.execute("CREATE TABLE t AS SELECT i AS a, i AS b, i > 20 AS y FROM range(60) t(i)")
    query = "SELECT feature FROM dmsql.train('t', '*', 'y', seed := ?) WHERE test = '<='"
    assert {rows(con, query, [seed])[0] for seed in range(6)} == {("a",), ("b",)}


@pytest.mark.parametrize("target", ["1e300 * step", "1e-300 * step", "1e15 + step"])
def test_the_targets_scale_does_not_matter(con, target):
    con.execute(f"CREATE TABLE t AS SELECT i, i // 20 step, {target} y FROM range(60) t(i)")
    train(con, "t", "i", "y", "regression_tree")
    assert predicted(con, "t") == [y for (y,) in rows(con, "SELECT y FROM t")]
