"""`image_features` against its definition."""

import math
import random
import statistics
from collections import Counter

import pytest

from tests.support import assert_same, refused, rows


def naive(cells):
    """The first nine columns for cells {(x, y): (red, green)}, with 3 bins from 0 to 255."""
    xs, ys = zip(*cells, strict=True)
    colours = Counter(tuple(min(v * 3 // 255, 2) for v in cell) for cell in cells.values())
    grey = {place: sum(cell) / 2 / 255 for place, cell in cells.items()}
    steps, xx, yy, xy = [], 0, 0, 0
    for (x, y), own in grey.items():
        right, below, across = (grey.get(p) for p in [(x + 1, y), (x, y + 1), (x + 1, y + 1)])
        steps += [(other - own) ** 2 for other in (right, below) if other is not None]
        if None not in (right, below, across):
            east, north = right + across - own - below, own + right - below - across
            xx, yy, xy = xx + east**2, yy + north**2, xy + east * north
    return (
        max(xs) - min(xs) + 1,
        max(ys) - min(ys) + 1,
        len(cells),
        [statistics.fmean(band) for band in zip(*cells.values(), strict=True)],
        [colours[red, green] / len(cells) for red in range(3) for green in range(3)],
        statistics.pstdev(grey.values()),
        math.sqrt(statistics.fmean(steps)),
        (math.degrees(math.atan2(2 * xy, xx - yy)) / 2 + 90) % 180,
        math.hypot(xx - yy, 2 * xy) / (xx + yy),
    )


def test_equals_the_definition(con):
    chance = random.Random(1)
    images = [
        {
            (x, y): (chance.randint(0, 255), chance.choice([0, 85, 255]))
            for x in range(-2, chance.randint(4, 9))
            for y in range(7, 13)
            if chance.random() < 0.9
        }
        for _ in range(4)
    ]
    cells = [(n, x, y, list(v)) for n, image in enumerate(images) for (x, y), v in image.items()]
    cells += [(0, 50, 50, [None, 1]), (9, 0, 0, None), (1, None, 0, [1, 1])]
    con.execute("CREATE TABLE t(image INT, x INT, y INT, bands INT[])")
    con.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", cells)
    call = "dmsql.image_features('t', 'bands', 'x', 'y', bins := 3, partition_by := 'image')"
    found = rows(con, f"SELECT * EXCLUDE (features) FROM {call}")
    assert_same(found, [(number, *naive(image)) for number, image in enumerate(images)])


@pytest.mark.parametrize(
    ("across", "orientation"), [("y", 0), ("x + y", 45), ("x", 90), ("x - y", 135), ("0", None)]
)
def test_stripes_have_their_direction(con, across, orientation):
    query = f"""
        WITH t AS (SELECT x, y, 100 + 90 * sin(({across}) / 2) AS v
                   FROM range(20) a(x), range(20) b(y))
        SELECT orientation, directionality FROM dmsql.image_features('t', 'v', 'x', 'y')"""
    assert_same(rows(con, query), [(orientation, float(orientation is not None))])


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("0 AS x, 0 AS y, 4000 AS v", "", "run from 4000 to 4000, outside low = 0 and high = 255"),
        ("0 AS x, 0 AS y, v FROM range(2) r(v)", "", "give partition_by"),
        ("0.5 AS x, 0 AS y, 1 AS v", "", 'column "x" must count cells, but holds 0.5'),
        ("0 AS x, 0 AS y, range(13) AS v", "", "more than 4096 colours"),
        ("0 AS x, 0 AS y, 1 AS v", ", high := 0", "low must be less than high"),
    ],
)
def test_refusals(con, cells, options, message):
    call = f"dmsql.image_features('t', 'v', 'x', 'y'{options})"
    refused(con, f"WITH t AS (SELECT {cells}) FROM {call}", message)
