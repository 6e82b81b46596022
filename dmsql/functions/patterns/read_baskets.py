"""dmsql.read_baskets"""

import codecs
from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import literal
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

LINES = Result(basket="BIGINT", item="VARCHAR")


def _as_separator(value: Any) -> str:
    separator = "\t" if value == r"\t" else p.as_name(value)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError
    return separator


def _as_encoding(value: Any) -> str:
    "".encode(p.as_name(value))  # Refuses the codecs that aren't for text.
    return codecs.lookup(value).name


@table_function(
    parameters=[
        p.custom("path", "The file, or a glob. It may be compressed.", "a path", p.as_name),
        p.custom(
            "separator",
            "What stands between items. Left out, a comma, unless the file plainly has "
            "another. A space stands for any spaces and tabs.",
            r"one character, or '\t'",
            _as_separator,
            None,
        ),
        p.custom(
            "encoding",
            "The file's encoding.",
            "an encoding such as 'utf-8', 'utf-16' or 'cp1252'",
            _as_encoding,
            "utf-8",
        ),
        p.integer(
            "skip",
            "Lines to ignore at the top of each file. Left out, none, and a file that "
            "plainly starts with a title or header is refused.",
            None,
            low=0,
        ),
        p.MAX_ROWS,
    ],
    output=[
        Output("basket", "BIGINT", "The basket's number, from 1."),
        Output("item", "VARCHAR", "An item, without the space around it."),
    ],
    example=Example(
        {},
        {"path": "baskets.csv"},
        setup=[
            "COPY (VALUES ('bread,milk'), ('beer,bread,eggs')) TO 'baskets.csv' "
            "(HEADER false, QUOTE '')"
        ],
    ),
)
def read_baskets(
    call: Call, path: str, separator: str | None, encoding: str, skip: int | None
) -> str:
    """Read a file with one basket a line, as a row for each basket and item.

    Items may be in double quotes, as in CSV. Empty fields are ignored, and a line with no item
    is no basket. Several files are read in the order of their names.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np
        import pyarrow as pa

        from dmsql_udfs.patterns.basket_file import Format, read_baskets

        names, contents = rows.column("name").to_pylist(), rows.column("content")
        if not names:
            raise InputError(f"path {literal(path)} matches no file")
        files = [
            read_baskets(
                name, contents[row].as_buffer(), Format(separator, encoding, skip), rows.job
            )
            for row, name in sorted(enumerate(names), key=lambda pair: pair[1])
        ]
        sizes = np.concatenate([np.diff(file.offsets) for file in files])
        return rows.produced(
            basket=np.repeat(np.arange(1, len(sizes) + 1), sizes),
            item=pa.concat_arrays([file.values for file in files]),
        )

    columns = {"name": "filename", "content": "content"}
    return reduce(call, Input(f"read_blob({literal(path)})", columns, ordered=False), kernel, LINES)
