"""The exact engine for the Bolthausen–Sznitman coalescent."""

from exactgt.exact.bolthausen_sznitman.engine import cost, log_likelihood

__all__ = ["cost", "log_likelihood"]
