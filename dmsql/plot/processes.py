"""A process map as a graph."""

import datetime
import textwrap
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.path import Path

from dmsql.plot.canvas import INK, figures, finished, new_figure, short, styled
from dmsql.plot.colours import BLUE, ORANGE
from dmsql.plot.data import Data
from dmsql_udfs.errors import InputError

_MOST_EDGES = 30
_START, _END = ("start",), ("end",)
"""Tuples, so that no activity can share their names."""
_BOX_WIDTH, _BOX_HEIGHT, _PITCH, _LANE_WIDTH = 2.7, 0.46, 0.9, 0.24  # inches
_BACKING = {"fc": "white", "ec": "none", "pad": 1}
_UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}


class _Edge(NamedTuple):
    tail: Any
    head: Any
    cases: int
    duration: Any


@styled
def process_map(source: Any, title: str | None = None) -> Figure:
    """The 30 most frequent steps from `process_map`, with their counts and median durations."""
    data = Data(source)
    for name in ["activity", "next_activity", "count"]:
        data.column(name)
    if data.query("FROM rows SELECT 1 GROUP BY activity, next_activity HAVING count(*) > 1"):
        raise InputError("a step appears twice; filter the rows down to one process")
    found = data.query(f"""
        SELECT activity::VARCHAR, next_activity::VARCHAR, "count",
               {"median_duration" if data.has("median_duration") else "NULL"}
        FROM rows ORDER BY 3 DESC, 1, 2 LIMIT {_MOST_EDGES}""")
    edges = [
        _Edge(_START if tail is None else tail, _END if head is None else head, *rest)
        for tail, head, *rest in found
    ]
    if len(edges) < data.count:
        data.notes.append(f"The {len(edges)} most frequent of {data.count:,} steps.")
    data.notes.append("Arrows give the count and the median duration. Orange ones go back.")
    order = _top_to_bottom(edges)
    rows = {node: row for row, node in enumerate(order)}
    routes = _routes(edges, rows)
    half_width = max([_BOX_WIDTH, *(abs(x) + 0.3 for route in routes.values() for x, _ in route)])
    bottom = -_PITCH * (len(order) - 1) - 0.4
    figure = new_figure(max(2 * half_width, 6), 1.1 - bottom)
    axes = figure.add_subplot(xlim=(-half_width, half_width), ylim=(bottom, 0.4), aspect="equal")
    axes.set_axis_off()
    for node, row in rows.items():
        _draw_node(axes, node, -_PITCH * row)
    for edge, route in routes.items():
        colour = BLUE if rows[edge.head] > rows[edge.tail] else ORANGE
        _draw_edge(axes, edge, route, colour, edge.cases / edges[0].cases)
    return finished(figure, data, title)


def _top_to_bottom(edges: list[_Edge]) -> list[Any]:
    """Reverse postorder of a search that keeps the most frequent steps forward and adjacent."""
    nodes = dict.fromkeys(node for edge in edges for node in edge[:2])
    reaches = {node: {node} for node in nodes}
    followers = defaultdict(list)
    for tail, head, *_ in edges:
        if tail not in reaches[head]:
            followers[tail].append(head)
            for reached in reaches.values():
                if tail in reached:
                    reached |= reaches[head]
    finished_nodes: list[Any] = []

    def visit(node: Any) -> None:
        if node not in finished_nodes:
            for follower in reversed(followers[node]):
                visit(follower)
            finished_nodes.append(node)

    for node in sorted(nodes, key=lambda node: (node != _END, node == _START)):
        visit(node)
    return finished_nodes[::-1]


def _routes(edges: list[_Edge], rows: dict[Any, int]) -> dict[_Edge, list[tuple[float, float]]]:
    """Each arrow's corners. One that skips has a lane of its own: forward left, backward right."""
    routes = {}
    lanes: dict[int, list[set[int]]] = {-1: [], 1: []}
    ports: Counter[tuple[int, int, int]] = Counter()
    for edge in sorted(edges, key=lambda edge: abs(rows[edge.head] - rows[edge.tail])):
        start, stop = rows[edge.tail], rows[edge.head]
        if stop == start + 1:
            gap = _BOX_HEIGHT / 2
            routes[edge] = [(0.0, -_PITCH * start - gap), (0.0, -_PITCH * stop + gap)]
            continue
        side = -1 if stop > start else 1
        span = set(range(min(start, stop), max(start, stop) + 1))
        lane = next((i for i, used in enumerate(lanes[side]) if not used & span), len(lanes[side]))
        lanes[side][lane : lane + 1] = [span.union(*lanes[side][lane : lane + 1])]
        heights = []
        for row, toward in ((start, side), (stop, -side)):
            # Shorter arrows leave nearer their far end, so that they cross fewer others.
            offset = max(_BOX_HEIGHT / 2 - 0.04 - 0.06 * ports[row, side, toward], 0.02)
            ports[row, side, toward] += 1
            heights.append(-_PITCH * row + toward * offset)
        near, far = side * _BOX_WIDTH / 2, side * (_BOX_WIDTH / 2 + 0.3 + _LANE_WIDTH * lane)
        routes[edge] = [
            (near, heights[0]),
            (far, heights[0]),
            (far, heights[1]),
            (near, heights[1]),
        ]
    return routes


def _draw_node(axes: Axes, node: Any, y: float) -> None:
    is_activity = isinstance(node, str)
    corner, fill = (-_BOX_WIDTH / 2, y - _BOX_HEIGHT / 2), "#E3F0F9" if is_activity else "#E8E8E8"
    axes.add_patch(Rectangle(corner, _BOX_WIDTH, _BOX_HEIGHT, fc=fill, ec=INK, lw=0.8))
    name = textwrap.fill(short(node, 64), 36) if is_activity else node[0]
    axes.text(0, y, name, ha="center", va="center", size=8.5)


def _draw_edge(
    axes: Axes, edge: _Edge, route: list[tuple[float, float]], colour: str, share: float
) -> None:
    look: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 9, "lw": 0.6 + 2.6 * share}
    axes.add_patch(FancyArrowPatch(path=Path(route), color=colour, **look))
    label = f"{edge.cases:,}" + ("" if edge.duration is None else f" · {_spelled(edge.duration)}")
    (x, top), (_, bottom) = route[1:3] if len(route) > 2 else route
    place: dict[str, Any] = {"ha": "center", "rotation": 90, "bbox": _BACKING}
    if len(route) == 2:
        x, place = 0.12, {"ha": "left"}
    axes.text(x, (top + bottom) / 2, label, va="center", size=7.5, **place)


def _spelled(duration: Any) -> str:
    if not isinstance(duration, datetime.timedelta):
        return figures(float(duration))
    seconds = duration.total_seconds()
    unit = next((unit for unit, length in _UNITS.items() if seconds >= length), "s")
    return f"{figures(seconds / _UNITS[unit])} {unit}"
