"""Reads a SQL predicate over bands into a condition that P-tree algebra can answer."""

import math
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from dmsql.engine.parameters import shown
from dmsql.engine.sql import folded
from dmsql_udfs.errors import InputError
from dmsql_udfs.rasters.conditions import ALL_BITS, NEVER, Condition, Known, Term, Test, joined

_LARGEST_EXPONENT = 400

# Whether each comparison holds when the left side is less than, equal to and more than the right.
_COMPARISONS: dict[type, tuple[bool, bool, bool]] = {
    exp.LT: (True, False, False),
    exp.LTE: (True, True, False),
    exp.EQ: (False, True, False),
    exp.NEQ: (True, False, True),
    exp.GTE: (False, True, True),
    exp.GT: (False, False, True),
}


class _Sum(NamedTuple):
    """A constant, plus a multiple of `band & mask` for some pairs of band and mask."""

    factors: dict[tuple[str, int], Fraction]
    constant: Fraction = Fraction(0)
    is_null: bool = False

    def plus(self, other: "_Sum") -> "_Sum":
        factors = defaultdict(Fraction, self.factors)
        for key, factor in other.factors.items():
            factors[key] += factor
        return _Sum(dict(factors), self.constant + other.constant, self.is_null or other.is_null)

    def times(self, number: Fraction | int) -> "_Sum":
        factors = {key: factor * number for key, factor in self.factors.items()}
        return _Sum(factors, self.constant * number, self.is_null)


def parse_predicate(text: str) -> Condition:
    """The condition that holds exactly where SQL finds the predicate true."""
    try:
        statements = sqlglot.Dialect.get_or_raise("duckdb").parse_into(exp.Condition, text)
        if len(statements) != 1 or statements[0] is None:
            raise sqlglot.ParseError(text)
        return _condition(statements[0], True)
    except sqlglot.errors.SqlglotError:
        raise InputError(f"predicate must be one SQL expression; got {shown(text)}") from None
    except RecursionError:
        raise InputError(f"predicate {shown(text)} is nested too deeply") from None


def _condition(node: exp.Expr, wanted: bool) -> Condition:
    """The condition under which `node` has the value `wanted`. NULL is neither true nor false."""
    match node:
        case exp.Paren():
            return _condition(node.this, wanted)
        case exp.Not():
            return _condition(node.this, not wanted)
        case exp.And() | exp.Or():
            parts = [_condition(part, wanted) for part in node.flatten(unnest=False)]
            return joined(parts, every=isinstance(node, exp.And) == wanted)
        case exp.Between() if not node.args.get("symmetric"):
            value = _sum(node.this)
            above = _compared(value, exp.GTE, _sum(node.args["low"]), wanted)
            below = _compared(value, exp.LTE, _sum(node.args["high"]), wanted)
            return joined([above, below], every=wanted)
        case exp.In() if node.expressions:
            value = _sum(node.this)
            parts = [_compared(value, exp.EQ, _sum(each), wanted) for each in node.expressions]
            return joined(parts, every=not wanted)
        case exp.Is() if isinstance(node.expression, exp.Null):
            value = _sum(node.this)
            known = wanted == bool(node.args.get("negate"))
            parts = [Known(band, known) for band, _ in value.factors]
            return joined([], every=not known) if value.is_null else joined(parts, every=known)
        case _ if type(node) in _COMPARISONS:
            return _compared(_sum(node.this), type(node), _sum(node.expression), wanted)
    return _compared(_sum(node), exp.NEQ, _Sum({}), wanted)


def _compared(left: _Sum, comparison: type, right: _Sum, wanted: bool) -> Condition:
    difference = left.plus(right.times(-1))
    if difference.is_null:
        return NEVER
    scale = math.lcm(*(factor.denominator for factor in difference.factors.values()))
    factors, constant, _ = difference.times(scale)
    terms = tuple(Term(band, mask, int(factor)) for (band, mask), factor in sorted(factors.items()))
    less, equal, greater = _COMPARISONS[comparison]
    flips = {math.ceil(-constant)} if less != equal else set()
    flips ^= {math.floor(-constant) + 1} if equal != greater else set()
    return Test(terms, less == wanted, tuple(sorted(flips)))


def _sum(node: exp.Expr) -> _Sum:
    match node:
        case exp.Paren():
            return _sum(node.this)
        case exp.Column() if not node.table and isinstance(node.this, exp.Identifier):
            return _Sum({(folded(node.name), ALL_BITS): Fraction(1)})
        case exp.Null():
            return _Sum({}, is_null=True)
        case exp.Boolean():
            return _Sum({}, Fraction(node.this))
        case exp.Literal() if node.is_number and _is_moderate(node.name):
            return _Sum({}, Fraction(Decimal(node.name)))
        case exp.Neg():
            return _sum(node.this).times(-1)
        case exp.Add() | exp.Sub():
            sign = 1 if isinstance(node, exp.Add) else -1
            return _sum(node.this).plus(_sum(node.expression).times(sign))
        case exp.Mul() | exp.BitwiseAnd():
            number, other = sorted(map(_sum, node.iter_expressions()), key=lambda s: len(s.factors))
            if number.is_null or other.is_null:
                return _Sum({}, is_null=True)
            if not number.factors and isinstance(node, exp.Mul):
                return other.times(number.constant)
            if not number.factors and number.constant.denominator == 1 and _is_one_band(other):
                ((band, mask),) = other.factors
                return _Sum({(band, mask & int(number.constant)): Fraction(1)})
    raise InputError(
        f"predicate has {shown(node.sql('duckdb'))}, which P-trees can't answer; it may compare "
        "bands, numbers, band & mask and their sums and multiples, with BETWEEN, IN, IS NULL, "
        "AND, OR and NOT"
    )


def _is_moderate(number: str) -> bool:
    try:
        return abs(Decimal(number).adjusted()) <= _LARGEST_EXPONENT
    except ArithmeticError:
        return False


def _is_one_band(value: _Sum) -> bool:
    return list(value.factors.values()) == [1] and not value.constant
