"""Figures: one function for each. They return a matplotlib Figure and never touch pyplot."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
