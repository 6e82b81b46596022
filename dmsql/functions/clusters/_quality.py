"""The kernel of `cluster_quality`: which rows each measure sees, group by group."""

import numpy as np

from dmsql.engine.rows import Answer, Rows
from dmsql.functions.similarity.metrics import Metric
from dmsql_udfs.clusters.quality import agreement, silhouette, sums_of_squares
from dmsql_udfs.clusters.sampling import sample_rows
from dmsql_udfs.runtime.arrays import Ints
from dmsql_udfs.runtime.arrow import nan_as_null, to_numpy

_COUNTS = "clusters", "noise", "silhouette_rows"
_MEASURES = "cohesion", "separation", "silhouette", "adjusted_rand_index", "purity"


def measure_groups(
    rows: Rows, metric: Metric, has_truth: bool, sample_size: int, seed: int
) -> Answer:
    """A row for each group that has a row with features and a cluster."""
    rows, space = metric.space(rows)
    labels, is_noise = rows.keys("cluster").codes[0], to_numpy(rows.column("is_noise"))
    classes = rows.keys("truth").codes[0] if has_truth else np.full(len(rows), -1)

    def measure(group: int) -> dict[str, float]:
        everyone = np.arange(*rows.offsets[group : group + 2])
        members, known = everyone[~is_noise[everyone]], everyone[classes[everyone] >= 0]
        own = _dense(labels[members])
        sample = sample_rows(len(members), sample_size, seed)
        figures: dict[str, float] = {
            "clusters": own.max(initial=-1) + 1,
            "noise": len(everyone) - len(members),
            "silhouette": silhouette(space, members[sample], _dense(own[sample]), rows.job),
            "silhouette_rows": len(sample),
        }
        if metric.name == "euclidean":
            points = space.values()[members]
            figures["cohesion"], figures["separation"] = sums_of_squares(points, own)
        if len(known):
            found = agreement(_dense(labels[known]), _dense(classes[known]))
            figures["adjusted_rand_index"], figures["purity"] = found
        return figures

    filled = np.diff(rows.offsets) > 0
    measured = rows.job.each_group(measure, rows.offsets)
    table = [figures for figures, has_rows in zip(measured, filled, strict=True) if has_rows]
    return rows.produced(
        filled,
        **{name: np.array([row[name] for row in table], np.int64) for name in _COUNTS},
        **{
            name: nan_as_null(np.array([row.get(name, np.nan) for row in table], float))
            for name in _MEASURES
        },
    )


def _dense(codes: Ints) -> Ints:
    return np.searchsorted(np.unique(codes), codes)
