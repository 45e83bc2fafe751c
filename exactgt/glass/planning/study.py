"""The probability that GLASS is right, three ways, and the number of loci that a study needs."""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from exactgt.errors import InputError, TooLargeError
from exactgt.glass.planning.results import LociNeeded, Power, PowerRow
from exactgt.glass.reading.species_trees import as_species_tree
from exactgt.glass.simulation.simulator import MAX_REPLICATES, Simulator
from exactgt.glass.simulation.trials import run_trials, trial_cost
from exactgt.glass.theory.exact import exact_cost, exact_probability, real_arithmetic
from exactgt.glass.theory.propositions import (
    Bounds,
    bounds,
    decay_rate,
    error_rate,
    fewest_loci,
    loci_by_bound,
    loci_by_inner_bound,
)
from exactgt.glass.trees.species import MAX_LOCI, Alleles, SpeciesTree
from exactgt.runtime.choices import checked_count, chosen_seed
from exactgt.runtime.limits import Limits

MAX_ROWS = 2000
_EXACT_LIMITS = Limits(2e9, 20.0)
_FEWEST_FAILURES = 20
_GRID_POINTS = 400


def power(
    species_tree: SpeciesTree | str | Path,
    loci: int | Iterable[int] | None = None,
    *,
    alleles: Alleles = 1,
    noise: Any = 0,
    epsilon: Any = None,
    num_replicates: int = 10_000,
    random_seed: int | None = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Power:
    """The probability that GLASS finds the species tree: simulated, exact and bounded.

    ``loci`` is a number or several. ``epsilon`` adds the loci needed to fail at most that often, and those
    are the default for ``loci``. Exact values that would take more than 20 s or 2 GB in all are None,
    unless the limits say otherwise.

    >>> result = power("((A:1,B:1):0.1,C:1.1);", 10, num_replicates=100, random_seed=1)
    >>> round(result.exact, 6), round(result.lower_bound, 6)
    (0.754747, 0.399576)
    """
    tree, arithmetic = as_species_tree(species_tree), real_arithmetic(arithmetic, digits)
    replicates = checked_count(num_replicates, "replicates", 1, MAX_REPLICATES)
    seed = chosen_seed(random_seed)
    limits = Limits.of(max_memory, max_time)
    allowance = Limits(limits.memory or _EXACT_LIMITS.memory, (limits if max_time else _EXACT_LIMITS).seconds)
    study = _Study(tree, alleles, noise, replicates, seed, allowance)
    stages = None if loci is None else _stages(loci)
    needed = None if epsilon is None else study.loci_needed(error_rate(epsilon))
    if stages is None:
        stages = study.default_stages(needed)
    rows = study.rows(stages, arithmetic, digits, limits) if stages else ()
    sample = dict(zip(tree.names, study.simulator.alleles, strict=True))
    settings = sample, study.simulator.noise, replicates, seed, arithmetic, digits
    return Power(tree, *settings, isinstance(loci, Iterable) or not rows, rows, needed, tuple(study.notes))


def _stages(loci: int | Iterable[int]) -> list[int]:
    counts = list(islice(loci, MAX_ROWS + 1)) if isinstance(loci, Iterable) else [loci]
    if not 1 <= len(counts) <= MAX_ROWS:
        raise InputError(f"give from 1 to {MAX_ROWS:,} numbers of loci; a long range can take a step")
    return sorted({checked_count(count, "loci", 1, MAX_LOCI) for count in counts})


def _standard_error(frequency: float, replicates: int) -> float:
    """Binomial, but where all replicates agree as if one had not, so that it is never 0."""
    return math.sqrt(max(frequency * (1 - frequency), 1 / (replicates + 3)) / replicates)


class _Study:
    """One tree and sample, and notes on whatever cannot be given for them."""

    def __init__(
        self, tree: SpeciesTree, alleles: Alleles, noise: Any, replicates: int, seed: int, allowance: Limits
    ) -> None:
        self.tree, self.alleles, self.simulator = tree, alleles, Simulator(tree, alleles, noise)
        self.noise, self.replicates, self.seed, self.allowance = noise, replicates, seed, allowance
        self.delta = tree.noise_in_time(noise) if tree.has_clock else Fraction()
        self.has_exact, self.notes = tree.has_clock and not self.delta, list[str]()
        if not tree.has_clock:
            self.notes.append(
                "Mutation rates differ, so success is the right unrooted tree from neighbour joining on "
                "least distances. The exact probability and the bounds need a clock."
            )
        if not tree.is_ultrametric:
            self.notes.append(
                "The leaves are not equally far from the root in coalescent units, so population sizes "
                "are taken to differ. The results hold for any such sizes."
            )
        if self.delta:
            self.notes.append("There is no exact probability with noise.")
            if decay_rate(tree, self.delta) is None:
                half = float(min(tree.lengths[: tree.root]) * tree.rates[0] / 2)
                self.notes.append(f"The noise is outside Proposition 6, which needs δ < m/2 = {half:g}.")

    def _exact(self, loci: int, spent: list[float], **arithmetic: Any) -> Any:
        """Raise TooLargeError if this value, with those already paid for, passes the allowance."""
        cost = exact_cost(self.tree, loci, alleles=self.alleles, **arithmetic)
        if excess := self.allowance.excess(replace(cost, work=cost.seconds + sum(spent))):
            raise TooLargeError(f"it would need {excess}" if cost.seconds < 1e9 else "it has too many states")
        spent.append(cost.seconds)
        return exact_probability(
            self.tree,
            loci,
            alleles=self.alleles,
            max_memory=self.allowance.memory,
            max_time=math.inf,
            **arithmetic,
        )

    def default_stages(self, needed: LociNeeded | None) -> list[int]:
        """The loci needed, unless they are too many to simulate unasked."""
        enough = needed and (needed.exact or needed.simulated or needed.by_inner_branch_bound)
        if not enough:
            reason = "" if needed is None else ", since no bound says how many are enough for this tree"
            raise InputError(f"give the number of loci (--loci){reason}")
        return (
            [] if self.allowance.excess(trial_cost(self.simulator, [enough], self.replicates)) else [enough]
        )

    def rows(
        self, stages: list[int], arithmetic: str, digits: int | None, limits: Limits
    ) -> tuple[PowerRow, ...]:
        found = run_trials(self.simulator, stages, self.replicates, self.seed, limits)
        exact = self._exact_values(stages, arithmetic, digits)
        bound = partial(bounds, self.tree, noise=self.noise, arithmetic=arithmetic, digits=digits)
        return tuple(
            PowerRow(
                loci,
                success,
                _standard_error(success, self.replicates),
                exact.get(loci),
                bound(loci) if self.tree.has_clock else Bounds(),
                *star,
            )
            for loci, (success, *star) in zip(stages, found, strict=True)
        )

    def _exact_values(self, stages: list[int], arithmetic: str, digits: int | None) -> dict[int, Any]:
        values, spent, refusals = {}, list[float](), []
        for loci in stages if self.has_exact else ():
            try:
                values[loci] = self._exact(loci, spent, arithmetic=arithmetic, digits=digits)
            except TooLargeError as error:
                refusals.append(f"The exact probability is out of reach at k = {loci:,}: {error}.")
        self.notes += refusals[:1]
        return values

    def loci_needed(self, epsilon: Fraction) -> LociNeeded:
        enough = loci_by_inner_bound(self.tree, epsilon, self.delta) if self.tree.has_clock else None
        if enough is None:
            self.notes.append("No bound says how many loci are enough for this tree.")
            return LociNeeded(float(epsilon))
        needed = LociNeeded(float(epsilon), loci_by_bound(self.tree, epsilon, self.delta), enough)
        fine = {"arithmetic": "mp", "digits": 12 - int(math.log10(epsilon))} if epsilon < 1e-6 else {}
        spent: list[float] = []

        def suffice(loci: int) -> bool:
            return loci == enough or 1 - self._exact(loci, spent, **fine) <= float(epsilon)

        try:
            if self.has_exact:
                return replace(needed, exact=fewest_loci(suffice, enough))
        except TooLargeError as error:
            self.notes.append(f"The exact number of loci needed is out of reach: {error}.")
        return replace(needed, simulated=self._loci_by_simulation(epsilon, enough))

    def _loci_by_simulation(self, epsilon: Fraction, enough: int) -> int | None:
        if self.replicates * epsilon < _FEWEST_FAILURES:
            least = math.ceil(_FEWEST_FAILURES / epsilon)
            self.notes.append(f"To simulate the loci needed for this ε takes {least:.3g} replicates or more.")
            return None
        grid = np.unique(np.geomspace(1, enough, _GRID_POINTS).round().astype(int)).tolist()
        try:
            found = run_trials(self.simulator, grid, self.replicates, self.seed, self.allowance)
        except TooLargeError as error:
            self.notes.append(f"The loci needed were not simulated: {error}")
            return None
        return next(
            (loci for loci, row in zip(grid, found, strict=True) if row.success >= 1 - epsilon), enough
        )
