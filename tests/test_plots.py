import datetime
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import dmsql
from dmsql.cli.main import main
from dmsql.engine import manual
from dmsql.functions import load_functions
from dmsql_udfs.errors import InputError
from tests.support import run_python

plot = pytest.importorskip("dmsql.plot")

AWKWARD = r"$\frac{ <b>&$"
TABLE = f"""
    SELECT i AS id, i AS a, hash(i) % 100 AS b, -2 * i AS c, hash(i) % 100 + i % 2 AS "{AWKWARD}",
           ['{AWKWARD}', 'plain'][i % 2 + 1] AS kind
    FROM range({{}}) t(i)""".replace("{ <", "{{ <")
GENERAL = ["scatter", "scatter_matrix", "parallel", "spider", "faces", "sticks", "pixels"]
GENERAL += ["histogram", "boxplot", "map"]
OF_FUNCTION = {
    "rules": "association_rules",
    "decomposition": "decompose",
    "dendrogram": "agglomerative",
    "process_map": "process_map",
    "ptree": "ptree_nodes",
}


def texts(figure):
    from matplotlib.text import Text

    figure.draw_without_rendering()
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def test_every_kind_is_tested():
    assert sorted([*GENERAL, *OF_FUNCTION]) == plot.__all__


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("kind", GENERAL)
def test_columns_are_chosen_and_labels_stay_text(con, kind, count, tmp_path):
    figure = getattr(plot, kind)(con.sql(TABLE.format(count)), title=AWKWARD)
    figure.savefig(tmp_path / "picture.svg")
    assert ET.parse(tmp_path / "picture.svg").find(".//{*}b") is None
    assert AWKWARD in texts(figure)
    assert "id" not in texts(figure)


@pytest.mark.parametrize(("kind", "name"), OF_FUNCTION.items())
def test_a_mining_result_is_drawn_as_it_comes(con, kind, name):
    function = load_functions()[name]
    for statement in manual.setup_sql(function.example):
        con.execute(statement)
    figure = getattr(plot, kind)(con.sql(manual.call_sql(function)))
    assert len(texts(figure)) > 4
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_and_dates(library):
    days = [datetime.date(2020, 1, 1), datetime.date(2024, 1, 1)]
    frame = pytest.importorskip(library).DataFrame({"Day": days, "v": [1, 2]})
    assert "2022" in texts(dmsql.plot.scatter(frame, x="day"))


def test_noise_is_grey_and_every_point_is_drawn(con):
    rows = con.sql("SELECT i AS x, i AS y, i % 3 - 1 AS cluster FROM range(300000) t(i)")
    figure = plot.scatter(rows)
    noise, *clusters = figure.axes[0].lines
    assert len(set(noise.get_color()[:3])) == 1
    assert (noise.get_xdata() % 3 == 0).all()
    assert [len(line.get_xdata()) for line in clusters] == [100000, 100000]
    assert "noise" in texts(figure)


def test_sampling_and_missing_rows_are_stated(con):
    rows = con.sql("SELECT nullif(i, 7) AS a, -i AS b FROM range(10001) t(i)")
    note = plot.parallel(rows).get_supxlabel()
    assert note == "Rows left out for missing values: 1. A random sample: 3,000 of 10,000 rows."


def test_correlated_axes_are_neighbours(con):
    axes = plot.parallel(con.sql(TABLE.format(200))).axes[0]
    names = [label.get_text() for label in axes.get_xticklabels()]
    assert {frozenset(names[:2]), frozenset(names[2:])} == {
        frozenset("ac"),
        frozenset(["b", AWKWARD]),
    }


@pytest.mark.parametrize("count", [1, 2, 17, 1000])
def test_each_row_has_a_pixel_of_its_own(con, count):
    image = plot.pixels(con.sql(f"FROM range({count})")).axes[0].images[-1].get_array()
    assert sorted(image.compressed()) == list(range(count))


def test_a_histogram_counts_each_row_once(con):
    bars = plot.histogram(con.sql(TABLE.format(500)), "b").axes[0].patches
    assert bars[-1].get_data().values.sum() == 500


def test_quadrants_are_shaded_by_their_share(con):
    nodes = """FROM (VALUES ('', 7, false), ('0', 4, true), ('1', 2, false), ('2', 1, false),
                    ('3', 0, true)) t(qid, count, pure)"""
    axes = plot.ptree(con.sql(nodes)).axes[0]
    places = {text.get_text(): text.get_position() for text in axes.texts}
    assert places == {"4": (0.25, 0.25), "2": (0.75, 0.25), "1": (0.25, 0.75), "0": (0.75, 0.75)}


def test_a_map_takes_every_kind_of_geometry(con):
    pytest.importorskip("shapely")
    shapes = """SELECT unnest(['POLYGON((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))', 'POINT EMPTY', NULL,
        'GEOMETRYCOLLECTION(MULTIPOINT(1 1,20 2),LINESTRING(0 0,3 3))'])::GEOMETRY AS g, 'x' AS n"""
    axes = plot.map(con.sql(shapes), label="n").axes[0]
    axes.figure.draw_without_rendering()
    assert [len(drawn.get_paths()) for drawn in axes.collections] == [1, 1]
    assert np.array_equal(axes.lines[0].get_xydata(), [[1, 1], [20, 2]])


@pytest.mark.parametrize(
    ("kind", "query", "options", "message"),
    [
        ("scatter", "FROM range(0)", {}, "no rows"),
        ("scatter", "FROM range(3)", {}, "needs 2 numeric columns; found 1"),
        ("scatter", "SELECT 1 AS a, 'x' AS b", {"y": "b"}, '"b" must hold numbers'),
        ("scatter", "SELECT 1 AS a, 2 AS b", {"color": "c"}, 'no column named "c"'),
        ("rules", "SELECT 1 AS a", {}, 'no column named "antecedent"'),
        ("faces", "SELECT 1 AS a", {"columns": ["a"] * 19}, "1 to 18 columns; got 19"),
    ],
)
def test_bad_input_is_named(con, kind, query, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        getattr(plot, kind)(con.sql(query), **options)


def test_the_command_writes_a_file_or_leaves_the_old_one(tmp_path):
    target = tmp_path / "picture.PNG"

    def run(*arguments):
        return CliRunner().invoke(main, ["plot", *arguments, "-o", str(target)])

    assert run("histogram", "FROM range(9)", "--bins", "3").exit_code == 0
    assert "needs 2 numeric" in run("scatter", "FROM range(9)").stderr
    assert "no use for --bins" in run("scatter", "FROM range(9)", "--bins", "3").stderr
    assert "KIND must be one of" in run("pie", "FROM range(9)").stderr
    assert Path(target).read_bytes().startswith(b"\x89PNG")


def test_without_matplotlib_the_error_gives_the_command():
    script = """
        import sys, dmsql
        sys.modules["matplotlib"] = None
        try:
            dmsql.plot
        except ValueError as error:
            print(error)"""
    assert 'pip install ".[plot]"' in run_python(script)
