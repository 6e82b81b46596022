"""Array types that algorithms share."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


class Ragged(NamedTuple):
    """A list per row: row `i` holds `values[offsets[i]:offsets[i + 1]]`. Values may be ragged."""

    values: Any
    offsets: Ints


def offsets_of(sizes: Any) -> NDArray[np.int64]:
    """Where each of several runs starts, followed by where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners_of(offsets: Ints) -> NDArray[np.int32]:
    """The run that each element belongs to."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
