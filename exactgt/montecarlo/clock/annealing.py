"""Annealed importance sampling (Neal 2001), for rates that no one setting of the event weights can follow.

Under large mergers a rate falls exponentially with the lineages that look on. The clock method then draws
some likely orders of events far too seldom, and nothing in its weights shows it. So each draw is carried from
the proposal q to the model π through the laws q^(1−β) π^β, by Metropolis moves that see the true rates. A
step of β adds its share of log(π / q) to the log weight, which stays unbiased however well the moves mix.
"""

import math
from typing import NamedTuple

import numpy as np

from exactgt.coalescent.size_kernels import speed_at
from exactgt.montecarlo.clock.genealogy import (
    GENEALOGY_NODE,
    PlaceTree,
    read_history,
    sort_mergers,
    write_history,
)
from exactgt.montecarlo.clock.moves import (
    can_regraft,
    graft,
    propose_graft,
    propose_time,
    prune,
    slide_root,
    stretch,
)
from exactgt.montecarlo.clock.proposal import ClockProposal, Draws, joined
from exactgt.montecarlo.clock.timed import TimedRates, log_model_densities, log_products
from exactgt.montecarlo.histories import Histories
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import kernel

# The running shares of the moves that regraft a lineage, retime a merger and stretch a run of waits. The rest
# slide the root. About half of the regrafts pick an unused node and cost nothing.
_REGRAFTS, _RETIMINGS, _STRETCHES = 0.6, 0.9, 0.97
# A draw from the table costs far less than a chain, so each chain starts from the best of this many.
CANDIDATES = 8


class StartingMixture(NamedTuple):
    """Several settings of the event weights on one grid."""

    log_times: np.ndarray
    event_weights: np.ndarray
    """Their logs by kind, point and setting."""
    log_shares: np.ndarray
    """The log of each setting's share of the draws, over its normalising constant."""
    first_beta: float


class AnnealedProposal:
    """It starts from a mixture of proposals on one grid, each with its share of the draws."""

    def __init__(self, parts: list[ClockProposal], shares: np.ndarray, moves: int, first_beta: float) -> None:
        self.parts, self.moves, self._shares, self._setting = parts, moves, shares, parts[0].setting
        # The moves look up a rate for every size that the tree allows, which Kingman's tables lack.
        assert not self._setting.field.model.measure.is_kingman
        self._rates, self._places = TimedRates.of(self._setting.field), PlaceTree.of(self._setting.tree)
        self._log_totals = np.array([part.log_total for part in parts])
        weights = np.stack([part.event_weights for part in parts], axis=2)
        self._mixture = StartingMixture(
            parts[0].grid.log_times, weights, np.log(shares) - self._log_totals, first_beta
        )
        self.mergers = float(self._setting.tree.n)
        """About how many mergers a history has, which every move must pass."""

    @property
    def work(self) -> Work:
        moves = Work(metropolis_move=self.moves * (1 + self.mergers / 20))
        return CANDIDATES * self._setting.descent_work + moves

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Histories, Draws]:
        """The draws that it returns are the ends of the chains too."""
        draws, log_weights = self._starts(count, rng)
        field, log_times = self._setting.field, self._mixture.log_times
        sizes, places, roots = field.sizes(draws.kinds), draws.places, draws.roots
        cells = draws.positions.astype(np.int64).clip(0, len(log_times) - 2)
        times = np.exp(log_times[cells] + (draws.positions - cells) * np.diff(log_times)[cells])
        nodes = np.zeros(2 * self._setting.tree.n - 1, GENEALOGY_NODE)
        tables = self._places, self._rates, self._mixture
        _anneal(nodes, *tables, self.moves, rng, sizes, places, times, roots, log_weights)
        by_time = times.argsort(axis=1)
        sizes, places, times = (np.take_along_axis(each, by_time, axis=1) for each in (sizes, places, times))
        positions = np.interp(np.log(times), log_times, np.arange(len(log_times)))
        ends = draws._replace(kinds=field.kinds(sizes), places=places, positions=positions)
        return Histories(sizes, log_weights, places, roots), ends

    def _starts(self, count: int, rng: np.random.Generator) -> tuple[Draws, np.ndarray]:
        """Pick one of several candidates by its weight at the first β, and give it their mean weight.

        Each part draws a batch of random size, so that the candidates are identically distributed.
        """
        counts, mixture = rng.multinomial(count * CANDIDATES, self._shares), self._mixture
        draws = joined(part.draw(size, rng) for part, size in zip(self.parts, counts, strict=True))
        sizes = self._setting.field.sizes(draws.kinds)
        products = [log_products(draws.kinds, draws.positions, part.event_weights) for part in self.parts]
        log_ratios = log_model_densities(sizes, draws.positions, mixture.log_times, self._rates)
        log_ratios -= np.logaddexp.reduce(products + mixture.log_shares[:, None])
        logs = draws.log_ratios - np.repeat(self._log_totals, counts) + mixture.first_beta * log_ratios
        sets = rng.permutation(len(logs)).reshape(count, CANDIDATES)
        chosen = sets[np.arange(count), (logs[sets] + rng.gumbel(size=sets.shape)).argmax(axis=1)]
        means = np.logaddexp.reduce(logs[sets], axis=1) - math.log(CANDIDATES)
        return draws.take(chosen), means + self._setting.log_constant


