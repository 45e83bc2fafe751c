"""How many tries each hub gets in each stage of its draw."""

from typing import NamedTuple

import numpy as np

from exactgt.montecarlo.clock.descent import CHANGES, SQUARES, STAGES, STEPS, TRIES
from exactgt.montecarlo.clock.nodes import Forest
from exactgt.runtime.costs import Work

_MOST_TRIES = 32
# Before any pilot, each early stage may take this share of the steps that the hub can have.
_SHARE_OF_A_STAGE = 1 / 12
# Copying a try and comparing it with the others costs about as much as this many steps.
_STEPS_FOR_A_COPY = 1.0


class HubPlan(NamedTuple):
    """The arrays are by hub and stage."""

    tries: np.ndarray
    """They never rise from one stage to the next."""
    steps: np.ndarray
    """The mean steps of one try."""

    @classmethod
    def guessed(cls, forest: Forest) -> "HubPlan":
        widths = np.zeros(forest.hubs + 1)
        widths[forest.nodes["hub"]] = forest.nodes["width"]
        widths, ends = widths[:-1, None], 2 << np.arange(STAGES)
        steps = np.diff(np.minimum(ends, widths), prepend=0)
        return cls(_whole(_SHARE_OF_A_STAGE * widths / np.diff(ends, prepend=0)), steps)

    @property
    def work(self) -> Work:
        return Work(hub_step=(self.tries * _with_copies(self.steps)).sum())

    def fitted(self, stage_sums: np.ndarray, other_seconds: float, other_variance: float) -> "HubPlan":
        """The plan of least variance times cost, given those of the rest of a history.

        With m tries of cost c and variance v in each stage, (Σ v / m + V)(Σ m c + C) is least at
        m = √(v C / c V).
        """
        histories = (stage_sums[:, TRIES, :1] / self.tries[:, :1]).clip(1)
        steps = stage_sums[:, STEPS] / self.tries / histories
        seconds = _with_copies(steps).clip(1) * Work(hub_step=1).seconds
        variances = _variances(stage_sums) * (stage_sums[:, TRIES] / self.tries / histories > 0.5)
        return HubPlan(_whole(np.sqrt(variances * other_seconds / seconds / other_variance)), steps)


def _with_copies(steps: np.ndarray) -> np.ndarray:
    return steps + _STEPS_FOR_A_COPY * steps.clip(max=1)


def _variances(stage_sums: np.ndarray) -> np.ndarray:
    count = stage_sums[:, TRIES].clip(1)
    return (stage_sums[:, SQUARES] / count - (stage_sums[:, CHANGES] / count) ** 2).clip(0)


def _whole(tries: np.ndarray) -> np.ndarray:
    """Round them, and give each stage at least the tries of any later one."""
    rounded = tries.round().clip(1, _MOST_TRIES).astype(np.int64)
    return np.maximum.accumulate(rounded[:, ::-1], axis=1)[:, ::-1].copy()
