"""The columns of every function that returns association rules."""

from dmsql.engine.declaration import Output
from dmsql.engine.result import Result

MEASURES = (
    Output("count", "BIGINT", "How many hold both sides."),
    Output("support", "DOUBLE", "`count` as a fraction of all."),
    Output("confidence", "DOUBLE", "The fraction of those with the antecedent that hold both."),
    Output("lift", "DOUBLE", "Confidence over the consequent's support; 1 means independent."),
    Output("leverage", "DOUBLE", "Support less the product of the two sides' supports."),
    Output(
        "conviction",
        "DOUBLE",
        "(1 - the consequent's support) / (1 - confidence); infinite when confidence is 1.",
    ),
)


def rule_output(list_type: str) -> list[Output]:
    """The declared columns, given the type of each side."""
    return [
        Output("antecedent", list_type, "The items on the left, sorted."),
        Output("consequent", list_type, "The items on the right, sorted."),
        *MEASURES,
    ]


def rule_result(list_type: str) -> Result:
    """What a kernel returns from `Rules.columns`. Call this at module level."""
    return Result(**{column.name: column.type for column in rule_output(list_type)})


TEXT_RULES = rule_result("VARCHAR[]")
