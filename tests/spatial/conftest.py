import pytest

from tests.support import data_file

pytest.importorskip("shapely")


@pytest.fixture
def earth(con):
    """Natural Earth's `countries`, `cities` and `rivers`."""
    for table, name, fields in [
        (
            "countries",
            "ne_110m_admin_0_countries.json.gz",
            "p->>'NAME' AS name, p->>'CONTINENT' AS continent",
        ),
        (
            "cities",
            "ne_50m_populated_places_simple.json.gz",
            "p->>'name' AS name, (p->>'pop_max')::INTEGER > 1e6 AS large, p->>'featurecla' AS kind",
        ),
        ("rivers", "ne_110m_rivers_lake_centerlines.json", "p->>'name' AS name"),
    ]:
        con.execute(
            f"""CREATE TABLE {table} AS
                SELECT row_number() OVER () AS id, {fields}, ST_GeomFromGeoJSON(geometry) AS geom
                FROM (SELECT unnest(features, recursive := true) FROM read_json(
                    ?, columns := {{features: 'STRUCT(geometry JSON, properties JSON)[]'}}
                )) f(geometry, p)""",
            [data_file(f"spatial/{name}")],
        )
    return con
