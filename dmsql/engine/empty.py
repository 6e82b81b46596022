"""The answer of a Reduce kernel that has nothing to work on."""

from typing import TYPE_CHECKING

from dmsql.engine.result import Result

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows


def nothing(rows: "Rows", result: Result) -> "Answer":
    """No rows, in any group."""
    import pyarrow as pa

    return rows.produced([], **{name: pa.nulls(0) for name in result.columns})
