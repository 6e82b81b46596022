"""Reads a file with one basket a line."""

import csv
import io
import itertools
import re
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
_SEPARATOR_LINE = re.compile(r'sep=([^"\n])\s*')
_REMARK = re.compile(r"#\s|```")
_LINES_PER_BATCH = 20_000
_OTHER_SEPARATORS = {";": ";", "\t": r"\t", "|": r"\|", " ": r"^\d+ +\d[\d ]*$"}
"""For each, what gives away a whole line that was read as one item."""


class Format(NamedTuple):
    """How a file was saved."""

    separator: str | None
    """None means a comma, unless the file plainly has another."""
    encoding: str
    skip: int | None
    """None means 0, unless the first line is plainly no basket, which is then an error."""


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
                f"'{name}' is not {format.encoding} text; it has NUL bytes. Save it as CSV, or "
                "give its encoding, such as encoding := 'utf-16'"
            )
        is_item = to_numpy(pc.binary_length(items)) > 0
        parts.append(items.filter(to_arrow(is_item)))
        sizes.append(np.diff(offsets_of(is_item)[starts]))
        size += parts[-1].nbytes
        job.reserve(4 * size, f"reading '{name}'")
    counts = np.concatenate(sizes)
    baskets = Ragged(pa.concat_arrays(parts), offsets_of(counts[counts > 0]))
    if format.separator is None and (other := _other_separator(name, baskets)):
        return read_baskets(name, content, format._replace(separator=other), job)
    if format.skip is None and len(baskets.values):
        _check_first_line(name, baskets)
    return baskets


def _lines(name: str, content: pa.Buffer, format: Format) -> Iterator[list[str]]:
    stream = pa.input_stream(content, _COMPRESSIONS.get(name.rpartition(".")[2].lower()))
    encoding = "utf-8-sig" if format.encoding == "utf-8" else format.encoding
    skipped, done = format.skip or 0, 0
    text: Iterator[str] = itertools.islice(io.TextIOWrapper(stream, encoding), skipped, None)
    try:
        separator, first = format.separator or ",", next(text, "")
        if stated := _SEPARATOR_LINE.fullmatch(first):  # As spreadsheets write it.
            separator, first = stated[1], ""
        # Pasted text has no-break spaces, which would make two items that look the same.
        text = (line.replace("\u00a0", " ") for line in itertools.chain([first], text))
        if separator == " ":
            text = (line.replace("\t", " ") for line in text)
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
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
            f"line {skipped + done + 1} of '{name}' can't be read ({error}); "
            "check its quotes, and the separator"
        ) from None
    except OSError as error:
        raise InputError(f"'{name}' can't be decompressed: {error}") from None


def _other_separator(name: str, baskets: Ragged) -> str | None:
    """What splits most lines, where a comma splits none. A file that is less clear is refused."""
    split_by_commas = np.count_nonzero(np.diff(baskets.offsets) > 1)
    if 2 * split_by_commas > len(baskets.offsets):
        return None
    for separator, pattern in _OTHER_SEPARATORS.items():
        matches = to_numpy(pc.match_substring_regex(baskets.values, pattern))
        split = np.count_nonzero(np.diff(offsets_of(matches)[baskets.offsets]))
        if not split_by_commas and 2 * split >= len(baskets.offsets):
            return separator
        if split > split_by_commas:
            example = baskets.values[int(matches.argmax())].as_py()[:60]
            raise InputError(
                f"'{name}' doesn't seem to separate items by commas, since one item would be "
                f"'{example}'; give separator := {separator!r}, or separator := ',' if that is "
                "right"
            )
    return None


def _check_first_line(name: str, baskets: Ragged) -> None:
    """Refuse a first line that is a remark, or that shares no item where nearly all lines do."""
    codes = to_numpy(pc.dictionary_encode(baskets.values).indices)
    shares = np.logical_or.reduceat(np.bincount(codes)[codes] > 1, baskets.offsets[:-1])
    first = baskets.values[0].as_py()
    if _REMARK.match(first) or (not shares[0] and shares.mean() >= 0.95):
        raise InputError(
            f"'{name}' seems to start with a title or header, '{first[:60]}'; give the number of "
            "lines before the first basket, as in skip := 1, or skip := 0 if there are none"
        )
