"""A time series and its parts."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dmsql.plot.canvas import finished, new_figure, short, styled
from dmsql.plot.colours import BLUE, ORANGE
from dmsql.plot.data import Data
from dmsql_udfs.errors import InputError

_PARTS = ("trend", "cyclic", "seasonal", "irregular")


@styled
def decomposition(
    source: Any, x: str | None = None, y: str | None = None, title: str | None = None
) -> Figure:
    """One series from `decompose`: the value `y` with its trend, then the other parts, over `x`."""
    data = Data(source)
    trend, *others = [data.numbers(part) for part in _PARTS]
    x = x or next(filter(data.is_time, data.types), None)
    y = data.column(y or _value_column(data, x))
    x = data.column(x or data.features(None, y, *_PARTS, most=1)[0])
    if data.distinct(x) < data.count:
        raise InputError(f"{x} has repeated or NULL values; filter the rows down to one series")
    times = data.positions(x)
    order = np.argsort(times)
    figure = new_figure(9, 7)
    grid = figure.subplots(4, sharex=True, height_ratios=[2, 1, 1, 1])
    for axes, name, values in zip(grid, [y, *_PARTS[1:]], [data.numbers(y), *others], strict=True):
        axes.plot(times[order], values[order], color=BLUE, lw=1)
        axes.set_ylabel(short(name))
    grid[0].plot(times[order], trend[order], color=ORANGE, lw=2)
    grid[0].legend(grid[0].lines, [short(y), "trend"])
    grid[-1].set_xlabel(short(x, 60))
    return finished(figure, data, title)


def _value_column(data: Data, time: str | None) -> str:
    """The column that the parts add or multiply up to."""
    parts = data.matrix(_PARTS)
    wholes = np.stack([parts.sum(axis=1), parts.prod(axis=1)])
    names = [name for name in data.types if data.is_numeric(name) and name not in (time, *_PARTS)]
    if not names:
        raise InputError("the rows lack the column that was decomposed")
    return max(names, key=lambda name: np.isclose(wholes, data.numbers(name)).sum())
