"""`spatial_trend` against SQL's own regression."""

import pytest

from tests.spatial import naive
from tests.support import assert_same, refused, rows


@pytest.fixture
def homes(con):
    con.execute("""
        CREATE TABLE homes AS
        SELECT *, format('POINT ({} {})', x, y) AS geom, 500 - 3 * y + hash(x, y) % 40 AS price
        FROM range(-5, 6) a(x), range(41) b(y);
        INSERT INTO homes VALUES (0, 99, NULL, 1), (0, 99, 'POINT (0 99)', NULL)""")
    return con


@pytest.mark.parametrize(
    ("origin", "distance"),
    [
        ("[3, -4.5]", "sqrt((x - 3) ** 2 + (y + 4.5) ** 2)"),
        ("'LINESTRING (-9 0, 9 0)'", "y::DOUBLE"),
        ("'POINT (0 -70)'::GEOMETRY", "sqrt(x ** 2 + (y + 70) ** 2)"),
    ],
)
def test_rings_and_line_equal_sql(homes, origin, distance):
    expected = f"""
        WITH t AS (SELECT {distance} AS d, price FROM homes WHERE y < 99),
            line AS (SELECT max(d) / 8 AS step, regr_slope(price, d) AS slope,
                regr_intercept(price, d) AS intercept, regr_r2(price, d) AS r2 FROM t)
        SELECT least(floor(d / step), 7)::INT AS bin, bin * step, (bin + 1) * step,
            count(*), avg(d), avg(price), slope, intercept, r2
        FROM t, line GROUP BY bin, step, slope, intercept, r2"""
    found = rows(homes, f"FROM dmsql.spatial_trend('homes', 'geom', 'price', {origin}, 8)")
    assert_same(found, rows(homes, expected))


def test_one_place_has_a_distance_in_km_and_no_slope(con):
    query = """
        WITH t AS (SELECT 'POINT (2.35 48.86)' AS geom, 1 AS v)
        SELECT mean_distance, slope
        FROM dmsql.spatial_trend('t', 'geom', 'v', [-0.13, 51.51], geographic := true)"""
    assert_same(rows(con, query), [(naive.haversine((2.35, 48.86), (-0.13, 51.51)), None)])


@pytest.mark.parametrize(
    ("origin", "message"),
    [
        ("'Paris'", "origin 'Paris' can't be read"),
        ("'POINT EMPTY'", "is empty"),
        ("[1, 2, 3]", r"origin must be \[x, y\]"),
    ],
)
def test_an_origin_that_is_no_place(homes, origin, message):
    refused(homes, f"FROM dmsql.spatial_trend('homes', 'geom', 'price', {origin})", message)
