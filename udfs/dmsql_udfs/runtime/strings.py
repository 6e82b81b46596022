"""Numbering and sorting many strings, eight bytes at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmsql_udfs.runtime.arrays import Array, Ints, offsets_of
from dmsql_udfs.runtime.arrow import bytes_in_place, to_arrow, to_bytes, to_numpy, validity
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import inlined, lean
from dmsql_udfs.runtime.memory import prefetch, word_at

Block = TypeVar("Block")

PADDING = 8
"""The bytes that must follow the last string, so that `word_at` stays inside the array."""

_BLOCK = 1 << 16
_BATCH = 256
_LOW = 0xFFFFFFFF
_MULTIPLIER = 0x2545F4914F6CDD1D


class StringTable:
    """Numbers distinct strings from 0, in order of arrival. One thread may use it at a time."""

    def __init__(self) -> None:
        # A slot has half of a string's hash, and where its record is. A record is a word with the
        # string's number and length, and then its bytes.
        self._slots = np.zeros(4 * _BATCH, np.int64)
        self._records = np.zeros(1, np.int64)
        self._places = np.ones(1, np.int64)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add_spans(self, content: Array, starts: Ints, ends: Ints) -> Ints:
        """The number of each span of some bytes, which end in `PADDING`."""
        numbers = np.empty(len(starts), np.int32)
        room = 2 * len(starts) + int(ends.sum() - starts.sum()) // 8
        self._records = _with_room(self._records, self._places[self._count], room)
        self._places = _with_room(self._places, self._count + 1, len(starts))
        tags, done = np.empty(_BATCH, np.int64), 0
        while done < len(starts):
            if 2 * self._count >= len(self._slots):
                old, self._slots = self._slots, np.zeros(4 * len(self._slots), np.int64)
                _move_slots(old, self._slots)
            table = self._slots, self._records, self._places
            done, self._count = _add(
                content, starts, ends, done, *table, self._count, tags, numbers
            )
        return numbers

    def add(self, strings: pa.Array) -> Ints:
        """The number of each string, or -1 for NULL."""
        numbers = np.full(len(strings), -1, np.int32)
        for first in range(0, len(strings), _BLOCK):
            block = strings.slice(first, _BLOCK)
            present = validity(block) if block.null_count else slice(None)
            content, bounds = padded(block.drop_null())
            numbers[first : first + _BLOCK][present] = self.add_spans(
                content, bounds[:-1], bounds[1:]
            )
        return numbers

    def find(self, strings: pa.Array, first: int = 0) -> Ints:
        """Each string's number plus `first`, or -1 if it is NULL or unknown. Safe in threads."""
        content, bounds = bytes_in_place(strings)
        if len(content) < PADDING:
            content = np.frombuffer(content.tobytes() + bytes(PADDING), np.uint8)
        content.flags.writeable = bounds.flags.writeable = False
        numbers = np.empty(len(strings), np.int32)
        _find(content, bounds, self._slots, self._records, first, numbers)
        if strings.null_count:
            numbers[~validity(strings)] = -1
        return numbers

    def strings(self, numbers: Ints | None = None) -> pa.Array:
        """The strings with these numbers, or else all of them, as text."""
        places = self._places[: self._count].copy() if numbers is None else self._places[numbers]
        offsets = offsets_of(self._records[places] & _LOW)
        content = np.empty(offsets[-1], np.uint8)
        _copy_out(self._records.view(np.uint8), places, offsets, content)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(content)]
        return pa.Array.from_buffers(pa.large_string(), len(places), buffers)


