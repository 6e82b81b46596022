"""A CSV file as a source: DuckDB's reader, without its two silent mistakes."""

import re

from dmsql.engine.sql import literal

HEADER_HINT = ", whose first row must be the header (read_csv's skip passes over a title),"

_CSV = re.compile(r'[^"]*\.[ct]sv(\.gz|\.zst)?', re.IGNORECASE)
_SNIFFED_ROWS = 20480
_DATE = r"^\s*(\d\d?)[-/.](\d\d?)[-/.](\d\d|\d{4})\b"


def is_csv(name: str) -> bool:
    """Whether a source name is a CSV file's path."""
    return bool(_CSV.fullmatch(name))


def checked_rows(path: str) -> str:
    """The file's rows less the empty ones, refused if its dates could be read two ways."""
    file = literal(path)
    refusal = f"""error(concat(
        'dmsql: column "', arg_max(name, example), '" of ', {file}, ' has dates such as ',
        max(example), ', which may be day first or month first; read the file in a CTE or ',
        'a view, with read_csv(…, dateformat := ''%d/%m/%Y'') or the like'))"""
    dates = f"""
        SELECT name, max(greatest(first, second)) AS greatest,
               min(text) FILTER (first <> second) AS example
        FROM (
            SELECT name, text,
                   TRY_CAST(regexp_extract(text, '{_DATE}', 1) AS INTEGER) AS first,
                   TRY_CAST(regexp_extract(text, '{_DATE}', 2) AS INTEGER) AS second
            FROM (FROM read_csv({file}, all_varchar := true) LIMIT {_SNIFFED_ROWS})
            UNPIVOT (text FOR name IN (COLUMNS(*))))
        GROUP BY name HAVING count(first) = count(*)"""
    return f"""(
        SELECT * FROM (
            FROM read_csv({file}) WHERE strlen(coalesce(UNPACK(COLUMNS(*)::VARCHAR))) >= 0)
        WHERE (
            SELECT CASE WHEN max(greatest) <= 12 AND count(example) > 0
                   THEN {refusal} ELSE true END
            FROM ({dates})))"""
