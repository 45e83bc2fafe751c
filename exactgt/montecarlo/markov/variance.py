"""The exact variance of a Markov sampler's weight.

A weight is a product of coefficient/chance along a history. So its second moment solves the recursion (17)
with each coefficient c replaced by c²/chance.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from exactgt.arithmetic import Parameter
from exactgt.coalescent import Coalescent
from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import log_step_weights
from exactgt.exact.table.state_graph import StateGraph
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS
from exactgt.runtime.costs import Work
from exactgt.runtime.limits import Limits


def relative_variances(
    tree: AnyGenetree,
    model: Coalescent,
    rate: Parameter,
    methods: Sequence[str],
    limits: Limits | None = None,
) -> dict[str, float]:
    """For each method, the variance of one weight over p0². The sample must be possible."""
    graph = StateGraph.of(tree, limits, a_move=Work(variance_move=1 + len(methods)))
    proposals = [MARKOV_PROPOSALS[method](tree, Model(model, rate)) for method in methods]
    log_steps = log_step_weights(model, rate, max(tree.n, 2))
    log_p0, *log_squares = np.zeros((1 + len(methods), len(graph.lineages)))
    for states in _independent_runs(graph):
        offsets = graph.offsets[states.start : states.stop + 1]
        n, degrees, firsts = graph.lineages[states.start], np.diff(offsets), offsets[:-1] - offsets[0]
        target, size, ways, copies = (
            column[offsets[0] : offsets[-1]]
            for column in (graph.target, graph.size, graph.ways, graph.copies)
        )
        # Mergers larger than the model's table get no copies.
        copies, size = copies * (size < log_steps.shape[1]), size.clip(max=log_steps.shape[1] - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_coefficients = np.log(copies * ways) + log_steps[n, size]
            log_p0[states] = np.logaddexp.reduceat(log_coefficients + log_p0[target], firsts)
            for proposal, log_square in zip(proposals, log_squares, strict=True):
                shares = copies * proposal.shares(n, size, ways)
                log_chances = np.log(shares / np.add.reduceat(shares, firsts).repeat(degrees))
                terms = np.where(shares > 0, 2 * log_coefficients - log_chances + log_square[target], -np.inf)
                log_square[states] = np.logaddexp.reduceat(terms, firsts)
    sample = graph.starts[0]
    with np.errstate(over="ignore"):
        return {
            method: max(float(np.expm1(log_square[sample] - 2 * log_p0[sample])), 0.0)
            for method, log_square in zip(methods, log_squares, strict=True)
        }


def _independent_runs(graph: StateGraph) -> list[slice]:
    """Runs of states with equal lineages and sites, in order. No move stays within one."""
    changes = np.flatnonzero(np.diff(graph.lineages) | np.diff(graph.sites)) + 1
    bounds = itertools.pairwise([0, *changes, len(graph.lineages)])
    return [slice(start, stop) for start, stop in bounds if graph.lineages[start] > 1]
