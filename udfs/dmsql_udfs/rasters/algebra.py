"""P-tree algebra: runs a program of ANDs, ORs and complements over a tile's trees in one descent.

A quadrant that the pure trees settle is counted or skipped whole, and one that depends on a single
mixed tree takes that tree's stored count. Bitmaps are read only in the leaves that remain, and
only by the steps that some cell reaches. No value is ever decoded.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.rasters.bitmaps import both, either, filled, has_any, load, ones, store, without
from dmsql_udfs.rasters.programs import ACCEPT, DROP, MARK, Program
from dmsql_udfs.rasters.ptrees import LEAF_CELLS, LEAF_WORDS, PURE_0, PURE_1, Tile, Trees
from dmsql_udfs.runtime.arrays import Array, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped, trailing_zeros
from dmsql_udfs.runtime.job import Job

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


@kernel
def _descend(
    trees: Trees, program: Program, window: _Window, table: Ints, bitmap: Array, stop: Array
) -> int:
    """Count the accepted cells, and fill `table` or `bitmap` if it has any rows."""
    steps, label_bits, children = program.steps, program.label_bits, trees.children
    references = np.empty((trees.depth + 1, len(program.trees)), np.int32)
    reached = np.zeros(len(steps), np.uint8)
    flow = np.zeros((len(steps), LEAF_WORDS), np.uint64)
    planes = np.zeros((label_bits + 1, LEAF_WORDS), np.uint64)
    stack = np.zeros((label_bits + 1, LEAF_WORDS), np.uint64)
    paths = np.zeros((label_bits + 1, 2), np.int64)
    for tree in range(len(program.trees)):
        references[0, tree] = trees.roots[program.trees[tree]]
    only_counting = len(table) == 0 and len(bitmap) == 0
    total = level = position = 0
    while not stopped(stop):
        shift = 2 * (trees.depth - level)
        area = LEAF_CELLS << shift
        overlap = min(position + area, window.stop) - max(position, window.start)
        if overlap > 0 and level > 0:
            quadrant = (position // LEAF_CELLS >> shift) & 3
            for tree in range(len(program.trees)):
                parent = references[level - 1, tree]
                references[level, tree] = parent if parent < 0 else children[parent, quadrant]
        if overlap > 0 and level == trees.depth:
            store(flow, len(steps) - 1, load(window.cells, 0))
            _sift(steps, references[level], trees.leaves, reached, flow, planes)
            total += ones(load(flow, ACCEPT))
            if len(bitmap):
                store(bitmap, position // LEAF_CELLS, load(flow, ACCEPT))
            if len(table):
                store(stack, 0, load(flow, ACCEPT))
                _split(planes, stack, paths, table)
            store(flow, ACCEPT, filled(False))
        elif overlap > 0:
            found, label = _survey(
                steps, references[level], trees.counts, area, reached, only_counting
            )
            if found == _UNSETTLED or (found > 0 and overlap < area):
                level += 1
                continue
            total += found
            if found and len(bitmap):
                for leaf in range(position // LEAF_CELLS, (position + area) // LEAF_CELLS):
                    store(bitmap, leaf, filled(True))
            if found and len(table):
                _add(table, label, found)
        position += area
        while level > 0 and position & (4 * area - 1) == 0:
            level -= 1
            area *= 4
        if level == 0:
            break
    return total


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
def _sift(
    steps: Ints, references: Ints, leaves: Array, reached: Array, flow: Array, planes: Array
) -> None:
    """Move a leaf's cells from the last step's row of `flow` to that of `ACCEPT`.

    `planes` gets a bitmap for each bit of their labels.
    """
    reached[len(steps) - 1] = 1
    for step in range(len(steps) - 1, ACCEPT, -1):
        if reached[step] == 0:
            continue
        cells = load(flow, step)
        store(flow, step, filled(False))
        reached[step] = 0
        tree, if_one, if_zero = steps[step, 0], steps[step, 1], steps[step, 2]
        if tree == MARK:
            label = if_zero
            while label:
                bit = trailing_zeros(np.uint64(label))
                store(planes, bit, either(load(planes, bit), cells))
                label &= label - 1
            _send(cells, if_one, reached, flow)
        elif references[tree] < 0:
            _send(cells, if_zero if references[tree] == PURE_0 else if_one, reached, flow)
        else:
            bits = load(leaves, references[tree])
            _send(both(cells, bits), if_one, reached, flow)
            _send(without(cells, bits), if_zero, reached, flow)


@kernel(inline="always")
def _send(cells: object, step: int, reached: Array, flow: Array) -> None:
    if step != DROP:
        store(flow, step, either(load(flow, step), cells))
        reached[step] |= has_any(cells)


@kernel(_nrt=False)
def _split(planes: Array, stack: Array, paths: Ints, table: Ints) -> None:
    """Count the cells in `stack[0]` by label, halving them on each plane, and clear the planes."""
    label_bits = len(planes) - 1
    # Beside each set of cells on the stack: its label so far, and the number of bits to come.
    paths[0, 0], paths[0, 1] = 0, label_bits
    top = int(has_any(load(stack, 0)))
    while top:
        top -= 1
        cells, label, remaining = load(stack, top), paths[top, 0], paths[top, 1]
        for bit in range(remaining - 1, -1, -1):
            upper, lower = both(cells, load(planes, bit)), without(cells, load(planes, bit))
            if has_any(lower):
                store(stack, top, upper)
                paths[top, 0], paths[top, 1] = label | 1 << bit, bit
                top += has_any(upper)
                cells = lower
            else:
                label |= 1 << bit
        _add(table, label, ones(cells))
    for bit in range(label_bits):
        store(planes, bit, filled(False))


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
