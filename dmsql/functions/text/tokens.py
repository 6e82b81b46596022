"""`tokenize` and `terms`: the analyser by itself."""

from functools import lru_cache
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, scalar_function, table_function
from dmsql.engine.inputs import Input, answer
from dmsql.engine.names import Column, Table
from dmsql.engine.result import BatchResult
from dmsql.engine.shapes import Kernel, stream_new
from dmsql.functions.text.reading import ARTICLES, LANGUAGE, STOP_WORDS, TEXT, analyser_of, document
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_SNOWBALL = "M. F. Porter, Snowball: A language for stemming algorithms, 2001."
_TOKENS = BatchResult(position="INTEGER[]", term="VARCHAR[]")
_TERMS = BatchResult(value="VARCHAR[]")


@table_function(
    parameters=[
        p.SOURCE,
        p.column("id", "Names a document.", key=True),
        TEXT,
        LANGUAGE,
        STOP_WORDS,
    ],
    output=[
        Output("id", "as `id`", "The document."),
        Output("position", "INTEGER", "The word's place in it, from 1. Stop words count."),
        Output("term", "VARCHAR", "The folded and stemmed word."),
    ],
    example=Example(ARTICLES, {"source": "articles", "id": "id", "text": "body"}),
    citation=_SNOWBALL,
)
def tokenize(call: Call, source: Table, id: Column, text: tuple[Column, ...]) -> str:
    """Split documents into terms, a row for each.

    Case and accents are folded, digits are kept, stop words are dropped and the rest is stemmed.
    Scripts without spaces give overlapping pairs of characters.
    """

    def start(sides: object) -> Kernel:
        from dmsql_udfs.runtime.arrays import Ragged
        from dmsql_udfs.runtime.arrow import take

        analyser = analyser_of(call)

        def kernel(rows: "Rows") -> "Answer":
            tokens = analyser.analyse(rows.column("text"), rows.job)
            return rows.added(
                position=Ragged(tokens.positions, tokens.offsets),
                term=Ragged(take(tokens.lexicon.terms, tokens.terms), tokens.offsets),
            )

        return kernel

    select = {"id": id, **{name: f"unnest({answer(name)})" for name in _TOKENS.columns}}
    return stream_new(call, Input(source, {"text": document(call, text)}), start, _TOKENS, select)


# A scalar function has no start at which to make one, and a new one would stem each batch afresh.
_kept_analyser = lru_cache(maxsize=2)(analyser_of)


@scalar_function(
    parameters=[p.text("text", "The text to read."), LANGUAGE, STOP_WORDS],
    result=_TERMS,
    output=Output("value", "VARCHAR[]", "The terms in order, or NULL for NULL."),
    example=Example(
        {},
        {"text": "The otters were swimming past gate 42"},
        other_paths=["SELECT dmsql.terms('word' || i) FROM range(2000) t(i)"],
    ),
    citation=_SNOWBALL,
)
def terms(call: Call) -> Kernel:
    """The terms of one text as a list, just as `tokenize` finds them."""

    def kernel(rows: "Rows") -> "Answer":
        from dmsql_udfs.runtime.arrays import Ragged
        from dmsql_udfs.runtime.arrow import is_text, take, to_arrow, validity

        texts = rows.column("text")
        present = validity(texts)
        if not present.any():
            texts = to_arrow([None] * len(texts))
        elif not is_text(texts.type):
            raise InputError(f"text must be text; got {texts.type}, so cast it to VARCHAR")
        tokens = _kept_analyser(call).analyse(texts, rows.job)
        lists = Ragged(take(tokens.lexicon.terms, tokens.terms), tokens.offsets)
        return rows.added(value=to_arrow(lists, present))

    return kernel
