"""Decoded segments, kept under the hash of their content within a memory bound."""

import hashlib
import os
import threading
from collections import Counter, OrderedDict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dmsql.engine import pins
from dmsql.engine.context import Query
from dmsql.engine.sql import literal
from dmsql.engine.stored import broken_seal, foreign_format
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.segment import Segment

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows

_DEFAULT_MEGABYTES = 1024


class SegmentCache:
    """Evicts the least recently used segment first."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self._segments: OrderedDict[str, Segment] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, content_hash: str) -> Segment | None:
        """The segment, if it is cached."""
        with self._lock:
            if content_hash in self._segments:
                self._segments.move_to_end(content_hash)
            return self._segments.get(content_hash)

    def add(self, content_hash: str, segment: Segment) -> None:
        """Cache a segment, and evict what no longer fits."""
        with self._lock:
            if content_hash not in self._segments:
                self._segments[content_hash] = segment
                self.size += segment.size
            while self.size > self.capacity:
                self.size -= self._segments.popitem(last=False)[1].size


CACHE = SegmentCache(int(os.environ.get("DMSQL_CACHE_MB", _DEFAULT_MEGABYTES)) * 2**20)


def pin_cached(query: Query, hashes: Sequence[str]) -> list[str]:
    """Let the query hold the segments that are cached, and return the hashes of the others."""
    others = []
    for content_hash in hashes:
        if (segment := CACHE.get(content_hash)) is None:
            others.append(content_hash)
        else:
            pins.pin(query, content_hash, segment)
    return others


def load(query: Query, content_hash: str, content: bytes | None) -> None:
    """Verify, decode and cache a segment. For a damaged one the query holds None."""
    segment = None
    if content is not None and hashlib.sha256(content).hexdigest() == content_hash:
        try:
            segment = Segment(content)
        except InputError:
            pass
        else:
            CACHE.add(content_hash, segment)
    pins.pin(query, content_hash, segment)


def segments_of(rows: "Rows") -> list[Segment]:
    """The segment of each row of a `Format.segments` input, in no set order. Call it once."""
    totals: Counter[str | None] = Counter()
    for found, seal, digest, table, tag, _ in rows.column("stored").to_pylist():
        if found != tag:
            raise InputError(foreign_format(table, found or "NULL", tag))
        totals[seal if digest else None] += int(digest or 0)
    if any(seal != str(total) for seal, total in totals.items()):
        raise InputError(broken_seal(table, tag))
    hashes = rows.column("hash").to_pylist()
    segments = [pins.pinned(rows.query, content_hash, release=True) for content_hash in hashes]
    if None in segments:
        raise InputError(
            f"{literal(table)} holds a segment that was damaged or edited; build it again"
        )
    rows.job.reserve(sum(segment.size for segment in segments), "the index")
    return segments
