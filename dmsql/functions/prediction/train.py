"""`train`: a model as rows."""

from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.empty import nothing
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.names import Column, Features, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce, refuse_clashing_keys
from dmsql.engine.sql import folded
from dmsql.functions.prediction.stored_model import CLASSIFIERS, COLUMNS, LOANS, MODEL, REGRESSIONS
from dmsql.functions.text.reading import LANGUAGE, STOP_WORDS
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_ROWS = Result(**COLUMNS, target="BIGINT")
_FEATURES = p.features(
    doc="Columns of numbers, dates, booleans or text, or lists of numbers or of text. "
    "`[]` learns from `text` alone.",
    of=("source",),
)
_OUTPUT = [
    ("kind", "What the row is: model, feature, class, node, item, rule, coefficient and so on."),
    ("id", "Counts the rows of its kind, from 0."),
    ("parent", "A node's parent, or an example's class."),
    ("description", "The row in words."),
    ("target", "The class, or what a node or rule predicts. DOUBLE in a regression."),
    ("count", "How many training rows it stands for."),
    ("numbers", "The count of each class by id, a node's mean, or an example's numbers."),
    ("feature", "The feature that it is about."),
    ("test", "How a node's parent leads to it."),
    ("number", "A threshold, an interval's upper end, or a coefficient."),
    ("categories", "The categories or the word that it is about."),
    ("items", "The ids of a rule's or an example's items."),
]


def _as_features(value: Any) -> Any:
    return Features(()) if value == [] else _FEATURES.parse(value)


@table_function(
    parameters=[
        p.SOURCE,
        _FEATURES._replace(parse=_as_features),
        p.column("target", "What to predict. A row without it is left out.", key=True),
        p.choice("method", "The last two predict numbers.", CLASSIFIERS + REGRESSIONS, "tree"),
        p.columns("text", "Columns to read as words.", None),
        p.SEED._replace(doc="Trees: decides between equally good features."),
        p.number("pruning", "Scales what a split, cut or rule must earn; 0 keeps all.", 1, low=0),
        p.integer("min_leaf", "Trees: the fewest rows in a leaf; 2, or 5 in a regression.", None),
        p.integer("max_depth", "Trees: the most tests from the root to a leaf.", 64, high=10_000),
        p.integer("k", "`'knn'`: how many neighbours vote.", 5),
        p.number("min_support", "`'rules'`: the least share of its class.", 0.01, above=0, high=1),
        p.integer("max_length", "`'rules'`: the most conditions in a rule.", 3, high=5),
        p.number("ridge", "`'linear'`: the penalty on categories and words.", 1, above=0),
        LANGUAGE,
        STOP_WORDS,
        p.PARTITION_BY,
    ],
    output=[
        Output("format", "VARCHAR", "The kind and version of this table."),
        Output("seal", "BIGINT", "A checksum of the model's rows."),
        *(Output(name, COLUMNS.get(name, "as `target`"), doc) for name, doc in _OUTPUT),
    ],
    example=Example(LOANS, {"source": "loans", "features": ["age", "home"], "target": "outcome"}),
    citation="Breiman, Friedman, Olshen and Stone, Classification and Regression Trees, 1984; "
    "Mehta, Rissanen and Agrawal, MDL-based decision tree pruning, KDD 1995; Liu, Hsu and Ma, "
    "Integrating classification and association rule mining, KDD 1998",
)
def train(
    call: Call,
    source: Table,
    features: Features,
    target: Column,
    method: str,
    text: tuple[Column, ...] | None,
) -> str:
    """Learn to predict a column, and return the model as readable rows for `predict`.

    `'tree'`, `'naive_bayes'`, `'knn'` and `'rules'` predict classes; `'linear'` and
    `'regression_tree'` predict numbers. Trees and rules are pruned.

    NULL and non-finite features are missing values, and the row stays in. Only `'linear'`, and
    `'knn'` on numbers alone, leave out a row that lacks a number.
    """

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.prediction._training import labelled, model_rows

        rows = labelled(rows, method)
        return model_rows(call, rows) if len(rows) else nothing(rows, _ROWS)

    refuse_clashing_keys(call.partition_by, ["format", "seal"])
    columns = {"features": _with_text(features, text or (), target), "target": target}
    # Counts are the same in any order of rows. Sums, and ties among neighbours, are not.
    rows = Input(source, columns, ordered=method in (*REGRESSIONS, "knn"))
    select = {name: answer(name) for name, _ in _OUTPUT}
    select["target"] = fetch(answer("target"), "target")
    if method in REGRESSIONS:
        select["target"] = f"{answer('numbers')}[1]"
    return MODEL.sealed(reduce(call, rows, kernel, _ROWS, select=select), per=call.partition_by)


def _with_text(features: Features, text: tuple[Column, ...], target: Column) -> Features:
    """All the columns to learn from."""
    named = {folded(column.name): column for column in (*(features.columns or ()), *text)}
    if folded(target.name) in named:
        raise InputError(f"the target {target} can't also be a feature")
    if features.columns is None:
        others = (column for column in features.excluded if folded(column.name) not in named)
        return features._replace(excluded=tuple(others))
    if not named:
        raise InputError("there is nothing to learn from; name some features, or text")
    return Features(tuple(named.values()))
