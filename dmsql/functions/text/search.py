"""`search`: ranked retrieval straight from a table."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate
from dmsql.engine.sql import identifier
from dmsql.functions.text import querying as q
from dmsql.functions.text.reading import ARTICLES, LANGUAGE, STOP_WORDS, TEXT, analyser_of, document
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_RANKED = Result(score="DOUBLE", rank="BIGINT", snippet="VARCHAR")


@table_function(
    parameters=[
        p.SOURCE,
        TEXT,
        q.QUERY,
        q.K,
        q.MODEL,
        q.SYNTAX,
        LANGUAGE,
        STOP_WORDS,
        p.flag("snippet", "Whether to show the matching words.", False),
        q.COMPONENTS,
        p.PREFIX,
    ],
    output=[
        q.SCORE,
        q.RANK,
        Output("snippet", "VARCHAR", "With `snippet`: a passage, with matches in [brackets]."),
    ],
    example=Example(ARTICLES, {"source": "articles", "text": "body", "query": "hunting at night"}),
    citation=q.BM25,
)
def search(
    call: Call,
    source: Table,
    text: tuple[Column, ...],
    query: str,
    k: int | None,
    model: str,
    syntax: str,
    snippet: bool,
    components: int,
    prefix: str,
) -> str:
    """Find the rows whose text best matches a query, with no index to keep up.

    It reads the source's present rows on every call, and returns the best ones first. Equal scores
    go by text, then by source order. `'lsi'` is approximate by design: it truncates an SVD.
    """
    if (model, syntax) == ("lsi", "boolean"):
        raise InputError("syntax must be 'plain' when model is 'lsi'; got 'boolean'")

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.runtime.arrow import to_arrow, validity
        from dmsql_udfs.text.searchers import read_queries, search_texts
        from dmsql_udfs.text.snippets import snippets

        analyser = analyser_of(call)
        asked = read_queries(to_arrow([query]), syntax, analyser, rows.job)
        texts = rows.column("text")
        present = validity(texts)
        rows, texts = rows.where(present), texts.drop_null()
        best, scores = search_texts(
            texts, asked, analyser, rows.job, k=k or q.EVERY_MATCH, model=model, width=components
        )
        order = np.argsort(best)
        passages: list[str] | list[None] = [None] * len(best)
        if snippet:
            passages = snippets(texts.take(to_arrow(best[order])).to_pylist(), asked, analyser)
        found = rows.where(np.bincount(best, minlength=len(rows)) > 0)
        return found.added(score=scores[order], rank=order + 1, snippet=passages)

    added = {name: answer(name) for name in _RANKED.columns if snippet or name != "snippet"}
    documents = Input(source, {"text": document(call, text)})
    rank = identifier(f"{prefix}rank")
    ranked = annotate(call, documents, kernel, _RANKED, added=added)
    return f"SELECT * FROM ({ranked}) WHERE {rank} IS NOT NULL ORDER BY {rank} ASC"
