"""The one jit wrapper. numba is imported when a kernel first runs compiled, never at import."""

import importlib
import logging
import sys
import threading
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from types import FunctionType
from typing import Any

from exactgt.runtime.deadline import STOPWATCH, check_deadline
from exactgt.runtime.kernel_cache import KernelCache, digest, global_values

_log = logging.getLogger("exactgt")
_binding = threading.RLock()
_START_UP_SECONDS = 0.3
"""About what it costs to import numba, and so what small jobs may spend in the interpreter instead."""
_interpreted_seconds = 0.0


class Kernel:
    """A function that runs compiled when called, or in the interpreter as ``kernel.interpreted``.

    Kernels call each other by their global names.
    """

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._function = function
        self._options = options
        update_wrapper(self, function)

    def _callees(self) -> dict[str, "Kernel"]:
        values = global_values(self._function)
        return {name: value for name, value in values.items() if isinstance(value, Kernel)}

    @cached_property
    def kernel_digest(self) -> str:
        """A digest of all that numba builds into the compiled form: code, options, constants and callees."""
        return digest(self._function, self._options)

    def _bound_to(self, form: str) -> FunctionType:
        """Copy the function, with the kernels that it calls replaced by the same form of them."""
        function = self._function
        scope = function.__globals__ | {
            name: getattr(callee, form) for name, callee in self._callees().items()
        }
        return FunctionType(function.__code__, scope, function.__name__, function.__defaults__)

    @cached_property
    def interpreted(self) -> Callable[..., Any]:
        return self._bound_to("interpreted")

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        with _binding:
            return self._compile(load_numba())

    def _compile(self, numba: Any) -> Any:
        function = self._bound_to("compiled")
        # The name becomes the symbol of the machine code, so two versions of a kernel must not share it.
        function.__qualname__ += f"_{self.kernel_digest}"
        dispatcher = numba.njit(**{"nogil": True, "error_model": "numpy", **self._options})(function)
        dispatcher._cache = KernelCache(function.__qualname__)
        return dispatcher

    def __call__(self, *arguments: Any) -> Any:
        check_deadline()
        return self.compiled(*arguments)


class TypedKernel(Kernel):
    """A helper for kernels, whose compiled form is chosen by the dtype of its first argument.

    The form for an array of two dimensions has ``_2d`` after the dtype's name.
    """

    def __init__(self, interpreted: Any, options: dict[str, Any], **by_dtype: Kernel) -> None:
        super().__init__(interpreted, options)
        self._by_dtype = by_dtype

    @cached_property
    def kernel_digest(self) -> str:
        return digest(self._by_dtype, self._options)

    def _compile(self, numba: Any) -> Any:
        forms = {name: form._bound_to("compiled") for name, form in self._by_dtype.items()}
        placeholder = self._bound_to("interpreted")

        def choose(first: Any, *others: Any) -> Any:
            return forms[str(getattr(first, "dtype", first)) + "_2d" * (getattr(first, "ndim", 0) == 2)]

        numba.extending.overload(placeholder, jit_options=self._options, strict=False)(choose)
        return placeholder


class Intrinsic(Kernel):
    """A helper for compiled kernels, defined in a module that imports numba and so is loaded late."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    @cached_property
    def kernel_digest(self) -> str:
        return digest(self.compiled)

    def _compile(self, numba: Any) -> Any:
        return getattr(importlib.import_module(self._module), self._name)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """Mark a function as a kernel: cached on disk and free of the GIL. Options go to ``numba.njit``."""
    return lambda function: Kernel(function, options)


def numba_is_loaded() -> bool:
    """Whether numba's start-up has been paid for, so that small jobs may as well run compiled."""
    return "numba" in sys.modules


def worth_compiling(interpreted_seconds: float) -> bool:
    """Whether to run a job compiled. Small jobs are interpreted until together they cost numba's start-up."""
    global _interpreted_seconds
    _interpreted_seconds += interpreted_seconds
    return numba_is_loaded() or _interpreted_seconds > _START_UP_SECONDS


@cache
def load_numba() -> Any:
    import numba
    from numba.core import event

    class Announcer(event.Listener):
        """Says once that kernels are being compiled, and keeps that time from counting towards a deadline."""

        announced = False

        def on_start(self, started: Any) -> None:
            STOPWATCH.pause()
            if not self.announced and started.data["dispatcher"].__module__.startswith("exactgt"):
                self.announced = True
                _log.warning("Compiling kernels for this machine; later runs skip this step.")

        def on_end(self, ended: Any) -> None:
            STOPWATCH.resume()

    event.register("numba:compile", Announcer())
    return numba
