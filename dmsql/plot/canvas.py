"""The figure that every plot draws on."""

import functools
import io
import math
import textwrap
from collections.abc import Callable
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from dmsql.plot.data import Data

Arguments = ParamSpec("Arguments")

INK = "#333333"
_LOOK: Any = {
    # Users' labels stay text, whatever dollar signs they hold.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "date.converter": "concise",
    "font.size": 9,
    "legend.frameon": False,
}


class Picture(Figure):
    """A figure that keeps its look when drawn later, and shows itself in a notebook."""

    def draw(self, renderer: Any) -> None:
        """Tick labels are made only now."""
        with matplotlib.rc_context(_LOOK):
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def styled(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Run a plot function under dmsql's look."""

    @functools.wraps(plot)
    def draw(*arguments: Arguments.args, **options: Arguments.kwargs) -> Figure:
        with matplotlib.rc_context(_LOOK):
            return plot(*arguments, **options)

    return draw


def new_figure(width: float = 8, height: float = 5.5) -> Figure:
    """An empty figure, measured in inches."""
    figure = Picture(figsize=(width, height), dpi=120, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def panels(count: int, width: float, height: float, across: int = 0) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of `count` axes of about that size each."""
    across = min(across or math.ceil(math.sqrt(count)), count)
    down = math.ceil(count / across)
    figure = new_figure(max(across * width + 1, 6.5), max(down * height + 0.5, 4))
    return figure, [figure.add_subplot(down, across, place + 1) for place in range(count)]


def finished(figure: Figure, data: Data, title: str | None) -> Figure:
    """The figure with its title, and a note on whatever it leaves out."""
    if title:
        figure.suptitle(title, fontsize=12)
    if data.notes:
        # matplotlib's own wrapping reads dollar signs as mathematics.
        note = textwrap.fill(" ".join(data.notes), int(15 * figure.get_figwidth()))
        figure.supxlabel(note, fontsize=8, color=INK)
    return figure


def short(text: str, length: int = 24) -> str:
    """A label on one line, cut to fit."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def figures(value: float) -> str:
    """A number in few characters."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def row_labels(data: Data, label: str | None, length: int = 24) -> list[str]:
    """What to call each row: its value of the labelling column, or else its number."""
    column = data.labelling(label)
    texts = data.texts(column) if column else [f"row {row + 1}" for row in range(data.count)]
    return [short(text, length) for text in texts]
