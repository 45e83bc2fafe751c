"""The choice between a kernel's two forms, so that small jobs do not wait for numba to load."""

from collections.abc import Callable
from typing import Any

from exactgt.runtime.costs import Work
from exactgt.runtime.jit import Kernel, worth_compiling

_INTERPRETER_SLOWDOWN = 250  # This was measured on the loops over numpy arrays that these kernels are.


def form_for(function: Kernel, work: Work) -> Callable[..., Any]:
    """The kernel itself, or its interpreted form if this much compiled work is too little to load numba."""
    return function if worth_compiling(work.seconds * _INTERPRETER_SLOWDOWN) else function.interpreted
