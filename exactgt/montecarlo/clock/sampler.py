"""The clock proposal, and how it tunes itself."""

import math
from typing import NamedTuple

import numpy as np

from exactgt.arithmetic import Floats, Parameter
from exactgt.coalescent import Coalescent
from exactgt.coalescent.steps import log_step_weights
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.descent import descend
from exactgt.montecarlo.clock.meanfield import Clocks, MeanField
from exactgt.montecarlo.clock.nodes import Forest, build_forest
from exactgt.montecarlo.clock.orders import log_order_integrals
from exactgt.montecarlo.clock.reach import make_grid, reach_table
from exactgt.montecarlo.clock.tuning import improved, tempered
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.weights import log_step_sums
from exactgt.runtime.limits import Limits
from exactgt.runtime.threads import thread_map

_CELLS_PER_BIN = 4
_PILOT, _PILOT_CHUNK = 1024, 256
_MOST_REFITS, _MOST_ROUNDS = 4, 12
_UNDERFLOW = 600.0


class _Draws(NamedTuple):
    kinds: np.ndarray
    places: np.ndarray
    roots: np.ndarray
    log_ratios: np.ndarray
    """The log of each history's product of local weights C(n_i, k), over its chance."""
    occupancy: np.ndarray
    """The events in each bin of each history."""


