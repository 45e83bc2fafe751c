"""The one jit wrapper. numba is imported when a kernel first runs compiled, never at import."""

import logging
import sys
import threading
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from types import FunctionType
from typing import Any

_log = logging.getLogger("exactgt")
_binding = threading.RLock()


class Kernel:
    """A function that runs compiled when called, or in the interpreter as ``kernel.interpreted``.

    Kernels call each other by their global names. numba's cache watches only a kernel's own file, so
    after editing a kernel that another file calls, touch that file too.
    """

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._function = function
        self._options = options
        update_wrapper(self, function)

    def _bound_to(self, form: str) -> FunctionType:
        """Copy the function, with the kernels that it calls replaced by the same form of them."""
        function = self._function
        scope = dict(function.__globals__)
        for name in function.__code__.co_names:
            if isinstance(scope.get(name), Kernel):
                scope[name] = getattr(scope[name], form)
        return FunctionType(function.__code__, scope, function.__name__, function.__defaults__)

    @cached_property
    def interpreted(self) -> Callable[..., Any]:
        return self._bound_to("interpreted")

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        with _binding:
            return self._compile(load_numba())

    def _compile(self, numba: Any) -> Any:
        options = {"nogil": True, "error_model": "numpy", **self._options}
        try:
            return numba.njit(cache=True, **options)(self._bound_to("compiled"))
        except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
            return numba.njit(**options)(self._bound_to("compiled"))

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """Mark a function as a kernel: cached on disk and free of the GIL. Options go to ``numba.njit``."""
    return lambda function: Kernel(function, options)


def numba_is_loaded() -> bool:
    """Whether numba's start-up has been paid for, so that small jobs may as well run compiled."""
    return "numba" in sys.modules


@cache
def load_numba() -> Any:
    import numba
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, started: Any) -> None:
            if not self.announced and started.data["dispatcher"].__module__.startswith("exactgt"):
                self.announced = True
                _log.warning("Compiling kernels for this machine; later runs skip this step.")

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
    return numba
