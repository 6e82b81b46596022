"""`text_index`: builds and refreshes a stored index, a segment at a time."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Column, Table
from dmsql.engine.result import BatchResult, Result
from dmsql.engine.shapes import Kernel, reduce, stream_new
from dmsql.engine.sql import INTERNAL
from dmsql.engine.stored import Format, id_sort_key, id_text
from dmsql.functions.text.querying import COMPONENTS
from dmsql.functions.text.reading import ARTICLES, LANGUAGE, STOP_WORDS, TEXT, document

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

INDEX = Format("text_index", 1, columns=("hash", "data", "id"))
SEGMENT_BYTES = 1 << 24
"""The most text that goes into one segment, and so into a thread's memory at a time."""

_ROW_BYTES = 32
_MEMORY_SHARE = "TRY(parse_formatted_bytes(current_setting('memory_limit')))::BIGINT // 64 + 1"
_SEGMENTS = BatchResult(hash="VARCHAR", data="BLOB", entries="BIGINT")
_CATALOGUE = Result(name="VARCHAR", fingerprint="UBIGINT")
_FINGERPRINTS = BatchResult(fingerprint="UBIGINT")
_PRESENT = f"{INTERNAL}present"
_CHANGES = f"{INTERNAL}changes"


def _inherited(parameter: p.Parameter) -> p.Parameter:
    doc = f"{parameter.doc} Left out, it is {p.shown(parameter.default)}, or as in `refresh`."
    return parameter._replace(default=None, doc=doc)


@table_function(
    parameters=[
        p.SOURCE,
        p.column("id", "Names a document; no two may share one.", key=True),
        TEXT,
        _inherited(LANGUAGE),
        _inherited(
            p.choice("kind", "The index's structure.", ["inverted", "signature", "lsi"], "inverted")
        ),
        INDEX.parameter("refresh", "An index of this source: return only what it lacks.", None),
        STOP_WORDS,
        _inherited(COMPONENTS),
    ],
    output=[
        Output("format", "VARCHAR", "The format and its version."),
        Output("seal", "BIGINT", "Shows whether the rows of a build are all there."),
        Output("hash", "VARCHAR", "The segment's SHA-256."),
        Output("data", "BLOB", "The segment."),
        Output("entries", "BIGINT", "The documents that it adds, replaces or deletes."),
        Output("id", "as `id`", "Always NULL; it keeps the type of the ids."),
    ],
    example=Example(ARTICLES, {"source": "articles", "id": "id", "text": "body"}),
    citation="J. Zobel and A. Moffat, Inverted files for text search engines, ACM Computing "
    "Surveys 38(2), 2006.",
)
def text_index(
    call: Call,
    source: Table,
    id: Column,
    text: tuple[Column, ...],
    kind: str | None,
    refresh: Table | None,
) -> str:
    """Build an index for `text_search`, to be stored with CREATE TABLE AS.

    `INSERT INTO idx FROM dmsql.text_index(…, refresh := 'idx')` takes in the new, changed and
    deleted rows, and adds nothing if there are none. Scores are then those of a fresh build, except
    that an LSI index folds new documents into its old space. A row whose text is NULL is left out.
    """

    def start(sides: Mapping[str, "Rows"]) -> Kernel:
        from dmsql.functions.text._segments import SegmentAssembler

        return SegmentAssembler(call, sides).take

    present = f"""
        SELECT *, {id_text("id")} AS name
        FROM (SELECT {id} AS id, {document(call, text)} AS text FROM {source})
        WHERE text IS NOT NULL"""
    changes, ids, ctes = f"({present})", _CHANGES, ""
    sides = {}
    if refresh:
        ctes = f"{_PRESENT} AS MATERIALIZED ({present}),"
        changes, ids = _differences(call, refresh), _PRESENT
        sides["earlier"] = INDEX.segments(call, refresh)
    # The SVD needs every document at once.
    segment = "0" if kind == "lsi" else f"(place - 1) // least({SEGMENT_BYTES}, {_MEMORY_SHARE})"
    sizes = f"(SELECT {segment} AS segment, count(*) AS size FROM {_CHANGES} GROUP BY ALL)"
    expected = {"segment": "segment", "size": "size", "checked": _are_distinct(call, id, ids)}
    sides["sizes"] = Input(sizes, expected, ordered=False)
    columns = {
        "segment": segment,
        "place": "place",
        "ids": "name",
        "sort_keys": id_sort_key("id"),
        "texts": "text",
    }
    select = {name: answer(name) for name in _SEGMENTS.columns}
    segments = stream_new(call, Input(_CHANGES, columns), start, _SEGMENTS, select, sides=sides)
    return INDEX.sealed(f"""
        WITH {ctes} {_CHANGES} AS MATERIALIZED (
            SELECT *, (sum(coalesce(strlen(text), 0) + {_ROW_BYTES})
                OVER (ROWS UNBOUNDED PRECEDING))::BIGINT AS place
            FROM {changes})
        SELECT *, (SELECT id FROM {ids} LIMIT 0) AS id FROM ({segments}) WHERE data IS NOT NULL""")


def _differences(call: Call, index: Table) -> str:
    """The present rows that the index lacks, and with NULL text the ids that it should lose."""

    def kernel(rows: "Rows") -> "Answer":
        from dmsql.functions.text._segments import catalogue

        return catalogue(rows)

    def fingerprint(rows: "Rows") -> "Answer":
        from dmsql_udfs.text.fingerprints import fingerprints_of

        return rows.added(fingerprint=fingerprints_of(rows.column("text")))

    indexed = reduce(call, INDEX.segments(call, index), kernel, _CATALOGUE)
    texts = Input(_PRESENT, {"text": "text"})
    select = {"name": "name", "fingerprint_now": answer("fingerprint")}
    present = stream_new(call, texts, lambda sides: fingerprint, _FINGERPRINTS, select)
    # The texts join last, so that those which haven't changed stay out of the hash tables.
    return f"""(
        SELECT id, text, name FROM {_PRESENT} RIGHT JOIN (
            SELECT name FROM ({present}) FULL JOIN ({indexed}) USING (name)
            WHERE fingerprint_now IS DISTINCT FROM fingerprint) USING (name))"""


def _are_distinct(call: Call, id: Column, documents: str) -> str:
    label = str(id).replace("{}", "{ }")
    missing = call.error(f"column {label} holds NULL; every document needs an id")
    repeated = call.error(f"column {label} holds {{}} more than once; ids must be distinct", "id")
    return f"""(
        SELECT count(CASE WHEN id IS NULL THEN {missing} ELSE {repeated} END)
        FROM (SELECT id FROM {documents} GROUP BY id HAVING id IS NULL OR count(*) > 1))"""
