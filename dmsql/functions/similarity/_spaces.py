"""Encodes the features of a source and of its queries together, as each metric needs them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql.engine import numeric
from dmsql.engine.parameters import shown
from dmsql.engine.rows import Rows
from dmsql.engine.sql import identifier, literal
from dmsql.functions.cubes.lookup import hierarchy_of
from dmsql.functions.similarity.metrics import NUMERIC, Metric
from dmsql.functions.similarity.query import unequal_widths
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import is_list, is_text, to_numpy, to_ragged, validity
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.similarity.norms import MISSING, rule_of
from dmsql_udfs.similarity.space import Space
from dmsql_udfs.similarity.vectors import Vectors, magnitude_of, usable, vectors


class _Feature(NamedTuple):
    """One column, as each of the inputs has it."""

    label: str
    parts: list[pa.Array]

    @property
    def type(self) -> pa.DataType:
        return self.parts[0].type

    @property
    def present(self) -> Flags:
        return np.concatenate([validity(part) for part in self.parts])

    def codes(self, job: Job) -> Ints:
        """Equal values share a code, and NULL has -1."""
        from dmsql_udfs.runtime.codes import encode

        return np.concatenate(encode(self.parts, job).codes)

    def elements(self) -> tuple["_Feature", Ints]:
        """The elements of a LIST column, and each row's offsets in them."""
        if not all(is_list(part.type) or part.null_count == len(part) for part in self.parts):
            raise InputError(f"{self.label} must be a LIST in both the source and the query")
        lists = [
            to_ragged(p if is_list(p.type) else pa.nulls(len(p), self.type)) for p in self.parts
        ]
        sizes = np.concatenate([np.diff(offsets) for _, offsets in lists])
        return _Feature(self.label, [values for values, _ in lists]), offsets_of(sizes)

    def texts(self, metric: str) -> list[str]:
        """The values of a text column, with '' for NULL."""
        if not all(is_text(part.type) or part.null_count == len(part) for part in self.parts):
            raise InputError(f"metric '{metric}' takes text, but {self.label} is not; cast it")
        return [text or "" for part in self.parts for text in part.to_pylist()]


def spaces_of(metric: Metric, inputs: Sequence[Rows]) -> list[tuple[Rows, Space]]:
    """For each input, its rows that take part and their space. The first is the source."""
    if metric.name in NUMERIC:
        return _numeric_spaces(metric, inputs)
    columns = [rows.column("features") for rows in inputs]
    features = [
        _Feature(f"column {identifier(name)}", list(parts))
        for name, *parts in zip(columns[0].type.names, *(c.flatten() for c in columns), strict=True)
    ]
    space, usable = _ENCODERS[metric.name](metric, features, inputs)
    spaces = []
    for rows, start in zip(inputs, offsets_of([len(rows) for rows in inputs]), strict=False):
        own = usable[start : start + len(rows)]
        kept = rows.where(own)
        spaces.append((kept, space.taken(start + np.flatnonzero(own), kept.offsets)))
    return spaces


def _numeric_spaces(metric: Metric, inputs: Sequence[Rows]) -> list[tuple[Rows, Space]]:
    spaces: list[tuple[Rows, Space]] = []
    widths = []
    for rows in inputs:
        rows, points, largest = _usable_points(rows, metric)
        widths += [points.shape[1]] if len(points) else []
        if len(set(widths)) > 1:
            raise InputError(unequal_widths(widths[-1], widths[0]))
        spaces.append((rows, vectors(points, metric.name, metric.p, rows.offsets, largest)))
    return spaces


def _usable_points(rows: Rows, metric: Metric) -> tuple[Rows, Floats, float | None]:
    """The rows that take part, their points and, if all do, the largest absolute value."""
    points = rows.matrix("features")
    values = points.reshape(-1)
    magnitudes = rows.job.blocks(lambda a, b: magnitude_of(values[a:b]), len(values), 1 << 17)
    if len(values) and np.isfinite(magnitudes).all() and metric.name != "cosine":
        return rows, points, max(magnitudes)
    kept = usable(points, metric.name)
    return rows.where(kept), points if kept.all() else points[kept], None


