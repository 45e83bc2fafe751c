"""Compiled kernels on disk, each filed under a digest of all that went into it.

numba builds a kernel's constants and callees into its machine code, but its own cache watches only the file
in which the kernel stands. Here a kernel is compiled again exactly when something that it uses has changed.
A cache that cannot be read or written costs time, and nothing else.
"""

import dis
import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from exactgt.runtime.files import written_whole

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
"""Their code is known by their versions, which are part of every file's name."""


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


def _is_our_module(value: Any) -> bool:
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES


@cache
def global_values(function: Any) -> dict[str, Any]:
    """The globals that a function reads, with ``module.NAME`` for what it reads from a module."""
    values: dict[str, Any] = {}
    name = ""
    for step in _steps(function.__code__):
        if step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__:
            name = step.argval
            values[name] = function.__globals__[name]
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and _is_our_module(values.get(name)):
            module, name = values[name], f"{name}.{step.argval}"
            values[name] = getattr(module, step.argval)
        else:
            name = ""
    return values


def digest(*values: Any) -> str:
    """A digest that is the same in every process, and that changes with any value or any code."""
    return hashlib.sha256(repr(_described(values)).encode()).hexdigest()[:24]


def _described(value: Any) -> Any:
    """The value as nested lists of plain things, whose ``repr`` holds no address and no line number."""
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, type):
        fields = [getattr(value, name, None) for name in ("_fields", "_field_defaults")]
        return [value.__module__, value.__qualname__, *fields]
    if hasattr(value, "kernel_digest"):
        return value.kernel_digest
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_varnames, _described(value.co_consts)]
    if isinstance(value, FunctionType):
        if value.__module__.partition(".")[0] in _LIBRARIES:
            return [value.__module__, value.__qualname__]
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = [value.__module__, value.__code__, value.__defaults__, enclosed, global_values(value)]
        return _described(parts)
    if hasattr(value, "__wrapped__"):  # An intrinsic, or one of numpy's functions.
        return _described(value.__wrapped__)
    if isinstance(value, dict):
        return _described(list(value.items()))
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, list | tuple):
        return [_described(type(value)), *map(_described, value)]
    if hasattr(value, "tobytes"):
        return [str(value.dtype), value.shape, value.tobytes()]
    if hasattr(value, "types"):  # numba's type of a tuple, whose name leaves out the names of the fields.
        return [str(value), _described([getattr(value, "instance_class", None), value.types])]
    return repr(value)


def _folders() -> list[Path]:
    """The places for compiled kernels, best first."""
    from numba.misc.appdirs import user_cache_dir

    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "exactgt")]
    return [Path(__file__).with_name("__pycache__"), Path(user_cache_dir("exactgt", appauthor=False))]


@cache
def _warn_of_no_cache(cause: str) -> None:
    logging.getLogger("exactgt").warning(
        f"Compiled kernels cannot be kept ({cause}), so each run will compile them. "
        "Set NUMBA_CACHE_DIR to a folder that can be written."
    )


class KernelCache:
    """What a numba dispatcher asks of its cache, with one file for each signature of a kernel."""

    cache_path = None

    def __init__(self, name: str) -> None:
        self._name = name

    def _file_name(self, signature: Any, generator: Any) -> str:
        import numba
        import numpy

        versions = [sys.version, numba.__version__, numpy.__version__]
        settings = [str(numba.config.OPT), numba.config.BOUNDSCHECK]
        return f"{self._name}.{digest(signature, generator.magic_tuple(), versions, settings)}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        # Machine code that hashes no text needs only numba's memory manager. The rest takes 0.3 s to load.
        rtsys.initialize(context)
        name = self._file_name(signature, context.codegen())
        for folder in _folders():
            try:
                return CompileResult._rebuild(context, *pickle.loads((folder / name).read_bytes()))
            except (OSError, EOFError, pickle.UnpicklingError):
                continue
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if compiled.library.has_dynamic_globals:  # The code holds addresses that only this process has.
            return
        name, content = self._file_name(signature, compiled.codegen), dumps(compiled._reduce())
        for folder in _folders():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                with written_whole(folder / name, binary=True) as file:
                    file.write(content)
                return
            except OSError as error:
                cause = os.strerror(error.errno or 0)
        _warn_of_no_cache(cause)
