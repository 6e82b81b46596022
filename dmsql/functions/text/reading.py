"""The parameters and SQL that every function which reads text as words shares."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.sql import commas, literal
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql_udfs.text.analyser import Analyser

ARTICLES = {
    "articles": """
        FROM (VALUES
            (1, 'Otters hunt fish in the river'),
            (2, 'The heron stands in the river and waits for fish'),
            (3, 'Owls hunt at night'),
            (4, 'A red fox hunts hens by night, and the hens wake the farm'),
            (5, 'The farm sells eggs')) t(id, body)"""
}
"""The examples' documents."""


def _as_language(value: Any) -> str:
    import Stemmer

    known = [*Stemmer.algorithms(), "none"]
    if not isinstance(value, str) or value.lower() not in known:
        names = commas(map(literal, known))
        raise InputError(f"language must be one of {names}; got {p.shown(value)}")
    return value.lower()


def _as_words(value: Any) -> tuple[str, ...]:
    words = value if isinstance(value, list) else [value]
    return tuple(sorted({p.as_text(word) for word in words if word is not None}))


TEXT = p.columns("text", "The column or columns that make up a document.")
LANGUAGE = p.custom(
    "language",
    "Picks the stemmer and the stop words; `'none'` has neither.",
    "a Snowball language, such as 'english' or 'german', or 'none'",
    _as_language,
    "english",
)
STOP_WORDS = p.custom(
    "stop_words",
    "The words to leave out, in place of the language's own; `[]` keeps every word.",
    "a list of words",
    _as_words,
    None,
)


def document(call: Call, columns: Sequence[object]) -> str:
    """SQL for the columns as one text, which is NULL only if they all are."""
    texts = [_as_text(call, column) for column in columns]
    if len(texts) == 1:
        return texts[0]
    # Character 30 is the analyser's column break.
    joined = f"concat_ws(chr(30), {commas(texts)})"
    return f"CASE WHEN coalesce({commas(texts)}) IS NOT NULL THEN {joined} END"


def analyser_of(call: Call) -> "Analyser":
    """A new analyser for the call's `language` and `stop_words`. Only kernels may ask for it."""
    from dmsql_udfs.text.analyser import Analyser

    return Analyser(call.arguments["language"], call.arguments.get("stop_words"))


def _as_text(call: Call, column: object) -> str:
    # A cast would turn the bytes of each accented letter into escapes, and so into wrong words.
    refusal = call.error("column {} is a BLOB; make it text with decode()", literal(str(column)))
    return f"CASE WHEN typeof({column}) = 'BLOB' THEN {refusal} ELSE {column}::VARCHAR END"
