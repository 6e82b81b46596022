"""One spelling for words that differ only in case, accents or Unicode form."""

import re
import unicodedata

_ACCENTS = "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f"
_HEBREW_AND_ARABIC_POINTS = "\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670"
_INVISIBLE = "\u00ad\u200c-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef"
# й, ў and ї are letters of their own, and the stemmers need them.
_DROPPED = re.compile(
    f"[{_ACCENTS}{_HEBREW_AND_ARABIC_POINTS}{_INVISIBLE}](?<![иу]\u0306)(?<!і\u0308)"
)
_UNDECOMPOSED = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i"}


def fold(text: str) -> str:
    """The text in NFKC and lower case, without accents. Line breaks stay as they are."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    bare = _DROPPED.sub("", decomposed)
    for letter, plain in _UNDECOMPOSED.items():
        bare = bare.replace(letter, plain)
    return unicodedata.normalize("NFC", bare)
