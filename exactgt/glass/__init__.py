"""GLASS species trees (Mossel and Roch 2010): inference, simulation, exact probabilities and bounds."""

from exactgt.glass.inference.estimation import infer
from exactgt.glass.inference.result import GlassTree
from exactgt.glass.planning.results import Power
from exactgt.glass.planning.study import power
from exactgt.glass.reading.species_trees import as_species_tree as species_tree
from exactgt.glass.simulation.simulator import allele_species, simulate_gene_trees, simulate_minima
from exactgt.glass.theory.exact import exact_cost, exact_probability
from exactgt.glass.theory.propositions import Bounds, bounds
from exactgt.glass.trees.species import SpeciesTree
from exactgt.glass.trees.tree import Tree

__all__ = [
    "Bounds",
    "GlassTree",
    "Power",
    "SpeciesTree",
    "Tree",
    "allele_species",
    "bounds",
    "exact_cost",
    "exact_probability",
    "infer",
    "power",
    "simulate_gene_trees",
    "simulate_minima",
    "species_tree",
]
