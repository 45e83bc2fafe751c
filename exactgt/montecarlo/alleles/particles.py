"""Sequential Monte Carlo for allele counts, with a fixed number of particles at each number of lineages.

The recursion passes a weight from the sample down to states with ever fewer lineages. A run keeps only a few
states at each number of lineages. It draws them from all the moves that lead there from the states that it
has kept, in proportion to each move's weight times a guess at the new state's value. The weight that reaches
the ancestor is an unbiased estimate of the probability, whatever the guess. States compete only with those
of as many lineages, so no size of merger is ever starved of particles by another.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from exactgt.coalescent.size_kernels import speed_at, time_at
from exactgt.runtime.jit import kernel


class GuidedMoves(NamedTuple):
    """The weights of the moves, each already times the guess after it and divided by the guess before it.

    Tables with a row for each allele have a column for each number of its copies.
    """

    counts: np.ndarray
    log_rates: np.ndarray
    """The log rate of an event, by lineages and size, as ``coalescent.steps.log_event_rates`` gives it."""
    merging: np.ndarray
    """The total merger rate by lineages."""
    rate: float
    pieces: np.ndarray
    """The size history, as the simulators take it."""
    leaving: np.ndarray
    arriving: np.ndarray
    """A merger that takes an allele from c copies to d has the factor ``leaving[c] * arriving[d]``."""
    losing: np.ndarray
    """The factor of a mutation that removes one copy from the sample."""
    by_alleles: np.ndarray
    """The part of the guess that depends on the number of alleles (rows) and of lineages (columns)."""
    changes: np.ndarray
    """The share of mutations that turn the row's allele into the column's.

    It is empty for infinite alleles. Each row has the same sum.
    """
    ancestors: np.ndarray
    """The true value over the guess, when a single lineage of each allele is left."""


class Particles(NamedTuple):
    """The particles of recent levels. The first axis is the number of lineages, modulo its length."""

    counts: np.ndarray
    alleles: np.ndarray
    merger_weights: np.ndarray
    loss_weights: np.ndarray
    outflows: np.ndarray
    """The sum of the particles' factors, for each size of event."""


class Trail(NamedTuple):
    """By lineages and particle: where it came from, and what it did at this level."""

    sizes: np.ndarray
    parents: np.ndarray
    changes: np.ndarray
    times: np.ndarray


class Runs(NamedTuple):
    """Each run's estimate, with one history drawn from it. Column m is what happened among m lineages."""

    log_weights: np.ndarray
    sizes: np.ndarray
    """The size of the event that ended the level, or 0 if the history skipped it."""
    changes: np.ndarray
    times: np.ndarray


@kernel()
def draw_runs(generator: Any, count: int, particles: int, rules: GuidedMoves) -> Runs:
    n, (alleles,), reach = len(rules.merging) - 1, rules.counts.shape, rules.log_rates.shape[1]
    level = Particles(
        np.zeros((reach, particles, alleles), np.int32),
        np.zeros((reach, particles), np.int32),
        np.zeros((reach, particles)),
        np.zeros((reach, particles)),
        np.zeros((reach, reach)),
    )
    shape = n + 1, particles
    trail = Trail(
        np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape)
    )
    shape = count, n + 1
    runs = Runs(np.zeros(count), np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape))
    log_masses, flows = np.zeros(n + 1), np.zeros(reach)
    for run in range(count):
        for particle in range(particles):
            for allele in range(alleles):
                level.counts[n % reach, particle, allele] = rules.counts[allele]
            level.alleles[n % reach, particle], trail.times[n, particle] = len(rules.by_alleles) - 1, 0.0
        for m in range(n, 1, -1):
            if log_masses[m] > -math.inf:
                _wait(generator, m, rules, level, trail)
                _sum_outflows(m, rules, level)
            log_masses[m - 1] = _inflows(m - 1, rules, level, log_masses, flows)
            if log_masses[m - 1] > -math.inf:
                _draw_level(generator, m - 1, rules, level, trail, flows)
        runs.log_weights[run] = log_masses[1]
        if log_masses[1] > -math.inf:
            runs.log_weights[run] += _trace(generator, rules, level, trail, runs, run)
    return runs


@kernel(_nrt=False)
def _wait(generator: Any, m: int, rules: GuidedMoves, level: Particles, trail: Trail) -> None:
    """Take each particle to the event that ends its level, through any changes of allele before that."""
    ring, particles = m % len(level.outflows), level.alleles.shape[1]
    changing = 0.0
    for mutant in range(len(rules.changes)):
        changing += rules.changes[0, mutant]
    for particle in range(particles):
        weight, speed, time, changes = 1 / particles, 1.0, trail.times[m, particle], 0
        while True:
            if rules.pieces.shape[1]:
                time, speed = _next_event(generator, time, m * rules.rate, rules.merging[m], rules.pieces)
            total = m * rules.rate + speed * rules.merging[m]
            if not changing:
                break
            counts, ending = level.counts[ring, particle], 1 - changing * m * rules.rate / total
            going_on = _change(counts, rules, math.inf) * rules.rate / total
            weight, drawn = weight * (going_on + ending), generator.random() * (going_on + ending)
            if drawn >= going_on:
                weight /= ending
                break
            _change(counts, rules, drawn * total / rules.rate)
            changes += 1
        weight /= total * rules.by_alleles[level.alleles[ring, particle], m]
        level.merger_weights[ring, particle], level.loss_weights[ring, particle] = weight * speed, weight * m
        trail.times[m, particle], trail.changes[m, particle] = time, changes


