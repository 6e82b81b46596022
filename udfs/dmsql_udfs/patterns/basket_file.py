"""Reads a file with one basket a line."""

import csv
import io
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Ragged, offsets_of
from dmsql_udfs.runtime.arrow import to_arrow, to_numpy
from dmsql_udfs.runtime.job import Job

_COMPRESSIONS = {"gz": "gzip", "zst": "zstd", "bz2": "bz2"}
_LINES_PER_BATCH = 20_000
_OTHER_SEPARATORS = {"';'": ";", r"'\t'": r"\t", "'|'": r"\|", "' '": r"^\d+ +\d[\d ]*$"}
"""How each is written in SQL, and what gives away a whole line that was read as one item."""


class Format(NamedTuple):
    """How a file was saved."""

    separator: str | None
    """None means a comma, unless the file plainly has another, which is then an error."""
    encoding: str
    skip: int


def read_baskets(name: str, content: pa.Buffer, format: Format, job: Job) -> Ragged:
    """The items of each line that has some, as Arrow text without surrounding space."""
    parts, sizes, size = [to_arrow([])], [np.empty(0, np.int64)], 0
    lines = _lines(name, content, format)
    while batch := list(itertools.islice(lines, _LINES_PER_BATCH)):
        job.check()
        fields = "\0".join(itertools.chain.from_iterable(batch))
        items = pc.utf8_trim_whitespace(pc.split_pattern(to_arrow([fields]), "\0").flatten())
        starts = offsets_of([len(line) for line in batch])
        if len(items) != starts[-1]:
            raise InputError(
                f"'{name}' is not {format.encoding} text; save it as CSV, or give its encoding, "
                "such as encoding := 'utf-16'"
            )
        is_item = to_numpy(pc.binary_length(items)) > 0
        parts.append(items.filter(to_arrow(is_item)))
        sizes.append(np.diff(offsets_of(is_item)[starts]))
        size += parts[-1].nbytes
        job.reserve(4 * size, f"reading '{name}'")
    counts = np.concatenate(sizes)
    baskets = Ragged(pa.concat_arrays(parts), offsets_of(counts[counts > 0]))
    if format.separator is None:
        _check_separator(name, baskets)
    return baskets


def _lines(name: str, content: pa.Buffer, format: Format) -> Iterator[list[str]]:
    stream = pa.input_stream(content, _COMPRESSIONS.get(name.rpartition(".")[2].lower()))
    encoding = "utf-8-sig" if format.encoding == "utf-8" else format.encoding
    text = itertools.islice(io.TextIOWrapper(stream, encoding), format.skip, None)
    reader = csv.reader(
        (line.replace("\t", " ") for line in text) if format.separator == " " else text,
        delimiter=format.separator or ",",
        skipinitialspace=True,
        strict=True,
    )
    done = 0
    try:
        for fields in reader:
            done = reader.line_num
            if fields:
                yield fields
    except UnicodeError:
        raise InputError(
            f"'{name}' is not {format.encoding} text; save it as CSV in UTF-8, or give its "
            "encoding, such as encoding := 'cp1252' or 'utf-16'"
        ) from None
    except csv.Error as error:
        raise InputError(
            f"line {format.skip + done + 1} of '{name}' can't be read ({error}); "
            "check its quotes, and the separator"
        ) from None
    except OSError as error:
        raise InputError(f"'{name}' can't be decompressed: {error}") from None


def _check_separator(name: str, baskets: Ragged) -> None:
    """Refuse a file in which more lines are split by something else than by commas."""
    split_by_commas = np.count_nonzero(np.diff(baskets.offsets) > 1)
    if 2 * split_by_commas > len(baskets.offsets):
        return
    for written, pattern in _OTHER_SEPARATORS.items():
        matches = to_numpy(pc.match_substring_regex(baskets.values, pattern))
        if np.count_nonzero(np.diff(offsets_of(matches)[baskets.offsets])) > split_by_commas:
            example = baskets.values[int(matches.argmax())].as_py()[:60]
            raise InputError(
                f"'{name}' doesn't seem to separate items by commas, since one item would be "
                f"'{example}'; give separator := {written}, or separator := ',' if that is right"
            )
