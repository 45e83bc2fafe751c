from . import glass, plot, simulate, tables
from .coalescent import (
    Beta,
    Coalescent,
    Density,
    Dirac,
    DurrettSchweinsberg,
    EldonWakeley,
    Kingman,
    Model,
    RateFunction,
    Star,
)
from .coalescent.counting.blocks import BlockCounting
from .coalescent.infinity import comes_down_from_infinity, lambda_star
from .coalescent.size_functions import SizeFunction
from .errors import ExactgtError, InputError, TooLargeError
from .exact.alleles import allele_distribution, allele_likelihood, allele_number_distribution
from .exact.evaluator import Evaluator
from .exact.likelihood import cost, likelihood
from .exact.recursion import earlier_states, state_graph
from .exact.roots import root_posterior
from .formats import read, read_loci, write
from .genetree import Genetree, UnrootedGenetree
from .inference.ancestry.estimates import ancestry
from .inference.ancestry.genealogies import genealogies
from .inference.comparing.compare import compare
from .inference.fitting.fit import fit
from .inference.summaries import summarise
from .inference.surfaces.surface import surface
from .montecarlo.alleles.estimation import allele_estimate
from .montecarlo.estimation import estimate
from .runtime.progress import show_progress
from .validation.estimators import validate
from .validation.simulators.verdict import validate_simulator
from .validation.suite.folder import write_suite
from .validation.suite.running import assert_unbiased, validate_suite

__version__: str

__all__ = [
    "Beta",
    "BlockCounting",
    "Coalescent",
    "Density",
    "Dirac",
    "DurrettSchweinsberg",
    "EldonWakeley",
    "Evaluator",
    "ExactgtError",
    "Genetree",
    "InputError",
    "Kingman",
    "Model",
    "RateFunction",
    "SizeFunction",
    "Star",
    "TooLargeError",
    "UnrootedGenetree",
    "allele_distribution",
    "allele_estimate",
    "allele_likelihood",
    "allele_number_distribution",
    "ancestry",
    "assert_unbiased",
    "comes_down_from_infinity",
    "compare",
    "cost",
    "earlier_states",
    "estimate",
    "fit",
    "genealogies",
    "glass",
    "lambda_star",
    "likelihood",
    "plot",
    "read",
    "read_loci",
    "root_posterior",
    "show_progress",
    "simulate",
    "state_graph",
    "summarise",
    "surface",
    "tables",
    "validate",
    "validate_simulator",
    "validate_suite",
    "write",
    "write_suite",
]
