"""Reads columns of any type as features: for a new schema, or for a model's."""

from collections.abc import Callable, Collection
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql.engine import numeric
from dmsql.engine.sql import folded, identifier
from dmsql_udfs.errors import InputError
from dmsql_udfs.prediction.examples import (
    BAG,
    NUMERIC,
    ROLES,
    Examples,
    Feature,
    Schema,
    blank_infinite,
)
from dmsql_udfs.runtime.arrays import Array, Floats, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import is_list, is_text, take, to_arrow, to_numpy, to_ragged, validity
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.strings import StringTable
from dmsql_udfs.text.vocabulary import TermCounts, count_terms

if TYPE_CHECKING:
    from dmsql_udfs.text.analyser import Analyser

_STRINGS = pa.string(), pa.large_string()
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SECONDS_PER_DAY = 86_400
_HOLDS = {
    "number": "numbers",
    "date": "dates or timestamps",
    "vector": "lists of numbers",
    "boolean": "booleans",
    "category": "text",
    "set": "lists of text",
    "words": "text",
}


class _Coded(NamedTuple):
    """A column of categories, sets or words."""

    distinct: pa.Array
    codes: Ints
    """Indices into `distinct`, with -1 for NULL."""
    owners: Ints | None = None
    """Each code's row, unless every row has one code."""


class Reader:
    """Reads batches of one source as a model's features, finding the columns by name."""

    def __init__(self, schema: Schema, new_analyser: Callable[[], "Analyser"]) -> None:
        # A vector's last element stands for it, and gives its length.
        self._features = list({feature.column: feature for feature in schema.features}.values())
        self._analyser = _analyser_for(self._features, new_analyser)
        spans = zip(schema.features, pairwise(schema.starts.tolist()), strict=True)
        self._known = {
            feature: (start, _table_of(schema.values[start:stop]))
            for feature, (start, stop) in spans
            if ROLES[feature.type] != NUMERIC
        }
        self._places: list[tuple[int, str | None]] = []

    def read(self, table: pa.Array, offsets: Ints, job: Job) -> Examples:
        """The rows of a struct of columns."""
        self._places = self._places or self._find(table.type)
        numbers, coded = [], []
        for feature, (place, objection) in zip(self._features, self._places, strict=True):
            column = table.field(place)
            # A column of NULLs has whatever type DuckDB guessed, and suits any feature.
            if objection and column.null_count < len(column):
                raise InputError(objection)
            if ROLES[feature.type] == NUMERIC:
                numbers.append(_of_width(_numbers(feature, column, job), feature))
            else:
                coded.append(self._numbered(feature, column, job))
        return _examples(numbers, coded, offsets)

    def _find(self, table: pa.StructType) -> list[tuple[int, str | None]]:
        """Each feature's column, and what is wrong with its type."""
        names = [feature.column for feature in self._features]
        places = {folded(name): place for place, name in enumerate(table.names)}
        if missing := [identifier(name) for name in names if folded(name) not in places]:
            raise InputError(
                f"the source has no column named {' or '.join(missing)}, which the model needs"
            )
        found = zip(self._features, (places[folded(name)] for name in names), strict=True)
        return [(place, _objection(feature, table[place].type)) for feature, place in found]

    def _numbered(self, feature: Feature, column: pa.Array, job: Job) -> _Coded:
        start, known = self._known[feature]
        if feature.type == "category" and column.type in _STRINGS:
            return _Coded(column, known.find(column, start))
        found = _coded(feature, column, self._analyser, job)
        return _renumbered(found, known.find(found.distinct, start))


def read_new(
    table: pa.Array,
    text: Collection[str],
    new_analyser: Callable[[], "Analyser"],
    offsets: Ints,
    job: Job,
) -> tuple[Schema, Examples]:
    """The features of a struct of columns, of which those named in `text` are words."""
    columns = {
        Feature(name, _type_of(name, column, folded(name) in text)): column
        for name, column in zip(table.type.names, table.flatten(), strict=True)
    }
    in_order = sorted(columns, key=lambda feature: ROLES[feature.type])
    quantities = [feature for feature in in_order if ROLES[feature.type] == NUMERIC]
    others, analyser = in_order[len(quantities) :], _analyser_for(columns, new_analyser)
    numbers = job.map(lambda feature: _numbers(feature, columns[feature], job), quantities)
    coded = job.map(lambda feature: _coded(feature, columns[feature], analyser, job), others)
    features = [
        feature._replace(place=(line + 1) * (feature.type == "vector"))
        for feature, lines in zip(quantities, numbers, strict=True)
        for line in range(len(lines))
    ]
    starts = offsets_of([0] * len(features) + [len(each.distinct) for each in coded])
    values = [pa.nulls(0, pa.large_string())]
    for place, each in enumerate(coded):
        order = to_numpy(pc.sort_indices(each.distinct)).astype(np.int64)
        values.append(take(each.distinct, order).cast(pa.large_string()))
        coded[place] = _renumbered(each, np.argsort(order) + starts[len(features) + place])
    features += others
    if not features:
        raise InputError("every feature is an empty list; there is nothing to learn from")
    if len({feature.label for feature in features}) < len(features):
        raise InputError("a column is named like an element of a vector, such as v[1]; rename it")
    return Schema(features, pa.concat_arrays(values), starts), _examples(numbers, coded, offsets)


