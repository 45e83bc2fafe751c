"""The two proposals that build a history one event at a time, going back from the sample."""

import itertools

import numpy as np

from exactgt.coalescent.counting.chain import level_speeds
from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import log_step_weights
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.markov import chain as markov_chain
from exactgt.montecarlo.places import allowed_roots, edge_places
from exactgt.montecarlo.weighing import Weigher, examples_among
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import Kernel, worth_compiling

# A possible move keeps a positive chance where its rate would underflow. The weights use the raised chance.
_LEAST_LOG_RATE = -550.0


class MarkovProposal:
    """A chain on the ancestral configurations, run by a kernel from tables over (n, k)."""

    vertices_an_event: float
    """Each event looks through the vertices for its move. This many cost as much as the rest of it does."""

    def __init__(self, tree: AnyGenetree, model: Model, chain: Kernel, *tables: np.ndarray) -> None:
        self._tree, self._model, self._chain, self._tables = tree, model, chain, tables
        self._start = markov_chain.starting_state(tree)
        places = [0, *itertools.chain(*edge_places(tree.reference))]
        self._may_be_root = allowed_roots(tree)[places] | isinstance(tree, Genetree)
        self._weigher = Weigher([model], tree.n, examples_among(self._run(16, np.random.SeedSequence(0))))
        self.memory = sum(table.nbytes for table in tables)
        self.work = self.work_on(tree) + tree.complexity * self._weigher.work

    @classmethod
    def work_on(cls, tree: AnyGenetree) -> Work:
        """What one history takes."""
        return tree.complexity * Work(markov_event=1 + len(tree.reference.counts) / cls.vertices_an_event)

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        drawn = self._run(count, seed)
        whole = drawn.log_weights > -np.inf
        drawn.log_weights[whole] += self._weigher(drawn.sizes if whole.all() else drawn.sizes[whole])[:, 0]
        return drawn

    def _run(self, count: int, seed: np.random.SeedSequence) -> Histories:
        """Histories whose weights still lack T(h)."""
        sizes, log_bases = np.zeros((count, self._tree.complexity - 1), np.int32), np.empty(count)
        roots = np.empty(count, np.int64)
        run = (
            self._chain
            if worth_compiling(Work(interpreted_markov_event=sizes.size).seconds)
            else self._chain.interpreted
        )
        run(self._start, *self._tables, np.random.default_rng(seed), sizes, roots, log_bases)
        log_bases[~self._may_be_root[roots]] = -np.inf
        return Histories(sizes, log_bases)


class GriffithsTavare(MarkovProposal):
    """Corollaries 2 and 3 of Birkner and Blath (2008): a move's chance is proportional to its coefficient.

    The coefficients are those of (17) and (23), with C(n,k) where the corollaries print C(n_i,k).
    """

    vertices_an_event = 25

    def __init__(self, tree: AnyGenetree, model: Model) -> None:
        self._steps = _positive_rates(_level_steps(model, tree))
        sums = _merger_sums(self._steps)
        super().__init__(tree, model, markov_chain.griffiths_tavare, self._steps, sums, _merger_sums(sums))

    def shares(self, n: int, k: np.ndarray, ways: np.ndarray) -> np.ndarray:
        """The relative chances of moves from n lineages, of size k, that leave ``ways`` in their type."""
        return ways * self._steps[n, k]


class StephensDonnelly(MarkovProposal):
    """Stephens and Donnelly (2000): every lineage that can take part in the next event is equally likely.

    If its type has n_i > 1 lineages, the merger's size k <= n_i is drawn in proportion to
    C(n,k) λ(n,k) ∏_{m=n−k+1}^{n−1} (1 + θ/m), with θ in units of the pair rate. The product is Ewens'
    approximation to how much likelier the smaller sample is.
    """

    vertices_an_event = 200

    def __init__(self, tree: AnyGenetree, model: Model) -> None:
        log_jumps = model.measure.log_jump_rates(max(tree.n, 2))
        n, k = map(np.arange, log_jumps.shape)
        theta = 2 * float(model.rate) / np.exp(log_jumps[2, 2]) / level_speeds(model, log_jumps)
        log_products = np.log1p(theta / n.clip(1)).cumsum()
        log_jumps -= log_products[(n[:, None] - k).clip(0)]
        log_jumps[2:] -= log_jumps[2:].max(axis=1, keepdims=True)
        self._jumps = _positive_rates(log_jumps)
        self._sums = _merger_sums(self._jumps)
        super().__init__(tree, model, markov_chain.stephens_donnelly, self._jumps, self._sums)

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


def _level_steps(model: Model, tree: AnyGenetree) -> np.ndarray:
    """The log steps by (n, k), up to a factor for each n."""
    steps = log_step_weights(model.measure, model.rate, max(tree.n, 2))
    if not model.sizes.is_constant:
        steps[:, 1] -= np.log(level_speeds(model, model.measure.log_jump_rates(max(tree.n, 2))))
    return steps


def _positive_rates(log_rates: np.ndarray) -> np.ndarray:
    return np.exp(log_rates.clip(_LEAST_LOG_RATE)) * (log_rates > -np.inf)


def _merger_sums(table: np.ndarray) -> np.ndarray:
    """Running sums along each row, from k = 2."""
    sums = np.zeros_like(table)
    np.cumsum(table[:, 2:], axis=1, out=sums[:, 2:])
    return sums
