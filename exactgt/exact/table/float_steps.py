"""A model's steps in floats, scaled so that a table's values stay near 1."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from exactgt.coalescent.timing import ConstantTiming, TimeGrid, VaryingTiming
from exactgt.exact.table.operations import Weights
from exactgt.runtime.aligned import aligned

_LOG_RANGE = 700.0
"""Floats reach a little beyond e to this power, in both directions."""
_LOG_HEADROOM = 45.0
"""The room left for a step's whole-number factor and for the number of terms, each up to about 6e9."""

# Loci that share a timing or a grid also share its steps, for as long as it lives.
_known: WeakKeyDictionary[ConstantTiming | TimeGrid, "FloatSteps"] = WeakKeyDictionary()


class Scaling(NamedTuple):
    """Scaled steps, and what the scaling takes off log p0: once, and for each mutation."""

    weights: Weights
    log_constant: float
    log_a_mutation: float


@dataclass(frozen=True, eq=False)
class FloatSteps:
    """A model's part in the recursion."""

    logs: np.ndarray
    """The log steps. Under a changing size they are those of one typical speed."""
    panels: list[tuple[np.ndarray, np.ndarray]]
    """For each panel of time, the speeds and the operators that go with those steps. Or else empty."""
    unkilled_logs: np.ndarray | None = None
    """The log steps without killing, which set the scale so that killed and other rows can meet."""
    _scalings: dict[tuple[bool, bool], Scaling | None] = field(default_factory=dict)

    @classmethod
    def constant(cls, timing: ConstantTiming, killing: np.ndarray | float | None = None) -> "FloatSteps":
        if killing is None:
            return _known.get(timing) or _known.setdefault(timing, cls(timing.log_steps, []))
        logs = timing.log_steps.copy()
        logs[2:] -= np.log1p(np.broadcast_to(killing, len(logs))[2:] / timing.total_rates[2:])[:, None]
        return cls(logs, [], timing.log_steps)

    @classmethod
    def on_grid(
        cls, timing: VaryingTiming, grid: TimeGrid, killing: np.ndarray | float | None = None
    ) -> "FloatSteps":
        if killing is None and grid in _known:
            return _known[grid]
        typical = math.sqrt(grid.speeds.min()) * math.sqrt(grid.speeds.max())
        totals = grid.leaving + typical * grid.merging
        logs = timing.log_rates.copy()
        logs[:, 2:] += math.log(typical)
        logs[2:] -= np.log(totals[2:, None])
        # The inflows are now divided by the totals, but the value carried from the older panel is not.
        undo = np.ones((len(totals), grid.order + 1, 1))
        undo[:, :-1] = totals[:, None, None]
        panels = (grid if killing is None else grid.killed(killing)).panels
        steps = cls(
            logs, [(p.speeds / typical, aligned(p.operators * undo[: p.lineages + 1])) for p in panels]
        )
        return _known.setdefault(grid, steps) if killing is None else steps

    def scaled(self, shares_coalescences: bool, is_unrooted: bool) -> Scaling | None:
        """The steps for such a table, or None if even one step could leave the range of floats."""
        if (key := (shares_coalescences, is_unrooted)) not in self._scalings:
            self._scalings[key] = self._scaling(*key)
        return self._scalings[key]

    def _scaling(self, shares_coalescences: bool, is_unrooted: bool) -> Scaling | None:
        """Every history has the same number of mutations, so their steps may be scaled freely.

        With shared coalescences it also has one at each number of lineages.
        """
        plain = self.logs if self.unkilled_logs is None else self.unkilled_logs
        logs, constant = self.logs.copy(), 0.0
        # Without a root, either of the last two lineages can lose a mutation.
        mutation = plain[2, 1] + math.log(2) * is_unrooted if math.isfinite(plain[2, 1]) else 0.0
        logs[:, 1] -= mutation
        if shares_coalescences:  # Values run from 1 to about C(N−1, n−1); this puts 1 in the middle.
            n = np.arange(2, len(logs))
            mergers = plain[2:, 2] + 0.5 * np.log((n - 1.0) * (len(logs) - n))
            logs[2:, 2] -= mergers
            constant = math.fsum(mergers)
        possible = logs[np.isfinite(logs)]
        spread = max((abs(np.log(speeds)).max() for speeds, _ in self.panels), default=0)
        lowest = -_LOG_RANGE - min(possible.min(), 0) + spread
        highest = _LOG_RANGE - _LOG_HEADROOM - max(possible.max(), 0) - spread
        if lowest >= 0 or highest <= 0:
            return None
        weights = Weights(np.exp(logs), np.array([0.0, 1.0]), np.exp([lowest, highest]))
        return Scaling(weights, constant, mutation)
