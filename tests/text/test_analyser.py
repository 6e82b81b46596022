import re

import numpy as np
import pyarrow as pa
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

from dmsql_udfs.runtime.job import Job
from dmsql_udfs.text import analyser as analyser_module
from dmsql_udfs.text.analyser import Analyser
from dmsql_udfs.text.stop_words import STOP_WORDS
from dmsql_udfs.text.vocabulary import Vocabulary
from tests.support import refused, rows
from tests.text.corpora import joined, random_documents


def terms(con, text, options=""):
    return rows(con, f"SELECT dmsql.terms(?{options})", [text])[0][0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The otters were SWIMMING", ["otter", "swim"]),
        ("gate 42, B2B", ["gate", "42", "b2b"]),
        ("owl's Owl’S o'shea vitamin s", ["owl", "owl", "o", "shea", "vitamin", "s"]),
        ("café cafe\u0301 CAFÉ ｃａｆｅ", ["cafe"] * 4),
        ("Straße Łódź ﬁsh İzmir", ["strass", "lodz", "fish", "izmir"]),
        ("Москва бой ёж бои\u0306", ["москва", "бой", "еж", "бой"]),
        ("ΟΔΌΣ οδος", ["οδοσ"] * 2),
        ("كَتَبَ हिन्दी", ["كتب", "हिन्दी"]),
        ("京都の寺 x 京", ["京都", "都の", "の寺", "x", "京"]),
        ("ｶﾞｷ カ\u3099キ abc東京5", ["ガキ", "ガキ", "abc", "東京", "5"]),
        ("ภาษา 한국어", ["ภา", "าษ", "ษา", "한국", "국어"]),
        ("hy\u00adphen dmsql™ one\u200btwo\0red", ["hyphen", "dmsql", "one", "two", "red"]),
        ("x" * 300, ["x" * 255, "x" * 45]),
        ("?! \u0301 the", []),
        ("", []),
        (None, None),
    ],
)
def test_terms(con, text, expected):
    assert terms(con, text) == expected


def test_language_and_stop_words(con):
    assert terms(con, "Die Häuser", ", 'German'") == ["haus"]
    assert terms(con, "l'avion", ", 'french'") == ["avion"]
    assert terms(con, "the owls", ", 'none'") == ["the", "owls"]
    assert terms(con, "the owls", ", stop_words := []") == ["the", "owl"]
    assert terms(con, "the CAFE owls", ", stop_words := ['Café']") == ["the", "owl"]


@pytest.mark.parametrize("language", STOP_WORDS)
def test_every_stop_word_is_dropped(language):
    assert {word.term for word in Analyser(language).read(STOP_WORDS[language].upper())} == {""}


def test_positions_count_stop_words_and_part_columns(con):
    con.execute("""CREATE TABLE t AS
        FROM (VALUES (1, 'State of the art', 7), (2, NULL, NULL), (3, NULL, 8)) v(id, a, b)""")
    assert rows(con, "FROM dmsql.tokenize('t', 'id', ['a', 'b'])") == [
        (1, 1, "state"),
        (1, 4, "art"),
        (1, 105, "7"),
        (3, 1, "8"),
    ]


@given(st.lists(st.text("abeinsgIE019 .-_\n", max_size=40), max_size=8))
def test_ascii_equals_a_regular_expression(texts):
    stemmer, stop_words = Stemmer.Stemmer("english"), STOP_WORDS["english"].split()
    tokens = Analyser().analyse(pa.array(texts, pa.string()), Job())
    found = tokens.lexicon.terms.take(tokens.terms).to_pylist()
    for text, start, stop in zip(texts, tokens.offsets, tokens.offsets[1:], strict=False):
        words = [word for word in re.findall("[a-z0-9]+", text.lower()) if word not in stop_words]
        assert found[start:stop] == stemmer.stemWords(words)


@given(st.text(), st.booleans())
def test_any_text_reads_the_same_alone_and_in_a_column(text, singles):
    analyser = Analyser()
    tokens = analyser.analyse(pa.array(["", text])[1:], Job(), singles=singles)
    alone = [word.term for word in analyser.read(text, singles=singles) if word.term]
    assert tokens.lexicon.terms.take(tokens.terms).to_pylist() == alone


def test_blocks_change_nothing(monkeypatch):
    texts = pa.array([*joined(random_documents(0, 300)), None, ""])
    whole = Analyser().analyse(texts, Job())
    monkeypatch.setattr(analyser_module, "_BLOCK_BYTES", 100)
    pieces = Analyser().analyse(texts, Job(3))
    assert whole.lexicon.terms == pieces.lexicon.terms
    for name in ("terms", "positions", "offsets"):
        assert np.array_equal(getattr(whole, name), getattr(pieces, name))


def test_documents_map_onto_a_stored_vocabulary():
    tokens = Analyser().analyse(pa.array(["owls hen owl", None, "fox cat"]), Job())
    matrix = tokens.counts(Vocabulary(pa.array(["owl", "elk", "fox"]))).sparse(3)
    assert matrix.toarray().tolist() == [[2, 0, 0], [0, 0, 0], [0, 0, 1]]


def test_refusals(con):
    con.execute("CREATE TABLE t AS SELECT 1 AS id, 'caf\\xC3\\xA9'::BLOB AS body")
    refused(con, "FROM dmsql.tokenize('t', 'id', 'body')", r'"body" is a BLOB.*decode\(\)')
    refused(
        con, "FROM dmsql.tokenize('t', 'id', 'id', 'elvish')", "one of .*'german'.*got 'elvish'"
    )
    refused(con, "SELECT dmsql.terms(body) FROM t", "text must be text")
