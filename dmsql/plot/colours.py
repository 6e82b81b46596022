"""Colours for classes and amounts that colour-blind readers can tell apart."""

import copy
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dmsql.plot.canvas import short
from dmsql.plot.data import MOST_CLASSES, Data
from dmsql_udfs.runtime.arrays import Floats, Ints

# Okabe and Ito's colours and four of Paul Tol's. Yellow is hard to see on white, so it is last.
CLASSES = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#882255", "#999933", "#44AA99", "#000000", "#F0E442"),
)
BLUE, ORANGE = CLASSES[:2]
GREY = "#B3B3B3"
AMOUNTS = matplotlib.colormaps["viridis"]

_SHADES = 64


class Colouring:
    """A colour for each row, from one column or none. Noise and NULL are grey."""

    def __init__(self, data: Data, column: str | None) -> None:
        self.column = column
        self.codes: Ints = np.zeros(data.count, np.int64)
        """An index into `palette`. -1 is its last colour, grey."""
        self.names: list[str] = []
        self._grey_name = "NULL"
        self._scale: Normalize | None = None
        colours: Any = [BLUE]
        if column and data.is_categorical(column):
            colours = self._by_class(data, column)
        elif column:
            colours = self._by_amount(data.numbers(column))
        self.palette: Floats = np.vstack([to_rgba_array(colours), to_rgba_array(GREY)])

    @property
    def per_row(self) -> Floats:
        """Each row's RGBA."""
        return self.palette[self.codes]

    def of(self, rows: Ints) -> "Colouring":
        """The same colours for some of the rows."""
        subset = copy.copy(self)
        subset.codes = self.codes[rows]
        return subset

    def layers(self) -> Iterator[tuple[Ints, Floats]]:
        """The rows of each colour, in the order to draw them: grey, then the largest class."""
        codes = self.codes % len(self.palette)
        sizes = np.bincount(codes, minlength=len(self.palette))
        order = np.arange(len(sizes) - 1) if self._scale else np.argsort(-sizes[:-1], kind="stable")
        for code in [len(sizes) - 1, *order]:
            if sizes[code]:
                yield np.flatnonzero(codes == code), self.palette[code]

    def explain(self, figure: Figure) -> None:
        """Add the legend or the colour bar."""
        if self._scale:
            shades = ScalarMappable(self._scale, AMOUNTS)
            figure.colorbar(shades, ax=figure.axes, label=short(self.column or "", 50), shrink=0.7)
        elif self.column:
            entries = list(zip(self.names, self.palette, strict=False))
            entries += [(self._grey_name, self.palette[-1])] * bool((self.codes < 0).any())
            marks = [Line2D([], [], ls="", marker="s", color=tuple(c)) for _, c in entries]
            names = [short(name) for name, _ in entries]
            figure.legend(marks, names, title=short(self.column), loc="outside right center")

    def _by_class(self, data: Data, column: str) -> tuple[str, ...]:
        self.codes, self.names = data.classes(column)
        if column.lower().endswith("cluster") and self.names[:1] == ["-1"]:
            self._grey_name = "noise or NULL" if (self.codes < 0).any() else "noise"
            self.codes, self.names = np.maximum(self.codes - 1, -1), self.names[1:]
        if len(self.names) > MOST_CLASSES:
            data.notes.append(f"Colours repeat: {short(column)} has {len(self.names):,} values.")
            self.codes = np.where(self.codes < 0, -1, self.codes % MOST_CLASSES)
            self.names = [f"{short(name, 20)}, …" for name in self.names[:MOST_CLASSES]]
        return CLASSES[: max(len(self.names), 1)]

    def _by_amount(self, values: Floats) -> Any:
        known = values[~np.isnan(values)]
        self._scale = Normalize(*((known.min(), known.max()) if len(known) else (0, 1)))
        shades = np.minimum(unit_scaled(values) * _SHADES, _SHADES - 1)
        self.codes = np.where(np.isnan(values), -1, shades).astype(np.int64)
        return AMOUNTS(np.linspace(0, 1, _SHADES))


def unit_scaled(values: Floats) -> Floats:
    """Each column from 0 at its least value to 1 at its greatest. A constant one is 0.5."""
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    span = np.where(high > low, high - low, 1)
    return np.where(high > low, (values - low) / span, values * 0 + 0.5)
