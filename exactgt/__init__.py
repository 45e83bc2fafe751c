"""Exact probabilities of genetrees under Kingman's coalescent or any Λ-coalescent."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Names are imported on first use, so that importing exactgt costs next to nothing.
_HOMES = {
    "errors": ("ExactgtError", "InputError", "TooLargeError"),
    "runtime.progress": ("show_progress",),
    "genetree": ("Genetree", "UnrootedGenetree"),
    "coalescent": (
        "Beta",
        "Coalescent",
        "Density",
        "Dirac",
        "DurrettSchweinsberg",
        "EldonWakeley",
        "Kingman",
        "RateFunction",
        "Star",
    ),
    "coalescent.blocks": ("BlockCounting",),
    "formats": ("read", "read_loci", "write"),
    "exact.likelihood": ("cost", "likelihood"),
    "exact.evaluator": ("Evaluator",),
    "exact.roots": ("root_posterior",),
    "exact.alleles": ("allele_likelihood",),
    "montecarlo.estimation": ("estimate",),
    "montecarlo.validation": ("validate",),
    "inference": ("ancestry", "fit", "genealogies", "surface"),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_SUBPACKAGES = ("glass", "plot", "simulate", "tables")

__all__ = [*_HOME_OF, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"exactgt.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'exactgt' has no attribute {name!r}")
    return getattr(importlib.import_module(f"exactgt.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
