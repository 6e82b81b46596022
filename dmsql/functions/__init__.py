"""The SQL functions: a package for each area, and in it a declaration for each function."""

import importlib
import pkgutil
from functools import cache

from dmsql.engine.declaration import REGISTRY, Function


def load_functions() -> dict[str, Function]:
    """Every declared function, by name."""
    _import_areas()
    return REGISTRY


@cache
def _import_areas() -> None:
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        # A leading underscore marks a module with slow imports, which its plans load on first use.
        if not module.name.rpartition(".")[2].startswith("_"):
            importlib.import_module(module.name)
