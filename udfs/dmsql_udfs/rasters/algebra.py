"""P-tree algebra: runs a program of ANDs, ORs and complements over a tile's trees in one descent.

A quadrant that the pure trees settle is counted or skipped whole, and one that depends on a single
mixed tree takes that tree's stored count. Bitmaps are read only in the leaves that remain, and
only by the steps that some cell reaches. No value is ever decoded.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.rasters.bitmaps import (
    both,
    differing,
    either,
    filled,
    has_any,
    load,
    ones,
    prefetch,
    store,
    without,
)
from dmsql_udfs.rasters.programs import ACCEPT, DROP, MARK, Program
from dmsql_udfs.rasters.ptrees import LEAF_CELLS, LEAF_WORDS, PURE_1, Tile, Trees
from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped, trailing_zeros
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import inlined, lean

_BLOCK_HEIGHT = 2
_MANY_STEPS = 4096
_UNSETTLED = -1
_FREE = -1
_NO_BITMAP = np.empty((0, LEAF_WORDS), np.uint64)
_NO_TALLY = np.empty((0, 2), np.int64)

# Which cells of a quadrant reach a step, by their bit in the first mixed tree.
_ONES = 1
_ZEROS = 2
_EVERY = _ONES | _ZEROS


class _Window(NamedTuple):
    """The part of a tile to look at."""

    start: int
    stop: int
    cells: Array
    """The cells of a leaf that take part: all, unless the window is smaller than a leaf."""


_WHOLE = _Window(0, 2**62, np.full((1, LEAF_WORDS), ~np.uint64(0)))


def count(tile: Tile, program: Program, quadrant: range, job: Job) -> int:
    """The number of accepted cells whose positions lie in a quadrant."""
    start, stop = quadrant.start - tile.start, quadrant.stop - tile.start
    cells = _WHOLE.cells
    if stop - start < LEAF_CELLS:
        inside = np.arange(LEAF_CELLS) // (stop - start) == start % LEAF_CELLS // (stop - start)
        cells = np.packbits(inside, bitorder="little").view(np.uint64).reshape(1, -1)
    window = _Window(start, stop, cells)
    return _descend(tile.trees, program, window, _NO_TALLY, _NO_BITMAP, job.stop)


def accepted(tile: Tile, program: Program, job: Job) -> Array:
    """The bitmap of the accepted cells in Z-order, with a row for each leaf."""
    bitmap = np.zeros((tile.trees.area // LEAF_CELLS, LEAF_WORDS), np.uint64)
    _descend(tile.trees, program, _WHOLE, _NO_TALLY, bitmap, job.stop)
    return bitmap


def tally(tile: Tile, program: Program, job: Job) -> Ints:
    """A row for each label that some accepted cell gets: the label, and how many get it."""
    most = min(2**program.label_bits, tile.cells)
    table = np.full((1 << (most + most // 2).bit_length(), 2), _FREE)
    _descend(tile.trees, program, _WHOLE, table, _NO_BITMAP, job.stop)
    used: Ints = table[table[:, 0] != _FREE]
    return used


class _Block(NamedTuple):
    """Room to run a program on the leaves of one small quadrant, a step at a time for them all.

    A slot has a bitmap for each leaf. Steps hand slots on and reuse them, so that a few, which
    stay in the processor's cache, serve the whole program.
    """

    width: int
    """The number of leaves: 1, 4 or 16."""
    slots: Ints
    """For each step, the row of `flow` at which its cells start, or `_FREE` if it has none."""
    spare: Ints
    """A stack of the unused slots."""
    flow: Array
    planes: Array
    """The cells that have each bit of the label, by bit and leaf."""


class _Room(NamedTuple):
    """What else a descent writes to."""

    references: Ints
    """By level and tree: the nodes on the way to the present quadrant."""
    reached: Ints
    stack: Array
    paths: Ints


@kernel
def _descend(
    trees: Trees, program: Program, window: _Window, table: Ints, bitmap: Array, stop: Array
) -> int:
    """Count the accepted cells, and fill `table` or `bitmap` if it has any rows."""
    steps, label_bits = len(program.steps), program.label_bits
    width = 1 << 2 * min(trees.depth, _BLOCK_HEIGHT if steps < _MANY_STEPS else 0)
    block = _Block(
        width,
        np.full(steps, _FREE),
        np.zeros(steps, np.int64),
        _bitmaps(steps * width),
        _bitmaps(label_bits * width),
    )
    room = _Room(
        np.zeros((trees.depth + 1, len(program.trees)), np.int64),
        np.zeros(steps, np.int64),
        _bitmaps(label_bits + 1),
        np.zeros((label_bits + 1, 2), np.int64),
    )
    return _walk(trees, program, window, table, bitmap, stop, block, room)


@lean
def _walk(
    trees: Trees,
    program: Program,
    window: _Window,
    table: Ints,
    bitmap: Array,
    stop: Array,
    block: _Block,
    room: _Room,
) -> int:
    steps, children = program.steps, trees.children
    references, reached, stack, paths = room
    for tree in range(len(program.trees)):
        references[0, tree] = trees.roots[program.trees[tree]]
    only_counting = len(table) == 0 and len(bitmap) == 0
    total = level = position = 0
    while not stopped(stop):
        shift = 2 * (trees.depth - level)
        area, first_leaf = LEAF_CELLS << shift, position // LEAF_CELLS
        overlap = min(position + area, window.stop) - max(position, window.start)
        found = label = 0
        if overlap > 0:
            for tree in range(len(program.trees) if level else 0):
                parent = references[level - 1, tree]
                references[level, tree] = _child(children, parent, first_leaf >> shift & 3)
            found = _UNSETTLED
            if level < trees.depth:
                own = references[level]
                found, label = _survey(steps, own, trees.counts, area, reached, only_counting)
        if found == _UNSETTLED or (found > 0 and overlap < area):
            if area > block.width * LEAF_CELLS:
                level += 1
                continue
            _enter(block, window, position)
            _sift(steps, references[level], children, trees.leaves, block)
            total += _collect(block, first_leaf, bitmap, stack, paths, table)
        elif found:
            total += found
            for leaf in range(area // LEAF_CELLS if len(bitmap) else 0):
                store(bitmap, first_leaf + leaf, filled(True))
            if len(table):
                _add(table, label, found)
        position += area
        while level > 0 and position & (4 * area - 1) == 0:
            level -= 1
            area *= 4
        if level == 0:
            break
    return total


@kernel
def _bitmaps(count: int) -> Array:
    """Room for bitmaps that starts on a cache line."""
    words = np.empty(count * LEAF_WORDS + 8, np.uint64)
    first = -np.int64(words.ctypes.data) // 8 % 8
    return words[first : first + count * LEAF_WORDS].reshape(count, LEAF_WORDS)


@kernel(inline="always")
def _child(children: Ints, parent: int, quadrant: int) -> int:
    return parent if parent < 0 else int(children[np.uint64(parent), np.uint64(quadrant)])


@lean
def _survey(
    steps: Ints, references: Ints, counts: Ints, area: int, reached: Array, only_counting: bool
) -> tuple[int, int]:
    """An inner quadrant's accepted cells and their one label, if its own nodes tell."""
    mixed = mixed_node = label = 0
    reached[DROP] = reached[ACCEPT] = 0
    reached[len(steps) - 1] = _EVERY
    for step in range(len(steps) - 1, ACCEPT, -1):
        cells = reached[step]
        if cells == 0:
            continue
        reached[step] = 0
        tree, if_one, if_zero = steps[step, 0], steps[step, 1], steps[step, 2]
        if tree == MARK:
            label |= if_zero
            reached[if_one] |= cells
        elif references[tree] < 0:
            reached[if_one if references[tree] == PURE_1 else if_zero] |= cells
        else:
            reached[if_one] |= cells if mixed else _ONES
            reached[if_zero] |= cells if mixed else _ZEROS
            mixed_node = references[tree]
            mixed += 1
    if reached[ACCEPT] == 0:
        return 0, 0
    if reached[DROP] == 0 and (mixed == 0 or label == 0):
        return area, label
    if mixed == 1 and only_counting:
        return counts[mixed_node] if reached[ACCEPT] == _ONES else area - counts[mixed_node], 0
    return _UNSETTLED, 0


