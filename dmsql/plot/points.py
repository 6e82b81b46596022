"""Scatter plots."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dmsql.plot.axis_order import by_correlation
from dmsql.plot.canvas import finished, new_figure, short, styled
from dmsql.plot.colours import Colouring
from dmsql.plot.data import Data, Names
from dmsql_udfs.runtime.arrays import Array

_VECTOR_MARKS = 5000
_PROJECTIONS = [("pc_1", "pc_2"), ("mds_1", "mds_2"), ("x", "y"), ("longitude", "latitude")]


@styled
def scatter(
    source: Any,
    x: str | None = None,
    y: str | None = None,
    color: str | None = None,
    title: str | None = None,
) -> Figure:
    """Every row as a point."""
    data = Data(source)
    color = data.grouping(color)
    x, y = plane(data, x, y, color)
    data.keep_complete([x, y])
    colouring = Colouring(data, color)
    figure = new_figure()
    axes = figure.add_subplot(xlabel=short(x, 60), ylabel=short(y, 60))
    draw_points(axes, data.positions(x), data.positions(y), colouring)
    colouring.explain(figure)
    return finished(figure, data, title)


@styled
def scatter_matrix(
    source: Any, columns: Names = None, color: str | None = None, title: str | None = None
) -> Figure:
    """Every pair of up to 8 columns, with correlated ones side by side."""
    data = Data(source)
    color = data.grouping(color)
    names = data.features(columns, color, least=2, most=8)
    data.keep_complete(names)
    data.sample(20_000)
    colouring, matrix = Colouring(data, color), data.matrix(names)
    order = by_correlation(matrix)
    side = max(6, 1.4 * len(names))
    figure = new_figure(side + 1.5, side)
    grid = figure.subplots(len(names), len(names), sharex="col", sharey="row", squeeze=False)
    for row, down in enumerate(order):
        grid[row, 0].set_ylabel(short(names[down], 18))
        grid[-1, row].set_xlabel(short(names[down], 18))
        for column, across in enumerate(order):
            axes = grid[row, column]
            axes.locator_params(nbins=3)
            if row != column:
                draw_points(axes, matrix[:, across], matrix[:, down], colouring, scale=0.6)
                continue
            counts, edges = np.histogram(matrix[:, across], 20)
            # In the panel's own height, since its y axis is the row's.
            heights, frame = 0.9 * counts / counts.max(), axes.get_xaxis_transform()
            axes.stairs(heights, edges, fill=True, color="#777777", transform=frame)
    for row, down in enumerate(order):
        low, high = matrix[:, down].min(), matrix[:, down].max()
        margin = 0.05 * (high - low) or 0.5
        grid[row, 0].set_ylim(low - margin, high + margin)
        grid[0, row].set_xlim(low - margin, high + margin)
    colouring.explain(figure)
    return finished(figure, data, title)


def plane(data: Data, x: str | None, y: str | None, *others: str | None) -> tuple[str, str]:
    """The columns for two axes: those named, a projection's, or the first measurements."""
    if x is None and y is None:
        x, y = next((pair for pair in _PROJECTIONS if all(map(data.has, pair))), (None, None))
    missing = (x is None) + (y is None)
    spare = iter(data.features(None, x, y, *others, least=missing, most=missing))
    return data.column(x or next(spare)), data.column(y or next(spare))


def draw_points(axes: Axes, x: Array, y: Array, colouring: Colouring, scale: float = 1) -> None:
    """Points that shrink and fade as they get more numerous."""
    size = float(np.clip(scale * 160 / np.sqrt(len(x)), 0.8, 6 * scale))
    style: dict[str, Any] = {"ls": "", "marker": "o", "ms": size, "mew": 0}
    style |= {"alpha": 0.85 if len(x) < 50_000 else 0.4, "rasterized": len(x) > _VECTOR_MARKS}
    for rows, colour in colouring.layers():
        axes.plot(x[rows], y[rows], color=tuple(colour), **style)
