"""Surfaces, fits, ages and genealogies, from exact or sampled likelihoods."""

import importlib
from typing import Any

_HOME_OF = {
    "ancestry": "ancestry_estimates",
    "fit": "fitting",
    "genealogies": "drawn_genealogies",
    "surface": "surfaces",
}

__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
