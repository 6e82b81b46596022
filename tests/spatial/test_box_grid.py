"""The coarse filter of `close_to` against comparing every pair of boxes."""

import numpy as np
import pytest

from dmsql_udfs.spatial.box_grid import may_meet


@pytest.mark.parametrize(("count", "others"), [(0, 5), (5, 0), (3, 400), (900, 6), (900, 400)])
def test_no_box_that_meets_another_is_lost(count, others):
    chance = np.random.default_rng(count + others)

    def boxes(number):
        corners = chance.integers(0, 300, (number, 2)).astype(float)
        corners[1::7] = np.nan
        return np.hstack([corners, corners + chance.integers(0, 9, (number, 2))])

    own, other = boxes(count), boxes(others)
    overlaps = (own[:, None, :2] <= other[:, 2:]) & (own[:, None, 2:] >= other[:, :2])
    meets, found = overlaps.all(axis=2).any(axis=1), may_meet(own, other)
    assert found[meets].all()
    assert found[~meets].sum() <= 3 + count / 10
