"""Several proposals as one: a history is weighed by its chance under all of them together.

So no weight passes any one proposal's, over that proposal's share, and what one misses another may find.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from exactgt.montecarlo.histories import Histories, Traced
from exactgt.montecarlo.weighing import _log_step_sums as log_step_sums
from exactgt.montecarlo.weights import log_mean

_PILOT, _ROUNDS, _LEAST_SHARE = 512, 2, 0.05


class Member(Protocol):
    def trace(self, count: int, seed: np.random.SeedSequence) -> Traced: ...

    def log_bases(self, sizes: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        """The ``log_base`` that these histories would have, had this proposal drawn them."""
        ...


class Mixture:
    def __init__(
        self, members: Sequence[Member], log_steps: np.ndarray, seed: np.random.SeedSequence
    ) -> None:
        """Pilots move the shares towards the members whose histories weigh most at ``log_steps``."""
        self._members, self.shares = members, np.full(len(members), 1 / len(members))
        for _ in range(_ROUNDS):
            pilots = [self._draw_from(index, _PILOT, *seed.spawn(1)) for index in range(len(members))]
            weights = [each.log_base + log_step_sums(each.sizes, log_steps)[:, 0] for each in pilots]
            logs = np.array([log_mean(2 * each) / 2 for each in weights]).clip(-1e300)
            needs = self.shares * np.exp(logs - logs.max())
            self.shares = _LEAST_SHARE + (1 - _LEAST_SHARE * len(members)) * needs / needs.sum()

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        """A batch from each member, of random size so that the histories are identically distributed."""
        counts = np.random.default_rng(seed).multinomial(count, self.shares)
        seeds = seed.spawn(len(counts))
        batches = [self._draw_from(index, size, seeds[index]) for index, size in enumerate(counts) if size]
        return Histories(*map(np.concatenate, zip(*(vars(batch).values() for batch in batches), strict=True)))

    def _draw_from(self, index: int, count: int, seed: np.random.SeedSequence) -> Histories:
        histories, vertices, nominal = self._members[index].trace(count, seed)
        log_base, drawn = histories.log_base.copy(), histories.log_base > -np.inf
        if drawn.any():
            sizes, vertices, nominal = histories.sizes[drawn], vertices[drawn], nominal[drawn]
            bases = [
                nominal if other == index else member.log_bases(sizes, vertices)
                for other, member in enumerate(self._members)
            ]
            log_base[drawn] -= np.logaddexp.reduce(np.log(self.shares)[:, None] + nominal - bases)
        return replace(histories, log_base=log_base)
