"""A proposal at one driving value, drawn from in fixed chunks."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.sampler import ClockSampler
from exactgt.montecarlo.dated.sampler import DatedSampler
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.histories import Histories, Proposal
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS
from exactgt.report import SAMPLED
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map

Kept = TypeVar("Kept")

METHODS = ("clock", *MARKOV_PROPOSALS)

# A chunk of this many events stays in the cache. It is a multiple of the 64 histories that fill the lanes.
_CHUNK_EVENTS, _LANES, _CHUNKS_AT_ONCE = 100_000, 64, 64
# About this many arrays by (n, k) are alive while a proposal is built.
_TABLES_OF_RATES = 8


def require_tables(tree: AnyGenetree, models: list[Model], limits: Limits) -> None:
    """Refuse a sample whose tables of rates, or whose smallest useful run, would pass the limits."""
    cells = tree.n * max(model.measure.largest_merger(tree.n) for model in models)
    work = Work(step_weight=cells * len(models), markov_event=Goal(limits).first_batch * tree.complexity)
    cost = Cost(SAMPLED, tree.n, 8 * cells * (_TABLES_OF_RATES + len(models)), work)
    limits.require(cost, "Take a subsample.", purpose="to sample", unit="sequences")


class HistorySource:
    """The histories depend on the seed and on the counts asked for, never on the number of threads.

    ``start`` may hold the ``weighed`` part of histories that suit the model, to begin tuning from.
    """

    def __init__(
        self,
        tree: AnyGenetree,
        model: Model,
        method: str,
        seed: np.random.SeedSequence,
        goal: Goal,
        start: np.ndarray | None = None,
    ) -> None:
        self.model, self.is_rough, self._seed = model, goal.is_rough, seed
        self._chunk = _LANES * int(np.clip(_CHUNK_EVENTS // tree.complexity // _LANES, 1, 4))
        self.proposal: Proposal
        if tree.is_dated:
            if method != "clock":
                raise InputError(f"the method {method} cannot take sequences of different ages; clock can")
            self.proposal = DatedSampler(tree, model, seed.spawn(1)[0], goal, start)
        elif method == "clock":
            self.proposal = ClockSampler(tree, model, seed.spawn(1)[0], goal, start)
        else:
            self.proposal, self._chunk = MARKOV_PROPOSALS[method](tree, model), 4 * self._chunk

    def draw(self, count: int, keep: Callable[[Histories], Kept]) -> list[Kept]:
        """Draw fresh histories on all threads, and return what ``keep`` makes of each chunk."""
        kept: list[Kept] = []
        with progress("Drawing histories", count) as advance:
            while count:
                batch = min(count, _CHUNKS_AT_ONCE * self._chunk)
                counts = [min(self._chunk, batch - start) for start in range(0, batch, self._chunk)]
                jobs = zip(counts, self._seed.spawn(len(counts)), strict=True)
                results = thread_map(lambda job: keep(self.proposal.draw(*job)), jobs)
                for size, result in zip(counts, results, strict=True):
                    kept.append(result)
                    advance(size)
                count -= batch
        return kept
