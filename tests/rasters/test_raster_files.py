"""Reading and writing raster files."""

import os

import duckdb
import numpy as np
import pytest

import dmsql
from tests.support import assert_same, data_file, refused, rows

TINY = [(0, 0, 254, 37), (1, 0, 127, 240), (0, 1, 14, 200), (1, 1, 193, 19)]
RAW = ["bsq", "bil", "bip", "bit_sequential"]
UTM = {"crs": "EPSG:32618", "transform": (30.0, 0.0, 500000.0, 0.0, -30.0, 4000000.0)}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rasterio():
    return pytest.importorskip("rasterio")


@pytest.fixture
def tiny(con):
    return con.sql(f"FROM (VALUES {', '.join(map(str, TINY))}) t(x, y, one, two)")


@pytest.mark.parametrize(
    ("layout", "content"),
    [
        ("bsq", [254, 127, 14, 193, 37, 240, 200, 19]),
        ("bil", [254, 127, 37, 240, 14, 193, 200, 19]),
        ("bip", [254, 37, 127, 240, 14, 200, 193, 19]),
    ],
)
def test_the_known_bytes(con, tiny, tmp_path, layout, content):
    assert dmsql.write_raster(tiny, "t", layout)[:4] == (2, 2, 2, "uint8")
    assert list((tmp_path / "t").read_bytes()) == content
    assert rows(con, f"FROM dmsql.read_raster('t', '{layout}', 2, 2, 2)") == TINY


def test_the_known_bit_files(con, tiny, tmp_path):
    dmsql.write_raster(tiny, "t", "bit_sequential")
    files = [(tmp_path / "t" / f"band_1_bit_{bit}.bin").read_bytes() for bit in range(1, 9)]
    assert " ".join(f"{byte >> 4:04b}" for (byte,) in files) == (
        "1001 1101 1100 1100 1110 1110 1110 0101"
    )
    assert rows(con, "FROM dmsql.read_raster('t', 'bit_sequential', 2, 2, 2)") == TINY


@pytest.mark.parametrize("layout", [*RAW, "geotiff", "envi"])
@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        ("v % 250", "uint8"),
        ("v % 9000 - 4000", "int16"),
        ("v * 99999999999", "int64"),
        ("v / 4", "float32"),
        ("v / 3", "float64"),
    ],
)
def test_round_trip_with_gaps(con, layout, value, dtype):
    if layout not in RAW:
        pytest.importorskip("rasterio")
    con.execute(f"""
        CREATE TABLE t AS
        SELECT x, y, list_transform(
            [(hash(x, y, band) % 100000)::BIGINT for band in range(4)],
            lambda v: CASE WHEN v % 11 > 0 THEN {value} END) AS bands
        FROM range(37) a(x), range(21) b(y)""")
    nodata = 255.0 if layout in RAW and dtype == "uint8" else -9999 if layout in RAW else None
    cells = con.sql("FROM t WHERE x <> 5 ORDER BY hash(x, y)")
    assert dmsql.write_raster(cells, "r[1].dat", layout, nodata=nodata).dtype == dtype
    con.execute("UPDATE t SET bands = [NULL, NULL, NULL, NULL] WHERE x = 5")
    found = rows(
        con, "FROM dmsql.read_raster('r[1].dat', ?, 37, 21, 4, ?, ?)", [layout, dtype, nodata]
    )
    assert found == [(x, y, *bands) for x, y, bands in rows(con, "FROM t ORDER BY y, x")]
    assert not [name for name in os.listdir() if not name.startswith("r[1].")]


def test_a_large_image_keeps_its_order_across_batches(con):
    values = np.random.default_rng(0).integers(0, 60000, (1100, 1001)).astype(">u2")
    values.tofile("big")
    query = "FROM dmsql.read_raster('big', 'bsq', 1001, 1100, 1, 'uint16', byte_order := 'big')"
    found = con.sql(query).fetchnumpy()
    assert (found["band_1"] == values.ravel()).all()
    assert (found["y"] * 1001 + found["x"] == np.arange(values.size)).all()


@pytest.mark.parametrize("name", ["scene.tif", "scene.img"])
def test_map_coordinates_survive_a_round_trip(con, tiny, rasterio, name):
    dmsql.write_raster(tiny, name, **UTM)
    placed = con.sql(f"FROM dmsql.read_raster('{name}', coordinates := true)")
    assert placed.fetchall()[1] == (1, 0, 500045.0, 3999985.0, [127, 240])
    dmsql.write_raster(placed, name, crs=UTM["crs"])
    with rasterio.open(name) as dataset:
        assert dataset.crs == UTM["crs"]
        assert tuple(dataset.transform)[:6] == pytest.approx(UTM["transform"])
        assert dataset.read(2).tolist() == [[37, 240], [200, 19]]


