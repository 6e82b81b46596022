"""Information gain and gain ratio (Quinlan, Induction of Decision Trees, 1986)."""

import numpy as np

from dmsql_udfs.prepare.binning import assign, depth_edges
from dmsql_udfs.runtime.arrays import Floats, Ints, Ragged
from dmsql_udfs.runtime.job import Job


def gain_and_ratio(categories: Ints, classes: Ints) -> tuple[float, float]:
    """The mutual information of two codings in bits, and its share of the first one's entropy."""
    own, of_classes = np.bincount(categories), np.bincount(classes)
    cells = categories.astype(np.int64) * len(of_classes) + classes
    is_dense = len(own) * len(of_classes) <= len(cells)
    joint = np.bincount(cells) if is_dense else np.unique(cells, return_counts=True)[1]
    split = _entropy(own)
    gain = min(max(0.0, split + _entropy(of_classes) - _entropy(joint)), split)
    return gain, gain / split if split else 0.0


def discretise(values: Floats, bins: int, job: Job) -> Ints:
    """Code 0 for what isn't finite; then one for each value or, past `bins` values, each bin."""
    finite = np.isfinite(values)
    present = np.sort(values[finite])
    codes = np.zeros(len(values), np.int32)
    if len(present):
        whole = np.array([0, len(present)])
        lasts = np.flatnonzero(present[1:] != present[:-1])
        if len(lasts) < bins:
            each_value = present[np.concatenate([[0], lasts + 1, [-1]])]
            edges = Ragged(each_value, np.array([0, len(each_value)]))
        else:
            edges = Ragged(*depth_edges(present, whole, bins))
        codes[finite] = assign(values[finite], whole, edges, job)[0] + 1
    return codes


def _entropy(counts: Ints) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())