def _hamming(
    metric: Metric, features: list[_Feature], inputs: Sequence[Rows]
) -> tuple[Space, Flags]:
    """Columns and the elements of lists are positions; so are the letters of a lone text."""
    job, columns = inputs[0].job, []
    for feature in features:
        if is_list(feature.type):
            elements, offsets = feature.elements()
            columns.append(_aligned(feature, elements.codes(job), np.diff(offsets), -1))
        elif is_text(feature.type) and len(features) == 1:
            texts = feature.texts(metric.name)
            letters = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32)
            columns.append(_aligned(feature, letters, np.array(list(map(len, texts)), int), -1))
        elif pa.types.is_binary(feature.type) or pa.types.is_large_binary(feature.type):
            raise InputError(f"{feature.label} is a BLOB or BIT; cast it to VARCHAR")
        else:
            columns.append(feature.codes(job))
    points = np.column_stack(columns)
    return _coded(metric, points), (points >= 0).all(axis=1) & _all_present(features)


def _gower(metric: Metric, features: list[_Feature], inputs: Sequence[Rows]) -> tuple[Space, Flags]:
    """Numbers and times are scaled by their range in the source's group; the rest are codes."""
    groups = np.concatenate([rows.groups for rows in inputs])
    columns = []
    for feature in features:
        if _is_quantity(feature.type):
            columns += [_scaled(values, groups, inputs[0]) for values in _quantities(feature)]
        else:
            codes = feature.codes(inputs[0].job)
            columns.append(np.where(codes < 0, MISSING, codes))
    points = np.column_stack(columns or [np.full(len(groups), MISSING)])
    return _coded(metric, points), np.asarray((points < MISSING).any(axis=1))


def _hierarchy(
    metric: Metric, features: list[_Feature], inputs: Sequence[Rows]
) -> tuple[Space, Flags]:
    """A value is its path from the top, padded with -1."""
    assert metric.table
    tree = hierarchy_of(inputs[0].sides["hierarchy"], metric.table)
    columns = []
    for feature in features:
        if pa.types.is_nested(feature.type):
            raise InputError(
                f"metric 'hierarchy' takes single values, but {feature.label} is nested"
            )
        nodes = np.concatenate([tree.find(part) for part in feature.parts])
        if len(unknown := np.flatnonzero((nodes < 0) & feature.present)):
            raise InputError(
                f"hierarchy {literal(metric.table.name)} lacks "
                f"{_value_at(feature.parts, unknown[0])}, a value of {feature.label}"
            )
        paths = np.full((len(nodes), tree.depths.max(initial=0) + 1), -1)
        climbing = np.arange(len(nodes))
        while len(climbing := climbing[nodes[climbing] >= 0]):
            paths[climbing, tree.depths[nodes[climbing]]] = nodes[climbing]
            nodes[climbing] = tree.parents[nodes[climbing]]
        columns.append(paths)
    return _coded(metric, np.column_stack(columns)), _all_present(features)


def _jaccard(
    metric: Metric, features: list[_Feature], inputs: Sequence[Rows]
) -> tuple[Space, Flags]:
    """One LIST of items, or flags that say which items a row has."""
    from dmsql_udfs.similarity.sets import sets

    present = _all_present(features)
    if len(features) == 1 and is_list(features[0].type):
        elements, offsets = features[0].elements()
        codes = elements.codes(inputs[0].job)
        return sets(owners_of(offsets)[codes >= 0], codes[codes >= 0], len(present)), present
    flags = []
    for feature in features:
        values = next(_quantities(feature)) if numeric.is_numeric(feature.type) else None
        if values is None or not np.isin(values[present], (0, 1)).all():
            raise InputError(
                "metric 'jaccard' takes one LIST column, or columns of booleans or of 0 and 1; "
                f"{feature.label} is neither"
            )
        flags.append(values == 1)
    owners, codes = np.nonzero(np.column_stack(flags))
    return sets(owners, codes, len(present)), present


def _levenshtein(
    metric: Metric, features: list[_Feature], inputs: Sequence[Rows]
) -> tuple[Space, Flags]:
    from dmsql_udfs.similarity.strings import Strings

    feature = _only(metric, features)
    texts = np.array(feature.texts(metric.name), object)
    return Strings(texts, np.array([0, len(texts)])), feature.present


