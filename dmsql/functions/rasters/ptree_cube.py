"""`ptree_cube` and `ptree_rules`."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.empty import nothing
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import folded, identifier, literal
from dmsql.functions.patterns import thresholds
from dmsql.functions.patterns.rule_columns import TEXT_RULES, rule_output
from dmsql.functions.rasters import stored
from dmsql.functions.rasters.stored import BANDS, FIELD_TREES, FORMAT, PTREES
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

Value = TypeVar("Value")

CUBE = Result(lows="HUGEINT[]", highs="HUGEINT[]", count="BIGINT")

_CITATION = (
    "Ding, Ding and Perrizo, Association Rule Mining on Remotely Sensed Images Using P-trees, "
    "PAKDD 2002"
)
_EVERY_BAND = ""


def _by_band(parse: Callable[[Any], Value]) -> Callable[[Any], dict[str, Value]]:
    """Read one value for all bands, or a struct with a value for some."""

    def parse_each(value: Any) -> dict[str, Value]:
        given = value if isinstance(value, dict) else {_EVERY_BAND: value}
        return {folded(band): parse(own) for band, own in given.items()}

    return parse_each


def _as_cuts(value: Any) -> list[int]:
    for cut in p.as_list(value):
        p.as_float(cut)
    return sorted({math.ceil(p.as_decimal(cut)) for cut in p.as_list(value)})


BITS = p.custom(
    "bits",
    "How many leading bits of a band's range make an interval: 2 gives up to four.",
    "a whole number from 1 to 16, or a struct with one for each band",
    _by_band(p.integer("bits", "", high=16).parse),
    1,
)
CUTS = p.custom(
    "cuts",
    "Values at which a new interval starts, in place of `bits`.",
    "a list of numbers, or a struct with one for each band",
    _by_band(_as_cuts),
    None,
)


@table_function(
    parameters=[PTREES, BANDS, BITS, CUTS, p.MAX_ROWS],
    output=[
        Output("<band>_low", "as the band", "The least value of the band's interval."),
        Output("<band>_high", "as the band", "The greatest, which is included."),
        Output("count", "BIGINT", "The cells that lie in all of the row's intervals."),
    ],
    example=Example(FIELD_TREES, {"ptrees": "trees", "bands": ["red", "nir"]}),
    citation=_CITATION,
)
def ptree_cube(call: Call, ptrees: Table, bands: tuple[Column, ...]) -> str:
    """Count the cells in each combination of band intervals: the tuple count cube.

    Only combinations that hold a cell are listed, and a cell in which one of the bands is NULL
    is left out. A band's first and last intervals end at its least and greatest values.
    """
    bits, cuts = _intervals(call, bands)

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.rasters.integers import from_python, to_hugeints
        from dmsql_udfs.rasters.tuple_cube import ADVICE, tuple_cube
        from dmsql_udfs.runtime.arrays import Ragged

        if not (image := stored.image_of(rows)):
            return nothing(rows, CUBE)
        intervals, members, counts = tuple_cube(image, bits, cuts, rows.job)
        rows.job.limit_rows(len(counts), ADVICE)

        def ends(side: int) -> Ragged:
            each_band = [from_python([span[side] for span in own]) for own in intervals]
            table = np.stack([own[at] for own, at in zip(each_band, members, strict=True)], axis=1)
            return Ragged(to_hugeints(table.ravel()), np.arange(len(counts) + 1) * len(bands))

        return rows.produced(count=counts, lows=ends(0), highs=ends(1))

    typed = {
        f"{band.name}_{end}": (f"{end}s[{number}]", band)
        for number, band in enumerate(bands, 1)
        for end in ("low", "high")
    }
    cube = reduce(call, FORMAT.segments(call, ptrees), kernel, CUBE)
    return stored.with_source_types(cube, ptrees, typed, "count")


@table_function(
    parameters=[
        PTREES,
        BANDS,
        BITS,
        CUTS,
        thresholds.MIN_SUPPORT,
        thresholds.MIN_CONFIDENCE,
        thresholds.CONSEQUENT._replace(doc="The bands, or items, that may stand on the right."),
        thresholds.MIN_COUNT,
        thresholds.MIN_LIFT,
        thresholds.MAX_LENGTH,
        thresholds.MAX_CONSEQUENT,
        p.MAX_ROWS,
    ],
    output=rule_output("VARCHAR[]"),
    example=Example(
        FIELD_TREES,
        {"ptrees": "trees", "bands": ["red", "nir"], "min_support": 0.2, "min_confidence": 0.6},
    ),
    citation=_CITATION,
)
def ptree_rules(
    call: Call,
    ptrees: Table,
    bands: tuple[Column, ...],
    consequent: tuple[str, ...] | None,
    max_length: int | None,
) -> str:
    """Find association rules between the intervals of different bands.

    The intervals are those of `ptree_cube`. An item reads `nir=128..255`, or `nir=7` for a single
    value. Support is a fraction of the cells in which none of the bands is NULL.
    """
    thresholds.require_threshold(call)
    bits, cuts = _intervals(call, bands)
    for name in consequent or ():
        if not {folded(name), folded(name.rpartition("=")[0])} & set(map(folded, bits)):
            raise InputError(f"consequent {literal(name)} is not one of bands, nor an item of one")

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.patterns.rules import association_rules
        from dmsql_udfs.rasters.interval_sets import frequent_sets
        from dmsql_udfs.rasters.tuple_cube import tuple_cube
        from dmsql_udfs.runtime.arrays import offsets_of
        from dmsql_udfs.runtime.arrow import to_arrow

        if not (image := stored.image_of(rows)):
            return nothing(rows, TEXT_RULES)
        cube = tuple_cube(image, bits, cuts, rows.job)
        names = [image.bands[image.band(band)] for band in bits]
        items = [
            (f"{name}={low}" if low == high else f"{name}={low}..{high}", name)
            for name, intervals in zip(names, cube.intervals, strict=True)
            for low, high in intervals
        ]
        ranks = np.argsort(sorted(range(len(items)), key=items.__getitem__))
        codes = np.split(ranks, offsets_of([len(own) for own in cube.intervals])[1:-1])
        items.sort()
        wanted = set(map(folded, consequent or names))
        totals = np.array([cube.counts.sum()])
        least = int(thresholds.least_counts(call, totals)[0])
        rules = association_rules(
            frequent_sets(cube, codes, least, max_length, rows.job),
            totals,
            rows.job,
            on_right=np.array([not wanted.isdisjoint(map(folded, item)) for item in items]),
            **{n: call.arguments[n] for n in ("min_confidence", "min_lift", "max_consequent")},
        )
        return rows.produced([len(rules.count)], **rules.columns(to_arrow([i for i, _ in items])))

    return reduce(call, FORMAT.segments(call, ptrees), kernel, TEXT_RULES)


def _intervals(
    call: Call, bands: tuple[Column, ...]
) -> tuple[dict[str, int], dict[str, list[int]]]:
    """The bits of every band, and the cuts of those that have any."""
    bits = _for_bands("bits", call.arguments["bits"], bands)
    cuts = _for_bands("cuts", call.arguments["cuts"] or {}, bands)
    return {band.name: bits.get(band.name, 1) for band in bands}, cuts


def _for_bands(
    parameter: str, given: Mapping[str, Value], bands: tuple[Column, ...]
) -> dict[str, Value]:
    if _EVERY_BAND in given:
        return {band.name: given[_EVERY_BAND] for band in bands}
    names = {folded(band.name): band.name for band in bands}
    for name in given:
        if name not in names:
            raise InputError(f"{parameter} must name only bands; got {identifier(name)}")
    return {names[name]: value for name, value in given.items()}
