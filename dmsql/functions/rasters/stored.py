"""The stored table of P-trees, as the functions that read it see it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.names import Column, Table
from dmsql.engine.sql import INTERNAL, aliased, literal, struct
from dmsql.engine.stored import Format, digest

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows
    from dmsql_udfs.rasters.ptrees import Image

FORMAT = Format("ptree_build", 1, ("hash", "cells", "types", "data"), digest("hash || cells"))
PTREES = FORMAT.parameter("ptrees", "A table made by `ptree_build`.")
BANDS = p.columns("bands", "Bands of the trees.", of=())

FIELD = {
    "field": """
        SELECT x, y, (20 * x + y) % 256 AS red, 255 - 30 * y AS nir
        FROM range(8) columns(x), range(8) rows(y)"""
}
FIELD_TREES = {**FIELD, "trees": "FROM dmsql.ptree_build('field', ['red', 'nir'], 'x', 'y')"}


def image_of(rows: "Rows") -> "Image | None":
    """The image in a `FORMAT.segments` input, unless that is empty."""
    from dmsql.engine.segment_cache import segments_of
    from dmsql_udfs.rasters.ptrees import Image

    return Image(segments_of(rows)) if len(rows) else None


def with_source_types(
    query: str, ptrees: Table, values: Mapping[str, tuple[str, Column | str]], *others: str
) -> str:
    """A SELECT from `query` of some named values, and then of its columns `others`.

    Each value takes the type that a band, or the axis 'x' or 'y', had in the source.
    """
    # The spare column lets a wrong name bind, so that the kernel can say which bands there are.
    spare, axes = f"{INTERNAL}spare", f"{INTERNAL}axes"

    def sample(origin: Column | str) -> str:
        if isinstance(origin, str):
            return f"{axes}.{origin}"
        names = f"lower({literal(origin.name)}), '{spare}'"
        return f"coalesce(*COLUMNS(lambda name: lower(name) IN ({names})))"

    # One subquery serves every column, since each takes about 0.3 ms to bind.
    samples = f"""(
        SELECT {INTERNAL}sample FROM (
            SELECT {aliased({name: sample(origin) for name, (_, origin) in values.items()})}
            FROM (
                SELECT unnest(types.bands), types AS {axes}, NULL::BOOLEAN AS {spare}
                FROM {ptrees._replace(columns=())} LIMIT 0)) {INTERNAL}sample)"""
    untyped = struct({name: value for name, (value, _) in values.items()})
    rest = "".join(f", {name}" for name in others)
    return f"""
        SELECT typed.*{rest}
        FROM (SELECT cast_to_type({untyped}, {samples}) AS typed{rest} FROM ({query}))"""