@lean
def _enter(block: _Block, window: _Window, position: int) -> None:
    """Put the window's cells at the last step, in the first slot, and clear the labels."""
    for row in range(len(block.planes)):
        store(block.planes, row, filled(False))
    block.slots[-1] = 0
    for leaf in range(block.width):
        start = position + leaf * LEAF_CELLS
        inside = start < window.stop and start + LEAF_CELLS > window.start
        store(block.flow, leaf, both(load(window.cells, 0), filled(inside)))


@lean
def _sift(steps: Ints, references: Ints, children: Ints, leaves: Array, block: _Block) -> None:
    """Move the block's cells from the last step to `ACCEPT`, or drop them.

    Every leaf takes each step: a branch to skip an empty one would cost more than it saves.
    """
    width, slots, spare, flow, planes = block
    spares, unused = 0, width
    for step in range(len(steps) - 1, ACCEPT, -1):
        slot = slots[step]
        if slot == _FREE:
            continue
        slots[step] = _FREE
        tree, if_one, if_zero = steps[step, 0], steps[step, 1], steps[step, 2]
        if tree == MARK:
            label = if_zero
            while label:
                _merge(flow, slot, planes, trailing_zeros(np.uint64(label)) * width, width)
                label &= label - 1
            spares = _deliver(block, spares, slot, if_one)
            continue
        node = references[tree]
        if node < 0:
            spares = _deliver(block, spares, slot, if_one if node == PURE_1 else if_zero)
            continue
        # Stores bound the speed. So one part stays in the slot, and the other goes straight to its
        # step, or nowhere.
        ones_stay = if_one != DROP and (if_zero == DROP or slots[if_one] == _FREE)
        staying, leaving = (if_one, if_zero) if ones_stay else (if_zero, if_one)
        other = slots[leaving]
        opens = leaving != DROP and other == _FREE
        if opens and spares:
            spares -= 1
            other = spare[spares]
        elif opens:
            other, unused = unused, unused + width
        any_stay = any_leave = filled(False)
        for quadrant in range(0, width, 4):
            parent = _child(children, node, quadrant >> 2) if width == 16 else node
            for leaf in range(quadrant, min(quadrant + 4, width)):
                reference = _child(children, parent, leaf & 3) if width > 1 else node
                # A tree's leaves are in order, so this is about what the next block will want.
                prefetch(leaves, reference + 16)
                cells = load(flow, slot + leaf)
                bits = load(leaves, reference) if reference >= 0 else filled(reference == PURE_1)
                bits = differing(bits, filled(not ones_stay))
                stay, leave = both(cells, bits), without(cells, bits)
                store(flow, slot + leaf, stay)
                any_stay, any_leave = either(any_stay, stay), either(any_leave, leave)
                if opens:
                    store(flow, other + leaf, leave)
                elif leaving != DROP:
                    store(flow, other + leaf, either(load(flow, other + leaf), leave))
        spares = _deliver(block, spares, slot, staying if has_any(any_stay) else DROP)
        if opens:
            spares = _deliver(block, spares, other, leaving if has_any(any_leave) else DROP)


