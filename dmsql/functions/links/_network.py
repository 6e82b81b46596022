"""A call's edges and tables about nodes, as the numbers that the algorithms take."""

import numpy as np

from dmsql.engine.parameters import shown
from dmsql.engine.rows import Rows
from dmsql_udfs.errors import InputError
from dmsql_udfs.links.edges import Edges, numbered
from dmsql_udfs.links.hits import base_set
from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints
from dmsql_udfs.runtime.arrow import validity


class Network:
    """The edges of `edge_input`, whose nodes are matched with the column `node` of each side."""

    def __init__(self, rows: Rows, *, weighted: bool = False) -> None:
        self._sides = rows.sides
        self._row_count = len(rows)
        keys = rows.keys("src", "dst", *(f"{side}.node" for side in rows.sides))
        sources, targets, *others = keys.codes
        self._side_codes = dict(zip(rows.sides, others, strict=True))
        self._code_count = len(keys.positions)
        weights = _weights(rows, rows.label("weight")) if weighted else None
        usable = (sources | targets) >= 0
        if weights is not None:
            usable &= ~np.isnan(weights)
        self._rows, self._ends = rows, (sources, targets, weights)
        if len(rows.offsets) == 2 and not others and usable.all():
            # Every code is a node of the one graph, so the codes serve as they are.
            node_offsets = np.array([0, self._code_count])
            self.edges = Edges(sources, targets, weights, rows.offsets, node_offsets)
            self.positions = keys.positions
            """Where `fetch(…, 'src', 'dst')` finds each node."""
            self._codes: Ints = np.arange(self._code_count)
        else:
            self._keep(usable)

    def grow(self, is_root: Flags, max_in_links: int) -> None:
        """Keep only the base set of these nodes."""
        self._keep(base_set(self.edges, is_root, self._codes, max_in_links))

    def listed(self, side: str, values: Array, missing: float) -> Array:
        """For each node, the value beside it in a side's table."""
        codes = self._side_codes[side]
        by_code = np.full(self._code_count + 1, missing, values.dtype)
        by_code[codes] = values
        clashes = np.flatnonzero((by_code[codes] != values) & (codes >= 0))
        if len(clashes):
            node = shown(str(self._sides[side].column("node")[clashes[0]]))
            raise InputError(f"{side} lists node {node} twice, with different values; keep one")
        found: Array = by_code[self._codes]
        return found

    def members(self, side: str) -> Flags:
        """Whether a side's table lists each node."""
        return self.listed(side, np.ones(len(self._sides[side]), np.bool_), False)

    def weights(self, side: str) -> Floats | None:
        """Each node's `weight` in a side's table, if there is one, and 0 where it isn't listed."""
        if side not in self._sides:
            return None
        return self.listed(side, np.nan_to_num(_weights(self._sides[side], side)), 0)

    def hosts(self) -> Ints | None:
        """Each node's site, if `hosts` is given. A node without one is a site of its own."""
        if "hosts" not in self._sides:
            return None
        keys = self._sides["hosts"].keys("host")
        hosts = self.listed("hosts", keys.codes[0], -1)
        return np.where(hosts < 0, len(keys.positions) + self._codes, hosts)

    def best(self, scores: Floats, k: int) -> Ints:
        """The k nodes that score highest and above 0. Scores equal but for rounding go by node."""
        order = np.lexsort((self._codes, -scores.round(12)))[:k]
        return order[scores[order] > 0]

    def _keep(self, keep: Flags) -> None:
        sources, targets, weights = self._ends
        self._ends = sources[keep], targets[keep], None if weights is None else weights[keep]
        self._rows = self._rows.where(keep)
        self.edges, places = numbered(*self._ends, self._rows.offsets, self._code_count)
        self._codes = np.concatenate(self._ends[:2])[places]
        columns, indices = np.divmod(places, max(len(self._rows), 1))
        self.positions = self._rows.positions(indices) + columns * self._row_count


def _weights(rows: Rows, label: str) -> Floats:
    """The column `weight`, with NaN for NULL."""
    weights = rows.numbers("weight")
    wrong = ~((weights >= 0) & (weights < np.inf)) & validity(rows.column("weight"))
    if wrong.any():
        value = weights[wrong][0]
        raise InputError(
            f"{label} holds the weight {value:g}; weights must be finite and at least 0"
        )
    return weights
