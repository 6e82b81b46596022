"""`web_pages`: the text and links in HTML."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column, Table
from dmsql.engine.result import BatchResult
from dmsql.engine.shapes import stream
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_LINKS = "STRUCT(url VARCHAR, anchor VARCHAR)[]"
_PAGE = BatchResult(
    host="VARCHAR", title="VARCHAR", language="VARCHAR", body="VARCHAR", links=_LINKS
)


@table_function(
    parameters=[
        p.SOURCE,
        p.column("url", "The page's address, against which its links are resolved."),
        p.column("html", "The page: text, or a BLOB in UTF-8 or the encoding that it declares."),
        p.PREFIX,
    ],
    output=[
        Output("host", "VARCHAR", "The host name in `url`, in lower case."),
        Output("title", "VARCHAR", "The page's title."),
        Output("language", "VARCHAR", "The language that it declares, such as 'en-gb'."),
        Output("body", "VARCHAR", "Its text, without scripts and styles."),
        Output("links", _LINKS, "Its http and https links: absolute URL and anchor text."),
    ],
    example=Example(
        {
            "crawl": """
                SELECT 'https://example.org/birds/owl' AS url, '<html lang=en><title>Owls</title>'
                    || '<p>They hunt <a href=../mice>mice</a>.' AS html"""
        },
        {"source": "crawl", "url": "url", "html": "html"},
    ),
    citation="WHATWG, HTML Living Standard, section 13.2: Parsing HTML documents.",
    keeps_rows=True,
)
def web_pages(call: Call, source: Table, url: Column, html: Column) -> str:
    """Read the title, text and links of pages that you already have. It fetches nothing.

    Broken HTML is mended as a browser mends it. Links lose their fragments, and follow `<base>`.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.links.pages import Page, host_of, read_page
        from dmsql_udfs.runtime.arrays import Ragged, offsets_of
        from dmsql_udfs.runtime.arrow import to_arrow

        urls, contents = rows.column("url").to_pylist(), rows.column("html")

        def read(row: int) -> Page:
            content = contents[row].as_py()
            if not isinstance(content, str | bytes | None):
                raise InputError(
                    f"column {html} must hold text or a BLOB; got {p.shown(str(content))}"
                )
            return read_page(urls[row], content)

        pages = rows.job.map(read, range(len(urls)))
        found = [link for page in pages for link in page.links or ()]
        fields = {"url": [link[0] for link in found], "anchor": [link[1] for link in found]}
        links = Ragged(fields, offsets_of([len(page.links or ()) for page in pages]))
        return rows.added(
            host=[host_of(each) for each in urls],
            title=[page.title for page in pages],
            language=[page.language for page in pages],
            body=[page.body for page in pages],
            links=to_arrow(links, np.array([page.links is not None for page in pages])),
        )

    pages = Input(source, {"url": f"{url}::VARCHAR", "html": html})
    return stream(call, pages, lambda sides: kernel, _PAGE)
