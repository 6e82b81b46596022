"""Merged regions, in a roll-up and in a stored cube."""

import random

import pytest
import shapely

from tests.spatial.test_relations import BOWTIE, random_shapes, store
from tests.support import refused, rows


@pytest.fixture
def plots(con):
    store(con, "plots", random_shapes(random.Random(3), 70), "geom::GEOMETRY")
    con.execute("""
        CREATE OR REPLACE TABLE plots AS SELECT *, id::INT % 3 AS a, id::INT % 5 AS b FROM plots;
        INSERT INTO plots VALUES ('none', NULL, 9, 9)""")
    return con


def assert_is_the_region(con, found, a, b, approximate):
    query = "SELECT geom FROM plots WHERE a = coalesce(?, a) AND b = coalesce(?, b)"
    members = [shapely.from_wkb(own) for (own,) in rows(con, query, [a, b]) if own]
    if not members:
        assert found is None
        return
    points = [shape for shape in members if approximate or "Point" in shape.geom_type]
    hull = shapely.GeometryCollection(points).convex_hull
    expected, found = shapely.union_all([hull, *members]), shapely.from_wkb(found)
    assert found.is_valid
    assert found.area == pytest.approx(expected.area)
    assert expected.buffer(1e-7).covers(found)
    assert found.buffer(1e-7).covers(expected)


@pytest.mark.parametrize("approximate", [False, True])
@pytest.mark.parametrize("measure", ["count(*)", "median(b)"])
def test_each_level_equals_merging_its_facts(plots, approximate, measure):
    call = f"dmsql.spatial_rollup('plots', 'geom', ['a', 'b'], '{measure}', {approximate})"
    cells = rows(plots, f"SELECT a, b, geometry FROM {call}")
    assert len(cells) == 16 + 4 + 1
    for a, b, region in cells:
        assert_is_the_region(plots, region, a, b, approximate)


@pytest.mark.parametrize("name", ["merge_regions", "approximate_regions"])
def test_a_stored_cube_answers_with_regions(plots, name):
    measures = f"measures := ['{name}(geom) AS region']"
    plots.execute(f"CREATE TABLE c AS FROM dmsql.cube_build('plots', ['a', 'b'], {measures})")
    for condition, a in [("true", None), ("a = 1", 1)]:
        query = f"SELECT b, region FROM dmsql.cube_query('c', 'b', {measures}, filter := ?)"
        cells = rows(plots, query, [condition])
        assert len(cells) >= 5
        for b, region in cells:
            assert_is_the_region(plots, region, a, b, name != "merge_regions")


def test_neighbours_lose_their_border_and_points_become_a_region(con):
    def merged(*texts):
        return rows(con, "SELECT dmsql.merge_regions(?::TEXT[])::VARCHAR", [list(texts)])[0][0]

    assert merged("POLYGON ((0 0, 2 0, 0 2, 0 0))", "POLYGON ((2 2, 2 0, 0 2, 2 2))") == (
        "POLYGON ((0 0, 0 2, 2 2, 2 0, 0 0))"
    )
    assert merged("POINT (0 0)", "POINT (1 1)", None, "MULTIPOINT (4 0, 0 4)") == (
        "POLYGON ((0 0, 0 4, 4 0, 0 0))"
    )
    assert merged() is merged(None, "POINT EMPTY") is None


def test_continents_keep_the_area_of_their_countries(earth):
    call = "dmsql.spatial_rollup('countries', 'geom', 'continent', repair := true)"
    ((world,),) = rows(earth, f"SELECT geometry FROM {call} WHERE grouping_id = 1")
    countries = shapely.from_wkb([own for (own,) in rows(earth, "SELECT geom FROM countries")])
    assert shapely.from_wkb(world).area == pytest.approx(shapely.area(countries).sum(), rel=1e-6)


def test_refusals(plots):
    plots.execute(f"INSERT INTO plots VALUES ('new', '{BOWTIE}', 0, 0)")
    refused(plots, "FROM dmsql.spatial_rollup('plots', 'geom', 'a')", "in row 72 is not valid")
    refused(plots, "SELECT dmsql.merge_regions(geom) FROM plots", r"pass list\(geometry\)")
