"""A proposal at one driving value, drawn from in fixed chunks, and how many histories to ask of it."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeVar

import numpy as np

from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock import ClockSampler
from exactgt.montecarlo.driving import Point, has_large_sweeps
from exactgt.montecarlo.histories import Histories, Proposal, require_room
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS
from exactgt.montecarlo.weights import Summary
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map

Kept = TypeVar("Kept")

METHODS = ("clock", *MARKOV_PROPOSALS)
DEFAULT_TARGET_SE = 0.01

_FIRST_SAMPLES = 2048
_CHUNK_EVENTS, _CHUNKS_AT_ONCE = 100_000, 64
_SECONDS_A_MARKOV_EVENT = 5e-8
_TABLES_OF_RATES = 8
# How long to keep drawing while the goal looks out of reach.
_PATIENCE_SECONDS = {"clock": 60.0} | dict.fromkeys(MARKOV_PROPOSALS, 6.0)


def require_tables(tree: AnyGenetree, points: Sequence[Point], limits: Limits) -> None:
    """Refuse a sample whose tables of rates, or whose smallest useful run, would pass the limits."""
    cells = tree.n * max(point.model.largest_merger(tree.n) for point in points)
    memory = 8 * cells * (_TABLES_OF_RATES + len(points))
    seconds = 1e-7 * cells * len(points) + _FIRST_SAMPLES * _SECONDS_A_MARKOV_EVENT * tree.complexity
    require_room(limits, f"{tree.n:,} sequences", memory, seconds, "Take a subsample.")


class Source:
    """The histories depend on the seed and on the counts asked for, never on the number of threads."""

    def __init__(
        self, tree: AnyGenetree, point: Point, method: str, seed: np.random.SeedSequence, goal: "Goal"
    ) -> None:
        self.point, self._seed = point, seed
        self._chunk = 64 * int(np.clip(_CHUNK_EVENTS // tree.complexity // 64, 1, 16))
        self._proposal: Proposal
        if method == "clock":
            self._proposal = sampler = ClockSampler(
                tree, *point, seed.spawn(1)[0], goal.limits, goal.deadline
            )
            self.seconds, self.is_doubtful = sampler.seconds, sampler.is_doubtful
        else:
            self._proposal = MARKOV_PROPOSALS[method](tree, *point)
            self.seconds, self.is_doubtful = _SECONDS_A_MARKOV_EVENT * tree.complexity, False

    def draw(self, count: int, keep: Callable[[Histories], Kept]) -> list[Kept]:
        """Draw fresh histories on all threads, and return what ``keep`` makes of each chunk."""
        kept: list[Kept] = []
        with progress("Drawing histories", count) as advance:
            while count:
                batch = min(count, _CHUNKS_AT_ONCE * self._chunk)
                counts = [min(self._chunk, batch - start) for start in range(0, batch, self._chunk)]
                jobs = zip(counts, self._seed.spawn(len(counts)), strict=True)
                results = thread_map(lambda job: keep(self._proposal.draw(*job)), jobs)
                for size, result in zip(counts, results, strict=True):
                    kept.append(result)
                    advance(size)
                count -= batch
        return kept


def is_blind(sources: Iterable[Source], target: Point) -> bool:
    """Whether the target has large sweeps, and rests on a source that may miss some."""
    return has_large_sweeps(target) and any(source.is_doubtful for source in sources)


@dataclass(frozen=True)
class Goal:
    """A number of histories, or else a standard error to reach."""

    samples: int | None
    target_se: float
    patience: float
    limits: Limits
    deadline: float
    """When the limit of time passes, by ``time.monotonic``. A run that meets it cannot be repeated."""

    @classmethod
    def of(cls, samples: int | None, target_se: float | None, method: str, limits: Limits) -> "Goal":
        if samples is not None and target_se is not None:
            raise InputError("give samples (--samples) or target_se (--target-se), not both")
        if samples is not None and not (isinstance(samples, Real) and samples >= 1 and samples % 1 == 0):
            raise InputError(f"the number of samples must be a positive whole number, not {samples!r}")
        if target_se is not None and not (isinstance(target_se, Real) and 0 < target_se < math.inf):
            raise InputError(f"the target standard error must be a positive number, not {target_se!r}")
        return cls(
            None if samples is None else int(samples),
            float(target_se or DEFAULT_TARGET_SE),
            _PATIENCE_SECONDS[method],
            limits,
            time.monotonic() + limits.seconds,
        )

    def is_met(self, summary: Summary) -> bool:
        return summary.reliable and (self.samples is not None or summary.spread <= self.target_se)

    def pursue(
        self, extend: Callable[[int], Sequence[Summary]], seconds: float, memory: float
    ) -> Sequence[Summary]:
        """Call ``extend`` for more histories until all its summaries meet the goal, or cannot.

        ``seconds`` and ``memory`` are the cost of one history.
        """
        if self.samples is not None:
            cost = self.samples * memory, self.samples * seconds
            require_room(self.limits, f"{self.samples:,} histories", *cost, "Ask for fewer samples.")
            return extend(self.samples)
        started, drawn, summaries = time.monotonic(), _FIRST_SAMPLES, extend(_FIRST_SAMPLES)
        while unmet := [summary for summary in summaries if not self.is_met(summary)]:
            affordable = min(self.limits.seconds / seconds, self.limits.memory_bytes() / memory)
            ratios = [min(summary.spread / self.target_se, 1e9) for summary in unmet if summary.reliable]
            needs = [need for ratio in ratios if (need := 1.1 * drawn * ratio**2) <= affordable]
            patience = min(self.patience / seconds, affordable) if len(needs) < len(unmet) else 0
            in_time = drawn * (self.deadline - started) / max(time.monotonic() - started, 1e-3)
            wanted = int(min(max([patience, *needs]), 4 * drawn, in_time))
            if wanted <= drawn:
                break
            drawn, summaries = wanted, extend(wanted - drawn)
        return summaries
