"""The relations that hold, as a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.spatial.relations import Relations


class Facts(NamedTuple):
    """Distinct in their first four columns, and sorted by them."""

    id: Ints
    layer: Ints
    feature: Ints
    relation: Ints
    distance: Floats
    """The least, where several pairs give one fact."""


def facts_of(
    ids: Ints,
    layers: Sequence[Relations],
    relations: Sequence[str],
    feature_ids: Sequence[Ints] | None,
    job: Job,
) -> Facts:
    """The facts about objects with these ids. Without `feature_ids`, every feature is 0."""
    parts, size = [], 0
    for layer, own in enumerate(layers):
        # Within comes first, since it spares most of the tests for touches.
        for number, relation in sorted(enumerate(relations), key=lambda each: each[1] != "within"):
            pairs, distances = (own.holding if feature_ids else own.holding_for_nearest)(relation)
            owners, zeros = ids[pairs.objects], np.zeros(len(distances), np.int32)
            features = feature_ids[layer][pairs.features] if feature_ids else zeros
            order = np.lexsort((distances, features, owners))
            changes = [np.diff(each[order], prepend=-2) != 0 for each in (owners, features)]
            nearest = order[changes[0] | changes[1]]
            columns = owners, zeros + layer, features, zeros + number, distances
            parts.append([column[nearest] for column in columns])
            size += len(nearest)
            job.limit_rows(size, "give a smaller distance or fewer relations")
    joined = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.lexsort(joined[3::-1])
    return Facts(*(column[order] for column in joined))
