"""How each column's values are spread."""

from typing import Any

import numpy as np
from matplotlib.cbook import boxplot_stats
from matplotlib.figure import Figure

from dmsql.plot.canvas import INK, finished, panels, short, styled
from dmsql.plot.colours import BLUE, GREY, Colouring
from dmsql.plot.data import Data, Names
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Floats

_MOST_BARS = 60
_MOST_BOXES = 40
_MOST_OUTLIERS = 500


@styled
def histogram(
    source: Any,
    columns: Names = None,
    color: str | None = None,
    bins: int | None = None,
    title: str | None = None,
) -> Figure:
    """A histogram for each of up to 12 columns, with the classes of `color` stacked."""
    if bins is not None and not 1 <= bins <= 10_000:
        raise InputError(f"bins must be from 1 to 10000; got {bins}")
    data = Data(source)
    color = data.grouping(color)
    names = data.features(columns, color, most=12)
    colouring = Colouring(data, color)
    figure, grid = panels(len(names), 3.2, 2.5)
    for axes, name in zip(grid, names, strict=True):
        values = _numbers(data, name)
        edges = _edges(values[~np.isnan(values)], bins, data.is_whole(name))
        below = np.zeros(len(edges) - 1)
        for rows, colour in colouring.layers():
            above = below + np.histogram(values[rows], edges)[0]
            axes.stairs(above, edges, baseline=below, fill=True, color=tuple(colour))
            below = above
        axes.set(xlabel=short(name, 36), ylabel="rows", ylim=(0, 1.05 * max(below.max(), 1)))
        axes.locator_params(nbins=5)
    colouring.explain(figure)
    return finished(figure, data, title)


@styled
def boxplot(
    source: Any, columns: Names = None, by: str | None = None, title: str | None = None
) -> Figure:
    """Quartiles, whiskers at 1.5 times their range, and outliers, for each class of `by`."""
    data = Data(source)
    by = data.grouping(by)
    names = data.features(columns, by, most=12)
    codes, classes = data.classes(by) if by else (np.zeros(data.count, np.int64), [""])
    if len(classes) > _MOST_BOXES:
        raise InputError(f"{by} has {len(classes):,} values, and {_MOST_BOXES} boxes fit")
    present = np.unique(codes)
    labels = [short([*classes, "NULL"][code]) for code in present]
    figure, grid = panels(len(names), 3.6, 0.9 + 0.28 * len(present), across=3 if by else 2)
    thinned = False
    for axes, name in zip(grid, names, strict=True):
        values = _numbers(data, name)
        boxes = boxplot_stats([values[(codes == code) & ~np.isnan(values)] for code in present])
        for box in boxes:
            outliers = np.unique(box["fliers"])
            thinned |= len(outliers) > _MOST_OUTLIERS
            places = np.linspace(0, len(outliers) - 1, min(len(outliers), _MOST_OUTLIERS))
            box["fliers"] = outliers[places.round().astype(int)]
        axes.bxp(
            boxes,
            orientation="horizontal",
            widths=0.6,
            patch_artist=True,
            boxprops={"facecolor": BLUE + "55", "edgecolor": INK},
            medianprops={"color": INK, "lw": 1.6},
            flierprops={"ms": 3, "mfc": GREY, "mec": INK, "mew": 0.3},
        )
        axes.set_yticks(range(1, len(labels) + 1), labels)
        axes.set(xlabel=short(name, 36), ylim=(len(labels) + 0.5, 0.5))
        axes.locator_params(axis="x", nbins=5)
    if by:
        figure.supylabel(short(by, 50), fontsize=9)
    data.notes += [f"At most {_MOST_OUTLIERS} outliers a box, the extremes among them."] * thinned
    return finished(figure, data, title)


def _numbers(data: Data, name: str) -> Floats:
    values = data.numbers(name)
    if missing := int(np.isnan(values).sum()):
        data.notes.append(f"{short(name)} lacks {missing:,} values.")
    return values


def _edges(values: Floats, bins: int | None, whole: bool) -> Floats:
    count = bins or int(np.clip(2 * len(values) ** (1 / 3), 8, _MOST_BARS))
    if whole and bins is None and len(values):
        # Equally many integers in each bar, or some bars would stand out for no reason.
        span = np.ptp(values) + 1
        width = np.ceil(span / count) if span > _MOST_BARS else 1
        edges: Floats = values.min() - 0.5 + width * np.arange(np.ceil(span / width) + 1)
        return edges
    return np.histogram_bin_edges(values, count)
