"""`evaluate`: how good predictions are. It is all SQL."""

from collections.abc import Mapping

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Column, Table
from dmsql.engine.shapes import refuse_clashing_keys
from dmsql.engine.sql import INTERNAL, aliased, commas, literal

_OUTCOMES = """
    FROM (VALUES ('cat', 'cat'), ('cat', 'cat'), ('cat', 'dog'), ('dog', 'dog'), ('dog', 'dog'))
    t(animal, guess)"""

_CONFUSION, _COUNTS = f"{INTERNAL}confusion", f"{INTERNAL}counts"
_CHANCE = "sum(support::DOUBLE * chosen) / sum(support)::DOUBLE ** 2"
_ACCURACY = "sum(hits)::DOUBLE / sum(support)"
_BY_CLASS = {
    "precision": "hits::DOUBLE / greatest(chosen, 1)",
    "recall": "hits::DOUBLE / greatest(support, 1)",
    "f1": "2 * hits::DOUBLE / (support + chosen)",
}
_OVER_CLASSES = {
    "count": "sum(support)",
    "unpredicted": "coalesce(sum(chosen) FILTER (class IS NULL), 0)",
    "accuracy": _ACCURACY,
    "kappa": f"({_ACCURACY} - {_CHANCE}) / nullif(1 - {_CHANCE}, 0)",
    **{
        f"macro_{name}": f"avg({sql}) FILTER (class IS NOT NULL)" for name, sql in _BY_CLASS.items()
    },
}
_OF_ERRORS = {
    "count": "count(*)",
    "unpredicted": "count(*) - count(guess)",
    "mae": "avg(abs(guess - truth))",
    "rmse": "sqrt(avg((guess - truth) * (guess - truth)))",
    "bias": "avg(guess - truth)",
    "r2": """1 - avg((guess - truth) * (guess - truth))
        / nullif(var_pop(CASE WHEN guess IS NOT NULL THEN truth END), 0)""",
}


@table_function(
    parameters=[
        p.SOURCE,
        p.column("actual", "The true class or number. A row without it is left out.", key=True),
        p.column("predicted", "The prediction.", key=True),
        p.choice("task", "What was predicted.", ["classification", "regression"], "classification"),
        p.PARTITION_BY,
    ],
    output=[
        Output("metric", "VARCHAR", "What is measured."),
        Output("class", "as `actual`", "NULL for a figure over all rows."),
        Output("value", "DOUBLE", "NULL where it is undefined."),
    ],
    example=Example(
        {"outcomes": _OUTCOMES}, {"source": "outcomes", "actual": "animal", "predicted": "guess"}
    ),
)
def evaluate(call: Call, source: Table, actual: Column, predicted: Column, task: str) -> str:
    """Score predictions against the true values.

    Classification gives `accuracy`, Cohen's `kappa`, `macro_precision`, `macro_recall` and
    `macro_f1`, and for each class `precision`, `recall`, `f1` and `support`. A NULL prediction is
    wrong. Regression gives `mae`, `rmse`, `bias` and `r2` over the rows that have a prediction.
    Both give `count`, and how many of those rows are `unpredicted`.
    """
    refuse_clashing_keys(call.partition_by, ["metric", "class", "value"])
    own = {f"{INTERNAL}key_{place}": key for place, key in enumerate(call.partition_by)}
    if task == "classification":
        guess = _comparable(call, actual, predicted, _as_class(call, predicted))
        values = {"truth": _as_class(call, actual), "guess": guess}
    else:
        values = {"truth": _as_number(call, actual), "guess": _as_number(call, predicted)}
    pairs = f"(FROM (SELECT {aliased(own | values)} FROM {source}) WHERE truth IS NOT NULL)"
    keys = "".join(f"{name}, " for name in own)
    if task == "classification":
        metrics = _classification(pairs, keys)
    else:
        metrics = f"""
            SELECT {keys} NULL::DOUBLE AS class, {_listed(_OF_ERRORS)}
            FROM {pairs} GROUP BY {commas(own) or "()"} HAVING count(*) > 0"""
    shown = "".join(f"{name} AS {key}, " for name, key in own.items())
    order = commas(f"{name} ASC NULLS LAST" for name in own)
    return f"""
        SELECT {shown} entry.metric, class, entry.value
        FROM (SELECT * EXCLUDE (entries), unnest(entries) AS entry FROM ({metrics}))
        ORDER BY {order and f"{order}, "} class ASC NULLS FIRST, entry.place ASC"""


def _classification(pairs: str, keys: str) -> str:
    return f"""
        WITH {_CONFUSION} AS MATERIALIZED (
            SELECT *, count(*) AS n FROM {pairs} GROUP BY {keys} truth, guess),
        {_COUNTS} AS MATERIALIZED (
            SELECT {keys} class, sum(support) AS support, sum(chosen) AS chosen, sum(hits) AS hits
            FROM (
                SELECT {keys} truth AS class, n AS support, 0 AS chosen,
                    CASE WHEN truth = guess THEN n ELSE 0 END AS hits
                FROM {_CONFUSION}
                UNION ALL SELECT {keys} guess, 0, n, 0 FROM {_CONFUSION})
            GROUP BY ALL)
        SELECT {keys} class, {_listed({**_BY_CLASS, "support": "support"})}
        FROM {_COUNTS} WHERE class IS NOT NULL
        UNION ALL
        SELECT {keys} NULL, {_listed(_OVER_CLASSES)}
        FROM {_COUNTS} GROUP BY {keys.rstrip(", ") or "()"} HAVING count(*) > 0"""


def _listed(metrics: Mapping[str, str]) -> str:
    entries = (
        f"{{'metric': {literal(name)}, 'value': ({sql})::DOUBLE, 'place': {place}}}"
        for place, (name, sql) in enumerate(metrics.items())
    )
    return f"[{commas(entries)}] AS entries"


def _as_class(call: Call, column: Column) -> str:
    refusal = call.error(
        "column {} holds fractions such as {}; pass task := 'regression', or cast classes to text",
        literal(str(column)),
        str(column),
    )
    is_real = f"regexp_matches(typeof({column}), '^(FLOAT|DOUBLE|DECIMAL)')"
    number = f"TRY_CAST({column} AS DOUBLE)"
    return f"CASE WHEN {is_real} AND {number} <> floor({number}) THEN {refusal} ELSE {column} END"


def _comparable(call: Call, actual: Column, predicted: Column, guess: str) -> str:
    """The guess, refused if only one side is text: '1' would silently differ from 1.0."""
    kinds = [f"typeof({column})" for column in (actual, predicted)]
    shown = literal(str(actual)), kinds[0], literal(str(predicted)), kinds[1]
    refusal = call.error("column {} is {} and {} is {}; cast them to one type", *shown)
    differ = " <> ".join(f"regexp_matches({kind}, '^(VARCHAR$|ENUM|UUID$)')" for kind in kinds)
    return f"CASE WHEN {differ} AND {predicted} IS NOT NULL THEN {refusal} ELSE {guess} END"


def _as_number(call: Call, column: Column) -> str:
    refusal = call.error(
        "column {} must hold numbers, but holds {}", literal(str(column)), str(column)
    )
    number = f"TRY_CAST({column} AS DOUBLE)"
    return f"""CASE WHEN isfinite({number}) THEN {number}
        WHEN {number} IS NULL AND {column} IS NOT NULL THEN {refusal} END"""
