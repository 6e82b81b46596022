"""P-tree algebra: runs a program of ANDs, ORs and complements over a tile's trees in one descent.

A quadrant that the pure trees settle is counted or skipped whole, and one that depends on a single
mixed tree takes that tree's stored count. Bitmaps are read only in the leaves that remain, and
only by the steps that some cell reaches. No value is ever decoded.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.rasters.bitmaps import (
    both,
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

    Their bitmaps lie side by side, so the processor can fetch one while it works on another.
    """

    leaves: int
    references: Ints
    """By tree and leaf."""
    live: Ints
    """For each step, a bit for each leaf that has cells there."""
    flow: Array
    """Those cells, by step and leaf."""
    planes: Array
    """The cells that have each bit of the label, by bit and leaf."""


@kernel
def _descend(
    trees: Trees, program: Program, window: _Window, table: Ints, bitmap: Array, stop: Array
) -> int:
    """Count the accepted cells, and fill `table` or `bitmap` if it has any rows."""
    steps, label_bits, children = program.steps, program.label_bits, trees.children
    height = min(trees.depth, _BLOCK_HEIGHT if len(steps) < _MANY_STEPS else 0)
    width = 1 << 2 * height
    block = _Block(
        width,
        np.zeros((len(program.trees), width), np.int64),
        np.zeros(len(steps), np.int64),
        _bitmaps(len(steps) * width),
        _bitmaps(label_bits * width),
    )
    stack, paths = _bitmaps(label_bits + 1), np.zeros((label_bits + 1, 2), np.int64)
    references = np.zeros((trees.depth + 1, len(program.trees)), np.int64)
    reached = np.zeros(len(steps), np.int64)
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
            if level < trees.depth - height:
                level += 1
                continue
            _enter(block, height, references[level], children, window, position)
            _sift(steps, trees.leaves, block)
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
    """Empty bitmaps that start on a cache line."""
    words = np.zeros(count * LEAF_WORDS + 8, np.uint64)
    first = -np.int64(words.ctypes.data) // 8 % 8
    return words[first : first + count * LEAF_WORDS].reshape(count, LEAF_WORDS)


@kernel(inline="always")
def _child(children: Ints, parent: int, quadrant: int) -> int:
    return parent if parent < 0 else int(children[parent, quadrant])


@kernel(_nrt=False)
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


@kernel(_nrt=False)
def _enter(
    block: _Block, height: int, references: Ints, children: Ints, window: _Window, position: int
) -> None:
    """Find each tree's leaves in the block, and put the window's cells at the last step."""
    below, last = block.references, len(block.live) - 1
    for tree in range(len(references)):
        below[tree, 0] = references[tree]
        for level in range(height):
            for node in range((1 << 2 * level) - 1, -1, -1):
                parent = below[tree, node]
                for quadrant in range(4):
                    below[tree, 4 * node + quadrant] = _child(children, parent, quadrant)
    for leaf in range(block.leaves):
        start = position + leaf * LEAF_CELLS
        if start < window.stop and start + LEAF_CELLS > window.start:
            store(block.flow, last * block.leaves + leaf, load(window.cells, 0))
            block.live[last] |= 1 << leaf


@kernel(_nrt=False)
def _sift(steps: Ints, leaves: Array, block: _Block) -> None:
    """Move the block's cells from the last step to `ACCEPT`, or drop them."""
    width, references, live, flow, planes = block
    for step in range(len(steps) - 1, ACCEPT, -1):
        waiting = live[step]
        if waiting == 0:
            continue
        tree, if_one, if_zero = steps[step, 0], steps[step, 1], steps[step, 2]
        live[step] = with_ones = with_zeros = 0
        while waiting:
            leaf = trailing_zeros(np.uint64(waiting))
            waiting &= waiting - 1
            cells = load(flow, step * width + leaf)
            store(flow, step * width + leaf, filled(False))
            if tree == MARK:
                label = if_zero
                while label:
                    _pour(cells, planes, trailing_zeros(np.uint64(label)) * width + leaf)
                    label &= label - 1
                with_ones |= _pour(cells, flow, if_one * width + leaf) << leaf
                continue
            reference = references[tree, leaf]
            # A tree's leaves are in order, so this is about what the next block will want.
            prefetch(leaves, reference + 16)
            bits = load(leaves, reference) if reference >= 0 else filled(reference == PURE_1)
            if if_one != DROP:
                with_ones |= _pour(both(cells, bits), flow, if_one * width + leaf) << leaf
            if if_zero != DROP:
                with_zeros |= _pour(without(cells, bits), flow, if_zero * width + leaf) << leaf
        live[if_one] |= with_ones
        if with_zeros:
            live[if_zero] |= with_zeros


@kernel(_nrt=False)
def _pour(cells: object, bitmaps: Array, row: int) -> int:
    """OR the cells into a bitmap, and return 1 if there are any."""
    store(bitmaps, row, either(load(bitmaps, row), cells))
    return int(has_any(cells))


@kernel(_nrt=False)
def _collect(
    block: _Block, first_leaf: int, bitmap: Array, stack: Array, paths: Ints, table: Ints
) -> int:
    """Count and record the block's accepted cells, and clear the block."""
    total = 0
    for leaf in range(block.leaves):
        cells = load(block.flow, ACCEPT * block.leaves + leaf)
        store(block.flow, ACCEPT * block.leaves + leaf, filled(False))
        total += ones(cells)
        if len(bitmap):
            store(bitmap, first_leaf + leaf, cells)
        if len(table):
            store(stack, 0, cells)
            _split(block, leaf, stack, paths, table)
    return total


@kernel(_nrt=False)
def _split(block: _Block, leaf: int, stack: Array, paths: Ints, table: Ints) -> None:
    """Count the cells in `stack[0]` by label, halving them on each plane, and clear the planes."""
    label_bits = len(stack) - 1
    # Beside each set of cells on the stack: its label so far, and the number of bits to come.
    paths[0, 0], paths[0, 1] = 0, label_bits
    top = int(has_any(load(stack, 0)))
    while top:
        top -= 1
        cells, label, remaining = load(stack, top), paths[top, 0], paths[top, 1]
        for bit in range(remaining - 1, -1, -1):
            plane = load(block.planes, bit * block.leaves + leaf)
            upper, lower = both(cells, plane), without(cells, plane)
            if has_any(lower):
                store(stack, top, upper)
                paths[top, 0], paths[top, 1] = label | 1 << bit, bit
                top += has_any(upper)
                cells = lower
            else:
                label |= 1 << bit
        _add(table, label, ones(cells))
    for bit in range(label_bits):
        store(block.planes, bit * block.leaves + leaf, filled(False))


@kernel(_nrt=False)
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
