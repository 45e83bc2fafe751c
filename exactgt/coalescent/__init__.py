"""The model: a measure Λ with its merger rates, a size history and a mutation rate."""

from exactgt.coalescent.custom import Density, RateFunction
from exactgt.coalescent.families import Beta, Dirac, DurrettSchweinsberg, EldonWakeley, Kingman, Star
from exactgt.coalescent.measure import Coalescent, Mixture
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions

__all__ = [
    "Beta",
    "Coalescent",
    "Density",
    "Dirac",
    "DurrettSchweinsberg",
    "EldonWakeley",
    "Kingman",
    "Mixture",
    "Model",
    "RateFunction",
    "SizeOptions",
    "Star",
]
