"""A kernel's view of its input, and the answer that it gives back."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dmsql.engine import numeric
from dmsql.engine.context import Query
from dmsql.engine.inputs import GROUP, ROW
from dmsql_udfs.runtime.arrays import Flags, Floats, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import take, to_arrow, to_numpy, whole
from dmsql_udfs.runtime.job import Job


class Answer(NamedTuple):
    """What a kernel returns; `Rows.added` and `Rows.produced` make it."""

    places: Ints
    columns: dict[str, pa.Array]


class Keys(NamedTuple):
    """Ids, items or nodes as dense codes that ascend with their values."""

    codes: list[Ints]
    """An int32 array for each column, with -1 for NULL."""
    positions: Ints
    """For each code, the position at which `fetch` finds its value."""


class Rows:
    """An input's rows, group after group, and within a group in source order.

    Group `g` is rows `offsets[g]` to `offsets[g + 1]`. There is one group without
    `partition_by`. A group may be empty, and so may the whole input.
    """

    def __init__(
        self,
        columns: Mapping[str, pa.Array],
        labels: Mapping[str, str],
        job: Job,
        query: Query,
        group_count: int = 1,
    ) -> None:
        self.job = job
        self.query = query
        self.sides: Mapping[str, Rows] = {}
        """The plan's side inputs. Those that are partitioned have the same groups as this."""
        self._columns = columns
        self._labels = labels
        self._total = len(next(iter(columns.values())))
        self._order: Ints | None = None
        """Each row's place in the columns, unless that is its own index."""
        self._sources: Ints | None = None
        """Each row's place in the source, likewise."""
        self.offsets: Ints = np.array([0, self._total])
        self._arrange(group_count)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    @property
    def groups(self) -> Ints:
        """Each row's group."""
        return owners_of(self.offsets)

    @property
    def fit(self) -> "Rows":
        """The rows to learn from: those of `fit_on`, or else these."""
        return self.sides.get("fit_on", self)

    def label(self, name: str) -> str:
        """What an error message calls a column."""
        return self._labels[name]

    def type(self, name: str) -> pa.DataType:
        """A column's Arrow type. `Features` are a struct."""
        return self._columns[name].type

    def column(self, name: str) -> pa.Array:
        """A column as Arrow has it."""
        values = whole(self._columns[name])
        return values if self._order is None else values.take(to_arrow(self._order))

    def numbers(self, name: str) -> Floats:
        """A numeric column as a new array, with NaN for NULL."""
        return numeric.vector(self._columns[name], self._order, self.label(name))

    def matrix(self, name: str, dtype: Any = np.float64) -> Floats:
        """Numeric features as a new matrix with a row for each row, and NaN for NULL."""
        return numeric.matrix(self._columns[name], self._order, self.label(name), dtype, self.job)

    def points(self, name: str, dtype: Any = np.float64) -> tuple["Rows", Floats]:
        """The rows whose features are all finite, and their matrix."""
        matrix = self.matrix(name, dtype)
        if matrix.size and np.isfinite(matrix.min()) and np.isfinite(matrix.max()):
            return self, matrix
        complete = np.isfinite(matrix).all(axis=1) & (matrix.shape[1] > 0)
        return self.where(complete), matrix[complete]

    def keys(self, *names: str) -> Keys:
        """Number the values of these columns together. A side's column is `'side.column'`."""
        from dmsql_udfs.runtime.codes import encode

        parts = [name.rpartition(".") for name in names]
        owners = [(self.sides[side] if side else self, column) for side, _, column in parts]
        codes, examples = encode([whole(rows._columns[name]) for rows, name in owners], self.job)
        for index, (rows, _) in enumerate(owners):
            if rows._order is not None:
                codes[index] = codes[index][rows._order]
        return Keys(codes, examples + 1)

    def where(self, keep: Flags) -> "Rows":
        """Only some of the rows, in the same groups."""
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        subset = copy.copy(self)
        subset._choose(kept)
        subset.offsets = np.searchsorted(kept, self.offsets)
        return subset

    def positions(self, indices: Ints) -> Ints:
        """Where `fetch` finds the rows at these indices."""
        return (indices if self._order is None else self._order[indices]).astype(np.int64) + 1

    def added(self, **columns: Any) -> Answer:
        """Annotate and Map: a value for each of these rows. Rows left out get NULL.

        A column is anything that `dmsql_udfs.runtime.arrow.to_arrow` takes.
        """
        arrays = _as_arrow(columns, len(self))
        if self._sources is not None:
            indices = np.full(self._total, -1, np.int32)
            indices[self._sources] = np.arange(len(self), dtype=np.int32)
            taken = self.job.map(lambda array: take(array, indices), list(arrays.values()))
            arrays = dict(zip(arrays, taken, strict=True))
        return Answer(np.arange(1, self._total + 1, dtype=np.int32), arrays)

    def produced(self, sizes: Any = None, /, **columns: Any) -> Answer:
        """Reduce: new rows, group after group. With groups, `sizes` counts each one's rows."""
        arrays = {name: to_arrow(values) for name, values in columns.items()}
        if sizes is None:
            if len(self.offsets) != 2:
                raise ValueError("a partitioned kernel must give the size of each group")
            sizes = [len(next(iter(arrays.values())))]
        places = owners_of(offsets_of(sizes))
        return Answer(places, _as_arrow(arrays, len(places)))

    def _choose(self, indices: Ints) -> None:
        self._order = indices if self._order is None else self._order.take(indices)
        self._sources = indices if self._sources is None else self._sources.take(indices)

    def _arrange(self, group_count: int) -> None:
        if ROW in self._columns:
            self._order = _source_order(to_numpy(self._columns[ROW]))
        if GROUP not in self._columns:
            return
        groups = to_numpy(self._columns[GROUP])
        groups = groups.copy() if self._order is None else groups.take(self._order)
        if groups.min(initial=0) >= 0 and (groups[1:] >= groups[:-1]).all():
            self.offsets = np.searchsorted(groups, np.arange(group_count + 1, dtype=groups.dtype))
        else:
            from dmsql_udfs.runtime.grouping import counting_order

            order, self.offsets = counting_order(groups, group_count)
            self._choose(order)


def _source_order(numbers: Ints) -> Ints | None:
    """The order that sorts distinct row numbers, or None if they are sorted."""
    firsts = np.append(0, np.flatnonzero(np.diff(numbers) != 1) + 1)[: len(numbers)]
    leaders = numbers.take(firsts)
    if (leaders[1:] > leaders[:-1]).all():
        return None
    # Threads hand in long runs of consecutive rows, so there is little to sort.
    runs = np.argsort(leaders)
    sizes = np.diff(firsts, append=len(numbers)).take(runs)
    order: Ints = np.repeat(firsts.take(runs) - offsets_of(sizes)[:-1], sizes)
    order += np.arange(len(order), dtype=np.int32)
    return order


def _as_arrow(columns: Mapping[str, Any], length: int) -> dict[str, pa.Array]:
    arrays = {name: to_arrow(values) for name, values in columns.items()}
    for name, array in arrays.items():
        if len(array) != length:
            raise ValueError(f"the kernel gave {len(array)} values of {name} for {length} rows")
    return arrays
