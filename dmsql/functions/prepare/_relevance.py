"""The kernel of `feature_relevance`: from Arrow columns of any type to categories and gains."""

import numpy as np
import pyarrow as pa

from dmsql.engine import numeric
from dmsql.engine.rows import Answer, Rows
from dmsql.engine.sql import identifier
from dmsql.functions.prepare._features import element_names
from dmsql_udfs.prepare.information import discretise, gain_and_ratio
from dmsql_udfs.runtime.arrays import Ints
from dmsql_udfs.runtime.arrow import is_list, to_numpy, validity
from dmsql_udfs.runtime.codes import encode
from dmsql_udfs.runtime.job import Job


def rank_features(rows: Rows, bins: int) -> Answer:
    """A row for each feature, by falling gain, and then as they were named."""
    job = rows.job
    if pa.types.is_floating(rows.type("target")):
        rows = rows.where(np.isfinite(rows.numbers("target")))
    if len(rows) == 0:
        return rows.produced(feature=[], information_gain=np.empty(0), gain_ratio=np.empty(0))
    target, table = rows.column("target"), rows.column("features")
    if pa.types.is_integer(target.type) or is_list(target.type):
        classes = encode([target], job).codes[0]
    else:
        (classes,) = _categories(target, rows.label("target"), bins, job)

    def score(name: str) -> list[tuple[float, float]]:
        each = _categories(table.field(name), f"column {identifier(name)}", bins, job)
        return [gain_and_ratio(categories, classes) for categories in each]

    scores = [pair for pairs in job.map(score, table.type.names) for pair in pairs]
    gains, ratios = np.reshape(scores, (-1, 2)).T
    names = [each for name in table.type.names for each in element_names(name, table.field(name))]
    order = np.argsort(-gains.round(12), kind="stable")
    return rows.produced(
        feature=[names[index] for index in order],
        information_gain=gains[order],
        gain_ratio=ratios[order],
    )


def _categories(column: pa.Array, label: str, bins: int, job: Job) -> list[Ints]:
    """Codes from 0 for the column, or for each element of its vectors."""
    kind = column.type
    if is_list(kind) or (numeric.is_numeric(kind) and not pa.types.is_boolean(kind)):
        numbers = numeric.matrix(column, None, label, np.float64, job).T
    elif pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        numbers = np.where(validity(column), to_numpy(column), np.nan)[np.newaxis]
    else:
        return [encode([column], job).codes[0] + 1]
    return [discretise(values, bins, job) for values in numbers]
