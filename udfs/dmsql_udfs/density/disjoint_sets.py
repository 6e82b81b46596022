"""Union-find that threads can share without locks (Anderson and Woll, 1991).

`parents[i] == i` marks a root. A root only ever joins a smaller one, by an atomic exchange.
"""

from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numba.extending import intrinsic

from dmsql_udfs.runtime.arrays import Ints
from dmsql_udfs.runtime.lean import lean, widened


def unite_pairs(parents: Ints, left: Ints, right: Ints) -> None:
    """Join the set of each of `left` to that of the one of `right` beside it."""
    _unite_pairs(parents, left.astype(np.int64), right.astype(np.int64))


@lean
def flatten(parents: Ints) -> None:
    """Point every element at its root."""
    for element in range(len(parents)):
        parents[element] = parents[parents[element]]


@widened
def root_of(parents: Ints, element: int) -> int:
    """The element that stands for this one's set."""
    while parents[element] != element:
        above = parents[parents[element]]
        if parents[element] != above:
            parents[element] = above
        element = above
    return element


@widened
def unite(parents: Ints, one: int, other: int) -> None:
    """Join two elements' sets."""
    while True:
        one, other = root_of(parents, one), root_of(parents, other)
        if one == other or _adopt(parents, max(one, other), min(one, other)):
            return


@lean
def _unite_pairs(parents: Ints, left: Ints, right: Ints) -> None:
    for pair in range(len(left)):
        unite(parents, left[pair], right[pair])


if TYPE_CHECKING:

    def _adopt(parents: Any, root: int, parent: int) -> bool: ...

else:

    @intrinsic
    def _adopt(typing_context, parents, root, parent):
        """Give `root` a parent, unless another thread just did. Returns whether it worked."""

        def generate(context, builder, signature, arguments):
            array = context.make_array(parents)(context, builder, arguments[0])
            slot = builder.gep(array.data, [arguments[1]])
            return builder.extract_value(builder.cmpxchg(slot, *arguments[1:], "seq_cst"), 1)

        return numba.boolean(parents, parents.dtype, parents.dtype), generate
