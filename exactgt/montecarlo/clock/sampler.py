"""The clock sampler for one sample at one driving value."""

import math
import time

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import log_step_weights
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.grid import CELLS_PER_BIN
from exactgt.montecarlo.clock.meanfield import Clocks, MeanField
from exactgt.montecarlo.clock.nodes import Forest, build_forest, vertex_widths
from exactgt.montecarlo.clock.proposal import ClockProposal
from exactgt.montecarlo.clock.tuning import PILOT, Tuner
from exactgt.montecarlo.endings import FreshEndings
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.histories import Histories, Traced, require_room
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS, StephensDonnelly
from exactgt.montecarlo.mixture import Mixture
from exactgt.montecarlo.weighing import _log_step_sums as log_step_sums
from exactgt.runtime.costs import Work
from exactgt.runtime.deadline import seconds_left

_SCOUTED_EVENTS = 3_000_000
_TABLES_AT_ONCE, _USUAL_PILOTS = 4, 6


class ClockSampler:
    """Histories of a sample that the driving values make possible, drawn nearly from their posterior."""

    def __init__(
        self,
        tree: AnyGenetree,
        driver: Model,
        seed: np.random.SeedSequence,
        goal: Goal,
        start: np.ndarray | None = None,
    ) -> None:
        model, rate, limits, deadline = (
            driver.measure,
            driver.rate,
            goal.limits,
            time.monotonic() + seconds_left(),
        )
        self._tree, self._driving, self._limits, n = tree, driver, limits, tree.n
        largest, rng = (
            min(model.largest_merger(n), int(vertex_widths(tree).max())),
            np.random.default_rng(seed),
        )
        rough_bins = math.isqrt(4 * tree.complexity)
        self._require_room(build_forest(tree, largest, rough_bins), rough_bins, rough_bins // 4)
        self._log_factorials = np.array([math.lgamma(m + 1) for m in range(n + 1)])
        self._log_steps = log_step_weights(model, rate, n)[:, :, None]
        self._log_labellings = math.log(tree.labellings)
        self._field = field = MeanField(model.log_jump_rates(n), float(rate), largest, self._log_factorials)
        clocks = field.fit(field.prior_histories(tree.sites, rng) if start is None else start, rng)
        self._forest = build_forest(tree, largest, len(clocks.ends))
        hubs = self._forest.nodes["hub"].max() + 1
        tuner = Tuner(
            field,
            tree.sites,
            hubs,
            self._build,
            self._log_weights,
            self._scout,
            rng,
            deadline,
            1000 / goal.histories_per_variance,
        )
        self._blend = tuner.tune(clocks)
        self._mixture = None
        if field.is_uneven:  # A sweep's size follows the number of lineages, which only these proposals see.
            chains = [proposal(tree, driver) for proposal in MARKOV_PROPOSALS.values()]
            endings = FreshEndings(self, self._log_steps[:, :, 0], largest)
            self._mixture = Mixture([self, endings, *chains], self._log_steps, seed.spawn(1)[0])

    @property
    def work(self) -> Work:
        """About how long a history takes. It follows from sizes alone, so that a seed repeats its run."""
        clocks = [each.clocks for each in self._blend.proposals] * (2 if self._mixture else 1)
        return Work(second=sum(self._seconds(len(each.ends), each.crowd) for each in clocks))

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        return self._mixture.draw(count, seed) if self._mixture else self.trace(count, seed).histories

    def trace(self, count: int, seed: np.random.SeedSequence) -> Traced:
        """Draw from the clocks alone."""
        batches = self._blend.draw(count, np.random.default_rng(seed))
        kinds, places, roots, log_ratios, log_chances = (
            np.concatenate([getattr(batch, field) for batch in batches])
            for field in ("kinds", "places", "roots", "log_ratios", "log_chances")
        )
        sizes, forest = self._field.sizes(kinds), self._forest
        root_places, factors = forest.places[forest.nodes["place"][roots]], self._log_factors(sizes)
        histories = Histories(sizes, log_ratios + factors, forest.places[places], root_places)
        return Traced(histories, forest.vertices[places], factors - log_chances)

    def log_bases(self, sizes: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        kinds = self._field.kinds(sizes)
        return self._log_factors(sizes) - self._blend.log_chances(kinds, self._field.mean_times(kinds))

    def _log_factors(self, sizes: np.ndarray) -> np.ndarray:
        """From p to p0, and less the factors C(n, k) / (n − k + 1) of the steps, which make n! / ∏k!."""
        return self._log_labellings + self._log_factorials[sizes].sum(axis=1) - self._log_factorials[-1]

    def _log_weights(self, kinds: np.ndarray, log_ratios: np.ndarray) -> np.ndarray:
        sizes = self._field.sizes(kinds)
        return log_ratios + self._log_factors(sizes) + log_step_sums(sizes, self._log_steps)[:, 0]

    def _scout(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        count = min(_SCOUTED_EVENTS // self._tree.complexity, 300 * self._tree.complexity)
        seed = np.random.SeedSequence(rng.integers(2**63))
        histories = StephensDonnelly(self._tree, self._driving).draw(count, seed)
        return histories.sizes, histories.log_base + log_step_sums(histories.sizes, self._log_steps)[:, 0]

    def _seconds(self, bins: int, crowd: int) -> float:
        return self._tree.complexity * (8e-8 + 1.5e-10 * bins * crowd)

    def _require_room(self, forest: Forest, bins: int, crowd: int) -> None:
        points = bins * (CELLS_PER_BIN + 1)
        memory = _TABLES_AT_ONCE * 8 * forest.rows * points + 100 * PILOT * self._tree.complexity
        seconds = points * (1e-9 * forest.steps + 2e-8 * forest.rows) + PILOT * self._seconds(bins, crowd)
        require_room(self._limits, "tuning the clocks", memory, _USUAL_PILOTS * seconds, "Take a subsample.")

    def _build(self, clocks: Clocks, merging: np.ndarray) -> ClockProposal:
        self._require_room(self._forest, len(clocks.ends), clocks.crowd)
        return ClockProposal(self._forest, clocks, merging, self._log_factorials, self._tree.complexity - 1)
