"""Reads a Boolean query into a tree.

    any  := all ("OR" all)*
    all  := not ("AND"? not)*
    not  := "NOT" not | "(" any ")" | phrase ("NEAR" phrase)*

An operand that holds only stop words or punctuation drops out, together with its operator.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from dmsql_udfs.errors import InputError
from dmsql_udfs.text.analyser import Analyser
from dmsql_udfs.text.splitting import COLUMN_GAP

_PIECE = re.compile(r'[()]|"[^"]*"?\*?|[^\s()"]+')
_DEEPEST = 50
_MOST_PIECES = 10_000
_DEFAULT_DISTANCE = 10


class Slot(NamedTuple):
    """One word of a phrase."""

    offset: int
    text: str
    """A term, or the start of a folded word."""
    is_prefix: bool


class Phrase(NamedTuple):
    """Words at fixed distances. A single word is a phrase too."""

    slots: tuple[Slot, ...]


class Near(NamedTuple):
    """Two phrases, in either order, at most `distance` positions apart."""

    left: Phrase
    right: Phrase
    distance: int


class Operation(NamedTuple):
    """AND, OR or NOT."""

    operator: str
    operands: tuple["Node", ...]


Node: TypeAlias = Phrase | Near | Operation


def parse(query: str, analyser: Analyser) -> Node | None:
    """The query's tree, or None if nothing in it can be searched for."""
    parser = _Parser(query, analyser)
    if not parser.next:
        return None
    tree = parser.any(0)
    if parser.next:
        raise parser.error("this bracket closes nothing")
    return tree


def slots_of(node: Node | None, *, negated: bool | None = None) -> Iterator[Slot]:
    """The words of a tree. With `negated=False`, only those that a match is wanted to hold."""
    if isinstance(node, Operation):
        flips = node.operator == "NOT" and negated is not None
        for operand in node.operands:
            yield from slots_of(operand, negated=not negated if flips else negated)
    elif node is not None and not negated:
        yield from node.slots if isinstance(node, Phrase) else node.left.slots + node.right.slots


class _Parser:
    def __init__(self, query: str, analyser: Analyser) -> None:
        self._query = query
        self._analyser = analyser
        self._pieces = enumerate(_PIECE.finditer(query))
        self.next, self._position = "", 0
        self._advance()

    def error(self, problem: str, position: int | None = None) -> InputError:
        at = self._position if position is None else position
        excerpt = self._query[max(at - 30, 0) : at + 30]
        return InputError(
            f"the Boolean query is wrong at position {at + 1}: {problem}: {excerpt!r}"
        )

    def any(self, depth: int) -> Node | None:
        operands = [self._all(depth)]
        while self._skip("OR"):
            operands.append(self._all(depth))
        return _operation("OR", operands)

    def _all(self, depth: int) -> Node | None:
        operands = [self._not(depth)]
        while self._skip("AND") or self.next not in ("", ")", "OR"):
            operands.append(self._not(depth))
        return _operation("AND", operands)

    def _not(self, depth: int) -> Node | None:
        if depth > _DEEPEST:
            raise self.error(f"brackets and NOT may nest only {_DEEPEST} deep")
        opening = self._position
        if self._skip("NOT"):
            return _operation("NOT", [self._not(depth + 1)])
        if not self._skip("("):
            return self._near()
        inner = self.any(depth + 1)
        if not self._skip(")"):
            raise self.error("this bracket is never closed", opening)
        if _is_near(self.next):
            raise self.error("NEAR joins words or phrases, not brackets")
        return inner

    def _near(self) -> Node | None:
        left = self._phrase()
        pairs: list[Node | None] = []
        while _is_near(self.next):
            distance = self._distance()
            right = self._phrase()
            if left is not None and right is not None:
                pairs.append(Near(left, right, distance))
            left = right or left
        return _operation("AND", pairs) if pairs else left

    def _distance(self) -> int:
        _, slash, digits = self.next.partition("/")
        if slash and not (re.fullmatch("[0-9]{1,3}", digits) and 1 <= int(digits) <= COLUMN_GAP):
            raise self.error(f"NEAR/ takes a distance from 1 to {COLUMN_GAP}")
        self._advance()
        return int(digits) if slash else _DEFAULT_DISTANCE

    def _phrase(self) -> Phrase | None:
        piece = self.next
        if piece in ("", "(", ")", "AND", "OR", "NOT") or _is_near(piece):
            raise self.error(f"expected a word or a phrase, but found {piece or 'the end'}")
        if piece.count('"') == 1:
            raise self.error("this quote is never closed")
        words = self._analyser.read(piece)
        stars = piece.replace('"', "").rstrip()
        if "*" in stars.rstrip("*") or ("*" in stars and not words):
            raise self.error("* may only end a word, or the last word of a phrase")
        slots = [Slot(word.position, word.term, False) for word in words]
        if "*" in stars:
            slots[-1] = Slot(words[-1].position, words[-1].folded, True)
        slots = [slot for slot in slots if slot.text]
        self._advance()
        if not slots:
            return None
        return Phrase(tuple(slot._replace(offset=slot.offset - slots[0].offset) for slot in slots))

    def _skip(self, piece: str) -> bool:
        found = self.next == piece
        if found:
            self._advance()
        return found

    def _advance(self) -> None:
        count, piece = next(self._pieces, (0, None))
        self.next, self._position = (piece[0], piece.start()) if piece else ("", len(self._query))
        if count >= _MOST_PIECES:
            raise self.error(f"a query may have only {_MOST_PIECES:,} words and operators")


def _is_near(piece: str) -> bool:
    return piece.partition("/")[0] == "NEAR"


def _operation(operator: str, operands: list[Node | None]) -> Node | None:
    present = tuple(operand for operand in operands if operand is not None)
    if not present:
        return None
    return present[0] if len(present) == 1 and operator != "NOT" else Operation(operator, present)
