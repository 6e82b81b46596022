"""The text and links of an HTML page, as a browser's parser (Lexbor) finds them."""

import re
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

_UNSEEN = ["script", "style", "template", "noscript", "iframe", "title"]
_BLOCKS = (
    "address, article, aside, blockquote, br, button, caption, center, dd, details, div, dl, dt, "
    "fieldset, figcaption, figure, footer, form, h1, h2, h3, h4, h5, h6, header, hr, img, legend, "
    "li, main, nav, ol, option, p, pre, section, summary, table, td, textarea, th, tr, ul"
)
_DEFAULT_PORTS = {"http": 80, "https": 443}
_LANGUAGE = re.compile(r"[a-z0-9-]+")


class Page(NamedTuple):
    """None stands for what the page doesn't have."""

    title: str | None = None
    language: str | None = None
    body: str | None = None
    links: list[tuple[str, str]] | None = None
    """Absolute URLs and their anchor texts, in page order."""


def read_page(url: str | None, html: str | bytes | None) -> Page:
    """Parse a page. Bytes are in the encoding that they declare, or else in UTF-8."""
    if html is None:
        return Page()
    tree = LexborHTMLParser(html, encoding=True, scripting=True)
    heading = tree.css_first("title:not(svg title)")
    title = _squeezed(heading.text()) if heading else None
    declared = _attribute(tree, "html[lang]", "lang") or _attribute(
        tree, 'meta[http-equiv="content-language" i]', "content"
    )
    language = _LANGUAGE.search(declared.lower().replace("_", "-"))
    base = _joined(url or "", _attribute(tree, "base[href]", "href"))
    tree.strip_tags(_UNSEEN)
    # Words in neighbouring blocks must stay apart, and "<b>W</b>ord" must not.
    for block in tree.css(_BLOCKS):
        block.insert_before(" ")
        block.insert_after(" ")
    links = [
        (target, _anchor(link))
        for link in tree.css("a[href], area[href]")
        if (target := _web_address(_joined(base, link.attributes["href"] or "")))
    ]
    body = _squeezed(tree.body.text()) if tree.body else ""
    return Page(title, language[0] if language else None, body, links)


def host_of(url: str | None) -> str | None:
    """The host name of a URL, in lower case."""
    try:
        return urlsplit((url or "").strip()).hostname
    except ValueError:
        return None


def _attribute(tree: Any, selector: str, name: str) -> str:
    element = tree.css_first(selector)
    return (element.attributes.get(name) or "") if element else ""


def _anchor(link: Any) -> str:
    alt = link.attributes.get("alt") or ""
    return _squeezed(link.text()) or _squeezed(alt or _attribute(link, "img[alt]", "alt"))


def _joined(base: str, reference: str) -> str:
    try:
        return urljoin(base.strip(), reference.strip())
    except ValueError:
        return ""


def _web_address(url: str) -> str | None:
    """An http or https URL without its fragment, user or default port, or else None."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
        return None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        host += f":{port}"
    return parts._replace(netloc=host, path=parts.path or "/", fragment="").geturl()


def _squeezed(text: str) -> str:
    return " ".join(text.split())
