"""The passage of a document that shows best why it matched."""

from collections import Counter

from dmsql_udfs.text.analyser import Analyser, Tokens, Word
from dmsql_udfs.text.boolean_syntax import slots_of
from dmsql_udfs.text.searchers import Queries
from dmsql_udfs.text.splitting import COLUMN_BREAK

_WORDS = 24
_LEAD = 4


def snippets(texts: list[str], query: Queries, analyser: Analyser) -> list[str]:
    """For each text, the earliest passage with the most different matches, each in [brackets]."""
    if isinstance(query, Tokens):
        terms, prefixes = set(query.lexicon.terms.to_pylist()), set()
    else:
        slots = set(slots_of(query[0], negated=False))
        terms = {slot.text for slot in slots if not slot.is_prefix}
        prefixes = {slot.text for slot in slots if slot.is_prefix}
    starts = tuple(prefixes)
    passages = []
    for text in texts:
        words = analyser.read(text, singles=True)
        hits = [w for w in words if w.term in terms or (w.term and w.folded.startswith(starts))]
        passages.append(_passage(text.encode(), words, hits, _best_position(hits)))
    return passages


def _best_position(hits: list[Word]) -> int:
    """Where the window that holds the most different terms has its first."""
    best, best_count = 1, 0
    inside: Counter[str] = Counter()
    stop = 0
    for hit in hits:
        while stop < len(hits) and hits[stop].position < hit.position + _WORDS - _LEAD:
            inside[hits[stop].term] += 1
            stop += 1
        if len(inside) > best_count:
            best, best_count = hit.position, len(inside)
        inside -= Counter([hit.term])
    return best


def _passage(content: bytes, words: list[Word], hits: list[Word], position: int) -> str:
    if not words:
        return ""
    first = max(min(position - _LEAD, words[-1].position - _WORDS + 1), 1)
    shown = range(first, first + _WORDS)
    inside = [word for word in words if word.position in shown] or words[:1]
    start = 0 if inside[0] is words[0] else inside[0].start
    end = len(content) if inside[-1] is words[-1] else inside[-1].end
    marks: list[list[int]] = []
    for hit in hits:
        if hit.position in shown:
            # Pairs of characters overlap, and share one pair of brackets.
            if marks and hit.start <= marks[-1][1]:
                marks[-1][1] = max(marks[-1][1], hit.end)
            else:
                marks.append([hit.start, hit.end])
    pieces = ["… ".encode()] if start else []
    for left, right in marks:
        pieces += [content[start:left], b"[", content[left:right], b"]"]
        start = right
    pieces += [content[start:end], " …".encode() if end < len(content) else b""]
    return " ".join(b"".join(pieces).decode().replace(chr(COLUMN_BREAK), " | ").split())
