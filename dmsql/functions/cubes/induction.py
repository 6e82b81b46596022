"""What `aoi` and `aoi_plan` share: their parameters, and the plan up to the last kernel."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column, Table
from dmsql.engine.sql import INTERNAL, aliased, commas, folded, identifier
from dmsql.functions.cubes.arguments import DIMENSIONS, MEASURES
from dmsql.functions.cubes.attributes import Attribute
from dmsql.functions.cubes.cells import member_number
from dmsql.functions.cubes.lattice import Dimensions
from dmsql.functions.cubes.lookup import LOOKUP_DOC
from dmsql.functions.cubes.measures import FACTS, States
from dmsql.functions.cubes.prime_relation import RUNGS, keyed_facts, start_ctes
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows
    from dmsql_udfs.cubes.induction import Outcome

_STRATEGIES = ("minimal", "balanced")
_DEFAULT_THRESHOLD = 8
_ONE_THRESHOLD = p.integer("threshold", "")
KEYED, _CELLS, _CLASS = f"{INTERNAL}keyed", f"{INTERNAL}cells", f"{INTERNAL}class"


def _as_tables(value: Any) -> dict[str, Table]:
    return {column: Table(p.as_name(name)) for column, name in _as_struct(value).items()}


def _as_thresholds(value: Any) -> int | dict[str, int]:
    if not isinstance(value, dict):
        return int(_ONE_THRESHOLD.parse(value))
    return {name: _ONE_THRESHOLD.parse(each) for name, each in _as_struct(value).items()}


def _as_strategy(value: Any) -> str | tuple[str, ...]:
    if isinstance(value, str):
        return _STRATEGIES[_STRATEGIES.index(value.lower())]
    return tuple(column.name for column in p.as_columns(value))


def _as_struct(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError
    return value


PARAMETERS = [
    p.SOURCE,
    DIMENSIONS._replace(name="attributes"),
    p.custom(
        "hierarchies",
        f"Lookup tables by column, such as `{{major: 'majors'}}`. Each has {LOOKUP_DOC}.",
        "a struct of table names, such as {major: 'majors'}",
        _as_tables,
        None,
    ),
    p.custom(
        "threshold",
        "The most values that an attribute may keep. A struct sets it by attribute.",
        "a whole number of at least 1, or a struct of them such as {age: 4}",
        _as_thresholds,
        _DEFAULT_THRESHOLD,
    ),
    p.integer("relation_threshold", "The most rows in the result, for each class.", 30),
    p.custom(
        "strategy",
        "Which attribute climbs while there are too many rows: the one that loses the least "
        "information, the one with the most values, or the last of a list by priority.",
        "'minimal', 'balanced' or a list of attributes",
        _as_strategy,
        "minimal",
    ),
    MEASURES._replace(default=None),
    p.column("contrast", "Describe each class of this column, all at the same levels.", None),
]


class Induction(NamedTuple):
    """The attributes, and the rules by which they climb."""

    attributes: list[Attribute]
    relation_threshold: int
    priorities: list[int] | None
    classes: list[Column]
    """The column of `contrast`, if there is one."""

    @staticmethod
    def of(call: Call) -> "Induction":
        """From a call that has `PARAMETERS`."""
        dimensions: Dimensions = call.arguments["attributes"]
        threshold, strategy = call.arguments["threshold"], call.arguments["strategy"]
        finest = [hierarchy[-1] for hierarchy in dimensions.hierarchies]
        coarsest = [hierarchy[0] for hierarchy in dimensions.hierarchies]
        thresholds = [threshold] * len(finest)
        if isinstance(threshold, dict):
            thresholds = _by_column("threshold", threshold, finest, _DEFAULT_THRESHOLD)
        lookups = _by_column("hierarchies", call.arguments["hierarchies"] or {}, coarsest, None)
        listed = () if isinstance(strategy, str) else strategy
        ranks = {name: len(listed) - place for place, name in enumerate(listed)}
        priorities = None if strategy == "minimal" else _by_column("strategy", ranks, finest, 0)
        each = enumerate(zip(dimensions.hierarchies, thresholds, lookups, strict=True))
        attributes = [Attribute(number, *settings) for number, settings in each]
        classes = [call.arguments["contrast"]] if call.arguments["contrast"] else []
        return Induction(attributes, call.arguments["relation_threshold"], priorities, classes)

    @property
    def keys(self) -> list[str]:
        """The columns of `KEYED` by which the cells are grouped."""
        keys = (key for attribute in self.attributes for key in attribute.grouping())
        return [*map(str, self.classes), *keys]

    @property
    def cells(self) -> Input:
        """The input of `run`."""
        columns: dict[str, object] = {"weight": FACTS, "class": _CLASS}
        for attribute in self.attributes:
            columns |= {attribute.own("rung"): attribute.own("rung"), **attribute.of_groups()}
        return Input(_CELLS, columns, ordered=False)

    def ctes(self, call: Call, source: Table, states: States, *, keep_facts: bool = False) -> str:
        """The CTEs that make the cells, with these states."""
        groups = commas(self.keys)
        kept = "MATERIALIZED" if keep_facts else "NOT MATERIALIZED"
        numbers = {_CLASS: member_number(*self.classes) if self.classes else "1"}
        for attribute in self.attributes:
            numbers |= attribute.member_numbers()
        return f"""
            {start_ctes(call, source, self.attributes)},
            {KEYED} AS {kept} {keyed_facts(source, self.attributes)},
            {_CELLS} AS (
                SELECT *, {aliased(numbers)}
                FROM (SELECT {groups}, {states.starts} FROM {KEYED} GROUP BY {groups}), {RUNGS})"""

    def run(self, rows: "Rows") -> "list[Outcome]":
        """In a kernel: what becomes of each attribute. Nothing, if there are no facts."""
        from dmsql_udfs.cubes.induction import Rules, induce
        from dmsql_udfs.cubes.members import numbered
        from dmsql_udfs.runtime.arrow import to_numpy

        if not len(rows):
            return []
        rules = Rules(
            [attribute.threshold for attribute in self.attributes],
            [rows.column(attribute.own("rung"))[0].as_py() for attribute in self.attributes],
            self.relation_threshold,
            self.priorities,
        )
        attributes = rows.job.map(lambda attribute: attribute.read(rows), self.attributes)
        classes = numbered(to_numpy(rows.column("class")))
        return induce(attributes, rows.numbers("weight"), classes, rules, rows.job)


def _by_column(
    argument: str, values: Mapping[str, Any], columns: Sequence[Column], default: Any
) -> list[Any]:
    """The value for each column, from values by name."""
    known = {folded(column.name) for column in columns}
    for name in values:
        if folded(name) not in known:
            raise InputError(f"{argument} names {identifier(name)}; it may name {commas(columns)}")
    by_name = {folded(name): value for name, value in values.items()}
    return [by_name.get(folded(column.name), default) for column in columns]
