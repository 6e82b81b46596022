import pytest

from tests.support import refused, rows


def page(con, html, columns, url="https://Example.org/a/b.html"):
    query = f"""WITH crawl AS (SELECT ? AS url, ? AS html)
        SELECT {columns} FROM dmsql.web_pages('crawl', 'url', 'html')"""
    return rows(con, query, [url, html])[0]


def test_host_title_language_and_body(con):
    html = """<html lang=en_GB><title> Owls &amp;\n mice</title><style>p {}</style>
        <h1><b>O</b>wls</h1><ul><li>one<li>two</ul>three<br>four<table><td>5<td>6</table>
        <script>document.write('<p>no')</script><!-- no --><noscript><p>no</noscript>
        <svg><title>no</title></svg><template>no</template>&lt;end&gt;"""
    assert page(con, html, "host, title, language, body") == (
        "example.org",
        "Owls & mice",
        "en-gb",
        "Owls one two three four 5 6 <end>",
    )


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<a href='../c?x=1&amp;y#z'>To <i>c</i>", [("https://example.org/c?x=1&y", "To c")]),
        ("<a href=' //B.org:443 '><img alt=Logo></a>", [("https://b.org/", "Logo")]),
        ("<base href=/d/><a href=e>e</a>", [("https://example.org/d/e", "e")]),
        ("<map><area href=http://[::1]:81/ alt=map></map>", [("http://[::1]:81/", "map")]),
        ("<a href=mailto:x@y.z>m</a><a href=javascript:go()>j</a><a name=n>n</a>", []),
        ("<a href=http://[bad>b</a><a href=http://c:port/>c</a>", []),
    ],
)
def test_links(con, html, expected):
    assert [tuple(link.values()) for link in page(con, html, "links")[0]] == expected


def test_missing_parts(con):
    everything = "host, title, language, body, links"
    assert page(con, None, everything) == ("example.org", None, None, None, None)
    assert page(con, "", everything, url="http://[") == (None, None, None, "", [])
    assert page(con, "<a href=x>x</a>", everything, url=None) == (None, None, None, "x", [])


@pytest.mark.parametrize(
    "content",
    [
        "<p>Привет".encode(),
        "<p>Привет".encode("utf-16"),
        "<meta charset=windows-1251><p>Привет".encode("cp1251"),
    ],
)
def test_a_blob_is_read_in_its_declared_encoding(con, content):
    assert page(con, content, "body") == ("Привет",)


def test_other_types_are_refused(con):
    con.execute("CREATE TABLE crawl AS SELECT 'x' AS url, 5 AS html")
    refused(
        con, "FROM dmsql.web_pages('crawl', 'url', 'html')", "must hold text or a BLOB; got '5'"
    )