def test_a_fourth_band_is_not_transparency(con, rasterio):
    dmsql.write_raster(con.sql("SELECT 0 AS x, 0 AS y, [1, 2, 3, 0] AS bands"), "four.tif")
    assert rows(con, "FROM dmsql.read_raster('four.tif')") == [(0, 0, [1, 2, 3, 0])]


def test_no_data_gets_a_value_that_no_cell_has(con, rasterio):
    cells = con.sql("SELECT x, 0 AS y, nullif(x, 256) AS v FROM range(257) t(x)")
    assert dmsql.write_raster(cells, "full.tif").dtype == "int16"
    assert rows(con, "FROM dmsql.read_raster('full.tif', bands := 1)") == cells.fetchall()


def test_an_internal_mask_is_no_data(con, tiny, rasterio):
    dmsql.write_raster(tiny, "masked.tif", **UTM)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open("masked.tif", "r+") as dataset:
        dataset.write_mask(np.array([[True, False], [True, True]]))
    assert rows(con, "FROM dmsql.read_raster('masked.tif')")[1] == (1, 0, [None, None])


def test_published_band_means(con, rasterio):
    query = "SELECT avg(COLUMNS('band')) FROM dmsql.read_raster(?, bands := 3)"
    found = rows(con, query, [data_file("raster/RGB.byte.tif")])
    assert_same(found, [(44.434479, 66.022035, 71.393162)], tolerance=2e-8)


@pytest.mark.parametrize("name", ["can_tmr.img", "L7_ETMs.tif"])
def test_real_files_read_as_rasterio_reads_them(con, rasterio, name, recwarn):
    path = data_file(f"raster/{name}")
    found = con.execute("FROM dmsql.read_raster(?, bands := 6)", [path]).fetchnumpy()
    assert not recwarn.list
    with rasterio.open(path) as dataset:
        for number, band in enumerate(dataset.read(), 1):
            assert (found[f"band_{number}"] == band.ravel()).all()


def test_a_wrong_size_gives_both_numbers(con, tiny):
    dmsql.write_raster(tiny, "t", "bsq")
    refused(con, "FROM dmsql.read_raster('t', 'bsq', 3, 2, 2)", "has 8 bytes.* give 12")
    refused(con, "FROM dmsql.read_raster('t', 'bsq', 2, 2)", "has 8 bytes.* give 4")
    refused(con, "FROM dmsql.read_raster('t', 'bsq', 2e9, 2e9, 9)", "has 8 bytes")
    dmsql.write_raster(tiny, "bits", "bit_sequential")
    refused(con, "FROM dmsql.read_raster('bits', 'bit_sequential', 9, 2, 2)", "1 bytes.* take 3")
    refused(con, "FROM dmsql.read_raster('bits', 'bit_sequential', 2, 2)", "16 bit files.* take 8")


@pytest.mark.parametrize("size", [3, 9])
def test_an_envi_file_must_match_its_header(con, tiny, rasterio, tmp_path, size):
    dmsql.write_raster(tiny, "t.img")
    (tmp_path / "t.img").write_bytes(bytes(size))
    refused(con, "FROM dmsql.read_raster('t.img')", f"has {size} bytes, but its header gives 8")


def test_an_envi_header_as_other_programs_write_it(con, rasterio, tmp_path):
    (tmp_path / "t.dat").write_bytes(b"skip" + np.array([1, -2, 3, -9], ">i2").tobytes())
    (tmp_path / "t.dat.hdr").write_bytes(
        b"ENVI\r\ndescription = {caf\xe9}\r\nSamples = 2\r\nlines   = 1\r\nbands = 2\r\n"
        b"header offset = 4\r\ndata type = 2\r\ninterleave = BIP\r\nbyte order = 1\r\n"
        b"data\xc2\xa0ignore value =\xc2\xa0-9\r\n"
    )
    assert rows(con, "FROM dmsql.read_raster('t.dat')") == [(0, 0, [1, -2]), (1, 0, [3, None])]


def test_unreadable_files_are_explained(con, tiny, rasterio, tmp_path):
    dmsql.write_raster(tiny, "t.tif")
    dmsql.write_raster(con.sql("SELECT 0 AS x, 0 AS y, 0.5 AS v"), "float.tif")
    (tmp_path / "cut.tif").write_bytes((tmp_path / "t.tif").read_bytes()[:-6])
    (tmp_path / "empty.tif").touch()
    (tmp_path / "plain").write_text("no raster")
    for arguments, message in [
        ("'nowhere.tif'", "there is no file 'nowhere.tif'"),
        ("'*.tif'", "there is no file"),
        ("'empty.tif'", "the file is empty"),
        ("'cut.tif'", "can't be read as geotiff"),
        ("'plain'", "no ENVI header 'plain.hdr'.*give layout"),
        ("'plain.hdr'", "name the data file"),
        ("'plain', 'bil'", "needs width and height"),
        ("'plain', 'bit_sequential', 1, 1", "no folder with files"),
        ("'t.tif', bands := 3", "bands is 3, but the file's header gives 2"),
        ("'t.tif', coordinates := true", "has no map coordinates"),
        ("'t.tif', dtype := 'int8'", "holds uint8 values"),
        ("'float.tif'", "pass dtype := 'float32'"),
    ]:
        refused(con, f"FROM dmsql.read_raster({arguments})", f"read_raster: .*{message}")


