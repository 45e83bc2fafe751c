"""GLASS species trees (Mossel and Roch 2010): inference, simulation, exact probabilities and bounds."""

from exactgt.glass.exact import exact_cost, exact_probability
from exactgt.glass.inputs import as_species_tree as species_tree
from exactgt.glass.propositions import Bounds, bounds
from exactgt.glass.species import SpeciesTree

__all__ = ["Bounds", "SpeciesTree", "bounds", "exact_cost", "exact_probability", "species_tree"]
