"""The SQL that gathers a kernel's columns into lists, and reads values back out of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dmsql.engine.call import Call
from dmsql.engine.context import MEMORY_LIMIT, QUERY_PARTS
from dmsql.engine.names import Column, Features
from dmsql.engine.sql import INTERNAL, aliased, commas, identifier, struct

ROW = f"{INTERNAL}row"
GROUP = f"{INTERNAL}group"
GROUP_COUNT = f"{INTERNAL}group_count"
GROUP_KEYS = f"{INTERNAL}group_keys"
TICKETS = f"{INTERNAL}tickets_"
"""Before a column's name: what stands for it if it went to `held.hold`."""
HOLD_UDF = f"{INTERNAL}hold"
MAIN = "source"
"""The name of a kernel's first input. Side inputs have names of their own."""

NUMBERED = f"{INTERNAL}input"
_GROUPS = f"{INTERNAL}groups"


class Input(NamedTuple):
    """Rows for a kernel."""

    source: object
    """A `Table`, or a subquery in brackets."""
    columns: Mapping[str, object]
    """What the kernel reads: `Column`s, `Features` or SQL expressions, by name."""
    carried: Mapping[str, object] = {}
    """More columns for `fetch`, which never travel to Python."""
    ordered: bool = True
    """Whether the kernel needs the rows in source order. It is a little faster without."""
    partitioned: bool = True
    """Whether `partition_by` applies. Otherwise every group shares these rows."""

    @property
    def labels(self) -> dict[str, str]:
        """The name by which errors call each column."""
        return {name: _label(name, value) for name, value in self.columns.items()}


class Gathered(NamedTuple):
    """The clauses of a query whose one row holds every input as lists."""

    ctes: str
    relation: str
    argument: str
    """A struct of structs of lists, for the kernel's UDF."""


def gather(call: Call, inputs: Mapping[str, Input], *, keep_main: bool = False) -> Gathered:
    """Collect the inputs. The first one decides the groups, and with `keep_main` is `NUMBERED`."""
    first = next(iter(inputs.values()))
    keys = call.partition_by if first.partitioned else ()
    ctes, relations, structs = [], [], {}
    for name, rows in inputs.items():
        source = _numbered(rows.source) if rows.ordered else rows.source
        if rows is first and (keys or keep_main):
            ctes.append(f"{NUMBERED} AS MATERIALIZED {source}")
            ctes += [f"{_GROUPS} AS MATERIALIZED ({_groups(keys)})"] if keys else []
            source = NUMBERED
        columns = {ROW: ROW, **rows.columns} if rows.ordered else dict(rows.columns)
        if keys and rows.partitioned:
            matches = (f"{key} IS NOT DISTINCT FROM {_key(i)}" for i, key in enumerate(keys))
            source = f"{source} JOIN {_GROUPS} ON {' AND '.join(matches)}"
            columns[GROUP] = GROUP
        listed = {c: f"list({value})" for c, value in {**columns, **rows.carried}.items()}
        for column, value in rows.columns.items():
            if isinstance(value, Features) and len(value.columns or ()) == 1:
                listed[column], listed[TICKETS + column] = _listed_or_held(call, value)
        lists = commas(f"{value} AS {_list(name, c)}" for c, value in listed.items())
        relation = f"(SELECT {lists} FROM {source})"
        if rows is not first:
            # Right of a join, DuckDB would look for a missing column on the left, and not name it.
            side = identifier(f"{INTERNAL}side_{name}")
            ctes.append(f"{side} AS {relation}")
            relation = side
        relations.append(relation)
        structs[name] = struct({c: _list(name, c) for c in listed if c not in rows.carried})
    if keys:
        each_key = struct({_key(i): _key(i) for i in range(len(keys))})
        relations.append(
            f"(SELECT list({each_key} ORDER BY {GROUP} ASC) AS {GROUP_KEYS} FROM {_GROUPS})"
        )
        structs[GROUP_COUNT] = f"coalesce(len({GROUP_KEYS}), 0)"
    return Gathered(f"WITH {commas(ctes)}" if ctes else "", commas(relations), struct(structs))


def group_columns(keys: Sequence[Column], group: str) -> dict[str, str]:
    """The values of `partition_by` for the group numbered `group`, from 0."""
    return {key.name: f"{GROUP_KEYS}[{group} + 1].{_key(i)}" for i, key in enumerate(keys)}


def answer(column: str) -> str:
    """A column of the kernel's result, for use in a shape's output expressions."""
    return identifier(f"{INTERNAL}answer_{column}")


def fetch(position: str, *columns: str) -> str:
    """Reduce: the value, in its own type, at a position from `Rows.positions` or `Keys`.

    Name the same columns as the kernel did; a side input's column is `'side.column'`.
    """
    first, *others = columns
    values = _named_list(first)
    if not others:
        return f"{values}[{position}]"
    length = f"coalesce(len({values}), 0)"
    rest = fetch(f"{position} - {length}", *others)
    return f"CASE WHEN {position} <= {length} THEN {values}[{position}] ELSE {rest} END"


def fetch_list(positions: str, *columns: str) -> str:
    """As `fetch`, for a list of positions."""
    # `list_select` takes nearly twice as long.
    return f"list_transform({positions}, lambda {INTERNAL}at: {fetch(f'{INTERNAL}at', *columns)})"


def _listed_or_held(call: Call, features: Features) -> tuple[str, str]:
    """The lists of a column's values and of its tickets. Its type decides which one is NULL."""
    is_vector = f"ends_with(typeof({features.unpacked}), ']')"
    refusal = call.error("the features don't fit memory_limit; pass fewer rows, or raise it")
    ticket = f"coalesce({HOLD_UDF}({QUERY_PARTS}, {MEMORY_LIMIT}, {features}), {refusal})"
    return (
        f"list({features}) FILTER (NOT {is_vector})",
        f"list(CASE WHEN {is_vector} THEN {ticket} END) FILTER ({is_vector})",
    )


def _numbered(source: object) -> str:
    return f"(SELECT *, (row_number() OVER ())::INTEGER AS {ROW} FROM {source})"


def _groups(keys: Sequence[Column]) -> str:
    distinct = aliased({_key(i): key for i, key in enumerate(keys)})
    order = commas(f"{_key(i)} ASC NULLS LAST" for i in range(len(keys)))
    return f"""
        SELECT *, (row_number() OVER (ORDER BY {order}) - 1)::INTEGER AS {GROUP}
        FROM (SELECT DISTINCT {distinct} FROM {NUMBERED})"""


def _key(index: int) -> str:
    return f"{INTERNAL}key_{index}"


def _list(input_name: str, column: str) -> str:
    return identifier(f"{INTERNAL}{input_name}.{column}")


def _named_list(name: str) -> str:
    input_name, _, column = name.rpartition(".")
    return _list(input_name or MAIN, column)


def _label(name: str, value: object) -> str:
    return f"column {value}" if isinstance(value, Column) else name
