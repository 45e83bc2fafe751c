"""The one loop that draws histories until the estimates are precise enough."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Protocol

from exactgt.errors import InputError
from exactgt.montecarlo.weights import Summary
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import STOPWATCH, seconds_left
from exactgt.runtime.limits import Limits

DEFAULT_TARGET_SE = 0.01

# A first batch is sized for weights of this relative variance, within bounds. Fewer histories than the lower
# bound say too little about their own tail, and more than the upper one should wait for a measured variance.
_USUAL_VARIANCE, _FEWEST_FIRST, _MOST_FIRST = 0.2, 512, 2048
# A goal of this standard error or more only asks where the likelihood is high. Its first batch is smaller.
_ROUGH_SE, _ROUGH_FIRST = 0.25, 128
# A later batch aims this much past the goal, so that one batch is usually enough, but at most quadruples.
# Histories that cannot yet tell their error are only doubled.
_MARGIN, _MOST_GROWTH, _GROWTH_IF_UNRELIABLE = 1.1, 4, 2
# On a large tree, patience lasts for at least this many histories.
_PATIENCE_HISTORIES = 4096
# A batch may take this share of the time to the deadline, since its pace is only a forecast.
_SHARE_OF_TIME_LEFT = 0.5


class Forecast(NamedTuple):
    """What a sampler is expected to take at one driving value."""

    tuning: Cost
    history: Work
    variance: float
    """The relative variance of one weight."""


class Supply(Protocol):
    """Histories that give several estimates, which are numbered from 0."""

    def summaries(self, indices: Sequence[int]) -> list[Summary]:
        """These estimates as they stand."""

    def drawn_for(self, index: int) -> int:
        """How many histories there are of the kind that ``draw_for`` would add."""

    def cost_of_history(self, index: int) -> Cost:
        """What one more of them costs. Asking may tune a proposal."""

    def draw_for(self, index: int, count: int) -> None:
        """Draw this many more histories for the sake of one estimate."""


@dataclass(frozen=True)
class Goal:
    """A number of histories, or else a standard error of the log, an effective size, or both."""

    limits: Limits
    samples: int | None = None
    target_se: float = math.inf
    effective: float = 0.0
    patience: float = 3.0
    """The seconds of work that an estimate gets while the goal looks out of reach."""

    @classmethod
    def of(
        cls, limits: Limits, samples: int | None = None, target_se: float | None = None, effective: float = 0
    ) -> "Goal":
        if samples is not None and target_se is not None:
            raise InputError("give samples (--samples) or target_se (--target-se), not both")
        if samples is not None and not (isinstance(samples, Real) and samples >= 1 and samples % 1 == 0):
            raise InputError(f"the number of samples must be a positive whole number, not {samples!r}")
        if target_se is not None and not (isinstance(target_se, Real) and 0 < target_se < math.inf):
            raise InputError(f"the target standard error must be a positive number, not {target_se!r}")
        if samples is not None:
            return cls(limits, int(samples))
        return cls(
            limits, None, float(target_se or (math.inf if effective else DEFAULT_TARGET_SE)), effective
        )

    @property
    def histories_per_variance(self) -> float:
        """How many histories each unit of the weights' relative variance costs. It says how far to tune.

        A given number of histories counts as the goal that they would meet at the usual variance.
        """
        if self.samples is not None:
            return self.samples / _USUAL_VARIANCE
        return max(min(1 / self.target_se, 1e9) ** 2, self.effective)

    @property
    def is_rough(self) -> bool:
        return _ROUGH_SE <= self.target_se < math.inf and not self.effective

    @property
    def usual_histories(self) -> float:
        """How many it takes at the usual variance."""
        return max(self.first_batch, _USUAL_VARIANCE * self.histories_per_variance)

    @property
    def first_batch(self) -> int:
        if self.is_rough:
            return _ROUGH_FIRST
        wanted = min(max(_USUAL_VARIANCE * self.histories_per_variance, _FEWEST_FIRST), _MOST_FIRST)
        return self.samples or math.ceil(max(wanted, _MARGIN * self.effective))

    def require(self, cost: Cost) -> None:
        """Refuse tables that would pass the limits."""
        self.limits.require(cost, "Take a subsample.", purpose="to sample")

    def shortfall(self, summary: Summary) -> float:
        """The factor by which the histories must grow. It is infinite if they cannot tell their error."""
        if not summary.reliable:
            return math.inf
        if not summary.samples:
            return 0.0
        return max(
            min(summary.spread / self.target_se, 1e9) ** 2, self.effective / summary.effective_sample_size
        )

    def pursue(self, supply: Supply, estimates: int, *, insist: bool = True) -> list[Summary]:
        """Draw for the worst of the estimates until each meets the goal or is given up, and return them all.

        Without ``insist``, each gets one batch. Each one that is given up halves the patience for the rest,
        which bounds the work on a tree that defeats the sampler.
        """
        everything = range(estimates)
        if self.samples is not None:
            each = supply.cost_of_history(0)
            cost = Cost(each.method, self.samples, self.samples * each.memory, self.samples * each.work)
            self.limits.require(cost, "Ask for fewer samples.", purpose="to sample", unit="histories")
            supply.draw_for(0, self.samples)
            return supply.summaries(everything)
        batches, given_up, pace = Counter[int](), set[int](), 0.0
        watched = list(everything)
        while True:
            summaries = dict(zip(watched, supply.summaries(watched), strict=True))
            unmet = [
                index for index in watched if index not in given_up and self.shortfall(summaries[index]) > 1
            ]
            while unmet:
                worst = _worst(unmet, summaries)
                patience = 0.5 ** len(given_up)
                count = self._next_batch(supply, worst, summaries[worst], patience, pace)
                if count and (insist or not batches[worst]):
                    break
                given_up.add(worst)
                unmet.remove(worst)
            if unmet:
                started = STOPWATCH.seconds()
                supply.draw_for(worst, count)
                batches[worst] += 1
                pace, watched = (STOPWATCH.seconds() - started) / count, unmet
            elif len(watched) < estimates:  # New histories can spoil an estimate that had met the goal.
                watched = list(everything)
            else:
                return [summaries[index] for index in everything]

    def _next_batch(self, supply: Supply, index: int, summary: Summary, patience: float, pace: float) -> int:
        """How many more histories to draw for an estimate, or 0 to give it up."""
        drawn, each = supply.drawn_for(index), supply.cost_of_history(index)
        in_time = _SHARE_OF_TIME_LEFT * seconds_left() / max(pace, 1e-9)
        if not drawn:
            return self.first_batch
        affordable = min(self.limits.seconds / each.seconds, self.limits.memory_bytes() / each.memory)
        wanted = _MARGIN * drawn * self.shortfall(summary)
        if wanted > affordable:
            wanted = min(patience * max(self.patience / each.seconds, _PATIENCE_HISTORIES), affordable)
        growth = _MOST_GROWTH if summary.reliable else _GROWTH_IF_UNRELIABLE
        count = int(min(wanted - drawn, (growth - 1) * drawn, in_time))
        return count if count > (_MARGIN - 1) / 2 * drawn else 0


def _worst(indices: list[int], summaries: dict[int, Summary]) -> int:
    """The estimate of least effective size. Among equals, the middle one is likeliest to serve the rest."""
    least = min(summaries[index].effective_sample_size for index in indices)
    equals = [index for index in indices if summaries[index].effective_sample_size == least]
    return equals[len(equals) // 2]
