"""The loci needed, found by simulation. With errors in the times, more loci can make GLASS worse."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from exactgt.glass.planning.results import LociNeeded, loci_text
from exactgt.glass.simulation.trials import SequenceTrials, TimeTrials, TrialFrequencies
from exactgt.glass.trees.species import MAX_LOCI
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import seconds_left
from exactgt.runtime.limits import Limits, format_count

_ENDLESS_SECONDS = 1e9
_FEWEST_FAILURES = 20  # With fewer expected failures, their rate is not known to within a quarter.
_GRID_STEP = 0.02  # Neighbouring numbers of loci differ by this share, about the error of the answer.
_GROWTH = 4  # Each round goes this much further, so the earlier rounds add a third to the cost of the last.
_PILOT_REPLICATES = 1000  # These give a share to within 3%, which shows whether the full number is worth it.
_TOO_COSTLY = "The loci needed were not simulated, as that would pass the limits (--max-time)."
_TOO_MANY = "Many more loci than are needed make GLASS worse again, as the minima sink to zero."


def standard_error(frequency: float, replicates: int) -> float:
    """The binomial error. Where all replicates agree it is as if one had not, so that it is never 0."""
    return math.sqrt(max(frequency * (1 - frequency), 1 / (replicates + 3)) / replicates)


class Allowance:
    """What is left of the limits for work that a result can do without. Nothing is refused for passing it."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._spent = limits, Work()

    def obstacle_to(self, cost: Cost) -> str | None:
        """Say why this work must be left out, or else count it as spent."""
        total = self._spent + cost.work
        if excess := self._limits.excess(replace(cost, work=total)):
            return f"it would need {excess}" if cost.seconds < _ENDLESS_SECONDS else "it has too many states"
        if 2 * cost.seconds > seconds_left():  # A forecast can be short, and the deadline would lose all.
            return "too little of the time is left (--max-time)"
        self._spent = total
        return None


@dataclass(frozen=True)
class LociSearch:
    trials: TimeTrials
    replicates: int
    seed: int
    limits: Limits

    def run(self, needed: LociNeeded, epsilon: Fraction, enough: int | None) -> tuple[LociNeeded, str]:
        """Simulate ever more loci, up to those that a bound says are ``enough``. Returns a note as well."""
        can_confirm = self.replicates * epsilon >= _FEWEST_FAILURES
        least = math.ceil(_FEWEST_FAILURES / epsilon)
        too_few = (
            f"To simulate the loci needed for this ε takes {format_count(least)} replicates (--replicates)."
        )
        if enough and not can_confirm:
            return needed, too_few
        most, allowance, curve = 1, Allowance(self.limits), dict[int, TrialFrequencies]()
        while most < (enough or MAX_LOCI) or not curve:
            most = min(most * _GROWTH, enough or MAX_LOCI)
            if not (pilot := self._curve(most, self._pilot_replicates, allowance)):
                break
            curve, peak = pilot, max(row.success for row in pilot.values())
            if peak + 2 * standard_error(peak, self._pilot_replicates) >= 1 - epsilon:
                if not can_confirm:
                    return needed, too_few
                if not (full := self._curve(most, self.replicates, allowance)):
                    return needed, _TOO_COSTLY
                if first := next((loci for loci, row in full.items() if row.success >= 1 - epsilon), None):
                    note = _TOO_MANY if isinstance(self.trials, SequenceTrials) else ""
                    return replace(needed, simulated=first, attainable=True), note
            if self._is_hopeless(curve[most], needed.epsilon):
                break
        else:
            return replace(needed, simulated=enough), ""
        return self._unreached(needed, curve) if curve and not enough else (needed, _TOO_COSTLY)

    @property
    def _pilot_replicates(self) -> int:
        return min(self.replicates, _PILOT_REPLICATES)

    def _curve(self, most: int, replicates: int, allowance: Allowance) -> dict[int, TrialFrequencies]:
        """The results from one locus up to ``most``, or nothing if that passes what is left to spend."""
        points = np.geomspace(1, most, math.ceil(math.log(most) / _GRID_STEP) + 1)
        grid = np.unique(points.round().astype(int)).tolist()
        if allowance.obstacle_to(self.trials.cost(grid, replicates)):
            return {}
        return dict(zip(grid, self.trials.run(grid, replicates, self.seed, self.limits), strict=True))

    def _unreached(self, needed: LociNeeded, curve: dict[int, TrialFrequencies]) -> tuple[LociNeeded, str]:
        best, most, target = max(curve, key=lambda loci: curve[loci].success), max(curve), 1 - needed.epsilon
        needed = replace(needed, best_loci=best, best_success=curve[best].success)
        seen = f"At best GLASS is right about {curve[best].success:.0%} of the time, near {loci_text(best)}"
        if self._is_hopeless(curve[most], needed.epsilon):
            return replace(needed, attainable=False), (
                f"No number of loci is enough for {100 * target:.10g}%. {seen}. By {loci_text(most)}, "
                f"{curve[most].lost:.0%} of studies have two species at distance zero that are not sisters, "
                "which further loci cannot undo."
            )
        return needed, (
            f"No number of loci up to {most:,} is enough for {100 * target:.10g}%. {seen}. "
            "A higher --max-time searches further."
        )

    def _is_hopeless(self, last: TrialFrequencies, epsilon: float) -> bool:
        """Whether clearly more than ε of the replicates are lost, so that no further loci can be enough."""
        lost = last.lost or 0.0
        return lost - 3 * standard_error(lost, self._pilot_replicates) > epsilon
