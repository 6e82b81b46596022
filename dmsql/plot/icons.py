"""An icon for each row: Chernoff faces, and Pickett and Grinstein's stick figures."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from dmsql.plot.canvas import INK, finished, new_figure, row_labels, short, styled
from dmsql.plot.colours import Colouring, unit_scaled
from dmsql.plot.data import Data, Names
from dmsql.plot.points import plane
from dmsql_udfs.runtime.arrays import Floats

# Each trait's range, the most noticeable first.
_TRAITS = {
    "smile": (-0.16, 0.16),
    "face width": (0.62, 0.95),
    "eye size": (0.08, 0.17),
    "brow slant": (-0.09, 0.09),
    "face height": (0.78, 1.0),
    "mouth width": (0.12, 0.36),
    "nose length": (0.08, 0.32),
    "eye spacing": (0.19, 0.34),
    "chin width": (-0.25, 0.2),
    "eye openness": (0.4, 1.0),
    "mouth opening": (0.0, 0.12),
    "ear size": (0.05, 0.16),
    "gaze": (-0.55, 0.55),
    "nose width": (0.02, 0.14),
    "brow height": (0.04, 0.15),
    "brow length": (0.05, 0.16),
    "eye height": (0.12, 0.3),
    "mouth height": (-0.5, -0.34),
}
_LIMBS = ("body", "right arm", "left arm", "right leg", "left leg")
_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 48))
_FACE_SPACING = 2.5


@styled
def faces(
    source: Any,
    columns: Names = None,
    color: str | None = None,
    label: str | None = None,
    title: str | None = None,
) -> Figure:
    """A face for each of the first 48 rows, with a trait for each of up to 18 columns."""
    data = Data(source)
    color = data.grouping(color)
    names = data.features(columns, color, label, most=len(_TRAITS))
    data.keep_complete(names)
    scaled = unit_scaled(data.matrix(names))
    data.head(48)
    colouring = Colouring(data, color)
    across = min(8, math.ceil(math.sqrt(1.5 * data.count)))
    down = math.ceil(data.count / across)
    figure = new_figure(max(7, 1.15 * across + 1.5), 1.25 * down + 1.5)
    axes = figure.add_subplot(aspect="equal")
    axes.set_axis_off()
    rows = zip(scaled, colouring.per_row, row_labels(data, label, 16), strict=False)
    for place, (values, colour, name) in enumerate(rows):
        centre = _FACE_SPACING * complex(place % across, -1.08 * (place // across))
        _draw_face(axes, centre, values, colour)
        axes.text(centre.real, centre.imag - 1.08, name, ha="center", va="top", size=7.5)
    data.notes.append(_key(_TRAITS, names))
    colouring.explain(figure)
    return finished(figure, data, title)


@styled
def sticks(
    source: Any,
    x: str | None = None,
    y: str | None = None,
    columns: Names = None,
    color: str | None = None,
    title: str | None = None,
) -> Figure:
    """A stick figure for each row at `x` and `y`, with a limb's angle for each of 5 columns."""
    data = Data(source)
    color = data.grouping(color)
    x, y = plane(data, x, y, color)
    names = data.features(columns, x, y, color, most=len(_LIMBS))
    data.keep_complete([x, y, *names])
    data.sample(1500)
    colouring, places = Colouring(data, color), data.matrix([x, y])
    turns = np.zeros((data.count, len(_LIMBS)))
    turns[:, : len(names)] = unit_scaled(data.matrix(names)) - 0.5
    body = 1j * np.exp(-2.4j * turns[:, :1])
    ends = body * np.array([0.5, 0.5, -0.5, -0.5])
    tips = ends + 0.6 * body * np.exp(1j * (np.array([-1.3, 1.3, -2, 2]) + 2 * turns[:, 1:]))
    # One stroke for each figure, which goes out to each tip and back.
    stroke = np.hstack([tips, ends])[:, [0, 4, 1, 4, 6, 2, 6, 3]]
    size = np.clip(0.35 / np.sqrt(data.count), 0.012, 0.04) * np.where(
        np.ptp(places, axis=0) > 0, np.ptp(places, axis=0), 1
    )
    lines = places[:, np.newaxis] + np.dstack([stroke.real, stroke.imag]) * size
    figure = new_figure(8.5, 7.5)
    axes = figure.add_subplot(xlabel=short(x, 60), ylabel=short(y, 60), box_aspect=1)
    axes.add_collection(LineCollection(list(lines), color=colouring.per_row, lw=0.9))
    axes.autoscale_view()
    data.notes.append(_key([f"{limb} angle" for limb in _LIMBS], names))
    colouring.explain(figure)
    return finished(figure, data, title)


def _key(parts: Any, names: list[str]) -> str:
    pairs = zip(parts, names, strict=False)
    return "; ".join(f"{part}: {short(name)}" for part, name in pairs) + "."


def _draw_face(axes: Axes, centre: complex, values: Floats, colour: Floats) -> None:
    shares = [*values, *[0.5] * (len(_TRAITS) - len(values))]
    trait = {
        name: low + share * (high - low)
        for (name, (low, high)), share in zip(_TRAITS.items(), shares, strict=True)
    }

    def shape(points: Any, fill: Any = "none", width: float = 0.9) -> None:
        points = centre + np.asarray(points)
        axes.fill(points.real, points.imag, facecolor=fill, edgecolor=INK, lw=width)

    skin = tuple(0.55 + 0.45 * colour[:3])
    widths = trait["face width"] * (1 + trait["chin width"] * np.maximum(-_CIRCLE.imag, 0))
    for side in (-1, 1):
        shape(side * trait["face width"] + trait["ear size"] * _CIRCLE, skin)
    shape(widths * _CIRCLE.real + 1j * trait["face height"] * _CIRCLE.imag, skin)
    radius, lid = trait["eye size"], trait["eye size"] * trait["eye openness"]
    for side in (-1, 1):
        eye = complex(side * trait["eye spacing"], trait["eye height"])
        shape(eye + radius * _CIRCLE.real + 1j * lid * _CIRCLE.imag, "white")
        shape(eye + radius * trait["gaze"] + 0.035 * _CIRCLE, INK)
        brow = complex(side * trait["brow length"], trait["brow slant"])
        shape(eye + 1j * (lid + trait["brow height"] + 0.04) + np.array([-brow, brow]), width=1.4)
    nostril = complex(trait["nose width"], 0.12 - trait["nose length"])
    shape([0.12j, nostril, -nostril.conjugate()])
    along = np.linspace(-1, 1, 15)
    lip = trait["mouth width"] * along + 1j * trait["mouth height"]
    lip += 1j * trait["smile"] * (along**2 - 0.5)
    shape([*lip, *(lip - 1j * trait["mouth opening"] * (1 - along**2))[::-1]], "white")
