"""P-tree counts and cubes beside DuckDB's own scans of the same cells."""

import numpy as np

from benchmarks.harness import Race, Skip, benchmark, computed, data_file

SIDE = 5000
SCENE = "25M cells, 3 bands: a Landsat scene (L7_ETMs.tif), mirrored to 5,000 x 5,000"


def load_scene(con):
    """Make the table `scene`, with a byte for each band, and its `trees`."""
    try:
        import rasterio
    except ImportError:
        raise Skip("rasterio is not installed") from None
    with rasterio.open(data_file("raster/L7_ETMs.tif")) as dataset:
        small = dataset.read([2, 3, 4])
    margins = [(0, 0), *((0, SIDE - side) for side in small.shape[1:])]
    green, red, nir = np.pad(small, margins, "symmetric").reshape(3, -1)
    y, x = np.divmod(np.arange(SIDE**2, dtype=np.int32), SIDE)
    con.register("cells", {"x": x, "y": y, "green": green, "red": red, "nir": nir})
    con.execute("CREATE TABLE scene AS FROM cells")
    con.unregister("cells")
    con.execute("CREATE TABLE trees AS FROM dmsql.ptree_build('scene', '*', 'x', 'y')")


def same_rows(ours, peer):
    assert [column.to_pylist() for column in ours] == [column.to_pylist() for column in peer]


@benchmark("ptree_count", job="`ptree_count`", input=SCENE, peer="`count(*) … WHERE`", target=10)
def ptree_count(con):
    load_scene(con)
    # Thresholds in the thick of each band, and no multiples of two, so that every bit is needed.
    predicate = "nir >= 61 AND red < 75 AND green BETWEEN 45 AND 90"
    return Race(
        computed(con, f"SELECT count FROM dmsql.ptree_count('trees', '{predicate}')"),
        computed(con, f"SELECT count(*) FROM scene WHERE {predicate}"),
        same_rows,
    )


@benchmark(
    "ptree_count_list",
    job="`ptree_count`",
    input=f"{SCENE}; 20 predicates in one call",
    peer="one scan with 20 `count(*) FILTER`",
    target=10,
)
def ptree_count_list(con):
    load_scene(con)
    predicates = [
        f"nir >= {n + 1} AND red < {n + 15} AND green BETWEEN {n - 15} AND {n + 30}"
        for n in range(40, 80, 2)
    ]
    counts = ", ".join(f"count(*) FILTER ({each})" for each in predicates)
    return Race(
        computed(con, f"SELECT count FROM dmsql.ptree_count('trees', {predicates})"),
        computed(con, f"SELECT unnest([{counts}]) FROM scene"),
        same_rows,
    )


@benchmark(
    "ptree_cube", job="`ptree_cube`", input=f"{SCENE}; 2 bits a band", peer="`GROUP BY`", target=5
)
def ptree_cube(con):
    load_scene(con)
    cube = "dmsql.ptree_cube('trees', ['green', 'red', 'nir'], bits := 2)"
    return Race(
        computed(con, f"SELECT green_low >> 6, red_low >> 6, nir_low >> 6, count FROM {cube}"),
        computed(
            con,
            "SELECT green >> 6, red >> 6, nir >> 6, count(*) FROM scene GROUP BY ALL ORDER BY ALL",
        ),
        same_rows,
    )
