"""Indexes, cubes and models as ordinary tables.

Every stored row has a `format`, such as 'dmsql.text_index/1', and a `seal`: the sum of the
digests of all the rows that one call built. So a table may hold several whole builds, but not
part of one. Rows that hold a binary segment also have `data` and its SHA-256 `hash`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dmsql.engine import parameters
from dmsql.engine.call import Call
from dmsql.engine.context import QUERY
from dmsql.engine.inputs import Input
from dmsql.engine.names import Table
from dmsql.engine.sql import INTERNAL, commas, literal

UNCACHED_UDF = f"{INTERNAL}uncached"
LOAD_UDF = f"{INTERNAL}load"


def digest(text: str) -> str:
    """SQL for a 32-bit digest of some text, which unlike `hash()` is the same in every DuckDB."""
    return f"(md5_number_lower({text}) >> 32)::BIGINT"


def id_text(id: str) -> str:
    """SQL for the text by which an index knows an id. It doesn't depend on the time zone."""
    return f"""CASE WHEN typeof({id}) = 'TIMESTAMP WITH TIME ZONE'
        THEN make_timestamp(epoch_us({id}::TIMESTAMPTZ)) || '+00' ELSE {id}::VARCHAR END"""


def id_sort_key(id: str) -> str:
    """SQL for bytes that sort as the ids do in their own type."""
    # A second part makes the key a BLOB for every type of id.
    return f"create_sort_key({id}, 'ASC NULLS LAST', '', 'ASC NULLS LAST')"


class Format(NamedTuple):
    """One kind of stored table."""

    builder: str
    """The function that makes it."""
    version: int
    columns: Sequence[str] = ("hash", "data")
    """What it has besides `format` and `seal`."""
    row_digest: str = digest("hash")
    """SQL for a row's share of the seal. It must survive a copy through Parquet."""

    @property
    def tag(self) -> str:
        """The value of the `format` column."""
        return f"dmsql.{self.builder}/{self.version}"

    def parameter(
        self, name: str, doc: str, default: Any = parameters.REQUIRED
    ) -> parameters.Parameter:
        """A parameter that names such a table."""
        table = parameters.table(name, doc, default, having=["format", "seal", *self.columns])
        origin = f", which must come from dmsql.{self.builder},"
        return table._replace(parse=lambda value: table.parse(value)._replace(label=origin))

    def sealed(self, query: str, per: Sequence[object] = ()) -> str:
        """The query's rows, ready to store. Each group of the columns `per` is whole by itself."""
        window = f"PARTITION BY {commas(per)}" if per else ""
        seal = f"(sum({self.row_digest}) OVER ({window}))::BIGINT"
        return f"SELECT {literal(self.tag)} AS format, {seal} AS seal, * FROM ({query})"

    def sealed_segments(self, query: str) -> str:
        """As `sealed`, for rows whose column `data` holds `segment.pack(…)`."""
        return self.sealed(f"SELECT sha256(data) AS hash, * FROM ({query})")

    def refusals(self, call: Call, table: Table) -> tuple[str, str]:
        """SQL that refuses the table for its column `format`, and SQL that does for its seal."""
        name = table.name.replace("{}", "{ }")
        foreign = call.error(foreign_format(name, "{}", self.tag), "format")
        return foreign, call.error(broken_seal(name, self.tag))

    def is_whole(self, call: Call, table: Table) -> str:
        """A SQL condition that is true, or else refuses a foreign, truncated or edited table."""
        foreign, broken = self.refusals(call, table)
        return f"""(
            SELECT coalesce(bool_and(CASE
                WHEN format::VARCHAR IS DISTINCT FROM {literal(self.tag)} THEN {foreign}
                WHEN seal IS DISTINCT FROM total THEN {broken}
                ELSE true END), true)
            FROM (
                SELECT format, seal, sum({self.row_digest}) AS total
                FROM {table} GROUP BY format, seal))"""

    def segments(self, call: Call, table: Table, **columns: object) -> Input:
        """An input whose kernel gets the decoded segments from `segment_cache.segments_of`.

        DuckDB reads only the blobs that aren't cached. `columns` are more for the kernel to read.
        """
        # A filter that calls a UDF runs after the scan has read the blobs. A join's values reach
        # the scan itself.
        rows = table._replace(columns=())
        loaded = f"""(
            SELECT count({LOAD_UDF}({QUERY}, hash, data)) FROM {rows}
            WHERE hash IN (SELECT unnest({UNCACHED_UDF}({QUERY}, list(hash))) FROM {rows}))"""
        # The kernel checks the seal: binding `is_whole` takes longer than a search does.
        facts = ["format", "seal", self.row_digest, literal(table.name), literal(self.tag), loaded]
        stored = f"[{commas(f'({fact})::VARCHAR' for fact in facts)}]"
        needed = {"hash": "hash", "stored": stored}
        return Input(table, {**needed, **columns}, ordered=False, partitioned=False)


def foreign_format(table: str, found: str, tag: str) -> str:
    """The refusal of a table of another kind or version."""
    return f"{literal(table)} has format {found}, and this release reads {tag}"


def broken_seal(table: str, tag: str) -> str:
    """The refusal of a table whose rows don't add up to their seal."""
    return (
        f"{literal(table)} is not as {tag.partition('/')[0]} made it: rows are missing, repeated "
        "or edited; build it again"
    )
