"""The probability that GLASS is right, three ways, and the number of loci that a study needs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

from exactgt.errors import DeadlineError, InputError, TooLargeError
from exactgt.glass.planning.results import LociNeeded, Power, PowerRow
from exactgt.glass.planning.search import LociSearch, standard_error
from exactgt.glass.reading.species_trees import as_species_tree
from exactgt.glass.simulation.simulator import MAX_REPLICATES, GeneTreeSimulator
from exactgt.glass.simulation.trials import SequenceTrials, TimeTrials
from exactgt.glass.theory.exact import exact_cost, exact_probability, real_arithmetic
from exactgt.glass.theory.propositions import (
    Bounds,
    bounds,
    decay_rate,
    error_rate,
    fewest_loci,
    loci_by_bound,
    loci_by_inner_bound,
    loci_by_section_7,
)
from exactgt.glass.trees.species import MAX_LOCI, Alleles, SpeciesTree
from exactgt.runtime.choices import checked_count, chosen_seed
from exactgt.runtime.costs import Work
from exactgt.runtime.deadline import obeys_max_time, seconds_left
from exactgt.runtime.limits import Limits

MAX_ROWS = 2000
MAX_SITES = 10**9
_UNASKED_LIMITS = Limits(2e9, 20.0)  # These bound the work that a result can do without.
_FLOAT_EPSILON = 1e-6  # A smaller chance of failure needs more digits than one less a float has.
_ENDLESS_SECONDS = 1e9


@obeys_max_time
def power(
    species_tree: SpeciesTree | str | Path,
    loci: int | Iterable[int] | None = None,
    *,
    alleles: Alleles = 1,
    noise: Any = 0,
    sites: int | None = None,
    clock: bool | None = None,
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

    GLASS is given the true coalescence times, off by up to ``noise``. With ``sites`` it is given sequences of
    that length instead, and treats them as ``infer`` does with the same ``clock``.

    >>> result = power("((A:1,B:1):0.1,C:1.1);", 10, num_replicates=100, random_seed=1)
    >>> round(result.exact, 6), round(result.lower_bound, 6)
    (0.754747, 0.399576)
    """
    tree, arithmetic = as_species_tree(species_tree), real_arithmetic(arithmetic, digits)
    replicates = checked_count(num_replicates, "replicates", 1, MAX_REPLICATES)
    seed = chosen_seed(random_seed)
    limits = Limits.of(max_memory, max_time)
    allowance = Limits(
        limits.memory or _UNASKED_LIMITS.memory, (limits if max_time else _UNASKED_LIMITS).seconds
    )
    simulator = GeneTreeSimulator(tree, alleles, noise)
    if sites is not None:
        sites = checked_count(sites, "sites", 1, MAX_SITES)
    elif clock is not None:
        raise InputError("--clock and --no-clock choose how sequences are analysed, so they need --sites")
    trials = SequenceTrials(simulator, sites, clock) if sites else TimeTrials(simulator)
    study = _PowerStudy(LociSearch(trials, replicates, seed, allowance), alleles, noise)
    stages = None if loci is None else _stages(loci)
    needed = None if epsilon is None else study.loci_needed(error_rate(epsilon))
    if stages is None:
        stages = study.default_stages(needed)
    rows = study.rows(stages, arithmetic, digits, limits) if stages else ()
    sample = dict(zip(tree.names, simulator.alleles, strict=True))
    settings = sample, simulator.noise, sites, replicates, seed, arithmetic, digits
    return Power(tree, *settings, isinstance(loci, Iterable) or not rows, rows, needed, tuple(study.notes))


def _stages(loci: int | Iterable[int]) -> list[int]:
    counts = list(islice(loci, MAX_ROWS + 1)) if isinstance(loci, Iterable) else [loci]
    if not 1 <= len(counts) <= MAX_ROWS:
        raise InputError(f"give from 1 to {MAX_ROWS:,} numbers of loci; a long range can take a step")
    return sorted({checked_count(count, "loci", 1, MAX_LOCI) for count in counts})


