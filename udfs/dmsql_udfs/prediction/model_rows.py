"""A model as rows: writing them, and reading them back with a check on all that kernels trust."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.errors import InputError
from dmsql_udfs.prediction.examples import ROLES, Classes, Examples, Feature, Schema
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, Ragged, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import take, to_arrow, to_numpy, to_ragged, validity
from dmsql_udfs.runtime.job import Job

Predictor: TypeAlias = Callable[[Examples, Job], Floats]
"""Gives each row its classes' probabilities, or its one predicted value; NaN if it has none."""

_TYPES = {
    "kind": pa.large_string(),
    "id": pa.int32(),
    "parent": pa.int32(),
    "description": pa.large_string(),
    "target": pa.int64(),
    "count": pa.int64(),
    "numbers": pa.large_list(pa.float64()),
    "feature": pa.large_string(),
    "test": pa.large_string(),
    "number": pa.float64(),
    "categories": pa.large_list(pa.large_string()),
    "items": pa.large_list(pa.int32()),
}


class Malformed(InputError):
    """The rows are sealed, but `train` can't have made them."""


def require(condition: Any, what: str) -> None:
    """Refuse a model unless the condition holds throughout."""
    if not np.all(condition):
        raise Malformed(what)


class Part(NamedTuple):
    """Rows of one kind, group after group. Columns that it leaves out are NULL."""

    kind: str
    groups: Ints
    columns: Mapping[str, Any]
    """`target` is a class's number among those of all groups."""


def assemble(parts: Sequence[Part], group_count: int) -> tuple[Ints, dict[str, pa.Array]]:
    """Each group's number of rows, and the columns. Ids count each kind's rows in a group."""
    used: dict[str, Ints] = {}
    pieces = []
    for kind, groups, columns in parts:
        sizes = np.bincount(groups, minlength=group_count)
        earlier = used.get(kind, np.zeros_like(sizes))
        used[kind] = earlier + sizes
        ids = np.arange(len(groups)) + (earlier - offsets_of(sizes)[:-1])[groups]
        pieces.append({"kind": take(to_arrow([kind]), np.zeros_like(ids)), "id": ids, **columns})
    groups = np.concatenate([part.groups for part in parts])
    order = to_arrow(np.argsort(groups, kind="stable"))
    whole = {}
    for name, form in _TYPES.items():
        column = pa.concat_arrays(
            [
                to_arrow(piece[name]).cast(form)
                if name in piece
                else pa.nulls(len(piece["id"]), form)
                for piece in pieces
            ]
        )
        whole[name] = column.take(order) if group_count > 1 else column
    return np.bincount(groups, minlength=group_count), whole


def feature_part(schema: Schema, group_count: int) -> Part:
    """The rows by which `predict` finds its columns."""
    columns, types, places = zip(*schema.features, strict=True)
    each = np.tile(np.arange(len(columns)), group_count)
    described = {
        "description": take(to_arrow(types), each),
        "feature": labels_of(schema, each),
        "categories": singletons(take(to_arrow(columns), each)),
        "number": to_arrow(np.array(places)[each], np.array(places)[each] > 0),
    }
    return Part("feature", np.repeat(np.arange(group_count), len(columns)), described)


def labels_of(schema: Schema, features: Ints) -> pa.Array:
    """The `feature` column, with NULL for -1."""
    return take(to_arrow([feature.label for feature in schema.features]), features)


def singletons(values: pa.Array) -> pa.Array:
    """Each value as a list of one, and NULL as NULL."""
    present = validity(values)
    return to_arrow(Ragged(values.drop_null(), offsets_of(present)), present)


def class_columns(counts: Floats, groups: Ints, classes: Classes) -> dict[str, Any]:
    """The columns of rows that count classes: the commonest, the total, and each one's count."""
    return {
        "target": classes.offsets[groups] + counts.argmax(axis=1),
        "count": counts.sum(axis=1),
        "numbers": trimmed(counts, np.diff(classes.offsets)[groups]),
    }


def trimmed(table: Floats, widths: Ints) -> Ragged:
    """The first `widths[i]` values of each line."""
    if widths.sum() == table.size:
        return Ragged(table.reshape(-1), offsets_of(widths))
    return Ragged(table[np.arange(table.shape[1]) < widths[:, np.newaxis]], offsets_of(widths))


