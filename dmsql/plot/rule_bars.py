"""Association rules."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dmsql.plot.canvas import figures, finished, new_figure, short, styled
from dmsql.plot.colours import BLUE
from dmsql.plot.data import Data

_MOST_RULES = 25


@styled
def rules(source: Any, title: str | None = None) -> Figure:
    """The 25 rules of greatest lift, each with its lift, confidence and support."""
    data = Data(source)
    measures = ["lift", "confidence", "support"]
    for name in ["antecedent", "consequent", *measures]:
        data.column(name)
    best = data.query(f"""
        SELECT array_to_string(antecedent, ', '), array_to_string(consequent, ', '),
               lift::DOUBLE, confidence::DOUBLE, support::DOUBLE
        FROM rows ORDER BY lift DESC, support DESC, 1, 2 LIMIT {_MOST_RULES}""")
    if len(best) < data.count:
        data.notes.append(f"The {len(best)} of {data.count:,} rules with the greatest lift.")
    figure = new_figure(11, 1.3 + 0.27 * len(best))
    grid = figure.subplots(1, 3, sharey=True)
    places = np.arange(len(best))
    for column, (axes, name) in enumerate(zip(grid, measures, strict=True), 2):
        values = [rule[column] for rule in best]
        texts = [figures(v) if name == "lift" else f"{figures(100 * v)}%" for v in values]
        axes.bar_label(axes.barh(places, values, 0.7, color=BLUE), texts, padding=2, size=8)
        axes.set(title=name, xlim=(0, 1.3 * max(values)), xticks=[])
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(left=False)
    grid[0].set_yticks(
        places, [f"{short(left, 56)} → {short(right, 28)}" for left, right, *_ in best]
    )
    grid[0].set_ylim(len(best) - 0.4, -0.6)
    return finished(figure, data, title)