class _PowerStudy:
    """One tree and sample, and notes on whatever cannot be given for them."""

    def __init__(self, search: LociSearch, alleles: Alleles, noise: Any) -> None:
        self.search, self.trials, self.tree = search, search.trials, search.trials.simulator.tree
        self.alleles, self.noise, self.has_sites = alleles, noise, isinstance(self.trials, SequenceTrials)
        self.has_exact = self.tree.has_clock and not self.has_sites and not self.trials.simulator.noise
        self.notes = [*self.tree.notes, *self._assumptions()]

    def _assumptions(self) -> Iterator[str]:
        tree, delta = self.tree, self.tree.noise_in_time(self.noise)
        if self.has_sites:
            yield "Sequences evolve by the Jukes–Cantor model, for which there is no exact value or bound."
        else:
            error = ", give or take the noise" if delta else ""
            yield (
                f"This assumes that the true coalescence times are known{error}. On times estimated from "
                "sequences GLASS can do far worse; --sites simulates that."
            )
            if not tree.has_clock:
                yield (
                    "Mutation rates differ, so success is the right unrooted tree from neighbour joining on "
                    "least distances. The exact probability and Propositions 2 to 6 need a clock."
                )
        if not tree.has_clock and len(tree.names) == 3:
            yield "Three species have only one unrooted tree, so neighbour joining is always right."
        if not tree.is_ultrametric and not tree.unmeasured:
            yield (
                "The leaves are not equally far from the root in coalescent units, so population sizes "
                "are taken to differ. The results hold for any such sizes."
            )
        shortest = min(tree.molecular_lengths)
        if delta and tree.has_clock:
            yield "There is no exact probability with noise."
            if decay_rate(tree, delta) is None:
                yield f"The noise is outside Proposition 6, which needs δ < m/2 = {float(shortest / 2):g}."
        elif delta and 8 * tree.noise_level(self.noise) >= shortest:
            yield f"The noise is outside section 7, which needs δ < m′/8 = {float(shortest / 8):g}."

    def _exact(self, loci: int, spent: list[Work], **arithmetic: Any) -> Any:
        """Raise TooLargeError if this value, with those already paid for, passes the allowance."""
        cost = exact_cost(self.tree, loci, alleles=self.alleles, **arithmetic)
        allowance = self.search.allowance
        if excess := allowance.excess(replace(cost, work=sum(spent, cost.work))):
            raise TooLargeError(
                f"it would need {excess}" if cost.seconds < _ENDLESS_SECONDS else "it has too many states"
            )
        if 2 * cost.seconds > seconds_left():  # A forecast can be short, and the deadline would lose all.
            raise TooLargeError("too little of the time is left (--max-time)")
        spent.append(cost.work)
        return exact_probability(
            self.tree,
            loci,
            alleles=self.alleles,
            max_memory=allowance.memory,
            max_time=math.inf,
            **arithmetic,
        )

    def default_stages(self, needed: LociNeeded | None) -> list[int]:
        """The loci needed, or else those that did best, unless they are too many to simulate unasked."""
        if needed is None:
            raise InputError(
                "give the number of loci (--loci), or the chance of failure to aim at (--epsilon)"
            )
        loci = needed.exact or needed.simulated or needed.by_inner_branch_bound or needed.best_loci
        if not loci or self.search.allowance.excess(self.trials.cost([loci], self.search.replicates)):
            return []
        return [loci]

    def rows(
        self, stages: list[int], arithmetic: str, digits: int | None, limits: Limits
    ) -> tuple[PowerRow, ...]:
        replicates = self.search.replicates
        found = self.trials.run(stages, replicates, self.search.seed, limits)
        exact = self._exact_values(stages, arithmetic, digits)

        def bounds_at(loci: int) -> Bounds:
            if self.has_sites:
                return Bounds()
            every = bounds(self.tree, loci, noise=self.noise, arithmetic=arithmetic, digits=digits)
            return every if self.tree.has_clock else Bounds(section_7_bound=every.section_7_bound)

        return tuple(
            PowerRow(
                loci, success, standard_error(success, replicates), exact.get(loci), bounds_at(loci), *others
            )
            for loci, (success, *others, _) in zip(stages, found, strict=True)
        )

    def _exact_values(self, stages: list[int], arithmetic: str, digits: int | None) -> dict[int, Any]:
        values, spent, refusals = {}, list[Work](), []
        for loci in stages if self.has_exact else ():
            try:
                values[loci] = self._exact(loci, spent, arithmetic=arithmetic, digits=digits)
            except DeadlineError:
                raise
            except TooLargeError as error:
                refusals.append(f"The exact probability is out of reach at k = {loci:,}: {error}.")
        self.notes += refusals[:1]
        return values

    def loci_needed(self, epsilon: Fraction) -> LociNeeded:
        tree, needed = self.tree, LociNeeded(float(epsilon))
        # Across a branch of length zero three topologies are equally likely.
        if tree.has_clock and epsilon < 2 / 3 and not all(tree.lengths[node] for node in tree.inner_branches):
            self.notes.insert(0, "No number of loci is enough, since an inner branch has length zero.")
            return replace(needed, attainable=False)
        if tree.has_clock and not self.has_sites:
            delta = tree.noise_in_time(self.noise)
            by_bounds = loci_by_bound(tree, epsilon, delta), loci_by_inner_bound(tree, epsilon, delta)
            needed = LociNeeded(float(epsilon), *by_bounds)
        elif not self.has_sites:
            needed = LociNeeded(
                float(epsilon), loci_by_section_7(tree, epsilon, tree.noise_level(self.noise))
            )
        if enough := needed.by_inner_branch_bound or needed.by_bound:
            needed = replace(needed, attainable=True)
            if self.has_exact and (exact := self._loci_exactly(epsilon, enough)):
                return replace(needed, exact=exact)
        needed, note = self.search.run(needed, epsilon, enough)
        if note:
            self.notes.insert(0 if needed.best_loci else len(self.notes), note)
        return needed

    def _loci_exactly(self, epsilon: Fraction, enough: int) -> int | None:
        fine = (
            {"arithmetic": "mp", "digits": 12 - int(math.log10(epsilon))} if epsilon < _FLOAT_EPSILON else {}
        )
        spent: list[Work] = []

        def suffice(loci: int) -> bool:
            return loci == enough or 1 - self._exact(loci, spent, **fine) <= float(epsilon)

        try:
            return fewest_loci(suffice, enough)
        except DeadlineError:
            raise
        except TooLargeError as error:
            self.notes.append(f"The exact number of loci needed is out of reach: {error}.")
            return None
