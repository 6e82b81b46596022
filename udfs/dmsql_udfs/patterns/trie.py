"""A trie of lists of codes, in one hash table."""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Ints, Ragged
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.lean import inlined

NO_CHILD = -1
_EDGE, _NODE = range(2)


class Trie(NamedTuple):
    """The first nodes are the roots."""

    table: Ints
    node_count: int
    leaves: Ints
    """The node at which each list ends."""

    def child_masks(self) -> Ints:
        """For each node, a bit for each child's code modulo 64: most look-ups need no table."""
        edges = self.table[:, _EDGE][self.table[:, _EDGE] != NO_CHILD]
        masks = np.zeros(self.node_count, np.int64)
        np.bitwise_or.at(masks, edges >> 32, 1 << (edges & 63))
        return masks


def trie_of(lists: Ragged, roots: Ints, root_count: int) -> Trie:
    """The trie of lists of codes from 0, each under its own of `root_count` roots."""
    codes, offsets = (
        np.require(lists.values, np.int32, ["C", "W"]),
        np.array(lists.offsets, np.int64),
    )
    leaves = roots.astype(np.int64)
    table = np.full((1 << (len(codes) * 4 // 3 + 1).bit_length(), 2), NO_CHILD, np.int64)
    return Trie(table, _insert(codes, offsets, table, leaves, root_count), leaves)


@inlined
def child(table: Ints, node: int | np.int64, code: int) -> int:
    """The node's child for a code, or `NO_CHILD`."""
    return int(table[_slot(table, node << 32 | code), _NODE])


@inlined
def _slot(table: Ints, edge: int | np.int64) -> int:
    mask = len(table) - 1
    mixed = np.uint64(edge) * np.uint64(0x9E3779B97F4A7C15)
    slot = np.int64(mixed >> np.uint64(32)) & mask
    while table[slot, _EDGE] != edge and table[slot, _EDGE] != NO_CHILD:
        slot = slot + 1 & mask
    return int(slot)


@kernel
def _insert(codes: Ints, offsets: Ints, table: Ints, leaves: Ints, node_count: int) -> int:
    for row in range(len(leaves)):
        for index in range(offsets[row], offsets[row + 1]):
            edge = leaves[row] << 32 | codes[index]
            slot = _slot(table, edge)
            if table[slot, _EDGE] == NO_CHILD:
                table[slot, _EDGE], table[slot, _NODE] = edge, node_count
                node_count += 1
            leaves[row] = table[slot, _NODE]
    return node_count
