"""Which cuboids of a cube to store.

Harinarayan, Rajaraman and Ullman, "Implementing Data Cubes Efficiently" (1996): a query costs the
size of the smallest stored cuboid that answers it, and each round stores the cuboid that saves
most. A cuboid is a number with a bit for each column, the first one's highest, set where the
column is rolled up. So the base cuboid is 0.
"""

from collections.abc import Sequence

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Floats, Ints
from dmsql_udfs.runtime.job import Job


def estimate_sizes(hashes: Sequence[Array], base_size: int, cuboids: Ints, job: Job) -> Floats:
    """Each cuboid's cells, from each column's hashes in a uniform sample of the base cells.

    This is the first-order jackknife of Haas and Stokes (1998), exact for a whole base cuboid.
    """
    factors = np.random.default_rng(0).integers(2**63, size=len(hashes), dtype=np.uint64) * 2 + 1
    mixed = [column * factor for column, factor in zip(hashes, factors, strict=True)][::-1]
    sampled = len(hashes[0])

    def estimate(cuboid: int) -> float:
        kept = (column for bit, column in enumerate(mixed) if not cuboid >> bit & 1)
        counts = np.unique(sum(kept, np.zeros(sampled, np.uint64)), return_counts=True)[1]
        unseen_share = (1 - sampled / base_size) * np.count_nonzero(counts == 1) / sampled
        return min(round(len(counts) / (1 - unseen_share)), base_size)

    return np.array(job.map(estimate, cuboids.tolist()), np.float64)


def choose_cuboids(
    cuboids: Ints, sizes: Floats, demands: Floats, count: int, roll_up: bool, job: Job
) -> Ints:
    """The base cuboid, which is the first, and up to `count - 1` more that save anything.

    The saving to queries weighted by `demands` decides, then the saving to all queries, then the
    order given. Unless the measures `roll_up`, a cuboid answers only its own query.
    """
    answers = (
        (cuboids[:, np.newaxis] & ~cuboids) == 0 if roll_up else np.eye(len(cuboids), dtype=bool)
    )
    stored, queries = np.nonzero(answers)
    # A query that nothing answers costs more than any that something does.
    costs = np.where(answers[0], sizes[0], 2 * sizes[0])
    chosen = [0]
    while len(chosen) < count:
        job.check()
        savings = np.maximum(costs[queries] - sizes[stored], 0)
        overall = np.bincount(stored, savings)
        demanded = np.bincount(stored, savings * demands[queries])
        best = int(np.lexsort((-overall, -demanded))[0])
        if not overall[best]:
            break
        chosen.append(best)
        costs = np.where(answers[best], np.minimum(costs, sizes[best]), costs)
    return cuboids[chosen]
