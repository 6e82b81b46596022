"""Coordinate reference systems, as DuckDB's GEOMETRY type carries them."""

import json
import re

from dmsql_udfs.errors import InputError

# GEOMETRY always has longitude first, which is all that tells these apart.
_ALIASES = {"OGC:CRS84": "EPSG:4326"}


def require_one_system(types: dict[str, str]) -> None:
    """Refuse tables whose column types give different codes. One with no code goes with any."""
    tables = {code: table for table, kind in types.items() if (code := _code(kind))}
    if len(tables) > 1:
        (a, first), (b, second), *_ = tables.items()
        raise InputError(
            f"'{first}' has coordinates in {a}, and '{second}' in {b}; reproject one of them or, "
            "if the systems agree closely enough, pass its ST_AsWKB"
        )


def _code(kind: str) -> str | None:
    """The code, such as 'EPSG:32618', in a type's name, which may give it as PROJJSON."""
    crs = kind.removeprefix("GEOMETRY('").removesuffix("')").replace("''", "'")
    if crs.startswith("{"):
        try:
            crs = "{authority}:{code}".format_map(json.loads(crs)["id"])
        except (ValueError, LookupError, TypeError):
            return None
    code = crs.upper()
    return _ALIASES.get(code, code) if re.fullmatch(r"\w+:\w+", code) else None
