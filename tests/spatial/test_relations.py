"""`spatial_predicates` and `spatial_rules` against exhaustive tests."""

import random
from collections import Counter

import numpy as np
import pytest
import shapely

from dmsql_udfs.spatial.relations import Relations
from tests.spatial import naive
from tests.support import assert_same, refused, rows

BOWTIE = "POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))"
MEASURES = "antecedent, consequent, count, confidence, lift"


def random_shapes(chance, count):
    """Shapes on a small grid, so that many touch or lie at exactly the distance."""

    def shape():
        x, y, width, height = (chance.randint(1, most) for most in (20, 20, 6, 6))
        box = shapely.box(x, y, x + width, y + height)
        return chance.choice(
            [
                shapely.Point(x, y),
                shapely.MultiPoint([(x, y), (y, x)]),
                shapely.LineString([(x, y), (x + width, y), (x, y + height)]),
                shapely.Polygon([(x, y), (x + width, y), (x, y + height)]),
                box,
                box.buffer(1, join_style="mitre").difference(box),
                *([None, shapely.Polygon()] if chance.random() < 0.2 else []),
            ]
        )

    return {str(number): shape() for number in range(count)}


def store(con, table, shapes, encoding="geom"):
    texts = shapely.to_wkt(list(shapes.values()), rounding_precision=-1).tolist()
    con.execute(
        f"""CREATE OR REPLACE TABLE {table} AS SELECT id, {encoding} AS geom
            FROM (SELECT unnest(?::TEXT[]) AS id, unnest(?::TEXT[]) AS geom)""",
        [list(shapes), texts],
    )


def random_map(con, seed):
    chance = random.Random(seed)
    objects = random_shapes(chance, 60)
    layers = {"lakes": random_shapes(chance, 12), "roads": random_shapes(chance, seed % 4)}
    store(con, "objects", objects, "geom::GEOMETRY")
    store(con, "lakes", layers["lakes"], "ST_AsWKB(geom::GEOMETRY)")
    store(con, "roads", layers["roads"])
    reach = chance.choice([0, 1, 2.5])
    call = f"'objects', 'id', 'geom', ['lakes', 'roads'], distance := {reach}"
    return call, objects, naive.facts(objects, layers, reach)


def nearest_of(facts):
    nearest = {}
    for key, layer, _, relation, distance in sorted(facts, key=lambda fact: -fact[4]):
        nearest[key, layer, relation] = distance
    return [(*key, distance) for key, distance in nearest.items()]


@pytest.mark.parametrize("seed", range(8))
def test_predicates_equal_every_test_on_every_pair(con, seed):
    call, _, facts = random_map(con, seed)
    expected = [(*key, distance) for key, distance in facts.items()]
    assert_same(rows(con, f"FROM dmsql.spatial_predicates({call}, layer_id := 'id')"), expected)
    assert_same(rows(con, f"FROM dmsql.spatial_predicates({call})"), nearest_of(expected))


@pytest.mark.parametrize("seed", range(8))
def test_rules_equal_the_exhaustive_ones(con, seed):
    call, objects, facts = random_map(con, seed)
    con.execute(
        "CREATE OR REPLACE TABLE objects AS SELECT *, nullif(id::INT % 3, 2) AS k FROM objects"
    )
    baskets = {key: {f"k={int(key) % 3}"} - {"k=2"} for key in objects}
    for key, layer, _, relation in facts:
        baskets[key].add(f"{relation}({layer})")
    expected = list(naive.rules(baskets.values(), 1 + seed, 0.2))
    assert expected
    query = f"""SELECT {MEASURES} FROM dmsql.spatial_rules({call}, attributes := 'k',
        min_count := {1 + seed}, min_confidence := 0.2, consequent := ?)"""
    assert_same(rows(con, query, [None]), expected)
    for consequent, text in [("K", "k="), ("k=1", "k=1"), ("lakes", "(lakes)")]:
        assert_same(rows(con, query, [consequent]), [r for r in expected if text in r[1][0]])


def test_two_steps_save_exact_tests_on_natural_earth(earth, monkeypatch):
    def shapes(table):
        found = rows(earth, f"SELECT id, geom FROM {table}")
        return {
            key: shapely.make_valid(shapely.from_wkb(own), method="structure") for key, own in found
        }

    layers = {"country": shapes("countries"), "river": shapes("rivers")}
    baskets = {
        key: {f"large={str(large).lower()}", f"kind={kind}"}
        for key, large, kind in rows(earth, "SELECT id, large, kind FROM cities")
    }
    for key, layer, _, relation in naive.facts(shapes("cities"), layers, 1):
        baskets[key].add(f"{relation}({layer})")

    tests = Counter()

    def counted(name, test):
        def run(first, second):
            tests[name] += len(first)
            return test(first, second)

        return run

    def nearest_counted(search):
        def run(self, shapes):
            tests["nearest"] += int(shapely.is_geometry(shapes).sum())
            return search(self, shapes)

        return run

    for name in naive.IMPLIED:
        monkeypatch.setattr(shapely, name, counted(name, getattr(shapely, name)))
    monkeypatch.setattr(Relations, "_nearest", nearest_counted(Relations._nearest))
    layers = "{country: 'countries', river: 'rivers'}"
    call = f"'cities', 'id', 'geom', {layers}, distance := 1, repair := true"
    counts = []
    for least in (1, 125, 400):
        tests.clear()
        query = f"spatial_rules({call}, attributes := ['large', 'kind'], min_count := {least})"
        found = rows(earth, f"SELECT {MEASURES} FROM dmsql.{query}")
        assert len(found) > 3
        assert_same(found, list(naive.rules(baskets.values(), least, 0.5)))
        counts.append(tests.total())
    # The figures in docs/spatial.md. Testing every pair would take 1249 * (177 + 13) * 5.
    assert counts == [5042, 5042, 4569]


