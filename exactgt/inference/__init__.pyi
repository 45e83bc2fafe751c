from .ancestry_estimates import ancestry
from .drawn_genealogies import genealogies
from .fitting import fit
from .surfaces import surface

__all__ = ["ancestry", "fit", "genealogies", "surface"]
