"""`predict`: a stored model, applied to rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Features, Table
from dmsql.engine.result import BatchResult
from dmsql.engine.shapes import Kernel, stream
from dmsql.engine.sql import INTERNAL, aliased, commas
from dmsql.functions.prediction.stored_model import CLASSIFIERS, COLUMNS, LOANS, MODEL, REGRESSIONS

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows

_ANSWERS = BatchResult(best="BIGINT", probability="DOUBLE", shares="DOUBLE[]", value="DOUBLE")
_STORED, _CLASSES = f"{INTERNAL}model", f"{INTERNAL}classes"
_POSITION = f"{INTERNAL}position"

_TRAININGS = [
    *(f"['age', 'home'], 'outcome', method := '{method}'" for method in CLASSIFIERS[1:]),
    *(f"'home', 'age', method := '{method}'" for method in REGRESSIONS),
    "'age', 'outcome', method := 'knn'",
    "[], 'outcome', method := 'knn', text := 'home'",
]


@table_function(
    parameters=[
        MODEL.parameter("model", "A model from `train`."),
        p.table("source", "The rows to predict for, with the model's features among its columns."),
        p.PARTITION_BY._replace(
            doc="The columns by which `train` made a model for each group.", of=("source", "model")
        ),
        p.PREFIX,
    ],
    output=[
        Output("prediction", "as the target", "The likeliest class, or a regression's DOUBLE."),
        Output("probability", "DOUBLE", "That class's probability. NULL in a regression."),
        Output("probabilities", "a MAP from class to DOUBLE", "Each class's probability."),
    ],
    example=Example(
        {
            **LOANS,
            "model": "FROM dmsql.train('loans', ['age', 'home'], 'outcome')",
            "applicants": "FROM (VALUES (24, 'rent'), (51, 'rent'), (30, 'own')) t(age, home)",
        },
        {"model": "model", "source": "applicants"},
        other_paths=[
            f"WITH m AS (FROM dmsql.train('loans', {training})) FROM dmsql.predict('m', 'loans')"
            for training in _TRAININGS
        ],
    ),
    keeps_rows=True,
)
def predict(call: Call, model: Table, source: Table) -> str:
    """Add a model's prediction to each row.

    It streams, and finds the model's features by name. A category or word that the model never saw
    counts as missing. Of equally likely classes the least wins. Under `partition_by`, a row whose
    group has no model gets NULL.
    """

    def start(sides: Mapping[str, "Rows"]) -> Kernel:
        from dmsql.functions.prediction._predicting import kernel_of

        return kernel_of(sides["model"], model.name)

    types = {**COLUMNS, "format": "VARCHAR", "seal": "BIGINT"}
    typed = aliased({name: f"TRY_CAST({name} AS {kind})" for name, kind in types.items()})
    # The kernel answers with positions in the list of all groups' classes, which keeps their type.
    order = commas(
        f"{key} ASC" for key in ["kind IS DISTINCT FROM 'class'", *call.partition_by, "id"]
    )
    stored = f"""
        SELECT *, row_number() OVER (ORDER BY {order}) AS {_POSITION}
        FROM (SELECT * REPLACE ({typed}) FROM {model})"""
    columns = {**{name: name for name in types}, "digest": MODEL.row_digest, "position": _POSITION}
    best, shares = answer("best"), answer("shares")
    chosen = f"{_CLASSES}[{best}]"
    first = f"{best} + 1 - list_position({shares}, {answer('probability')})"
    added = {
        "prediction": f"coalesce({chosen}, cast_to_type({answer('value')}, {chosen}))",
        "probability": answer("probability"),
        "probabilities": f"map({_CLASSES}[{first}:{first} + len({shares}) - 1], {shares})",
    }
    sides = {"model": Input(_STORED, columns, ordered=False)}
    classes = f"SELECT list(target ORDER BY {_POSITION} ASC) FROM {_STORED} WHERE kind = 'class'"
    rows = Input(f"(SELECT *, ({classes}) AS {_CLASSES} FROM {source})", {"all": Features(None)})
    return f"""
        WITH {_STORED} AS MATERIALIZED ({stored})
        SELECT * EXCLUDE ({_CLASSES})
        FROM ({stream(call, rows, start, _ANSWERS, sides=sides, added=added)})"""
