"""The two proposals that build a history one event at a time, going back from the sample."""

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.montecarlo.histories import Histories, Traced
from exactgt.montecarlo.markov import chain as markov_chain
from exactgt.montecarlo.weighing import log_steps
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import Kernel, worth_compiling

# A possible move keeps a positive chance where its rate would underflow. The weights use the raised chance.
_LEAST_LOG_RATE = -550.0
_SECONDS_AN_INTERPRETED_EVENT = 1e-5


class MarkovProposal:
    """A chain on the ancestral configurations, run by a kernel from tables over (n, k)."""

    def __init__(self, tree: AnyGenetree, chain: Kernel, *tables: np.ndarray) -> None:
        self._start = markov_chain.starting_state(tree)
        self._events = tree.complexity - 1
        self.work = Work(markov_event=tree.complexity)
        self._chain, self._tables = chain, tables
        reference = tree if isinstance(tree, Genetree) else tree.reference
        index = {label: place for place, label in enumerate(reference.labels, 1)}
        self._sites = np.array([0, *(index[label] for edge in reference.mutations for label in edge)])

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        sizes, vertices = np.zeros((2, count, self._events), np.int32)
        return Histories(sizes, self._run(seed, sizes, vertices))

    def trace(self, count: int, seed: np.random.SeedSequence) -> Traced:
        sizes, vertices, places = np.zeros((3, count, self._events), np.int32)
        log_base = self._run(seed, sizes, vertices)
        markov_chain.locate(self._start, self._sites, sizes, vertices, places)
        roots = places[np.arange(count), np.count_nonzero(sizes, axis=1) - 1]
        return Traced(Histories(sizes, log_base, places, roots), vertices, log_base)

    def log_bases(self, sizes: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        return self._run(None, sizes, vertices)

    def _run(
        self, seed: np.random.SeedSequence | None, sizes: np.ndarray, vertices: np.ndarray
    ) -> np.ndarray:
        """Draw the moves, or without a seed follow them."""
        log_base, compiled = np.empty(len(sizes)), worth_compiling(sizes.size * _SECONDS_AN_INTERPRETED_EVENT)
        run = self._chain if compiled else self._chain.interpreted
        run(self._start, *self._tables, np.random.default_rng(seed), seed is None, sizes, vertices, log_base)
        return log_base


class GriffithsTavare(MarkovProposal):
    """Corollaries 2 and 3 of Birkner and Blath (2008): a move's chance is proportional to its coefficient.

    The coefficients are those of (17) and (23), with C(n,k) where the corollaries print C(n_i,k).
    """

    def __init__(self, tree: AnyGenetree, model: Model) -> None:
        self._steps = _positive_rates(log_steps(model, tree.n))
        sums = _merger_sums(self._steps)
        super().__init__(tree, markov_chain.griffiths_tavare, self._steps, sums, _merger_sums(sums))

    def shares(self, n: int, k: np.ndarray, ways: np.ndarray) -> np.ndarray:
        """The relative chances of moves from n lineages, of size k, that leave ``ways`` in their type."""
        return ways * self._steps[n, k]


class StephensDonnelly(MarkovProposal):
    """Stephens and Donnelly (2000): every lineage that can take part in the next event is equally likely.

    If its type has n_i > 1 lineages, the merger's size k <= n_i is drawn in proportion to
    C(n,k) λ(n,k) ∏_{m=n−k+1}^{n−1} (1 + θ/m), with θ in units of the pair rate. The product is Ewens'
    approximation to how much likelier the smaller sample is.
    """

    def __init__(self, tree: AnyGenetree, model: Model) -> None:
        log_jumps = model.measure.log_jump_rates(max(tree.n, 2))
        n, k = map(np.arange, log_jumps.shape)
        theta = 2 * float(model.rate) / np.exp(log_jumps[2, 2])
        log_products = np.log1p(theta / n.clip(1)).cumsum()
        log_jumps -= log_products[(n[:, None] - k).clip(0)]
        log_jumps[2:] -= log_jumps[2:].max(axis=1, keepdims=True)
        self._jumps = _positive_rates(log_jumps)
        self._sums = _merger_sums(self._jumps)
        super().__init__(tree, markov_chain.stephens_donnelly, self._jumps, self._sums)

    def shares(self, n: int, k: np.ndarray, ways: np.ndarray) -> np.ndarray:
        """The relative chances of moves from n lineages, of size k, that leave ``ways`` in their type."""
        count = ways + k - 1
        allowed = self._sums[n, count.clip(max=self._sums.shape[1] - 1)]
        return np.divide(
            count * self._jumps[n, k], allowed, out=1.0 * (k == 1), where=(k > 1) & (allowed > 0)
        )


MARKOV_PROPOSALS: dict[str, type[GriffithsTavare | StephensDonnelly]] = {
    "griffiths-tavare": GriffithsTavare,
    "stephens-donnelly": StephensDonnelly,
}


def _positive_rates(log_rates: np.ndarray) -> np.ndarray:
    return np.exp(log_rates.clip(_LEAST_LOG_RATE)) * (log_rates > -np.inf)


def _merger_sums(table: np.ndarray) -> np.ndarray:
    """Running sums along each row, from k = 2."""
    sums = np.zeros_like(table)
    np.cumsum(table[:, 2:], axis=1, out=sums[:, 2:])
    return sums