class _Proposal:
    """One setting of the clocks, with its table."""

    def __init__(self, forest: Forest, clocks: Clocks, log_factorials: np.ndarray, events: int) -> None:
        self.clocks = clocks
        self._forest, self._log_factorials, self._events = forest, log_factorials, events
        self._grid = grid = make_grid(clocks.logs.shape[1], _CELLS_PER_BIN)
        self._densities = np.ascontiguousarray(clocks.logs[:, grid.bins] + grid.log_times)
        pairs = np.logaddexp(clocks.logs[2], clocks.logs[len(clocks.logs) // 2 + 2])
        future = np.logaddexp.accumulate(pairs[::-1])[::-1]
        future = np.interp(np.exp(grid.log_times), np.arange(len(future)), future)
        self._table = reach_table(forest, grid, self._densities, log_factorials, future)
        roots = forest.nodes[forest.roots]
        totals = self._table[roots["row"] + roots["codes"] * roots["width"] - 1, -1]
        self._log_total = np.logaddexp.reduce(totals)
        self._root_chances = np.exp(totals - totals.max()) / np.exp(totals - totals.max()).sum()
        self._underflows = clocks.logs < clocks.logs.max(axis=1, keepdims=True) - _UNDERFLOW

    def draw(self, count: int, rng: np.random.Generator) -> _Draws:
        forest, shape, bins = self._forest, (count, self._events), self.clocks.logs.shape[1]
        roots = rng.choice(forest.roots, count, p=self._root_chances)
        kinds, places, cells = np.zeros((3, *shape), np.int32)
        log_ratios = np.empty(count)
        descend(
            self._table, forest.nodes, forest.groups, forest.members, self._densities, self._log_factorials,
            self._grid.log_times, roots, rng.standard_exponential(shape), rng.random(shape),
            kinds, places, cells, log_ratios,
        )  # fmt: skip
        in_bin = self._grid.bins[cells]
        slots = (in_bin + bins * np.arange(count)[:, None])[kinds > 0]
        occupancy = np.bincount(slots, minlength=count * bins).reshape(count, bins)
        # The integral leaves out crowded bins and clocks that underflow, so such draws count for nothing.
        log_ratios[occupancy.max(axis=1) > self.clocks.crowd] = -np.inf
        if self._underflows.any():
            log_ratios[self._underflows[kinds, in_bin].any(axis=1)] = -np.inf
        log_ratios += self._log_total - log_order_integrals(kinds, self.clocks.logs, self.clocks.crowd)
        return _Draws(kinds, places, roots, log_ratios, occupancy)


class _Pilot(NamedTuple):
    clocks: Clocks
    draws: _Draws
    log_weights: np.ndarray
    loss: float


class ClockSampler:
    """Histories of a sample that the driving values make possible, drawn nearly from their posterior.

    Building it tunes the clocks on pilot histories, which no estimate uses.
    """

    def __init__(
        self,
        tree: AnyGenetree,
        model: Coalescent,
        rate: Parameter,
        seed: np.random.SeedSequence,
        limits: Limits,
    ) -> None:
        self._tree, n = tree, tree.n
        self._forest = build_forest(tree, model.largest_merger(n))
        self._largest = min(model.largest_merger(n), int(self._forest.nodes["width"].max()))
        self._log_factorials = np.array([math.lgamma(m + 1) for m in range(n + 1)])
        self._log_steps = log_step_weights(model, rate, n)
        self._log_labellings = math.log(tree.labellings)
        self._seed = seed
        field = MeanField(model.log_jump_rates(n), Floats().number(rate), self._largest, self._log_factorials)
        self._proposal = self._with_clocks(self._tuned(field))

    @property
    def seconds(self) -> float:
        """About how long one history takes. It is a function of the sizes alone, so that runs repeat."""
        clocks = self._proposal.clocks
        return self._tree.complexity * (1e-7 + 2.5e-10 * clocks.logs.shape[1] * clocks.crowd)

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        draws = self._proposal.draw(count, np.random.default_rng(seed))
        histories = self._histories(draws)
        places, nodes = self._forest.places, self._forest.nodes
        return Histories(
            histories.sizes, histories.log_base, places[draws.places], places[nodes["place"][draws.roots]]
        )

    def _histories(self, draws: _Draws) -> Histories:
        """Turn C(n_i, k) λ(n, k) into the steps of (17), which hold C(n, k) / (n − k + 1) as well."""
        sizes = draws.kinds % (self._largest + 1)
        losses = self._log_factorials[sizes].sum(axis=1)
        return Histories(sizes, draws.log_ratios + self._log_labellings + losses - self._log_factorials[-1])

    def _with_clocks(self, clocks: Clocks) -> _Proposal:
        return _Proposal(self._forest, clocks, self._log_factorials, self._tree.complexity - 1)

    def _pilot(self, clocks: Clocks) -> _Pilot:
        proposal = self._with_clocks(clocks)
        seeds = self._seed.spawn(_PILOT // _PILOT_CHUNK)
        chunks = thread_map(lambda seed: proposal.draw(_PILOT_CHUNK, np.random.default_rng(seed)), seeds)
        draws = _Draws(*map(np.concatenate, zip(*chunks, strict=True)))
        histories = self._histories(draws)
        log_weights = histories.log_base + log_step_sums(histories.sizes, self._log_steps[:, :, None])[:, 0]
        finite = log_weights[np.isfinite(log_weights)]
        loss = -math.inf if not len(finite) else finite.mean() + math.log(len(finite) / _PILOT)
        crowd = int(np.quantile(draws.occupancy.max(axis=1), 0.995))
        if crowd > clocks.crowd:
            clocks = clocks._replace(crowd=crowd)
        return _Pilot(clocks, draws, log_weights, -loss)

    def _tuned(self, field: MeanField) -> Clocks:
        rng = np.random.default_rng(self._seed.spawn(1)[0])
        best = self._pilot(field.fit(field.typical_history(self._tree.sites), rng))
        for _ in range(_MOST_REFITS):
            chosen = rng.choice(_PILOT, _PILOT, p=tempered(best.log_weights))
            pilot = self._pilot(field.fit(best.draws.kinds[chosen] % (self._largest + 1), rng))
            gain, best = best.loss - pilot.loss, min(best, pilot, key=lambda p: p.loss)
            if gain < 0.5:
                break
        pilot, stalls = best, 0
        for _ in range(_MOST_ROUNDS):
            pilot = self._pilot(improved(pilot.clocks, pilot.draws.kinds, pilot.log_weights))
            stalls += pilot.loss > best.loss - 0.02
            best = min(best, pilot, key=lambda p: p.loss)
            if stalls == 2:
                break
        return best.clocks