def number_blocks(
    fill: Callable[[StringTable, Block], Ints], blocks: Sequence[Block], job: Job
) -> tuple[StringTable, list[Ints]]:
    """Run `fill` on each block in parallel, and return its numbers as those of one table."""

    def fill_own(first: int, stop: int) -> tuple[StringTable, list[Ints]]:
        own = StringTable()
        return own, job.map(lambda block: fill(own, block), blocks[first:stop])

    shares = job.blocks(fill_own, len(blocks), -(-len(blocks) // job.threads))
    table, numbered = shares[0]
    for own, parts in shares[1:]:
        renumbered = np.append(table.add(own.strings()), np.int32(-1))
        job.map(partial(_replace, renumbered), parts)
        numbered += parts
    return table, numbered


def number_strings(columns: Sequence[pa.Array], codes: Ints, job: Job) -> Ints:
    """Fill `codes` for text columns laid end to end, with -1 for NULL; return each code's rank."""
    pieces = [each.slice(at, _BLOCK) for each in columns for at in range(0, len(each), _BLOCK)]
    blocks = list(zip(pieces, offsets_of([len(piece) for piece in pieces]), strict=False))

    def fill(table: StringTable, block: tuple[pa.Array, int]) -> Ints:
        piece, first = block
        own = codes[first : first + len(piece)]
        own[:] = table.add(piece)
        return own

    table, _ = number_blocks(fill, blocks, job)
    ranks = np.empty(len(table), np.int32)
    ranks[byte_order(table.strings())] = np.arange(len(table))
    return ranks


def byte_order(strings: pa.Array) -> Ints:
    """The stable order that sorts strings: by eight bytes as a number, then the ties as text."""
    if len(strings) <= _BATCH:
        return to_numpy(pc.sort_indices(strings)).astype(np.int64)
    least, greatest = (end.encode() for end in pc.min_max(strings).as_py().values())
    shared = next((at for at, byte in enumerate(least) if byte != greatest[at]), len(least))
    content, bounds = padded(strings)
    keys = np.empty(len(strings), np.int64)
    _first_words(content, bounds[:-1] + shared, bounds[1:], keys)
    keys = keys.view(">u8").astype(np.uint64)
    order = np.argsort(keys)
    same = np.diff(keys[order]) == 0
    tied = np.append(same, False) | np.append(False, same)
    rest = np.sort(order[tied])
    order[tied] = rest[to_numpy(pc.sort_indices(strings.take(to_arrow(rest))))]
    return order


def padded(strings: pa.Array) -> tuple[Array, Ints]:
    """A copy of the strings' bytes that ends in `PADDING`, and their offsets in it."""
    content, bounds = to_bytes(strings)
    padding = np.zeros(PADDING, np.uint8)
    return np.concatenate([content[bounds[0] : bounds[-1]], padding]), bounds - bounds[0]


def _with_room(array: Array, used: int, more: int) -> Array:
    if used + more <= len(array):
        return array
    larger = np.empty(2 * used + more, array.dtype)
    larger[:used] = array[:used]
    return larger


def _replace(new: Ints, numbers: Ints) -> None:
    numbers[:] = new.take(numbers)


@inlined
def word_before(content: Array, at: int, end: int) -> int:
    """Eight bytes from `at`, with zeros from `end` on. The content has at least eight."""
    half, inside = 4 * min(end - at, 8), min(at, len(content) - 8)
    return word_at(content, inside) >> (8 * (at - inside) & 63) & ~(-1 << half << half)


@lean
def _add(
    content: Array,
    starts: Ints,
    ends: Ints,
    done: int,
    slots: Ints,
    records: Ints,
    places: Ints,
    count: int,
    tags: Ints,
    numbers: Ints,
) -> tuple[int, int]:
    """Add spans from `done` on, until the slots are half full. Returns `done` and `count`."""
    mask = len(slots) - 1
    while done < len(starts) and 2 * count <= mask:
        stop = min(done + _BATCH, len(starts))
        own_starts, own_ends, own_numbers = starts[done:stop], ends[done:stop], numbers[done:stop]
        for index in range(stop - done):
            tags[index] = _tag(content, own_starts[index], own_ends[index])
            prefetch(slots, tags[index] & mask)
        for index in range(stop - done):
            place = slots[np.uint64(tags[index] & mask)] & _LOW
            prefetch(records, place)
            prefetch(records, place + 2)
        for index in range(stop - done):
            start, end, tag = own_starts[index], own_ends[index], tags[index]
            slot = _slot(slots, records, tag, content, start, end)
            value = slots[np.uint64(slot)]
            if not value:
                place = places[count]
                value = slots[slot] = tag << 32 | place
                records[place] = count << 32 | end - start
                for at in range(start, end, 8):
                    place += 1
                    records[place] = word_before(content, at, end)
                count += 1
                places[count] = place + 1
            own_numbers[index] = records[value & _LOW] >> 32
        done = stop
    return done, count


@lean
def _find(
    content: Array, bounds: Ints, slots: Ints, records: Ints, first: int, numbers: Ints
) -> None:
    for index in range(len(numbers)):
        start, end = int(np.int64(bounds[index])), int(np.int64(bounds[index + 1]))
        slot = _slot(slots, records, _tag(content, start, end), content, start, end)
        value = slots[np.uint64(slot)]
        numbers[index] = first + (records[value & _LOW] >> 32) if value else -1


@inlined
def _tag(content: Array, at: int, end: int) -> int:
    """Half of a string's hash."""
    code = word_before(content, at, end)
    while end - at > 8:
        at += 8
        code *= _MULTIPLIER
        code = (code ^ code >> 29) + word_before(content, at, end)
    code *= _MULTIPLIER
    return (code ^ code >> 29) * _MULTIPLIER >> 32


@inlined
def _slot(slots: Ints, records: Ints, tag: int, content: Array, start: int, end: int) -> int:
    """The slot that holds a string, or else the free one that it would take."""
    mask = len(slots) - 1
    slot = tag & mask
    while slots[np.uint64(slot)]:
        value = slots[np.uint64(slot)]
        if value >> 32 == tag and _holds(records, value & _LOW, content, start, end):
            break
        slot = (slot + 1) & mask
    return slot


@inlined
def _holds(records: Ints, place: int, content: Array, at: int, end: int) -> bool:
    """Whether a record is that of these bytes."""
    if records[np.uint64(place)] & _LOW != end - at:
        return False
    while at < end:
        place += 1
        if records[np.uint64(place)] != word_before(content, at, end):
            return False
        at += 8
    return True


@lean
def _move_slots(old: Ints, slots: Ints) -> None:
    mask = len(slots) - 1
    for value in old:
        if value:
            slot = value >> 32 & mask
            while slots[slot]:
                slot = (slot + 1) & mask
            slots[slot] = value


@lean
def _copy_out(records: Array, places: Ints, offsets: Ints, content: Array) -> None:
    for index in range(len(places)):
        source = 8 * (places[index] + 1) - offsets[index]
        for at in range(offsets[index], offsets[index + 1]):
            content[np.uint64(at)] = records[np.uint64(source + at)]


@lean
def _first_words(content: Array, starts: Ints, ends: Ints, words: Ints) -> None:
    for index in range(len(words)):
        words[index] = word_before(content, starts[index], ends[index])
