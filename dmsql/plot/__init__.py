"""Pictures of tables and of mining results.

Each function takes a DuckDB relation, a pandas or Polars frame or an Arrow table, and returns a
matplotlib figure. Columns that aren't named are chosen from the data.
"""

from dmsql.plot import _installed  # noqa: F401  (first, to name the missing extra)
from dmsql.plot.axes_plots import parallel, spider
from dmsql.plot.distributions import boxplot, histogram
from dmsql.plot.icons import faces, sticks
from dmsql.plot.maps import map
from dmsql.plot.pixel_panels import pixels
from dmsql.plot.points import scatter, scatter_matrix
from dmsql.plot.processes import process_map
from dmsql.plot.rule_bars import rules
from dmsql.plot.series import decomposition
from dmsql.plot.trees import dendrogram, ptree

__all__ = [
    "boxplot",
    "decomposition",
    "dendrogram",
    "faces",
    "histogram",
    "map",
    "parallel",
    "pixels",
    "process_map",
    "ptree",
    "rules",
    "scatter",
    "scatter_matrix",
    "spider",
    "sticks",
]
