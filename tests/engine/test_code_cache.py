import os
import textwrap

import pytest

from tests.support import run_python

CALLER = """
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.scratch_callee import step

@kernel
def twice(x):
    return step(step(x))
"""
CALLEE = """
from dmsql_udfs.runtime.compiled import kernel

@kernel
def step(x):
    return x + {}
"""


@pytest.fixture
def run(tmp_path):
    """Runs `twice(1)` in a new process, and returns its value and whether it was compiled."""
    (tmp_path / "scratch_caller.py").write_text(CALLER)
    (tmp_path / "scratch_callee.py").write_text(CALLEE.format(1))

    def run(before=""):
        script = f"""
            import dmsql_udfs
            dmsql_udfs.__path__.append({str(tmp_path)!r})
            {textwrap.indent(before, " " * 12).strip()}
            from dmsql_udfs.scratch_caller import twice
            print(twice(1), "compiled" if twice.stats.cache_misses else "loaded")"""
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "user")}
        environment.pop("NUMBA_CACHE_DIR", None)
        return run_python(script, env={**environment, "PYTHONDONTWRITEBYTECODE": "1"}).strip()

    return run


def test_a_kernel_is_compiled_again_only_when_what_it_calls_changes(run, tmp_path):
    assert run() == "3 compiled"
    read_only = "import os\ndef refuse(*paths): raise PermissionError\nos.replace = refuse"
    assert run(read_only) == "3 loaded"
    (tmp_path / "scratch_callee.py").write_text(CALLEE.format(10))
    assert run(read_only) == "21 compiled"


def test_the_users_cache_folder_stands_in_for_an_install_that_cannot_be_written(run, tmp_path):
    (tmp_path / "__pycache__").write_text("a file, so that even root can't make the folder")
    assert run() == "3 compiled"
    assert run() == "3 loaded"
