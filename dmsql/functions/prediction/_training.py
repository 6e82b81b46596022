"""The kernel of `train`."""

from functools import partial

import numpy as np
import pyarrow as pa

from dmsql.engine.call import Call
from dmsql.engine.numeric import is_numeric
from dmsql.engine.rows import Answer, Rows
from dmsql.engine.sql import folded, identifier
from dmsql.functions.prediction._methods import method_named, new_analyser
from dmsql.functions.prediction._reading import read_new
from dmsql.functions.prediction.stored_model import REGRESSIONS
from dmsql_udfs.errors import GroupError, InputError
from dmsql_udfs.prediction.examples import (
    NUMERIC,
    Classes,
    Examples,
    Options,
    Schema,
    Training,
    distinct_in_groups,
)
from dmsql_udfs.prediction.model_rows import Part, assemble, feature_part
from dmsql_udfs.runtime.arrays import Flags, Ints, Ragged, offsets_of, owners_of
from dmsql_udfs.runtime.arrow import take, to_arrow, validity

MAX_CLASSES = 1000

_USE_REGRESSION = "to predict a number, pass method := 'linear' or 'regression_tree'"


def labelled(rows: Rows, method: str) -> Rows:
    """The rows that have a target."""
    if method in REGRESSIONS:
        return rows.where(np.isfinite(rows.numbers("target")))
    kind = rows.type("target")
    if not is_numeric(kind) or pa.types.is_integer(kind):
        return rows.where(validity(rows.column("target")))
    values = rows.numbers("target")
    if len(fractions := values[np.isfinite(values) & (values != np.floor(values))]):
        raise InputError(
            f"{rows.label('target')} holds fractions such as {fractions[0]:g}, and method "
            f"'{method}' predicts classes; {_USE_REGRESSION}, or else cast the target to text"
        )
    return rows.where(np.isfinite(values))


def model_rows(call: Call, rows: Rows) -> Answer:
    """The model of each group that has rows."""
    method, group_count = call.arguments["method"], len(rows.offsets) - 1
    schema, examples = _read(call, rows)
    has_only_numbers = schema.count_of(NUMERIC) == len(schema.features)
    if method == "linear" or (method == "knn" and has_only_numbers):
        is_complete = _complete(rows, schema, examples, method)
        if not is_complete.all():
            rows = rows.where(is_complete)
            schema, examples = _read(call, rows)
    present = np.flatnonzero(np.diff(rows.offsets))
    options = Options(**{name: call.arguments[name] for name in Options._fields})
    parts = [_model_part(method, examples), feature_part(schema, len(present))]
    if call.arguments["text"]:
        parts.append(_language_part(call, len(present)))
    try:
        if method in REGRESSIONS:
            one_each = Classes(np.zeros(len(rows), np.int32), np.arange(len(present) + 1))
            training = Training(schema, examples, one_each, rows.numbers("target"), options)
            positions: Ints = np.empty(0, np.int64)
        else:
            classes, positions = _classes(rows, examples)
            training = Training(schema, examples, classes, None, options)
            parts.append(_class_part(classes, examples))
        parts += method_named(method).fit(training, rows.job)
    except GroupError as error:
        raise GroupError(str(error), present[error.group]) from None
    sizes = np.zeros(group_count, np.int64)
    sizes[present], columns = assemble(parts, len(present))
    columns["target"] = to_arrow(positions).take(columns["target"])
    return rows.produced(sizes, **columns)


def _read(call: Call, rows: Rows) -> tuple[Schema, Examples]:
    text = {folded(column.name) for column in call.arguments["text"] or ()}
    analyser = partial(new_analyser, call.arguments["language"], call.arguments["stop_words"])
    return read_new(rows.column("features"), text, analyser, np.unique(rows.offsets), rows.job)


def _complete(rows: Rows, schema: Schema, examples: Examples, method: str) -> Flags:
    is_complete = examples.is_complete
    has_some = np.logical_or.reduceat(is_complete, examples.offsets[:-1])
    if not has_some.all():
        first = has_some.argmin()
        start, stop = examples.offsets[first : first + 2]
        gaps = np.isnan(examples.numbers[:, start:stop]).sum(axis=1)
        raise GroupError(
            f"method '{method}' learns from rows that have all their numbers, and there is none; "
            f"column {identifier(schema.features[gaps.argmax()].column)} is missing in "
            f"{gaps.max()} rows, so leave it out or fill it with dmsql.impute",
            np.flatnonzero(np.diff(rows.offsets))[first],
        )
    return is_complete


def _classes(rows: Rows, examples: Examples) -> tuple[Classes, Ints]:
    """Each group's classes, and the position at which SQL finds each one's value."""
    (codes,), positions = rows.keys("target")
    of_rows = examples.groups
    groups, own, _ = distinct_in_groups(of_rows, codes)
    sizes = np.bincount(groups)
    if sizes.max() > MAX_CLASSES:
        raise GroupError(
            f"{rows.label('target')} has {sizes.max()} classes, and the most is {MAX_CLASSES}; "
            f"{_USE_REGRESSION}",
            int(sizes.argmax()),
        )
    offsets = offsets_of(sizes)
    if len(own) < len(sizes) * len(positions):
        cells = of_rows.astype(np.int64) << 32 | codes
        codes = np.searchsorted(groups << 32 | own, cells) - offsets[of_rows]
    return Classes(codes.astype(np.int32), offsets), positions[own]


def _model_part(method: str, examples: Examples) -> Part:
    sizes = np.diff(examples.offsets)
    described = {"description": take(to_arrow([method]), np.zeros_like(sizes)), "count": sizes}
    return Part("model", np.arange(len(sizes)), described)


def _language_part(call: Call, group_count: int) -> Part:
    stop_words = call.arguments["stop_words"]
    listed = Ragged(list(stop_words or ()), np.array([0, len(stop_words or ())]))
    described = {
        "description": [call.arguments["language"]] * group_count,
        "categories": take(to_arrow(listed), np.full(group_count, -(stop_words is None))),
    }
    return Part("language", np.arange(group_count), described)


def _class_part(classes: Classes, examples: Examples) -> Part:
    counts = np.bincount(classes.offsets[examples.groups] + classes.of_rows)
    described = {"target": np.arange(len(counts)), "count": counts}
    return Part("class", owners_of(classes.offsets), described)
