"""The stored table of P-trees, as the functions that read it see it."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.names import Column, Table
from dmsql.engine.sql import INTERNAL, literal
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


def as_band(value: str, ptrees: Table, band: Column) -> str:
    """SQL for a value in the type that the band had in the source."""
    # The spare column lets a wrong name bind, so that the kernel can say which bands there are.
    spare = f"{INTERNAL}spare"
    named = f"COLUMNS(lambda name: lower(name) IN (lower({literal(band.name)}), '{spare}'))"
    return f"""cast_to_type({value}, (
        SELECT coalesce(*{named})
        FROM (SELECT unnest(types.bands), NULL::BOOLEAN AS {spare} FROM {ptrees} LIMIT 0)))"""
