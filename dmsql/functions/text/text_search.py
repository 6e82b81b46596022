"""`text_search` and `text_search_join`: queries against a stored index."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.key_column import key_column
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.stored import id_text
from dmsql.functions.text import querying as q
from dmsql.functions.text.reading import ARTICLES, document
from dmsql.functions.text.text_index import INDEX

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_MATCHES = Result(query="BIGINT", id="VARCHAR", score="DOUBLE", rank="BIGINT")
_INDEX = INDEX.parameter("index", "A table made by `text_index`.")
_WITHIN = p.table(
    "within", "Rank only the ids in this table's column `id`, or else in its first column.", None
)
_MODEL = q.MODEL._replace(
    default=None,
    doc="Left out, it is BM25, or LSI for an LSI index. An inverted one has TF-IDF too.",
)
_ID = Output("id", "as in the index", "The document.")
_INDEXED = {**ARTICLES, "idx": "FROM dmsql.text_index('articles', 'id', 'body')"}


@table_function(
    parameters=[_INDEX, q.QUERY, q.K, q.SYNTAX, _WITHIN, _MODEL],
    output=[_ID, q.SCORE, q.RANK],
    example=Example(_INDEXED, {"index": "idx", "query": "hunting at night"}),
    citation=q.BM25,
)
def text_search(call: Call) -> str:
    """Find the best documents for a query in a stored index.

    It answers from the index as it was last built or refreshed, with the index's language. The best
    come first, and equal scores go by id.
    """
    return _search(call, {}, {})


@table_function(
    parameters=[
        _INDEX,
        p.table("queries", "The queries."),
        p.column("id", "Names a query.", of=["queries"], key=True),
        p.column("query", "Its text.", of=["queries"]),
        q.K,
        q.SYNTAX,
        _WITHIN,
        _MODEL,
        p.MAX_ROWS,
    ],
    output=[Output("query_id", "as `id`", "The query."), _ID, q.SCORE, q.RANK],
    example=Example(
        {**_INDEXED, "asked": "FROM (VALUES ('a', 'fish'), ('b', 'farm eggs')) t(name, words)"},
        {"index": "idx", "queries": "asked", "id": "name", "query": "words"},
    ),
    citation=q.BM25,
)
def text_search_join(call: Call, queries: Table, id: Column, query: Column) -> str:
    """Run `text_search` for every row of a table of queries, in parallel."""
    asked = Input(queries, {"text": document(call, [query])}, carried={"id": id})
    return _search(call, {"queries": asked}, {"query_id": fetch(answer("query"), "queries.id")})


def _search(call: Call, sides: dict[str, Input], leading: dict[str, str]) -> str:
    index, within, syntax = (call.arguments[name] for name in ("index", "within", "syntax"))

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np
        import pyarrow.compute as pc

        from dmsql.functions.text._segments import opened
        from dmsql_udfs.runtime.arrays import owners_of
        from dmsql_udfs.runtime.arrow import to_arrow, to_numpy
        from dmsql_udfs.text.searchers import read_queries

        if not len(rows):
            none = np.empty(0, np.int64)
            return rows.produced(query=none, id=[], score=np.empty(0), rank=none)
        settings, ids, searcher, _ = opened(
            rows, call.arguments["model"], positions=syntax == "boolean"
        )
        table = rows.sides.get("queries")
        texts = to_arrow([call.arguments["query"]]) if table is None else table.column("text")
        queries = read_queries(texts, syntax, settings.analyser(), rows.job)
        allowed = to_numpy(pc.is_in(ids, rows.sides["within"].column("id"))) if within else None
        matches = searcher.best(queries, call.arguments["k"] or q.EVERY_MATCH, allowed, rows.job)
        return rows.produced(
            query=(rows if table is None else table).positions(owners_of(matches.offsets)),
            id=ids.take(to_arrow(matches.documents)),
            score=matches.scores,
            rank=matches.ranks,
        )

    id_type = f"(SELECT id FROM {index} LIMIT 0)"
    if within:
        # The second test leaves out 1.5, which a cast would round to the id 2.
        listed = f"""(
            SELECT cast_to_type(id, {id_type}) AS own FROM {key_column(within, "id")}
            WHERE cast_to_type(own, id) = id OR typeof(id) = 'VARCHAR')"""
        sides = {**sides, "within": Input(listed, {"id": id_text("own")}, ordered=False)}
    found = {"id": f"cast_to_type({answer('id')}, {id_type})"}
    select = {**leading, **found, "score": answer("score"), "rank": answer("rank")}
    return reduce(call, INDEX.segments(call, index), kernel, _MATCHES, sides=sides, select=select)
