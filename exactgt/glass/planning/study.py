"""The probability that GLASS is right, three ways, and the number of loci that a study needs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

from exactgt.errors import InputError
from exactgt.glass.planning.results import LociNeeded, Power, PowerRow, loci_text
from exactgt.glass.planning.search import Allowance, LociSearch, standard_error
from exactgt.glass.reading.species_trees import as_species_tree
from exactgt.glass.simulation.simulator import MAX_REPLICATES, GeneTreeSimulator
from exactgt.glass.simulation.trials import SequenceTrials, TimeTrials
from exactgt.glass.theory.exact import exact_cost, exact_probability, real_arithmetic
from exactgt.glass.theory.propositions import (
    Bounds,
    bounds_by_loci,
    decay_rate,
    error_rate,
    fewest_loci,
    loci_by_bound,
    loci_by_inner_bound,
    loci_by_section_7,
)
from exactgt.glass.trees.species import MAX_LOCI, Alleles, SpeciesTree
from exactgt.runtime.choices import checked_count, chosen_seed
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits

MAX_ROWS = 2000
MAX_SITES = 10**9
_UNASKED_LIMITS = Limits(2e9, 20.0)  # These bound the work that a result can do without.
_FLOAT_EPSILON = 1e-6  # A smaller chance of failure is too blurred by the rounding of floats near 1.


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
    spare_seconds = limits.seconds if limits.is_deadline else _UNASKED_LIMITS.seconds
    spare = Limits(limits.memory or _UNASKED_LIMITS.memory, spare_seconds)
    simulator = GeneTreeSimulator(tree, alleles, noise)
    if sites is not None:
        sites = checked_count(sites, "sites", 1, MAX_SITES)
    elif clock is not None:
        raise InputError("--clock and --no-clock choose how sequences are analysed, so they need --sites")
    trials = SequenceTrials(simulator, sites, clock) if sites else TimeTrials(simulator)
    study = _PowerStudy(LociSearch(trials, replicates, seed, spare), alleles, noise)
    stages = None if loci is None else _stages(loci)
    needed = None if epsilon is None else study.loci_needed(error_rate(epsilon))
    if stages is None:
        stages = study.default_stages(needed)
    rows = study.rows(stages, arithmetic, digits, limits) if stages else ()
    return Power(
        species_tree=tree,
        alleles=dict(zip(tree.names, simulator.alleles, strict=True)),
        noise=simulator.noise,
        sites=sites,
        replicates=replicates,
        seed=seed,
        arithmetic=arithmetic,
        digits=digits,
        is_range=isinstance(loci, Iterable) or not rows,
        rows=rows,
        loci_needed=needed,
        notes=tuple(study.notes),
    )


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

    def _exact(self, loci: int, allowance: Allowance, **arithmetic: Any) -> tuple[Any, str | None]:
        """The exact probability, or else None and the obstacle to it."""
        options = {"alleles": self.alleles, **arithmetic}
        if obstacle := allowance.obstacle_to(exact_cost(self.tree, loci, **options)):
            return None, obstacle
        return exact_probability(self.tree, loci, max_memory=math.inf, max_time=math.inf, **options), None

    def default_stages(self, needed: LociNeeded | None) -> list[int]:
        """The loci needed, or else those that did best, unless they are too many to simulate unasked."""
        if needed is None:
            raise InputError(
                "give the number of loci (--loci), or the chance of failure to aim at (--epsilon)"
            )
        loci = needed.exact or needed.simulated or needed.by_inner_branch_bound or needed.best_loci
        if not loci or self.search.limits.excess(self.trials.cost([loci], self.search.replicates)):
            return []
        return [loci]

    def rows(
        self, stages: list[int], arithmetic: str, digits: int | None, limits: Limits
    ) -> tuple[PowerRow, ...]:
        replicates = self.search.replicates
        found = self.trials.run(stages, replicates, self.search.seed, limits)
        bounds = self._bounds(stages, arithmetic, digits)
        exact = self._exact_values(stages, arithmetic, digits) if self.has_exact else {}
        return tuple(
            PowerRow(
                loci=loci,
                simulated=shares.success,
                standard_error=standard_error(shares.success, replicates),
                exact=exact.get(loci),
                bounds=own_bounds,
                star_siblings=shares.star_siblings,
                star_all_pairs=shares.star_all_pairs,
                quarter_condition=shares.quarter_condition,
                clock_used=shares.clock_used,
            )
            for loci, shares, own_bounds in zip(stages, found, bounds, strict=True)
        )

    def _bounds(self, stages: list[int], arithmetic: str, digits: int | None) -> list[Bounds]:
        if self.has_sites:
            return [Bounds()] * len(stages)
        rows = bounds_by_loci(self.tree, stages, self.noise, arithmetic, digits)
        return rows if self.tree.has_clock else [Bounds(section_7_bound=row.section_7_bound) for row in rows]

    def _exact_values(self, stages: list[int], arithmetic: str, digits: int | None) -> dict[int, Any]:
        """The cost rises with the loci until success is certain to the last digit, so both ends are tried."""
        values, obstacles, allowance = dict[int, Any](), [], Allowance(self.search.limits)
        for order in (stages, reversed(stages)):
            for loci in (loci for loci in order if loci not in values):
                values[loci], obstacle = self._exact(loci, allowance, arithmetic=arithmetic, digits=digits)
                if obstacle:
                    obstacles.append(
                        f"The exact probability is out of reach at {loci_text(loci)}: {obstacle}."
                    )
                    break
        self.notes += obstacles[:1]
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
        allowance, obstacles = Allowance(self.search.limits), list[str]()

        def suffice(loci: int) -> bool:
            if loci == enough or obstacles:  # After an obstacle the search just runs out.
                return True
            value, obstacle = self._exact(loci, allowance, **fine)
            obstacles.extend(filter(None, [obstacle]))
            return bool(obstacle) or 1 - value <= float(epsilon)

        fewest = fewest_loci(suffice, enough)
        self.notes += [f"The exact number of loci needed is out of reach: {cause}." for cause in obstacles]
        return None if obstacles else fewest
