import contextlib
import csv
import gzip
import io

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmsql_udfs.errors import InputError
from dmsql_udfs.patterns.basket_file import Format, read_baskets
from dmsql_udfs.runtime.arrow import to_arrow
from dmsql_udfs.runtime.job import Job
from tests.support import refused, rows

CLEAN = [(1, "whole milk"), (1, "café"), (2, "tea"), (3, "tea"), (3, "jam")]


@pytest.fixture
def read(tmp_path):
    def query(content, options="", name="baskets.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return f"FROM dmsql.read_baskets('{tmp_path / name}'{options})"

    return query


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("whole milk,café\ntea\ntea,jam\n", ""),
        ("\ufeffwhole milk,café\r\ntea\r\ntea,jam", ""),
        ("whole\u00a0milk,café\ntea\ntea,jam\n", ""),
        ("whole milk,café\rtea\rtea,jam\r", ""),
        ("\n whole milk ,\tcafé\u00a0,,\n,,,\n  \ntea,,,\ntea,,jam,\n\n", ""),
        ('"whole milk", "café"\n"tea",""\n"tea","jam"\n', ""),
        ("whole milk;café\ntea;\ntea;jam\n", ", ';'"),
        ("whole milk;café\ntea\ntea;jam\n", ""),
        ("whole milk\tcafé\ntea\ntea\tjam\n", ""),
        ("whole milk\tcafé\ntea\ntea\tjam\n", r", '\t'"),
        ('"whole milk"  café \n tea\ntea\tjam\n', ", ' '"),
        ("sep=;\r\nwhole milk;café\r\ntea\r\ntea;jam\r\n", ""),
        ("Sales\nitem 1,item 2\nwhole milk,café\ntea\ntea,jam\n", ", skip := 2"),
        ("whole milk,café\ntea\ntea,jam\n".encode("cp1252"), ", encoding := 'windows-1252'"),
        ("whole milk,café\ntea\ntea,jam\n".encode("utf-16"), ", encoding := 'UTF-16'"),
    ],
)
def test_files_as_people_save_them(con, read, content, options):
    assert rows(con, read(content, options)) == CLEAN


def test_items_stay_as_written(con, read):
    found = rows(con, read('007,NULL,"nuts, salted",5" nails,"a ""b"""\n'))
    assert [item for _, item in found] == ["007", "NULL", "nuts, salted", '5" nails', 'a "b"']


def test_compressed_and_several_files(con, read, tmp_path):
    read(gzip.compress(b"tea,jam\n"), name="part2.csv.gz")
    read("whole milk,café\ntea", name="part1.csv")
    assert rows(con, f"FROM dmsql.read_baskets('{tmp_path}/part*')") == CLEAN


def test_an_empty_file_has_no_baskets(con, read):
    assert rows(con, read("")) == rows(con, read("\n,\n")) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\nc\nd;e,f;g\n", "one item would be 'a;b'; give separator := ';'"),
        ("Item 1,Item 2\n" + "tea,jam\n" * 30, "a title or header, 'Item 1'; .*skip := 1"),
        ("# Exported today\ntea\n", "a title or header"),
        ("a\tb\nc\n", r"give separator := '\\t'"),
        ("1 2 3 \n4\n", "give separator := ' '"),
        ('a,b\nc,"d\ne,f\n', "line 2 of .* check its quotes"),
        ("café,tea\n".encode("cp1252"), "is not utf-8 text; .*encoding := 'cp1252'"),
        ("tea,jam\n".encode("utf-16-le"), "is not utf-8 text; .*utf-16"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(con, read, content, message):
    refused(con, read(content), message)


def test_a_given_separator_or_skip_is_trusted(con, read):
    assert rows(con, read("# 1\n", ", skip := 0")) == [(1, "# 1")]
    assert rows(con, read("a;b\n", ", ','")) == [(1, "a;b")]


def test_a_truncated_or_missing_file_is_refused(con, read, tmp_path):
    refused(con, read(gzip.compress(b"tea,jam\n" * 99)[:-12], name="a.gz"), "can't be decompressed")
    refused(con, f"FROM dmsql.read_baskets('{tmp_path}/none.csv')", "none.csv")


def test_duckdb_decides_what_may_be_read(con, read):
    query = read("tea\n")
    con.execute("SET enable_external_access = false")
    refused(con, query, "disabled by configuration")


def parsed(content, format, name="baskets.csv"):
    return to_arrow(read_baskets(name, pa.py_buffer(content), format, Job())).to_pylist()


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.text('aé,;" \n', max_size=5), max_size=4)), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_comes_back(baskets, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(baskets)
    expected = ([item.strip() for item in basket if item.strip()] for basket in baskets)
    found = parsed(file.getvalue().encode(), Format(separator, "utf-8", 0))
    assert found == [basket for basket in expected if basket]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.binary(max_size=30) | st.text('a1,;"# \t\r\n\0').map(str.encode),
    st.sampled_from([b"", b"sep=", b"\xff\xfe", b"\x1f\x8b"]),
    st.builds(
        Format,
        st.sampled_from([None, " "]),
        st.sampled_from(["utf-8", "utf-16", "cp1252"]),
        st.sampled_from([None, 1]),
    ),
    st.sampled_from(["a.csv", "a.csv", "a.gz", "a.zst", "a.bz2"]),
)
def test_any_bytes_give_baskets_or_a_refusal(content, start, format, name):
    with contextlib.suppress(InputError):
        assert all(basket and all(basket) for basket in parsed(start + content, format, name))
