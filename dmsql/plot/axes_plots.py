"""Plots with an axis for each column, side by side or round a centre."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from dmsql.plot.axis_order import by_correlation
from dmsql.plot.canvas import INK, figures, finished, new_figure, row_labels, short, styled
from dmsql.plot.colours import CLASSES, GREY, Colouring, unit_scaled
from dmsql.plot.data import Data, Names

_MOST_OUTLINES = 7


@styled
def parallel(
    source: Any, columns: Names = None, color: str | None = None, title: str | None = None
) -> Figure:
    """Parallel coordinates: a line for each row, with correlated columns side by side."""
    data = Data(source)
    color = data.grouping(color)
    names = data.features(columns, color, least=2, most=30)
    data.keep_complete(names)
    data.sample(3000)
    colouring, matrix = Colouring(data, color), data.matrix(names)
    order = by_correlation(matrix)
    names, matrix = [names[column] for column in order], matrix[:, order]
    places = np.arange(len(names))
    lines = np.dstack(np.broadcast_arrays(places, unit_scaled(matrix)))
    # Shuffled, so that no class hides the others.
    shuffled = np.random.default_rng(0).permutation(data.count)
    opacity = float(np.clip(7 / np.sqrt(data.count), 0.12, 0.9))
    figure = new_figure(max(8, 0.6 * len(names) + 2))
    axes = figure.add_subplot(xlim=(-0.3, len(names) - 0.7), ylim=(-0.07, 1.07), yticks=[])
    colours = colouring.per_row[shuffled]
    axes.add_collection(LineCollection(list(lines[shuffled]), color=colours, alpha=opacity, lw=0.9))
    axes.vlines(places, 0, 1, color=INK, lw=0.8)
    for place, values in enumerate(matrix.T):
        axes.text(place, -0.015, figures(values.min()), ha="center", va="top", size=8)
        axes.text(place, 1.015, figures(values.max()), ha="center", va="bottom", size=8)
    slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if len(names) > 5 else {}
    axes.set_xticks(places, [short(name) for name in names], **slant)
    axes.spines[:].set_visible(False)
    colouring.explain(figure)
    return finished(figure, data, title)


@styled
def spider(
    source: Any,
    columns: Names = None,
    color: str | None = None,
    label: str | None = None,
    title: str | None = None,
) -> Figure:
    """An outline for the mean of each class of `color`, or else for each of the first rows."""
    data = Data(source)
    color = data.grouping(color) if color or not label else None
    names = data.features(columns, color, label, least=3, most=20)
    data.keep_complete(names)
    matrix = data.matrix(names)
    figure = new_figure(9, 6.5)
    axes = figure.add_subplot(polar=True)
    axes.set(ylim=(-0.15, 1), yticks=[0, 0.5, 1], yticklabels=[])
    if color:
        colouring = Colouring(data, color)
        layers = list(colouring.layers())
        means = [matrix[rows].mean(axis=0) for rows, _ in layers]
        # On the rows' whole range, a few extreme ones would squeeze the means together.
        matrix = np.vstack([means, np.quantile(matrix, [0.25, 0.75], axis=0)])
        outlines = list(zip(unit_scaled(matrix), (tuple(c) for _, c in layers), strict=False))
        data.notes.append(f"The mean of each {short(color)}; axes span these and the quartiles.")
    else:
        data.head(_MOST_OUTLINES)
        outlines = list(zip(unit_scaled(matrix)[: data.count], CLASSES, strict=False))  # type: ignore[arg-type]
    angles = np.linspace(0, 2 * np.pi, len(names) + 1)
    for radii, colour in outlines:
        axes.plot(angles, [*radii, radii[0]], color=colour, lw=1.8)
        axes.fill(angles[:-1], radii, color=colour, alpha=0.08)
    spans = (f"{figures(values.min())} to {figures(values.max())}" for values in matrix.T)
    ticks = [f"{short(name, 18)}\n{span}" for name, span in zip(names, spans, strict=True)]
    axes.set_xticks(angles[:-1], ticks, size=8)
    axes.tick_params(axis="x", pad=24)
    axes.spines[:].set_color(GREY)
    if color:
        colouring.explain(figure)
    else:
        figure.legend(axes.lines, row_labels(data, label), loc="outside right center")
    return finished(figure, data, title)
