"""A pixel for each value, in the recursive pattern of Keim, Kriegel and Ankerst (1995)."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from dmsql.plot.canvas import figures, finished, panels, short, styled
from dmsql.plot.colours import AMOUNTS, GREY
from dmsql.plot.data import Data, Names
from dmsql_udfs.runtime.arrays import Ints


@styled
def pixels(source: Any, columns: Names = None, title: str | None = None) -> Figure:
    """A panel for each of up to 16 columns, in which every row has the same place.

    Rows that follow each other lie together, so sort them by the column that interests you.
    """
    data = Data(source)
    names = data.features(columns, most=16)
    x, y = recursive_pattern(data.count)
    figure, grid = panels(len(names), 2.9, 2.5)
    for axes, name in zip(grid, names, strict=True):
        values = data.numbers(name)
        image = np.full((y.max() + 1, x.max() + 1), np.nan)
        image[y, x] = values
        missing = np.zeros(image.shape, bool)
        missing[y, x] = np.isnan(values)
        axes.imshow(np.where(missing, 0, np.nan), cmap=ListedColormap([GREY]))
        # A few extreme values would leave all the others one colour.
        low, high = np.percentile(
            values[~np.isnan(values)] if missing.sum() < len(x) else 0, [1, 99]
        )
        shown = axes.imshow(image, cmap=AMOUNTS, vmin=low, vmax=high)
        figure.colorbar(shown, shrink=0.75, format=lambda value, _: figures(value))
        axes.set_title(short(name, 28))
        axes.set_axis_off()
    data.notes.append(
        "Rows wind back and forth in blocks from the top left. "
        "Colours span the 1st to the 99th percentile."
    )
    return finished(figure, data, title)


def recursive_pattern(count: int) -> tuple[Ints, Ints]:
    """Each row's place: rows fill a block back and forth, and blocks fill the panel likewise."""
    side = math.ceil(count**0.25)
    blocks, within = np.divmod(np.arange(count), side * side)
    x, y = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for place, width, scale in [(within, side, 1), (blocks, math.isqrt(blocks[-1]) + 1, side)]:
        line, step = np.divmod(place, width)
        x += scale * np.where(line % 2, width - 1 - step, step)
        y += scale * line
    return x, y
