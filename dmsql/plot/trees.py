"""Merge trees and Peano count trees."""

import re
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from dmsql.plot.canvas import INK, finished, new_figure, row_labels, styled
from dmsql.plot.colours import AMOUNTS, Colouring
from dmsql.plot.data import Data
from dmsql_udfs.errors import InputError

Branches = tuple[str, ...]

_MOST_LEAVES = 48
_LABELLED_LEVEL = 3


@styled
def dendrogram(
    source: Any, color: str | None = None, label: str | None = None, title: str | None = None
) -> Figure:
    """The top of the merge tree in `agglomerative`'s rows, down to 48 branches."""
    data = Data(source)
    paths = {
        row: tuple(re.findall(r"\d+", text))
        for row, text in enumerate(data.texts("path"))
        if text != "NULL"
    }
    if not paths:
        raise InputError("every row's path is NULL")
    heights = _heights(data, paths)
    leaves = _top_branches(paths, heights)
    colouring = Colouring(data, data.grouping(color))
    labels = row_labels(data, label or data.labelling(None, besides="path") or "", 36)
    figure = new_figure(8.5, 1.5 + 0.18 * len(leaves))
    unit = "merge distance" if data.has("heights") else "levels of merging"
    axes = figure.add_subplot(xlabel=unit, ylim=(len(leaves) - 0.3, -0.7))
    places = {leaf: (0.0, float(place)) for place, leaf in enumerate(leaves)}
    children = defaultdict(set)
    for leaf in leaves:
        for depth in range(len(leaf)):
            children[leaf[:depth]].add(leaf[: depth + 1])
    lines = []
    for node in sorted(children, key=len, reverse=True):
        ends = [places[child] for child in children[node]]
        x, y = places[node] = heights[node], float(np.mean([end[1] for end in ends]))
        lines += [[end, (x, end[1]), (x, y)] for end in ends]
    axes.add_collection(LineCollection(lines, color=INK, lw=1))
    usual = [Counter(colouring.codes[rows]).most_common(1)[0][0] for rows in leaves.values()]
    axes.scatter([0] * len(leaves), range(len(leaves)), 30, colouring.palette[usual], zorder=3)
    names = [
        labels[first] + (f" and {len(others):,} more" if others else "")
        for first, *others in leaves.values()
    ]
    axes.set_yticks(range(len(leaves)), names, size=8)
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    if len(leaves) < len(paths):
        data.notes.append(f"{len(paths):,} rows in {len(leaves)} branches, coloured by majority.")
    colouring.explain(figure)
    return finished(figure, data, title)


@styled
def ptree(source: Any, title: str | None = None) -> Figure:
    """The quadrants from `ptree_nodes`, each shaded by the share of its cells that count."""
    data = Data(source)
    for name in ("qid", "count", "pure"):
        data.column(name)
    nodes = data.query('SELECT qid, "count", pure FROM rows ORDER BY length(qid), qid')
    inner = {qid.rpartition(".")[0] for qid, *_ in nodes if qid}
    leaves = [node for node in nodes if node[0] not in inner]
    squares = np.array([_square(qid) for qid, *_ in leaves])
    density = np.array([count for _, count, _ in leaves], float) / squares[:, 2] ** 2
    shares = density / (density.max() or 1)
    is_full = any(pure and count for _, count, pure in leaves)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    outlines = squares[:, np.newaxis, :2] + squares[:, np.newaxis, 2:] * corners
    figure = new_figure(7.5, 6.5)
    axes = figure.add_subplot(aspect="equal", xlim=(0, 1), ylim=(1, 0))
    axes.set_axis_off()
    widths = np.minimum(squares[:, 2] * 25, 1)
    axes.add_collection(PolyCollection(list(outlines), fc=AMOUNTS(shares), ec="white", lw=widths))
    for (x, y, side), (_, count, _), share in zip(squares, leaves, shares, strict=True):
        if side >= 0.5**_LABELLED_LEVEL:
            ink = "white" if share < 0.6 else "black"
            axes.text(x + side / 2, y + side / 2, f"{count:,}", ha="center", va="center", color=ink)
    scale = "share of cells that count" if is_full else "density, against the densest quadrant"
    figure.colorbar(ScalarMappable(Normalize(0, 1), AMOUNTS), ax=axes, shrink=0.7, label=scale)
    data.notes.append(f"{sum(count for _, count, _ in leaves):,} cells count.")
    return finished(figure, data, title)


def _square(qid: str) -> tuple[float, float, float]:
    """A quadrant's upper left corner and side, in a root of side 1."""
    x, y, side = 0.0, 0.0, 1.0
    for digit in map(int, re.findall(r"[0-3]", qid)):
        side /= 2
        x, y = x + side * (digit % 2), y + side * (digit // 2)
    return x, y, side


def _heights(data: Data, paths: dict[int, Branches]) -> dict[Branches, float]:
    """Each inner node's merge distance or, without those, the length of its longest branch."""
    given = data.query("SELECT heights FROM rows") if data.has("heights") else None
    heights: dict[Branches, float] = {}
    for row, path in paths.items():
        for depth in range(min(len(path), _MOST_LEAVES)):
            height = given[row][0][depth] if given else len(path) - depth
            heights[path[:depth]] = max(height, heights.get(path[:depth], 0))
    return heights


def _top_branches(
    paths: dict[int, Branches], heights: dict[Branches, float]
) -> dict[Branches, list[int]]:
    """The rows under each branch, after undoing the highest merges."""
    leaves: dict[Branches, list[int]] = {(): list(paths)}
    while len(leaves) < _MOST_LEAVES:
        merged = [node for node, rows in leaves.items() if len(rows) > 1 and node in heights]
        if not merged:
            break
        node = max(merged, key=heights.__getitem__)
        for row in leaves.pop(node):
            leaves.setdefault((*paths[row], "0")[: len(node) + 1], []).append(row)
    return dict(sorted(leaves.items()))