def _matrix(
    metric: Metric, features: list[_Feature], inputs: Sequence[Rows]
) -> tuple[Space, Flags]:
    from dmsql_udfs.runtime.codes import encode
    from dmsql_udfs.similarity.listed import listed

    assert metric.table
    feature, table = _only(metric, features), inputs[0].sides["matrix"]
    parts = [*feature.parts, table.column("a"), table.column("b")]
    (*own, a, b), examples = encode(parts, table.job)
    codes, lengths = np.concatenate(own), table.numbers("distance")
    title = f"matrix {literal(metric.table.name)}"
    if (lengths < 0).any():
        raise InputError(f"a distance can't be negative, but {title} has {np.nanmin(lengths)}")
    if len(unknown := np.flatnonzero(~np.isin(codes, np.concatenate([a, b, [-1]])))):
        raise InputError(
            f"{title} lacks {_value_at(parts, unknown[0])}, a value of {feature.label}; "
            "a value that is near no other can be listed beside itself"
        )
    known = (a >= 0) & (b >= 0) & np.isfinite(lengths)
    pairs = a[known], b[known], lengths[known]
    space = listed(codes, *pairs, len(examples), lambda code: _value_at(parts, examples[code]))
    return space, feature.present


_ENCODERS = {
    "hamming": _hamming,
    "gower": _gower,
    "hierarchy": _hierarchy,
    "jaccard": _jaccard,
    "levenshtein": _levenshtein,
    "matrix": _matrix,
}


def _coded(metric: Metric, points: Array) -> Vectors:
    whole = np.array([0, len(points)])
    return Vectors(rule_of(metric.name), np.ascontiguousarray(points, np.float64), whole)


def _only(metric: Metric, features: list[_Feature]) -> _Feature:
    if len(features) != 1:
        raise InputError(f"metric '{metric.name}' takes one feature; got {len(features)}")
    return features[0]


def _all_present(features: list[_Feature]) -> Flags:
    return np.asarray(np.all([feature.present for feature in features], axis=0))


def _aligned(feature: _Feature, elements: Array, sizes: Ints, padding: float) -> Array:
    """Lists or texts of one length as a matrix."""
    present = feature.present
    width = int(sizes[present].max(initial=0))
    if (sizes[present] != width).any():
        raise InputError(
            f"{feature.label} holds values of lengths {sizes[present].min()} and {width}; "
            "they and the query must all have one length"
        )
    matrix = np.full((len(sizes), width), padding)
    matrix[present] = elements.reshape(present.sum(), width)
    return matrix


def _is_quantity(kind: pa.DataType) -> bool:
    if is_list(kind):
        return numeric.is_numeric(kind.value_type)
    return numeric.is_numeric(kind) or (
        pa.types.is_temporal(kind) and not pa.types.is_interval(kind)
    )


def _quantities(feature: _Feature) -> Iterator[Floats]:
    """The feature as columns of numbers, with NaN for NULL."""
    if is_list(feature.type):
        elements, offsets = feature.elements()
        yield from _aligned(feature, next(_quantities(elements)), np.diff(offsets), np.nan).T
    elif pa.types.is_temporal(feature.type):
        try:
            times = pa.concat_arrays([pc.cast(part, feature.type) for part in feature.parts])
        except pa.ArrowException:
            raise InputError(f"{feature.label} must have one type in source and query") from None
        yield np.where(feature.present, to_numpy(times), np.nan)
    else:
        yield np.concatenate([numeric.vector(part, None, feature.label) for part in feature.parts])


def _scaled(values: Floats, groups: Ints, source: Rows) -> Floats:
    """From 0 to 1 over the source's rows in each group. A query may lie outside."""
    halves = np.where(np.isfinite(values), values / 2, np.nan)  # whose range can't overflow
    own = np.append(halves[: len(source)], np.nan)
    low, high = (end.reduceat(own, source.offsets[:-1])[groups] for end in (np.fmin, np.fmax))
    with np.errstate(over="ignore"):
        scaled = np.clip((halves - low) / np.where(high > low, high - low, 5e-324), -1, 2)
    return np.where(np.isnan(scaled), MISSING, scaled)


def _value_at(parts: Sequence[pa.Array], place: int) -> str:
    for part in parts:
        if place < len(part):
            break
        place -= len(part)
    return shown(str(part[int(place)]))