@inlined
def _deliver(block: _Block, spares: int, slot: int, step: int) -> int:
    """Hand a slot's cells to a step. Returns the new number of spare slots."""
    if step != DROP:
        if block.slots[step] == _FREE:
            block.slots[step] = slot
            return spares
        _merge(block.flow, slot, block.flow, block.slots[step], block.width)
    block.spare[spares] = slot
    return spares + 1


@inlined
def _merge(source: Array, first: int, target: Array, to: int, count: int) -> None:
    for leaf in range(count):
        store(target, to + leaf, either(load(target, to + leaf), load(source, first + leaf)))


@lean
def _collect(
    block: _Block, first_leaf: int, bitmap: Array, stack: Array, paths: Ints, table: Ints
) -> int:
    """Count and record the block's accepted cells."""
    total, slot = 0, block.slots[ACCEPT]
    block.slots[ACCEPT] = _FREE
    for leaf in range(0 if slot == _FREE else block.width):
        cells = load(block.flow, slot + leaf)
        total += ones(cells)
        if len(bitmap):
            store(bitmap, first_leaf + leaf, cells)
        if len(table) and has_any(cells):
            store(stack, 0, cells)
            _split(block, leaf, stack, paths, table)
    return total


@lean
def _split(block: _Block, leaf: int, stack: Array, paths: Ints, table: Ints) -> None:
    """Count the cells in `stack[0]` by label, halving them on each plane."""
    label_bits = len(stack) - 1
    # Beside each set of cells on the stack: its label so far, and the number of bits to come.
    paths[0, 0], paths[0, 1] = 0, label_bits
    top = 1
    while top:
        top -= 1
        cells, label, remaining = load(stack, top), paths[top, 0], paths[top, 1]
        for bit in range(remaining - 1, -1, -1):
            plane = load(block.planes, bit * block.width + leaf)
            upper, lower = both(cells, plane), without(cells, plane)
            if has_any(lower):
                store(stack, top, upper)
                paths[top, 0], paths[top, 1] = label | 1 << bit, bit
                top += has_any(upper)
                cells = lower
            else:
                label |= 1 << bit
        _add(table, label, ones(cells))


@lean
def _add(table: Ints, label: int, cells: int) -> None:
    """Add to a label's count in an open-addressing hash table."""
    slot = np.int64(np.uint64(label) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36))
    while True:
        slot &= len(table) - 1
        if table[slot, 0] == _FREE:
            table[slot, 0], table[slot, 1] = label, 0
        if table[slot, 0] == label:
            table[slot, 1] += cells
            return
        slot += 1
