from .genetrees import genetree, timed_genetree
from .spectra import spectrum

__all__ = ["genetree", "spectrum", "timed_genetree"]
