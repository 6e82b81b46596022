"""Keeps compiled kernels on disk, in place of numba's own cache.

numba's cache checks only a kernel's own file, so it keeps old copies of what the kernel calls. It
ignores a folder that it can't write to, such as a warmed, read-only install. And two processes
can give one numbered file to two signatures. Here a file is named by all that it depends on.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numba.cpython.hashing  # defines symbols that a loaded kernel may link to
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

_IMPORT = re.compile(rb"^from (dmsql_udfs[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


class CodeCache(NullCache):  # type: ignore[misc]
    """One kernel's compiled forms."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel from the first folder that has it whole, or None."""
        # numba's own cache loads the whole compiler here, which takes longer than most calls.
        rtsys.initialize(context)
        name = self._file_name(signature, context.codegen())
        for folder in self._folders():
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(context, *pickle.loads((folder / name).read_bytes()))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Write the compiled kernel to the first folder that allows it."""
        if compiled.library.has_dynamic_globals:
            raise TypeError(f"{self._function.__name__} holds addresses, so it can't be cached")
        name = self._file_name(signature, compiled.codegen)
        for folder in self._folders():
            draft = folder / f"{uuid.uuid4().hex}.tmp"
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(dumps(compiled._reduce()))
                os.replace(draft, folder / name)
                return

    def _folders(self) -> list[Path]:
        chosen = [Path(numba.config.CACHE_DIR) / "dmsql"] if numba.config.CACHE_DIR else []
        beside_source = _source(self._function.__module__).with_name("__pycache__")
        return [*chosen, beside_source, Path(user_cache_dir("dmsql", appauthor=False))]

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        facts = (
            _fingerprint(function.__module__),
            function.__qualname__,
            function.__code__.co_firstlineno,
            [getattr(value, "__qualname__", value) for value in captured],
            [str(argument) for argument in signature],
            codegen.magic_tuple(),
            (numba.__version__, sys.implementation.cache_tag, numba.config.BOUNDSCHECK),
        )
        return f"{function.__name__}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}.nbc"


def _source(module: str) -> Path:
    return Path(cast(str, sys.modules[module].__file__))


@cache
def _fingerprint(module: str) -> bytes:
    """A digest of the module and of every dmsql_udfs module that it imports."""
    source = _source(module).read_bytes()
    imported = []
    for origin, names in _IMPORT.findall(source):
        members = [f"{origin.decode()}.{name.decode()}" for name in re.findall(rb"\w+", names)]
        imported += [origin.decode(), *filter(sys.modules.__contains__, members)]
    others = [_fingerprint(name) for name in imported if name != module]
    return hashlib.sha256(b"".join([source, *others])).digest()
