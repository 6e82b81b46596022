"""Merges geometries into regions: the spatial measure of Han, Stefanovic and Koperski (1998).

Areas and lines give their union, and points their convex hull. A partial region keeps the hull's
corners as points, so merging partial regions gives what merging their members would.
"""

import numpy as np
import shapely

from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.spatial.shapes import simple_parts


def merged_regions(
    shapes: Array, groups: Ints, count: int, job: Job, *, approximate: bool, partial: bool
) -> Array:
    """The region of each of `count` groups, or None. `groups` ascend.

    With `approximate`, it is the convex hull of everything.
    """
    parts, owners = simple_parts(shapes)
    groups = groups[owners]
    in_hull = np.full(len(parts), True) if approximate else shapely.get_dimensions(parts) == 0
    regions = np.full(count, None)
    if in_hull.any():
        shapely.geometrycollections(parts[in_hull], indices=groups[in_hull], out=regions)
        regions = shapely.convex_hull(regions)
        if partial:
            regions = shapely.extract_unique_points(regions)
    parts, groups = parts[~in_hull], groups[~in_hull]
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    for group, members in zip(groups[starts], np.split(parts, starts[1:]), strict=False):
        job.check()
        # A fixed order, so that rounding doesn't depend on the order of the rows.
        members = members[np.argsort(shapely.to_wkb(members))]
        union, hull = shapely.union_all(members), regions[group]
        combine = shapely.geometrycollections if partial else shapely.union_all
        regions[group] = union if hull is None else combine([union, hull])
    normal: Array = shapely.normalize(shapely.force_2d(regions))
    return normal
