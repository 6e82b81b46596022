"""The aggregates that roll up: a coarse cell follows from the states of its finer cells.

The kinds are those of Gray et al., "Data Cube" (1997). An aggregate that isn't listed here, or
that has DISTINCT or ORDER BY, is holistic: it is always computed from the facts.
"""

from typing import NamedTuple


class Aggregate(NamedTuple):
    """Three SQL templates."""

    start: str
    """The state of a group of facts, from `{name}`, `{arguments}` and `{filter}`."""
    merge: str
    """The state of a group of cells, from their states `{0}`, in the same type."""
    final: str = "{0}"
    """The value, from a state `{0}`."""


_CALL = "{name}({arguments}){filter}"

ALGEBRAIC = Aggregate(f"{_CALL} EXPORT_STATE", "combine_aggr({0})", "finalize({0})")
"""DuckDB's own partial states, which merge moments by the stable pairwise formulas."""

IDEMPOTENT = ("min", "max", "bool_and", "bool_or", "bit_and", "bit_or")
"""DISTINCT changes nothing for these. With a second argument, min and max are holistic."""

_OWN_MERGE = (*IDEMPOTENT, "sum", "product", "bit_xor")
_ALGEBRAIC_NAMES = """
    avg mean favg fsum kahan_sum sumkahan
    var_pop var_samp variance stddev stddev_pop stddev_samp sem skewness kurtosis kurtosis_pop
    corr covar_pop covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope
    regr_sxx regr_sxy regr_syy"""

AGGREGATES: dict[str, Aggregate] = {
    **{name: Aggregate(_CALL, f"{name}({{0}})") for name in _OWN_MERGE},
    **dict.fromkeys(["count", "count_star"], Aggregate(_CALL, "sum({0})::BIGINT")),
    **dict.fromkeys(["count_if", "countif"], Aggregate(_CALL, "sum({0})")),
    **dict.fromkeys(_ALGEBRAIC_NAMES.split(), ALGEBRAIC),
}
"""By lower-case name. Another area may add one that DuckDB lacks, for use in any `measures`."""
