"""Between the rows of a query and the segments of a text index."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa

from dmsql.engine.call import Call
from dmsql.engine.parameters import shown
from dmsql.engine.rows import Answer, Rows
from dmsql.engine.segment_cache import CACHE, segments_of
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrow import take, to_arrow, to_numpy
from dmsql_udfs.text.index import Builder, Changes, Index, Settings
from dmsql_udfs.text.searchers import Searcher


class OpenIndex(NamedTuple):
    """An index, decoded for searching."""

    settings: Settings
    ids: pa.Array
    searcher: Searcher
    size: int


def opened(rows: Rows, model: str | None, *, positions: bool) -> OpenIndex:
    """The index whose segments are `rows`. It is cached under the hashes of all of them."""
    segments = segments_of(rows)
    key = f"text_index {model} {positions} {sorted(rows.column('hash').to_pylist())}"
    found = cast(OpenIndex | None, CACHE.get(key))
    if found is None:
        index = Index(segments, rows.job)
        ids, searcher = index.searcher(model, positions)
        found = OpenIndex(index.settings, ids, searcher, ids.nbytes + searcher.size)
        CACHE.add(key, found)  # type: ignore[arg-type]
    return found


def catalogue(rows: Rows) -> Answer:
    """The id and fingerprint of each document in the index whose segments are `rows`."""
    if not len(rows):
        return rows.produced(name=[], fingerprint=np.empty(0, np.uint64))
    ids, fingerprints, live = Index(segments_of(rows), rows.job).catalogue()
    return rows.produced(name=ids.filter(to_arrow(live)), fingerprint=fingerprints[live])


class SegmentAssembler:
    """Holds batches back until a segment has all of its rows, and then builds it.

    The side input `sizes` says how many rows each segment has. DuckDB sends batches from several
    threads, so while one builds, the others gather the next segments.
    """

    def __init__(self, call: Call, sides: Mapping[str, Rows]) -> None:
        earlier = None
        if "earlier" in sides and len(sides["earlier"]):
            earlier = Index(segments_of(sides["earlier"]), sides["earlier"].job)
        self._builder = Builder(_settings(call, earlier), earlier)
        numbers, sizes = (sides["sizes"].column(name).to_pylist() for name in ("segment", "size"))
        self._missing = dict(zip(numbers, sizes, strict=True))
        self._pieces: dict[int, dict[int, Changes]] = defaultdict(dict)
        self._lock = threading.Lock()
        self._threads = sides["sizes"].job.threads

    def take(self, rows: Rows) -> Answer:
        """NULL for each row, except one for each segment that this batch completes."""
        numbers, places = to_numpy(rows.column("segment")), to_numpy(rows.column("place"))
        batch = [rows.column(name) for name in Changes._fields]
        firsts = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist()]
        # Few batches complete a segment, so those that do may use every thread.
        rows.job.threads = self._threads
        built: list[bytes] = []
        indices, entries = np.full((2, len(rows)), -1)
        for first, stop in zip(firsts, [*firsts[1:], len(rows)], strict=True):
            piece = Changes(*(column[first:stop] for column in batch))
            if changes := self._completed(int(numbers[first]), int(places[first]), piece):
                indices[first], entries[first] = len(built), len(changes.ids)
                built.append(self._builder.segment(changes, rows.job))
        hashes = to_arrow([hashlib.sha256(content).hexdigest() for content in built])
        data = take(to_arrow([*built, b""]), indices)
        return rows.added(hash=take(hashes, indices), data=data, entries=entries)

    def _completed(self, segment: int, place: int, piece: Changes) -> Changes | None:
        with self._lock:
            self._pieces[segment][place] = piece
            self._missing[segment] -= len(piece.ids)
            if self._missing[segment]:
                return None
            pieces = self._pieces.pop(segment)
        in_order = (pieces[place] for place in sorted(pieces))
        return Changes(*map(pa.concat_arrays, zip(*in_order, strict=True)))


def _settings(call: Call, earlier: Index | None) -> Settings:
    arguments = call.arguments
    given = {name: arguments[name] for name in Settings._fields if arguments[name] is not None}
    if earlier is None:
        return Settings(**given)
    for name, value in given.items():
        if value != (kept := getattr(earlier.settings, name)):
            raise InputError(
                f"{name} must be {shown(kept)}, as in the index to refresh; got {shown(value)}. "
                "Leave it out, or build the index again"
            )
    return earlier.settings
