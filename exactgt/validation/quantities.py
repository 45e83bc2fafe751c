"""The quantities that are known exactly, and that an estimator can therefore be checked against."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

from exactgt.coalescent.counting.blocks import BlockCounting
from exactgt.coalescent.model import Model
from exactgt.errors import InputError, TooLargeError, listing
from exactgt.exact.alleles import allele_likelihood
from exactgt.exact.likelihood import likelihood
from exactgt.genetree import AnyGenetree, as_loci, checked_tree
from exactgt.genetree.conventions import CONVENTIONS, checked_convention, convention_divisor
from exactgt.genetree.descriptions import sample_notes, sample_record
from exactgt.runtime.choices import choose
from exactgt.runtime.limits import Limits

QUANTITIES = ("likelihood", "tmrca", "tree-length", "age", "alleles", "spectrum", "glass")
_SYNONYMS = {"length": "tree-length", "allele": "alleles", "allele-probability": "alleles", "sfs": "spectrum"}
_OPTIONS = {
    "likelihood": ["convention"],
    "alleles": ["convention", "matrix"],
    "spectrum": ["folded"],
    "glass": ["loci", "alleles"],
}
_TIMES = {"tmrca": "time to the common ancestor", "tree-length": "length of the tree"}
# Times given the data are numerical derivatives, and a changing size needs a numerical integral.
_NUMERICAL_ERROR = 1e-7

Sampler = Callable[[int, int], Any]
"""A function of the number of samples and a seed."""


@dataclass(frozen=True)
class Quantity:
    """One exact value, or for a spectrum several."""

    name: str
    values: Sequence[float]
    """For a likelihood, of a tree or of allele counts, the value is its natural log."""
    model: Model | None
    record: Mapping[str, Any]
    """The JSON keys that describe the data."""
    meaning: str = ""
    """What the value is, in words, unless it is a likelihood."""
    notes: Sequence[str] = ()
    tree: AnyGenetree | None = None
    convention: str | None = None
    """The convention of a likelihood, or None for any other quantity."""
    other_conventions: Mapping[str, float] = field(default_factory=dict)
    samplers: Mapping[str, Sampler] = field(default_factory=dict)
    """Our own estimators of the quantity, by name."""
    error: float = 0.0
    """The relative error that the values may have beyond the rounding of floats."""

    @property
    def is_likelihood(self) -> bool:
        return self.convention is not None


def parsed_quantity(text: str) -> tuple[str, str]:
    """The name of a quantity, and the site after ``age:``."""
    name, _, site = (part.strip() for part in str(text).partition(":"))
    name = name.lower().replace("_", "-")
    name = choose("quantity", _SYNONYMS.get(name, name), QUANTITIES)
    if site and name != "age":
        raise InputError(f"only an age takes a site, so write {name} and not {text}")
    return name, site


def exact_quantity(data: Any, model: Model, text: str, options: dict[str, Any], limits: Limits) -> Quantity:
    """The quantity that the text names. An option that is not given is None."""
    name, site = parsed_quantity(text)
    for option, value in options.items():
        if value is not None and option not in _OPTIONS.get(name, ()):
            raise InputError(f"--{option} does not apply to the quantity {name}")
    if name == "glass":
        if model != Model.template():
            raise InputError(
                "the probability that GLASS is right depends on the species tree, not on a model or theta"
            )
        return _glass_probability(data, options["loci"], options["alleles"] or 1, limits)
    if isinstance(data, Integral) and name in ("tmrca", "tree-length"):
        return _mean_of_model(name, data, model, False, limits)
    model = Model.of(model)
    if name == "spectrum":
        return _mean_of_model(name, data, model, bool(options["folded"]), limits)
    if name == "alleles":
        return _allele_probability(data, model, options["matrix"], options["convention"], limits)
    if name == "likelihood":
        return tree_likelihood(data, model, options["convention"], limits)
    return _time_given_tree(name, site, data, model, limits)


def tree_likelihood(data: Any, model: Model, convention: str | None, limits: Limits) -> Quantity:
    from exactgt.montecarlo.estimation import estimate
    from exactgt.montecarlo.sources import METHODS

    tree, convention = _one_tree(data), checked_convention(convention or "ordered")
    log_p0 = _possible(likelihood(tree, model, **limits.keywords).log_likelihood, model)
    divisors = {name: convention_divisor(tree, name) for name in CONVENTIONS}
    # Step (v) of the paper's section 3 puts the d types in a random order.
    divisors["random-order"] = math.factorial(len(tree.multiplicities))
    logs = {name: log_p0 - math.log(divisor) for name, divisor in divisors.items()}

    def sample(method: str, samples: int, seed: int) -> Any:
        return estimate(tree, model, method=method, samples=samples, random_seed=seed, convention=convention)

    return Quantity(
        "likelihood",
        [logs.pop(convention)],
        model,
        sample_record([tree]),
        notes=sample_notes([tree]),
        tree=tree,
        convention=convention,
        other_conventions=logs,
        samplers={method: partial(sample, method) for method in METHODS},
        error=_NUMERICAL_ERROR if tree.is_dated else _error(model),
    )


def _allele_probability(
    counts: Any, model: Model, matrix: Any, convention: str | None, limits: Limits
) -> Quantity:
    from exactgt.montecarlo.alleles.estimation import allele_estimate

    convention = checked_convention(convention or "unordered")
    compute = partial(allele_likelihood, counts, model, matrix=matrix)
    results = {name: compute(convention=name, **limits.keywords) for name in CONVENTIONS}
    logs = {name: _possible(result.log_likelihood, model) for name, result in results.items()}
    counts = results[convention].counts
    estimate = partial(allele_estimate, counts, model, matrix=matrix, convention=convention)
    return Quantity(
        "alleles",
        [logs.pop(convention)],
        model,
        {"counts": list(counts), "n": sum(counts)},
        convention=convention,
        other_conventions=logs,
        samplers={"monte-carlo": lambda samples, seed: estimate(samples=samples, random_seed=seed)},
        error=_error(model),
    )


def _time_given_tree(name: str, site: str, data: Any, model: Model, limits: Limits) -> Quantity:
    """The mean time to the common ancestor, length of the tree or age of a mutation, given the sample."""
    from exactgt.inference.ancestry.estimates import ancestry

    tree = _one_tree(data)
    sites = {str(label): label for label in tree.reference.labels}
    if name == "age" and site not in sites:
        raise InputError(
            f"write the quantity as age:SITE, with one of the tree's sites: {listing(list(sites)) or 'none'}"
        )

    def duration(**options: Any) -> Any:
        (found,) = ancestry(tree, model, ages=name == "age", **options).loci
        if name != "age":
            return getattr(found, name.replace("-", "_"))
        if not found.mutations:
            raise TooLargeError(f"too large for an exact age: {' '.join(found.notes)}")
        return found.mutations[sites[site]]

    def sample(samples: int, seed: int) -> Any:
        return duration(method="monte-carlo", samples=samples, random_seed=seed)

    what = f"age of the mutation at site {site}" if name == "age" else _TIMES[name]
    exact = duration(method="exact", **limits.keywords).mean
    return Quantity(
        name,
        [exact],
        model,
        sample_record([tree]),
        f"mean {what}, given the sample",
        notes=sample_notes([tree]),
        tree=tree,
        samplers={"clock": sample},
        error=_NUMERICAL_ERROR,
    )


def _mean_of_model(name: str, data: Any, model: Model, folded: bool, limits: Limits) -> Quantity:
    """A mean over all samples of a size: the time to the common ancestor, the length, or the spectrum."""
    n = int(data) if isinstance(data, Integral) else checked_tree(_one_tree(data)).n
    blocks = BlockCounting(n, model, **limits.keywords)
    if name == "spectrum":
        what = f"number of sites with each count of the {'minor' if folded else 'derived'} allele"
        values = blocks.expected_spectrum(rate=model.rate, folded=folded)
    else:
        what, values = _TIMES[name], [blocks.mean_tmrca() if name == "tmrca" else blocks.mean_tree_length()]
    return Quantity(
        name, list(map(float, values)), model, {"n": n}, f"mean {what} for {n} sequences", error=_error(model)
    )


def _glass_probability(species_tree: Any, loci: Any, alleles: Any, limits: Limits) -> Quantity:
    from exactgt.glass import exact_probability

    if loci is None:
        raise InputError("the probability that GLASS is right needs the number of loci (--loci)")
    exact = exact_probability(species_tree, loci, alleles=alleles, **limits.keywords)
    meaning = f"probability that GLASS is right with {loci} loci"
    return Quantity("glass", [exact], None, {"loci": loci, "alleles": alleles}, meaning)


def _one_tree(data: Any) -> AnyGenetree:
    tree, *more = as_loci(data, dated=True)
    if more:
        raise InputError(
            f"validate takes one locus, but the input has {len(more) + 1}; "
            "to check the simulator that made them, give --simulated (validate_simulator in Python)"
        )
    return tree


def _possible(log_probability: float | None, model: Model) -> float:
    if log_probability is None or log_probability == -math.inf:
        raise InputError(f"this sample has probability 0 under {model}, so there is nothing to validate")
    return log_probability


def _error(model: Model) -> float:
    return 0.0 if model.sizes.is_constant else _NUMERICAL_ERROR