class Section:
    """Some of a model's rows, by group and id."""

    def __init__(self, model: "Model", rows: Ints) -> None:
        self._model = model
        self.rows = rows
        self.groups = model.groups[rows]
        self.offsets = offsets_of(np.bincount(self.groups, minlength=model.group_count))

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Flags) -> "Section":
        """Only some of the rows."""
        return Section(self._model, self.rows[keep])

    def column(self, name: str) -> pa.Array:
        """A column as Arrow has it."""
        return take(self._model.columns[name], self.rows)

    def integers(self, name: str) -> Ints:
        """A column of whole numbers, with -1 for NULL."""
        return _filled(self.column(name), -1).astype(np.int64)

    def number(self) -> Floats:
        """The `number` column, with NaN for NULL."""
        return _filled(self.column("number"), np.nan)

    def features(self) -> Ints:
        """Each row's feature, or -1."""
        return self._model.row_features.take(self.rows)

    def values(self) -> Ragged:
        """The `categories` column as value numbers."""
        numbers, offsets = to_ragged(take(self._model.row_values, self.rows))
        return Ragged(to_numpy(numbers).copy(), offsets)

    def table(self, widths: Ints) -> Floats:
        """The `numbers` column, which has `widths[g]` in each row of group `g`, padded with 0."""
        values, offsets = to_ragged(self.column("numbers"))
        require(np.diff(offsets) == widths[self.groups], "a list of numbers has the wrong length")
        self._model.job.reserve(8 * len(self) * int(widths.max()), "the model")
        table = np.zeros((len(self), widths.max()))
        table[np.arange(widths.max()) < np.diff(offsets)[:, np.newaxis]] = _filled(values, np.nan)
        return table

    def class_counts(self) -> Floats:
        """The `numbers` column of rows that count classes."""
        counts = self.table(self._model.class_sizes)
        require((counts >= 0) & (counts < 2**53), "a class count is out of range")
        return counts

    def items(self, item_offsets: Ints) -> Ragged:
        """The `items` column, numbered among the items of all groups."""
        values, offsets = to_ragged(self.column("items"))
        ids, groups = _filled(values, -1), np.repeat(self.groups, np.diff(offsets))
        require((ids >= 0) & (ids < np.diff(item_offsets)[groups]), "an item is unknown")
        return Ragged((ids + item_offsets[groups]).astype(np.int32), offsets)


class Model:
    """The stored models of one call of `train`, one for each group."""

    def __init__(self, columns: Mapping[str, pa.Array], offsets: Ints, job: Job) -> None:
        self.columns = columns
        self.job = job
        self.groups = owners_of(offsets)
        self.group_count = len(offsets) - 1
        self._ids = _filled(columns["id"], -1)
        features = self._features()
        labels = to_arrow([feature.label for feature in features])
        self.row_features = _filled(pc.index_in(columns["feature"], labels), -1).astype(np.int64)
        self.schema, self.row_values = self._numbered_values(features)
        self.classes = self.section("class")
        self.class_sizes = np.diff(self.classes.offsets)

    def section(self, kind: str) -> Section:
        """The rows of a kind."""
        rows = np.flatnonzero(validity(pc.index_in(self.columns["kind"], to_arrow([kind]))))
        section = Section(self, rows[np.lexsort((self._ids[rows], self.groups[rows]))])
        in_turn = np.arange(len(rows)) - section.offsets[section.groups]
        require(self._ids[section.rows] == in_turn, f"the ids of its '{kind}' rows have a gap")
        return section

    def common(self, kind: str, name: str) -> list[Any]:
        """A column of the rows of a kind, which must be the same in every group."""
        section = self.section(kind)
        values = section.column(name).to_pylist()
        first: list[Any] = values[: section.offsets[1]]
        sizes_agree = (np.diff(section.offsets) == len(first)).all()
        require(sizes_agree and values == first * self.group_count, "its groups were trained apart")
        return first

    def _features(self) -> list[Feature]:
        require(self.columns["categories"].flatten().null_count == 0, "a category is NULL")
        described = (self.common("feature", name) for name in ("categories", "description"))
        features: list[Feature] = []
        for columns, kind in zip(*described, strict=True):
            require(kind in ROLES and len(columns or ()) == 1, "a feature is malformed")
            place = int(kind == "vector")
            if place and features and features[-1][:2] == (columns[0], kind):
                place += features[-1].place
            features.append(Feature(columns[0], kind, place))
        roles = [ROLES[feature.type] for feature in features]
        require(bool(roles) and roles == sorted(roles), "its features are out of order")
        return features

    def _numbered_values(self, features: list[Feature]) -> tuple[Schema, pa.Array]:
        """The values that any row lists for a feature, and each row's list as their numbers."""
        texts, offsets = to_ragged(self.columns["categories"])
        owners = np.repeat(self.row_features, np.diff(offsets))
        ranks = to_numpy(pc.rank(texts, tiebreaker="dense")).astype(np.int64)
        keys, firsts, numbers = np.unique(owners << 32 | ranks, True, True)
        starts = np.searchsorted(keys >> 32, np.arange(len(features) + 1))
        listed = to_arrow(Ragged(numbers.astype(np.int32), offsets))
        return Schema(features, take(texts, firsts), starts), listed


def _filled(column: pa.Array, missing: float) -> Array:
    return np.where(validity(column), to_numpy(column), missing)
