"""Optional dependencies."""

import importlib.util

from dmsql_udfs.errors import InputError


def require(module: str, *, extra: str) -> None:
    """Refuse, with the command that installs it, unless an optional module is there."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"this needs {module}, which is not installed; "
            f'in your copy of the dmsql source, run: pip install ".[{extra}]"'
        )
