"""Samples under infinite and finite alleles."""

from typing import Any, Unpack

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import InputError
from exactgt.runtime.choices import choose
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits
from exactgt.simulate.backward import draw_families, draw_independent_alleles
from exactgt.simulate.chains import cumulative
from exactgt.simulate.samples import Drawing, Samples, Simulation
from exactgt.simulate.urn import draw_allele_counts, draw_genetrees, type_counts


@obeys_max_time
def alleles(
    size: int,
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    matrix: Any = None,
    method: str | None = None,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Samples[tuple[int, ...]]:
    """Draw allele counts: falling under infinite alleles, and in the order of a mutation ``matrix`` if given.

    The ``forward`` method is Algorithm 1. The ``backward`` method drops each lineage at its youngest
    mutation, so its time does not grow with the rate. It needs infinite alleles or parent-independent
    mutation, and is the default for those.

    >>> alleles(5, rate=0, num_replicates=2)[:]
    [(5,), (5,)]
    """
    model = Model.of(model, theta=theta, rate=rate, **sizes)
    simulation = Simulation.of(size, model, num_replicates, random_seed, Limits.of(max_memory, max_time))
    return allele_drawing(simulation, matrix, method).kept()


def allele_drawing(
    simulation: Simulation, matrix: Any, method: str | None = None
) -> Drawing[tuple[int, ...]]:
    matrix = None if matrix is None else MutationMatrix.of(matrix)
    scale = 1 if matrix is None else matrix.without_transients().parent_independent_scale
    method = choose("method", method or ("forward" if scale is None else "backward"), ("forward", "backward"))
    if method == "backward" and scale is None:
        raise InputError("the backward method needs parent-independent mutation; use the forward method")
    forward = method == "forward"
    if not forward:  # Only the mutations that draw a fresh allele are followed.
        simulation = simulation.with_rate(simulation.model.rate * scale)
    n, sites = simulation.n, simulation.chain.mean_sites
    events = n + 2 * sites if forward else 2 * n
    if matrix is None and forward:
        return Drawing(simulation, draw_genetrees, (), _falling_types, events, record_bytes=30 + 20 * sites)
    if matrix is None:
        return Drawing(simulation, draw_families, (), _falling, events, record_bytes=12 + 4 * min(sites, n))
    sampler = draw_allele_counts if forward else draw_independent_alleles
    table = cumulative([*matrix.rows, matrix.stationary] if forward else matrix.stationary)
    return Drawing(simulation, sampler, (table,), _in_order, events, record_bytes=8 + 4 * len(matrix))


def _in_order(counts: np.ndarray) -> tuple[int, ...]:
    return tuple(counts.tolist())


def _falling(counts: np.ndarray) -> tuple[int, ...]:
    return tuple(sorted(counts.tolist(), reverse=True))


def _falling_types(record: np.ndarray) -> tuple[int, ...]:
    return _falling(type_counts(record))
