from .genealogies import genealogy
from .genetrees import genetree, timed_genetree
from .spectra import spectrum
from .state_graphs import state_graph

__all__ = ["genealogy", "genetree", "spectrum", "state_graph", "timed_genetree"]