@kernel()
def _anneal(
    nodes: np.ndarray, places: PlaceTree, rates: TimedRates, mixture: StartingMixture, moves: int,
    rng: np.random.Generator, sizes: np.ndarray, where: np.ndarray, times: np.ndarray, roots: np.ndarray,
    log_weights: np.ndarray,
) -> None:  # fmt: skip
    """Replace each history by the end of its chain, with its events unsorted, and add to its log weight."""
    order, path = np.empty(len(nodes) // 2, np.int64), np.empty(len(places.above), np.int64)
    sums = np.empty(len(mixture.log_shares))
    for h in range(len(sizes)):
        if log_weights[h] > -math.inf:
            mergers = read_history(nodes, order, places, sizes[h], where[h], times[h], roots[h], rng)
            mergers, gain = _run_chain(nodes, order, mergers, places, rates, mixture, moves, rng, path, sums)
            write_history(nodes, places, path, sizes[h], where[h], times[h], rng)
            roots[h], log_weights[h] = nodes[order[mergers - 1]]["place"], log_weights[h] + gain


@kernel(_nrt=False)
def _run_chain(
    nodes: np.ndarray, order: np.ndarray, mergers: int, places: PlaceTree, rates: TimedRates,
    mixture: StartingMixture, moves: int, rng: np.random.Generator, path: np.ndarray, sums: np.ndarray,
) -> tuple[int, float]:  # fmt: skip
    """Return the number of mergers at the end, and what the log weight has gained."""
    for index in range(mergers):
        _set_time(nodes[order[index]], nodes[order[index]]["time"], rates, mixture)
    log_model, log_proposal = _log_densities(nodes, order, mergers, rates, mixture, sums)
    beta, gain, usual_time = mixture.first_beta, 0.0, math.exp(mixture.log_times[len(mixture.log_times) // 2])
    for move in range(1, moves + 1):
        # The steps are shortest at the ends: there the proposal's worst draws go, and what it missed appears.
        done = move / moves
        step = mixture.first_beta + (1 - mixture.first_beta) * done**2 * (3 - 2 * done) - beta
        beta, gain = beta + step, gain + step * (log_model - log_proposal)
        kind, node, old, old_time, place = rng.random(), 0, 0, 0.0, 0
        if kind < _REGRAFTS:
            node = int(rng.random() * len(nodes))
            if not can_regraft(nodes, node):
                continue
            place = nodes[nodes[node]["parent"]]["place"]
            mergers, old, old_time = prune(nodes, order, mergers, node)
            onto, time, log_ratio = propose_graft(
                nodes, order, mergers, node, place, old, old_time, usual_time, rng
            )
            mergers = graft(nodes, order, mergers, node, place, onto, time)
            if time >= 0:
                _set_time(nodes[nodes[node]["parent"]], time, rates, mixture)
        elif kind < _RETIMINGS:
            node = order[int(rng.random() * mergers)]
            old_time, (time, log_ratio) = nodes[node]["time"], propose_time(nodes, node, rng)
            if log_ratio == -math.inf:
                continue
            _set_time(nodes[node], time, rates, mixture)
            sort_mergers(nodes, order, mergers)
        elif kind < _STRETCHES:
            log_ratio = stretch(nodes, order, mergers, rng)
            for index in range(mergers):
                _set_time(nodes[order[index]], nodes[order[index]]["time"], rates, mixture)
        else:
            slide_root(nodes, order[mergers - 1], places, path, rng)
            continue
        new_model, new_proposal = _log_densities(nodes, order, mergers, rates, mixture, sums)
        log_ratio += beta * (new_model - log_model) + (1 - beta) * (new_proposal - log_proposal)
        if new_proposal > -math.inf and log_ratio > -rng.standard_exponential():
            log_model, log_proposal = new_model, new_proposal
        elif kind < _REGRAFTS:
            mergers = graft(nodes, order, prune(nodes, order, mergers, node)[0], node, place, old, old_time)
            if old_time >= 0:
                _set_time(nodes[nodes[node]["parent"]], old_time, rates, mixture)
        elif kind < _RETIMINGS:
            _set_time(nodes[node], old_time, rates, mixture)
            sort_mergers(nodes, order, mergers)
        else:
            for index in range(mergers):
                _set_time(nodes[order[index]], nodes[order[index]]["saved_time"], rates, mixture)
    return mergers, gain


@kernel(_nrt=False)
def _set_time(node: np.void, time: float, rates: TimedRates, mixture: StartingMixture) -> None:
    log_times, log_time = mixture.log_times, math.log(time)
    cell, count = 0, len(log_times) - 1
    while count > 1:
        cell += count // 2 * (log_times[cell + count // 2] <= log_time)
        count -= count // 2
    node["time"], node["cell"] = time, cell
    node["fraction"] = (log_time - log_times[cell]) / (log_times[cell + 1] - log_times[cell])
    _, node["log_speed"], node["elapsed"] = speed_at(rates.pieces, time)


@kernel(_nrt=False, fastmath={"contract"})
def _log_densities(
    nodes: np.ndarray,
    order: np.ndarray,
    mergers: int,
    rates: TimedRates,
    mixture: StartingMixture,
    sums: np.ndarray,
) -> tuple[float, float]:
    """log π and log q, both without the weight of the mutations. q is 0 beyond the end of the grid."""
    weights, lineages, log_model, time, elapsed = mixture.event_weights, len(rates.merging) - 1, 0.0, 0.0, 0.0
    for part in range(len(sums)):
        sums[part] = mixture.log_shares[part]
    for index in range(mergers):
        node = nodes[order[index]]
        size, cell, fraction = node["size"], node["cell"], node["fraction"]
        log_model += rates.log_rates[lineages, size] + node["log_speed"]
        log_model -= lineages * rates.rate * (node["time"] - time) + rates.merging[lineages] * (
            node["elapsed"] - elapsed
        )
        lineages, time, elapsed = lineages - size + 1, node["time"], node["elapsed"]
        kind = size if lineages > 1 else size + len(weights) // 2
        for part in range(len(sums)):
            sums[part] += (1 - fraction) * weights[kind, cell, part] + fraction * weights[
                kind, cell + 1, part
            ]
    highest, total = -math.inf, 0.0
    for part in range(len(sums)):
        highest = max(highest, sums[part])
    for part in range(len(sums)):
        total += (
            math.exp(sums[part] - highest) if highest - 30 < sums[part] < highest else sums[part] == highest
        )
    return log_model, highest + math.log(total) if nodes[order[mergers - 1]]["fraction"] <= 1 else -math.inf
