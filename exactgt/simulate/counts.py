"""Samples under infinite and finite alleles."""

from functools import partial
from typing import Any

import numpy as np

from exactgt.arithmetic import Floats, mutation_rate
from exactgt.coalescent import Coalescent
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.problem import Problem
from exactgt.errors import InputError
from exactgt.runtime.choices import choose
from exactgt.simulate.backward import draw_families, draw_independent_alleles
from exactgt.simulate.chains import cumulative
from exactgt.simulate.samples import Plan, Samples
from exactgt.simulate.urn import draw_allele_counts, draw_genetrees, type_counts


def alleles(
    size: int,
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    matrix: Any = None,
    method: str | None = None,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Samples[tuple[int, ...]]:
    """Draw allele counts: falling under infinite alleles, and in the order of a mutation ``matrix`` if given.

    The ``forward`` method is Algorithm 1. The ``backward`` method drops each lineage at its youngest
    mutation, so its time does not grow with the rate. It needs infinite alleles or parent-independent
    mutation, and is the default for those.

    >>> alleles(5, rate=0, num_replicates=2)[:]
    [(5,), (5,)]
    """
    problem = Problem.of(size, model, max_memory=max_memory, max_time=max_time)
    r = Floats().number(mutation_rate(theta, rate))
    matrix = None if matrix is None else MutationMatrix.of(matrix)
    scale = 1 if matrix is None else matrix.without_transients().parent_independent_scale
    method = choose("method", method or ("forward" if scale is None else "backward"), ("forward", "backward"))
    if method == "backward" and scale is None:
        raise InputError("the backward method needs parent-independent mutation; use the forward method")
    plan = Plan(problem, num_replicates, random_seed)
    sites, forward = r * plan.chain.mean_length, method == "forward"
    mutating = plan.chain.mutation_chances(r if forward else r * float(scale or 0))
    draw = partial(plan.draw, events=problem.n + 2 * sites if forward else 2 * problem.n)

    if matrix is None and forward:
        return draw(draw_genetrees, (mutating,), _falling_types, size=30 + 20 * sites)
    if matrix is None:
        return draw(draw_families, (mutating,), _falling, size=12 + 4 * min(sites, problem.n))
    sampler = draw_allele_counts if forward else draw_independent_alleles
    table = cumulative([*matrix.rows, matrix.stationary] if forward else matrix.stationary)
    return draw(sampler, (mutating, table), _in_order, size=8 + 4 * len(matrix))


def _in_order(counts: np.ndarray) -> tuple[int, ...]:
    return tuple(counts.tolist())


def _falling(counts: np.ndarray) -> tuple[int, ...]:
    return tuple(sorted(counts.tolist(), reverse=True))


def _falling_types(record: np.ndarray) -> tuple[int, ...]:
    return _falling(type_counts(record))