def test_sudan_is_named_until_it_is_repaired(earth):
    call = "dmsql.spatial_predicates('countries', 'name', 'geom', 'rivers', layer_id := 'name'"
    refused(earth, f"FROM {call})", "id 'Sudan' is not valid: Self-intersection.*repair := true")
    found = rows(earth, f"SELECT id FROM {call}, repair := true) WHERE layer_id = 'Nile'")
    assert {("Egypt",), ("Sudan",), ("Uganda",)} <= set(found)


@pytest.mark.parametrize("reach", [300, 2500, 25000])
def test_points_on_the_globe_are_at_their_haversine_distance(con, reach):
    chance = random.Random(reach)

    def places():
        around = [(179, 0), (-179, 3), (0, 87), (170, 87), (40, -60), (10, 50)] * 6
        moved = [(x + chance.uniform(-1, 1), y + chance.uniform(-3, 3)) for x, y in around]
        return {str(number): place for number, place in enumerate(moved)}

    ships, ports = places(), places()
    for table, own in (("ships", ships), ("ports", ports)):
        store(con, table, {key: shapely.Point(place) for key, place in own.items()})
    expected = [
        (ship, "ports", port, "close_to", distance)
        for ship in ships
        for port in ports
        if (distance := naive.haversine(ships[ship], ports[port])) <= reach
    ]
    call = f"dmsql.spatial_predicates('ships', 'id', 'geom', 'ports', {reach}, geographic := true"
    assert_same(rows(con, f"FROM {call}, layer_id := 'id')"), expected)
    assert_same(rows(con, f"FROM {call})"), nearest_of(expected))


def test_shapes_on_the_globe_are_as_far_apart_as_their_nearest_points(con):
    chance = random.Random(5)
    north = {
        key: shapely.transform(shape, lambda points: points * [0.5, 0.25] + [100, 70])
        for key, shape in random_shapes(chance, 12).items()
        if shape
    }
    store(con, "north", north)
    call = "'north', 'id', 'geom', 'north', 1e4, true, 'close_to', layer_id := 'id'"
    found = rows(con, f"SELECT id, layer_id, distance FROM dmsql.spatial_predicates({call})")
    assert len(found) == len(north) ** 2

    def samples(shape):
        longitude, latitude = np.radians(shapely.get_coordinates(shape.segmentize(0.02))).T
        across = np.cos(latitude)
        return np.c_[across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]

    for a, b, distance in found:
        sampled = 6371.0088 * np.arccos(min((samples(north[a]) @ samples(north[b]).T).max(), 1))
        if north[a].intersects(north[b]):
            assert distance == 0
        else:
            assert sampled - 0.1 < distance < sampled + 0.003


@pytest.mark.parametrize(
    ("objects", "features", "options", "message"),
    [
        (f"'{BOWTIE}'", "NULL", "", "geometry of id 'a' is not valid: Self-intersection"),
        ("NULL", f"'{BOWTIE}'", "", "geometry in row 1 of 'features' is not valid"),
        ("'POINT (1 nan)'", "NULL", ", repair := true", "id 'a' is not valid: Invalid Coordinate"),
        ("'PONT (1 2)'", "NULL", "", "id 'a' can't be read: .*PONT"),
        ("'POLYGON ((0 0, 1 0, 1 1))'", "NULL", "", "id 'a' can't be read: .*closed"),
        ("'\\x01\\x02'::BLOB", "NULL", "", "id 'a' can't be read"),
        ("7", "NULL", "", "id 'a' must be a GEOMETRY, WKB or WKT; got 7"),
        ("'POINT (40 116)'", "NULL", ", geographic := true", "longitude and then latitude"),
        ("NULL", "NULL", ", relations := 'close_to'", "'close_to' needs distance"),
        ("NULL", "NULL", ", layer_geometry := 'shape'", "layers := 'features'"),
    ],
)
def test_refusals(con, objects, features, options, message):
    query = f"""
        WITH objects AS (SELECT 'a' AS id, {objects} AS g), features AS (SELECT {features} AS g)
        FROM dmsql.spatial_predicates('objects', 'id', 'g', 'features'{options})"""
    refused(con, query, message)


def test_a_misspelt_consequent_is_refused(con):
    call, _, _ = random_map(con, 0)
    query = f"FROM dmsql.spatial_rules({call}, min_count := 1, consequent := 'lake')"
    refused(con, query, "consequent 'lake' is no attribute, layer or item")


def test_layers_from_files_must_share_a_reference_system(con, tmp_path):
    pyogrio = pytest.importorskip("pyogrio")
    square = con.sql("SELECT 1 AS id, ST_AsWKB('POLYGON ((0 0, 0 1, 1 1, 0 0))'::GEOMETRY) AS g")
    for name, crs in [("a.shp", 4326), ("b.tab", 4326), ("c.geojson", 4326), ("d.shp", 32618)]:
        options = {"geometry_name": "g", "geometry_type": "Polygon", "crs": f"EPSG:{crs}"}
        pyogrio.write_arrow(square.to_arrow_table(), tmp_path / name, **options)
        con.register(name[0], pyogrio.read_arrow(tmp_path / name)[1])
    con.execute("CREATE VIEW e AS SELECT ST_AsWKB(wkb_geometry) AS wkb_geometry FROM d")
    call = "FROM dmsql.spatial_predicates('a', 'id', 'wkb_geometry', {}, relations := 'within')"
    assert len(rows(con, call.format(["b", "c", "e"]))) == 3
    refused(con, call.format(["b", "d"]), "has coordinates in EPSG:4326, and 'd' in EPSG:32618")
