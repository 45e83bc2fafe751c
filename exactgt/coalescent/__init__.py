"""The models: Λ measures and their merger rates."""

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
