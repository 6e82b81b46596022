"""Features one by one, for results that have a row for each."""

import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.runtime.arrow import is_list


def element_names(name: str, column: pa.Array) -> list[str]:
    """The column's name or, for a column of vectors, `name[1]`, `name[2]` and so on."""
    if not is_list(column.type):
        return [name]
    width = pc.max(column.value_lengths()).as_py() or 0
    return [f"{name}[{index + 1}]" for index in range(width)]
