"""Runs of particles at one model: choosing the guess and the number of particles, and drawing."""

import math
from collections.abc import Sequence

import numpy as np

from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.montecarlo.alleles.guesses import LARGEST_SIGMA, Guesses
from exactgt.montecarlo.alleles.particles import Runs, draw_runs
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map

# A pilot of this size tells variances apart that differ by half, and a step of the search changes them more.
_PILOT_PARTICLES, _PILOT_RUNS = 8, 32
# The search takes steps of these sizes in turn, and ends after this many rounds at the latest.
_STEPS, _MOST_PILOT_ROUNDS = (0.3, 0.15), 7
# With this variance in the log, a run's weight is nearly normal, so its tail hides nothing. The first batch
# of runs then meets the usual goal, and nothing is gained by tuning further.
_VARIANCE_OF_A_RUN = 0.08
# A small sample gets more particles than it needs, since they find rare histories and cost next to nothing.
# A hard one gets fewer than it needs, so that the hundreds of runs behind an error stay affordable.
_SHORTEST_RUN, _LONGEST_RUN, _MOST_PARTICLES = 3e-4, 1e-2, 1024
# A batch is worth handing to a thread. Its runs share a stream, so this figure decides what a seed gives.
_SECONDS_A_BATCH = 0.01
# While the guesses are built, each merger rate is held in about this many arrays of floats.
_COPIES_OF_A_RATE = 5


class AlleleSampler:
    """Independent runs, each of which estimates the unordered probability of the counts without bias."""

    def __init__(
        self,
        chain: LineageChain,
        counts: Sequence[int],
        matrix: MutationMatrix | None,
        seeds: np.random.SeedSequence,
        limits: Limits,
    ) -> None:
        self._seeds, self._particle = seeds, _work_of_a_particle(chain, counts, matrix)
        n, reach = chain.n, min(chain.largest_merger, max(counts) if matrix is None else chain.n)
        particle_bytes = 20 * n + 4 * reach * len(counts)
        tables = Work(log_rate=chain.rate_count, log_term=chain.rate_count * len(counts))
        pilots = _PILOT_PARTICLES * _PILOT_RUNS * 4 * _MOST_PILOT_ROUNDS * self._particle
        memory = 8 * _COPIES_OF_A_RATE * chain.rate_count + _PILOT_PARTICLES * particle_bytes
        limits.require(
            Cost("particles", 0, memory, tables + pilots),
            "Try fewer sequences or a lower rate.",
            purpose="to sample",
        )

        guesses = Guesses(chain, counts, matrix)
        settings, variance = self._tuned(guesses)
        self._rules, self._log_factor = guesses.rules(*settings)
        needed, seconds = _PILOT_PARTICLES * variance / _VARIANCE_OF_A_RUN, self._particle.seconds
        wanted = min(max(needed, _SHORTEST_RUN / seconds), _LONGEST_RUN / seconds, _MOST_PARTICLES)
        self.particles = max(math.ceil(wanted), _PILOT_PARTICLES)

    @property
    def work_of_a_run(self) -> Work:
        return self.particles * self._particle

    def draw(self, count: int) -> Runs:
        """More runs. Each batch has its own stream, so they do not depend on the number of threads."""
        each = math.ceil(_SECONDS_A_BATCH / self.work_of_a_run.seconds)
        sizes = [min(each, count - first) for first in range(0, count, each)]

        def batch(task: tuple[int, np.random.SeedSequence]) -> Runs:
            return draw_runs(np.random.default_rng(task[1]), task[0], self.particles, self._rules)

        batches = []
        with progress("sampling", len(sizes)) as advance:
            for drawn in thread_map(batch, zip(sizes, self._seeds.spawn(len(sizes)), strict=True)):
                batches.append(drawn)
                advance(1)
        log_weights, *histories = map(np.concatenate, zip(*batches, strict=True))
        return Runs(log_weights + self._log_factor, *histories)

    def _tuned(self, guesses: Guesses) -> tuple[tuple[float, float], float]:
        """A compass search for the settings whose log weights vary least. The pilots are then thrown away."""

        def variance(task: tuple[tuple[float, float], np.random.SeedSequence]) -> float:
            rules, _ = guesses.rules(*task[0])
            logs = draw_runs(np.random.default_rng(task[1]), _PILOT_RUNS, _PILOT_PARTICLES, rules).log_weights
            return float(logs.var(ddof=1)) if np.isfinite(logs).all() else math.inf

        best, steps = (round(guesses.first_sigma, 2), 0.0), list(_STEPS)
        tried = {best: variance((best, self._seeds.spawn(1)[0]))}
        for _ in range(_MOST_PILOT_ROUNDS):
            if not steps or tried[best] <= _VARIANCE_OF_A_RUN:
                break
            near = [
                (round(best[0] + steps[0] * across, 2), round(best[1] + steps[0] * up, 2))
                for across, up in ((1, 0), (-1, 0), (0, 1), (0, -1))
            ]
            new = [place for place in near if place not in tried and place[0] <= LARGEST_SIGMA]
            tried.update(
                zip(
                    new, thread_map(variance, zip(new, self._seeds.spawn(len(new)), strict=True)), strict=True
                )
            )
            best, before = min(tried, key=tried.__getitem__), best
            steps = steps[1:] if best == before else steps
        return best, tried[best]


def _work_of_a_particle(chain: LineageChain, counts: Sequence[int], matrix: MutationMatrix | None) -> Work:
    """At each number of lineages, a particle weighs its mergers, and makes any changes of allele there."""
    n, alleles, changes = chain.n, len(counts), 0.0
    if matrix is not None and matrix.parent_independent_scale is None:
        pair_rate = chain.model.measure.merger_rate(2, 2) * chain.model.sizes.pieces.speeds.min()
        changes = n + 2 * float(chain.model.rate) / pair_rate * n ** (0.3 if chain.largest_merger == 2 else 1)
    mergers = n * min(n / 2, alleles * chain.largest_merger)
    return Work(particle_term=mergers + 3 * changes * alleles**2, particle_allele=n * (alleles + 3))