def _table_of(values: pa.Array) -> StringTable:
    table = StringTable()
    table.add(values)
    return table


def _analyser_for(
    features: Collection[Feature], new: Callable[[], "Analyser"]
) -> "Analyser | None":
    return new() if any(feature.type == "words" for feature in features) else None


def _natural_type(kind: pa.DataType) -> str | None:
    if pa.types.is_boolean(kind):
        return "boolean"
    if is_text(kind):
        return "category"
    if is_list(kind) and not pa.types.is_map(kind):
        element = kind.value_type
        return "set" if is_text(element) else "vector" if numeric.is_numeric(element) else None
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return "date"
    return "number" if numeric.is_numeric(kind) or pa.types.is_null(kind) else None


def _type_of(name: str, column: pa.Array, is_words: bool) -> str:
    found = _natural_type(column.type)
    if is_words and found != "category":
        raise InputError(f"text column {identifier(name)} must be VARCHAR; it is {column.type}")
    if found is None:
        raise InputError(
            f"column {identifier(name)} is {column.type}; a feature must be a number, date, "
            "boolean or text, or a list of numbers or of text, so cast it or leave it out"
        )
    return "words" if is_words else found


def _objection(feature: Feature, kind: pa.DataType) -> str | None:
    found, learned = _HOLDS.get(_natural_type(kind) or "", kind), _HOLDS[feature.type]
    label = f"column {identifier(feature.column)}"
    message = f"{label} holds {found}, but the model learned it as {learned}; cast it"
    return None if str(found) == learned else message


def _numbers(feature: Feature, column: pa.Array, job: Job) -> Array:
    """A line for each number in a row, with NaN for NULL."""
    label = f"column {identifier(feature.column)}"
    if column.null_count == len(column):
        return np.full((feature.place if feature.type == "vector" else 1, len(column)), np.nan)
    if feature.type == "vector":
        lines = numeric.matrix(column, None, label, np.float64, job).T
    elif feature.type == "date":
        lines = _seconds(column)[np.newaxis]
    else:
        lines = numeric.values_of(column, label)[np.newaxis]
    return lines


def _seconds(column: pa.Array) -> Floats:
    ticks = to_numpy(column)
    is_finite = validity(column) & (np.abs(ticks) < np.iinfo(ticks.dtype).max)
    if pa.types.is_date(column.type):
        return np.where(is_finite, ticks * float(_SECONDS_PER_DAY), np.nan)
    return np.where(is_finite, ticks / _PER_SECOND[column.type.unit], np.nan)


def _of_width(lines: Array, last: Feature) -> Array:
    if len(lines) != max(last.place, 1):
        raise InputError(
            f"column {identifier(last.column)} holds vectors of length {len(lines)}, "
            f"but the model learned from length {last.place}"
        )
    return lines


def _coded(feature: Feature, column: pa.Array, analyser: "Analyser | None", job: Job) -> _Coded:
    if column.null_count == len(column):
        nothing = pa.nulls(0, pa.large_string())
        owners = np.arange(len(column)) if ROLES[feature.type] == BAG else None
        return _Coded(nothing, np.full(len(column), -1), owners)
    if feature.type == "boolean":
        return _Coded(to_arrow(["false", "true"]), np.where(validity(column), to_numpy(column), -1))
    if feature.type == "words" and analyser:
        tokens = analyser.analyse(column, job)
        return _Coded(tokens.lexicon.terms, tokens.terms, owners_of(tokens.offsets))
    members: Ints | None = None
    if feature.type == "set":
        column, offsets = to_ragged(column)
        members = owners_of(offsets)
    table = StringTable()
    codes = table.add(column)
    return _Coded(table.strings(), codes, members)


def _renumbered(coded: _Coded, numbers: Ints) -> _Coded:
    return coded._replace(codes=np.append(numbers, -1).astype(np.int32).take(coded.codes))


def _examples(numbers: list[Array], coded: list[_Coded], offsets: Ints) -> Examples:
    count = int(offsets[-1])
    lines = [each.codes for each in coded if each.owners is None]
    bags = TermCounts(np.zeros(count + 1, np.int64), *np.empty((2, 0), np.int32))
    if listed := [(each.owners, each.codes) for each in coded if each.owners is not None]:
        owners, codes = map(np.concatenate, zip(*listed, strict=True))
        starts = offsets_of(np.bincount(owners, minlength=count))
        bags = count_terms(codes[np.argsort(owners, kind="stable")], starts)
    matrix = np.empty((sum(map(len, numbers)), count))
    if numbers:
        blank_infinite(np.concatenate(numbers, out=matrix))
    return Examples(matrix, np.array(lines, np.int32).reshape(len(lines), count), bags, offsets)