def test_a_file_cannot_lead_to_another(con, tiny, rasterio, tmp_path):
    dmsql.write_raster(tiny, "other.tif", **UTM)
    (tmp_path / "virtual.tif").write_text(f"""
        <VRTDataset rasterXSize="2" rasterYSize="2"><VRTRasterBand dataType="Byte" band="1">
        <SimpleSource><SourceFilename>{tmp_path / "other.tif"}</SourceFilename></SimpleSource>
        </VRTRasterBand></VRTDataset>""")
    refused(con, "FROM dmsql.read_raster('virtual.tif')", "can't be read as geotiff")
    dmsql.write_raster(tiny, "linked.tif", **UTM)
    with rasterio.open("linked.tif", "r+") as dataset:
        dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(tmp_path / "other.tif"))
    refused(con, "FROM dmsql.read_raster('linked.tif')", "refers to another")


def test_reading_obeys_the_access_settings(con, tiny, tmp_path):
    (tmp_path / "open").mkdir()
    for path in ("open/t", "closed"):
        dmsql.write_raster(tiny, path, "bsq")
    con.execute(
        f"SET allowed_directories = ['{tmp_path}/open']; SET enable_external_access = false"
    )
    assert rows(con, f"FROM dmsql.read_raster('{tmp_path}/open/t', 'bsq', 2, 2, 2)") == TINY
    refused(con, f"FROM dmsql.read_raster('{tmp_path}/closed', 'bsq', 2, 2, 2)", "Permission")


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("SELECT 0 AS x, 1 AS v", {}, "needs integer columns x and y"),
        ("SELECT 0 AS x, 0 AS y, 'a' AS v", {}, 'band "v" must hold numbers'),
        ("SELECT 0 AS x, 0 AS y, 1 AS v LIMIT 0", {}, "no cells"),
        ("SELECT -1 AS x, 0 AS y, 1 AS v", {}, "count cells from 0"),
        ("SELECT NULL::INT AS x, 0 AS y, 1 AS v", {}, "column x holds NULL"),
        ("SELECT 500000 AS x, 4000000 AS y, 1 AS v", {}, "more than 2147483648 values"),
        ("SELECT 0 AS x, 0 AS y, v FROM range(2) t(v)", {}, "two rows have x = 0 and y = 0"),
        ("SELECT x, 0 AS y, range(x + 1) AS v FROM range(2) t(x)", {}, "1 bands, and another 2"),
        ("SELECT 1 AS x, 0 AS y, 1 AS v", {}, "pass nodata"),
        ("SELECT 1 AS x, 0 AS y, 1 AS v", {"nodata": 1}, "so is a value"),
        ("SELECT 0 AS x, 0 AS y, 256 AS v", {"dtype": "uint8"}, "uint8 can't hold"),
        ("SELECT 0 AS x, 0 AS y, -1 AS v", {"dtype": "uint64"}, "uint64 can't hold"),
        ("SELECT 0 AS x, 0 AS y, 1.5 AS v", {"dtype": "int16"}, "int16 can't hold"),
        ("SELECT 0 AS x, 0 AS y, 1 AS v", {"dtype": "byte"}, "dtype must be one of"),
        ("SELECT 0 AS x, 0 AS y, 1 AS v", UTM, "no header to keep crs"),
    ],
)
def test_a_refused_write_leaves_the_old_file(con, tmp_path, query, options, message):
    (tmp_path / "t").write_text("old")
    with pytest.raises(duckdb.InvalidInputException, match=f"write_raster: .*{message}"):
        dmsql.write_raster(con.sql(query), "t", "bsq", **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_write_that_fails_halfway_leaves_the_old_folder(con, tiny, tmp_path, monkeypatch):
    dmsql.write_raster(tiny, "t", "bit_sequential")

    def fail_later(values):
        yield "band_1_bit_1.bin", np.zeros(1, np.uint8)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("dmsql_udfs.rasters.raw_files.encode_bit_files", fail_later)
    with pytest.raises(duckdb.IOException, match="can't write 't': No space left"):
        dmsql.write_raster(tiny, "t", "bit_sequential")
    assert os.listdir() == ["t"]
    assert rows(con, "FROM dmsql.read_raster('t', 'bit_sequential', 2, 2, 2)") == TINY


def test_a_folder_of_other_files_is_never_replaced(tiny, tmp_path):
    (tmp_path / "t").mkdir()
    (tmp_path / "t" / "notes").touch()
    with pytest.raises(duckdb.InvalidInputException, match="holds other files"):
        dmsql.write_raster(tiny, "t", "bit_sequential")
    assert os.listdir("t") == ["notes"]