@kernel(_nrt=False)
def _next_event(
    generator: Any, time: float, mutating: float, merging: float, pieces: np.ndarray
) -> tuple[float, float]:
    """The time of the next event, and the speed ν then."""
    elapsed = speed_at(pieces, time)[2]
    merger, _ = time_at(pieces, 0, elapsed + generator.standard_exponential() / merging)
    time = min(max(merger, time), time + generator.standard_exponential() / mutating)
    return time, speed_at(pieces, time)[0]


@kernel(_nrt=False)
def _change(counts: np.ndarray, rules: GuidedMoves, stop: float) -> float:
    """Add up the weights of the changes of allele, and undo the one at which the sum passes ``stop``."""
    total = 0.0
    for mutant in range(len(counts)):
        copies = counts[mutant]
        for parent in range(len(counts) if copies else 0):
            factor = float(copies)
            if parent != mutant:
                gaining = rules.leaving[parent, counts[parent]] * rules.arriving[parent, counts[parent] + 1]
                factor = (
                    gaining
                    * rules.arriving[mutant, copies - 1]
                    * rules.leaving[mutant, copies]
                    / max(copies - 1, 1)
                )
            total += rules.changes[parent, mutant] * factor
            if total > stop:
                counts[mutant] -= 1
                counts[parent] += 1
                return total
    return total


@kernel(_nrt=False, fastmath={"contract", "reassoc"})
def _sum_outflows(m: int, rules: GuidedMoves, level: Particles) -> None:
    reach = len(level.outflows)
    ring = m % reach
    outflows = level.outflows[ring]
    for size in range(reach):
        outflows[size] = 0.0
    for particle in range(level.alleles.shape[1]):
        alleles = level.alleles[ring, particle]
        guesses = rules.by_alleles[alleles]
        losing = level.loss_weights[ring, particle] * rules.by_alleles[max(alleles - 1, 0), m - 1]
        for allele in range(len(rules.counts)):
            copies = level.counts[ring, particle, allele]
            outflows[1] += losing * rules.losing[allele, copies]
            weight, arriving = (
                level.merger_weights[ring, particle] * rules.leaving[allele, copies],
                rules.arriving[allele],
            )
            for size in range(2, min(copies + 1, reach)):
                outflows[size] += (
                    weight * arriving[np.uint64(copies + 1 - size)] * guesses[np.uint64(m + 1 - size)]
                )


@kernel(_nrt=False)
def _inflows(
    m: int, rules: GuidedMoves, level: Particles, log_masses: np.ndarray, flows: np.ndarray
) -> float:
    """Set ``flows`` to the share of the level's weight from each size of event. Return the log weight."""
    reach, top, total = len(flows), -math.inf, 0.0
    for size in range(1, reach):
        before, flows[size] = m + max(size - 1, 1), -math.inf
        if before < len(log_masses) and level.outflows[before % reach, size] > 0:
            flows[size] = (
                log_masses[before]
                + rules.log_rates[before, size]
                + math.log(level.outflows[before % reach, size])
            )
            top = max(top, flows[size])
    if top == -math.inf:
        return top
    for size in range(1, reach):
        flows[size] = math.exp(flows[size] - top)
        total += flows[size]
    for size in range(1, reach):
        flows[size] /= total
    return top + math.log(total)


@kernel(_nrt=False)
def _draw_level(
    generator: Any, m: int, rules: GuidedMoves, level: Particles, trail: Trail, flows: np.ndarray
) -> None:
    """Lay the moves end to end on a line as long as there are particles, and take one at each step of 1."""
    reach, (_, particles, alleles) = len(flows), level.counts.shape
    ring, drawn, start, offset = m % reach, 0, 0.0, generator.random()
    for size in range(1, reach):
        end, before = start + particles * flows[size], m + max(size - 1, 1)
        source, parent = before % reach, 0
        while drawn + offset < end and drawn < particles and parent < particles:
            left = max(level.alleles[source, parent] - (size == 1), 0)
            weights = level.loss_weights if size == 1 else level.merger_weights
            scale = (
                particles
                * flows[size]
                * weights[source, parent]
                * rules.by_alleles[left, m]
                / level.outflows[source, size]
            )
            for allele in range(alleles):
                copies = level.counts[source, parent, allele]
                if size == 1:
                    start += scale * rules.losing[allele, copies]
                elif copies >= size:
                    start += scale * rules.leaving[allele, copies] * rules.arriving[allele, copies + 1 - size]
                while drawn + offset < start and drawn < particles:
                    for other in range(alleles):
                        level.counts[ring, drawn, other] = level.counts[source, parent, other]
                    level.counts[ring, drawn, allele] -= before - m
                    level.alleles[ring, drawn], trail.times[m, drawn] = left, trail.times[before, parent]
                    trail.sizes[m, drawn], trail.parents[m, drawn] = size, parent
                    drawn += 1
            parent += 1
        start = min(end, drawn + offset)  # Rounding may have left the last step a hair beyond the moves.


@kernel(_nrt=False)
def _trace(generator: Any, rules: GuidedMoves, level: Particles, trail: Trail, runs: Runs, run: int) -> float:
    """Record the history of one of the ancestors, and return the log of their mean value."""
    total, particle, particles = 0.0, 0, level.alleles.shape[1]
    for candidate in range(particles):
        value = 0.0
        for allele in range(len(rules.counts)):
            value += level.counts[1, candidate, allele] * rules.ancestors[allele]
        total += value
        if generator.random() * total < value:
            particle = candidate
    m = 1
    while m < len(rules.merging) - 1:
        size = trail.sizes[m, particle]
        m, particle = m + max(size - 1, 1), trail.parents[m, particle]
        runs.sizes[run, m], runs.changes[run, m], runs.times[run, m] = (
            size,
            trail.changes[m, particle],
            trail.times[m, particle],
        )
    return math.log(total / particles)
