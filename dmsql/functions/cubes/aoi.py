"""`aoi` and `aoi_plan`."""

from typing import TYPE_CHECKING

from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import answer
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate, reduce
from dmsql.engine.sql import INTERNAL, aliased, commas
from dmsql.functions.cubes.examples import SALES
from dmsql.functions.cubes.induction import KEYED, PARAMETERS, Induction
from dmsql.functions.cubes.measures import COUNT, FACTS, Measure, States, refuse_repeated_names
from dmsql.functions.cubes.prime_relation import lookup_inputs

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_GENERALISED = Result(tuple="BIGINT", labels="VARCHAR[]")
_PLANNED = Result(
    attribute="VARCHAR", action="VARCHAR", level="VARCHAR", members="BIGINT", reason="VARCHAR"
)
_TUPLE, _LABELS = f"{INTERNAL}tuple", f"{INTERNAL}labels"


_EXAMPLE = Example(
    SALES,
    {
        "source": "sales",
        "attributes": [["region", "country"], ["units"]],
        "threshold": 2,
        "contrast": "item",
    },
)
_CITATION = (
    "Han, Cai and Cercone, Knowledge Discovery in Databases: An Attribute-Oriented Approach, "
    "VLDB 1992"
)


@table_function(
    parameters=PARAMETERS,
    output=[
        Output("<contrast>", "as `contrast`", "With `contrast`: the class."),
        Output("<attributes>", "VARCHAR", "Named after each finest column; ANY where removed."),
        Output("count", "BIGINT", "The facts that the row stands for."),
        Output("<measures>", "as in plain SQL", "The measures over those facts."),
        Output("t_weight", "DOUBLE", "The row's share of its class, or of all facts."),
        Output(
            "d_weight", "DOUBLE", "With `contrast`: the class's share of the facts so described."
        ),
    ],
    example=_EXAMPLE,
    citation=_CITATION,
)
def aoi(
    call: Call, source: Table, measures: tuple[Measure, ...] | None, contrast: Column | None
) -> str:
    """Summarise a table in a few rows, by attribute-oriented induction.

    An attribute with too many values climbs its hierarchy, or is removed if it has none. Numbers
    climb through round ranges, and dates through month, quarter and year. NULL stays NULL. Counts
    and totals equal the source's. Each class's commonest rows come first.
    """
    induction = Induction.of(call)
    classes = induction.classes
    states = States([COUNT, *(measure for measure in measures or () if measure != COUNT)])
    names = [attribute.name for attribute in induction.attributes]
    weights = {"t_weight": f"PARTITION BY {contrast}" if contrast else ""}
    weights |= {"d_weight": f"PARTITION BY {_TUPLE}"} if contrast else {}
    refuse_repeated_names(classes, names, states.measures, weights)

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.cubes.members import combined
        from dmsql_udfs.runtime.arrays import Ragged, offsets_of
        from dmsql_udfs.runtime.arrow import take, to_arrow

        outcomes = induction.run(rows)
        texts = to_arrow([label for outcome in outcomes for label in outcome.level.labels])
        firsts = offsets_of([outcome.level.size for outcome in outcomes])
        places = np.array([outcome.members for outcome in outcomes], np.int64).T + firsts[:-1]
        labels = Ragged(take(texts, places.ravel()), np.arange(len(rows) + 1) * len(outcomes))
        tuples = combined((outcome.members for outcome in outcomes), len(rows))
        return rows.added(tuple=tuples, labels=labels)

    added = {_TUPLE: answer("tuple"), _LABELS: answer("labels")}
    sides = lookup_inputs(induction.attributes)
    labelled = (
        f"({annotate(call, induction.cells, kernel, _GENERALISED, sides=sides, added=added)})"
    )
    if states.roll_up:
        ctes = induction.ctes(call, source, states)
        aggregates, members = states.merges, labelled
    else:
        ctes = induction.ctes(call, source, States([]), keep_facts=True)
        same = (f"facts.{key} IS NOT DISTINCT FROM cell.{key}" for key in induction.keys)
        aggregates = states.starts
        members = f"""(
            SELECT facts.*, {_TUPLE}, {_LABELS}
            FROM {KEYED} AS facts JOIN {labelled} AS cell ON {" AND ".join(same)})"""
    labels = {name: f"{_LABELS}[{place}]" for place, name in enumerate(names, 1)}
    shares = {
        name: f"{FACTS}::DOUBLE / sum({FACTS}) OVER ({over})" for name, over in weights.items()
    }
    order = [*(f"{c} ASC NULLS LAST" for c in classes), f"{FACTS} DESC", f"{_LABELS} ASC"]
    return f"""
        WITH {ctes}
        SELECT {commas([*classes, aliased(labels | states.values | shares)])}
        FROM (
            SELECT {commas([*classes, _TUPLE])}, any_value({_LABELS}) AS {_LABELS}, {aggregates}
            FROM {members} GROUP BY {commas([*classes, _TUPLE])})
        ORDER BY {commas(order)}"""


@table_function(
    parameters=PARAMETERS,
    output=[
        Output("attribute", "VARCHAR", "The attribute, by its finest column."),
        Output("action", "VARCHAR", "'kept', 'generalised' or 'removed'."),
        Output("level", "VARCHAR", "The level at which `aoi` shows it."),
        Output("members", "BIGINT", "How many values it has there."),
        Output("reason", "VARCHAR", "Why it stands on that level."),
    ],
    example=_EXAMPLE,
    citation=_CITATION,
)
def aoi_plan(call: Call, source: Table) -> str:
    """Say what `aoi`, with the same arguments, does to each attribute and why."""
    induction = Induction.of(call)

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        outcomes = induction.run(rows)
        return rows.produced(
            attribute=[attribute.name for attribute in induction.attributes[: len(outcomes)]],
            action=[outcome.action for outcome in outcomes],
            level=[outcome.level.name for outcome in outcomes],
            members=np.array([outcome.level.size for outcome in outcomes], np.int64),
            reason=[outcome.reason for outcome in outcomes],
        )

    ctes = induction.ctes(call, source, States([]))
    sides = lookup_inputs(induction.attributes)
    return f"WITH {ctes} FROM ({reduce(call, induction.cells, kernel, _PLANNED, sides=sides)})"
